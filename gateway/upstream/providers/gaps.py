"""Values that litellm accepts for a provider and then leaves out of the call, even with `drop_params` off."""

from gateway.upstream.providers.fields import refusal
from gateway.wire import codec
from gateway.wire.types import Json


def refuse_if_dropped(provider: str, asked: Json) -> None:
    if asked.get("include") not in (None, ["reasoning.encrypted_content"]):
        raise refusal("include", f"may hold only `reasoning.encrypted_content` for {provider}")
    if provider == "anthropic":
        formats = {
            "response_format": asked.get("response_format"),
            "text": codec.as_object(asked.get("text")).get("format"),
        }
        for name, value in formats.items():
            if codec.as_object(value).get("type") == "json_object":
                raise refusal(name, f"cannot be of type `json_object` for {provider}; use `json_schema`")
    if asked["model"].startswith(("gemini/", "vertex_ai/gemini")) and "tools" in asked:
        if "web_search_options" in asked:
            raise refusal("web_search_options", f"cannot be combined with `tools` for {provider}")
        if asked.get("parallel_tool_calls") is False:
            raise refusal("parallel_tool_calls", f"cannot be turned off for {provider}")

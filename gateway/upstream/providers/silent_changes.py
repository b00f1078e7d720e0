"""Catches the values that litellm accepts and then silently changes or drops, even with `drop_params` off."""

from collections.abc import Iterator

from gateway.upstream.providers.fields import refusal
from gateway.wire import codec
from gateway.wire.codec import as_object
from gateway.wire.types import Json

_COMPARED_PROVIDERS = ("anthropic", "gemini", "vertex_ai", "bedrock")
_NUMBERS = (
    *("temperature", "top_p", "top_k", "seed", "n", "frequency_penalty", "presence_penalty"),
    *("max_tokens", "max_completion_tokens", "max_output_tokens"),
)
_DEFAULTS = (("temperature", 1), ("top_p", 1))
"""A model that takes no sampling settings runs at these values, so dropping them changes nothing."""
_CONTENT = {"messages", "contents", "system", "system_instruction", "tools"}


def prepared(provider: str, asked: Json) -> Json:
    """Rewrite the arguments into a form that litellm passes on as they were meant."""
    if asked.get("include") not in (None, ["reasoning.encrypted_content"]):
        raise refusal("include", f"may hold only `reasoning.encrypted_content` for {provider}")
    if "max_completion_tokens" in asked:  # litellm would take whichever of the two it meets last.
        asked = _without(asked, "max_tokens")
    if asked["model"].startswith(("gemini/", "vertex_ai/gemini")):
        if "tools" in asked and "web_search_options" in asked:
            raise refusal("web_search_options", f"cannot be combined with `tools` for {provider}")
        if as_object(asked.get("thinking")).get("type") == "disabled":  # litellm would leave Gemini's thinking on.
            asked = {"reasoning_effort": "none"} | _without(asked, "thinking")
    return asked


def refuse_if_changed(provider: str, asked: Json, path: str, body: bytes) -> None:
    """What litellm keeps depends on the model, so this reads the request that it is about to send."""
    # Gemini's prompt cache is filled by requests of its own, which hold no settings.
    if provider in _COMPARED_PROVIDERS and "/cachedContents" not in path:
        for name, cause in _changed(asked, codec.load_object(body)):
            raise refusal(name, f"{cause} for this model of {provider}")


def _changed(asked: Json, sent: Json) -> Iterator[tuple[str, str]]:
    """Each format has its own names for the settings, so most are looked for by value."""
    settings = list(_settings(sent))
    values = [value for _, value in settings if not isinstance(value, bool)]
    for name in _NUMBERS:
        if name in asked and asked[name] not in values and (name, asked[name]) not in _DEFAULTS:
            yield name, "is not supported with this value"
    stop = asked.get("stop")
    if any(text and text not in values for text in (stop if isinstance(stop, list) else [stop])):
        yield "stop", "is not supported"

    thinking = as_object(asked.get("thinking"))
    if thinking.get("type") == "disabled":
        if "disabled" not in values and "between_tools" not in values:
            yield "thinking", "cannot be turned off"
    # Claude's later models take an effort, and litellm derives one from the budget.
    elif thinking.get("budget_tokens") not in (None, *values) and "effort" not in dict(settings):
        yield "thinking", "cannot have this `budget_tokens` (use `reasoning_effort`)"

    formats = {"response_format": asked.get("response_format"), "text": as_object(asked.get("text")).get("format")}
    for name, value in formats.items():
        if as_object(value).get("type") == "json_object" and not {"json_object", "application/json"} & set(values):
            yield name, "cannot be of type `json_object` (use `json_schema`)"

    choice = asked.get("tool_choice", "auto")
    if choice != "auto" and "auto" in as_object(as_object(sent.get("toolConfig")).get("toolChoice")):
        yield "tool_choice", "cannot force a call during reasoning"
    one_call = ("disable_parallel_tool_use", True) in settings or ("parallel_tool_calls", False) in settings
    if asked.get("parallel_tool_calls") is False and "tools" in asked and choice != "none" and not one_call:
        yield "parallel_tool_calls", "cannot be turned off"


def _settings(value: object, name: str = "") -> Iterator[tuple[str, object]]:
    if isinstance(value, dict):
        for key in value.keys() - _CONTENT:
            yield from _settings(value[key], key)
    elif isinstance(value, list):
        for item in value:
            yield from _settings(item, name)
    else:
        yield name, value


def _without(asked: Json, name: str) -> Json:
    return {key: value for key, value in asked.items() if key != name}

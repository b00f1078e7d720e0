"""Which parts of a client's request may reach litellm.

litellm takes the API's fields and its own controls (address, key, fallbacks) as one set of keyword arguments, and
it acts on some values itself. So fields are listed, and anything else is refused by name.
"""

import re
from collections.abc import Collection, Iterator

from gateway.wire import codec
from gateway.wire.failures import Failure
from gateway.wire.types import Json

CHAT, RESPONSES, EMBEDDINGS = "chat/completions", "responses", "embeddings"

_SHARED = {"stream", "temperature", "top_p", "tools", "tool_choice", "parallel_tool_calls", "service_tier"}
HINTS = ("user", "safety_identifier", "prompt_cache_key", "prompt_cache_retention", "cache_control", "prediction")
"""These cannot change the answer, so each is carried where the provider has a place for it, and dropped elsewhere."""
_NEVER_SENT = ("metadata", "client_metadata", "prompt_cache_options")
"""Nor can these, and they are always dropped. litellm would take `metadata` for its own controls."""
_SHARED |= set(HINTS)
FIELDS = {
    CHAT: _SHARED
    | {"messages", "max_tokens", "max_completion_tokens", "stop", "n", "seed", "stream_options", "response_format"}
    | {"frequency_penalty", "presence_penalty", "logit_bias", "logprobs", "top_logprobs", "top_k", "verbosity"}
    | {"reasoning_effort", "thinking", "modalities", "audio", "web_search_options", "functions"}
    | {"function_call"},
    RESPONSES: _SHARED | {"input", "instructions", "max_output_tokens", "text", "reasoning", "include"},
    EMBEDDINGS: {"input", "dimensions", "encoding_format", "user"},
}

_NEUTRAL: Json = {
    "n": 1,
    "store": False,
    "background": False,
    "logprobs": False,
    "frequency_penalty": 0,
    "presence_penalty": 0,
    "service_tier": "auto",  # litellm would send it to Gemini as `priority`, which costs more.
    "truncation": "disabled",
    "include": [],
    "tools": [],
}
"""These values ask for nothing, so they are dropped: frameworks send them unasked, and litellm may refuse the field."""

_TOOL_TYPES = ("function", "custom")
"""Other types are refused, since litellm would run an `mcp` or `file_search` tool itself, inside the gateway."""
_ITEM_TYPES = (
    "message",
    "reasoning",
    "function_call",
    "function_call_output",
    "custom_tool_call",
    "custom_tool_call_output",
)
_MEDIA_KEYS = {"url", "image_url", "video_url", "audio_url", "file_url", "file_id", "file_data", "data"}
_NOT_MEDIA = {"annotations", "citations", "input", "provider_specific_fields", "tool_calls"}
_FILE_REFERENCE = re.compile(r"files/|gs://|s3://|https://generativelanguage\.")


def admit(route: str, body: Json) -> Json:
    """Return the body's fields, apart from `model`, as litellm's keyword arguments. Refuse any that is not allowed."""
    asked = {name: value for name, value in body.items() if name != "model" and value not in (None, _NEUTRAL.get(name))}
    if codec.as_object(asked.get("prompt_cache_options")).get("prewarm"):
        raise refusal("prompt_cache_options", "cannot have `prewarm` for this model's provider")
    # In Responses, `stream_options` only says whether events are padded.
    for name in (*_NEVER_SENT, *(["stream_options"] if route == RESPONSES else [])):
        asked.pop(name, None)
    for name in asked:
        if name not in FIELDS[route]:
            raise refusal(name[:100], "is not supported for this model's provider")
    content = "messages" if route == CHAT else "input"
    if not asked.get(content):
        raise refusal(content, "is required")
    if not isinstance(asked.get("stream", False), bool):
        raise refusal("stream", "must be true or false")
    if not _all_of(asked.get("tools", []), _TOOL_TYPES):
        raise refusal("tools", "may hold only `function` and `custom` tools for this model's provider")
    if route == RESPONSES and not (isinstance(asked["input"], str) or _all_of(asked["input"], _ITEM_TYPES)):
        raise refusal("input", "may hold only messages, reasoning, tool calls and their outputs for this provider")
    if route == EMBEDDINGS and any(_FILE_REFERENCE.match(text) for text in _texts(asked["input"])):
        raise refusal("input", "may not name a stored file")
    if any("://" in link for link in _media(asked[content])):
        raise refusal(content, "links to an image or file, which the gateway does not fetch; send a base64 `data:` URL")
    return asked


def with_hints_for(supported: Collection[str], asked: Json) -> Json:
    if "safety_identifier" in asked and "safety_identifier" not in supported:  # It is the newer name of `user`.
        asked = {"user": asked["safety_identifier"]} | asked
    return {name: value for name, value in asked.items() if name in supported or name not in HINTS}


def refusal(param: str, cause: str) -> Failure:
    return Failure.of(400, "unsupported_parameter", f"`{param}` {cause}.", param)


def _all_of(items: object, types: tuple[str, ...]) -> bool:
    """An entry with no `type` counts as the first of `types`."""
    return isinstance(items, list) and all(
        isinstance(item, dict) and item.get("type", types[0]) in types for item in items
    )


def _media(value: object) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _media(item)
    for key, item in codec.as_object(value).items():
        if key in _MEDIA_KEYS and isinstance(item, str):
            yield item
        elif key not in _NOT_MEDIA:
            yield from _media(item)


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)

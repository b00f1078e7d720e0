"""Finds what ties a request to one provider: ids of what it stores, reasoning that it has signed, and keys."""

from gateway.wire.types import Json

_TIES = frozenset(
    {"previous_response_id", "file_id", "encrypted_content", "signature", "thought_signature", "thoughtSignature"}
)
_STORED_ITEMS = ("reasoning", "item_reference", "compaction")
_SEALED_BLOCKS = ("redacted_thinking", "reasoning.encrypted")
_THE_CLIENTS_OWN = frozenset({"tools", "functions", "metadata", "response_format", "text", "reliability"})
"""Schemas and the like, in which a field may have any name."""
_CREDENTIALS = frozenset(
    {"api_key", "extra_headers", "headers", "user_config", "azure_ad_token", "vertex_credentials"}
    | {"aws_access_key_id", "aws_secret_access_key", "aws_session_token"}
)
"""A LiteLLM proxy takes a client's own keys in these fields of the body."""


def ties_in(body: Json) -> list[str]:
    """Of a request, or of a completion. Any provider but the one that made them would refuse these values."""
    ties: list[str] = []
    unread: list[object] = [body]
    while unread:
        value = unread.pop()
        if isinstance(value, list):
            unread += reversed(value)
        elif isinstance(value, dict):
            kind = value.get("type")
            own_key = "id" if kind in _STORED_ITEMS else "data" if kind in _SEALED_BLOCKS else None
            ties += (it for key, it in value.items() if isinstance(it, str) and it and (key in _TIES or key == own_key))
            unread += (it for key, it in value.items() if isinstance(it, dict | list) and key not in _THE_CLIENTS_OWN)
    return ties


def without_credentials(request: Json) -> Json:
    return {name: value for name, value in request.items() if name not in _CREDENTIALS}

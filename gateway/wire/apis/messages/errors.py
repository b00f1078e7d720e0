"""Anthropic's error envelope."""

from gateway.wire.codec import as_object, as_text
from gateway.wire.types import Json

_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    500: "api_error",
    504: "timeout_error",
    529: "overloaded_error",
}
_STATUSES = {kind: status for status, kind in _TYPES.items()}


def in_anthropics_envelope(body: Json, status: int | None = None) -> Json:
    """Take a body in OpenAI's envelope. Its `code` and any report stay, since Anthropic's SDKs keep the whole body."""
    error = as_object(body.get("error"))
    status = status or status_of(error)
    kind = _TYPES.get(status) or _TYPES[400 if status < 500 else 500]
    return {**body, "type": "error", "error": {**error, "type": kind}}


def status_of(error: Json) -> int:
    """An error inside a stream has no status, but its type stands for one."""
    return _STATUSES.get(as_text(error.get("type")), 502)

"""Decides which headers pass through the gateway, in each direction."""

from collections.abc import Iterable

from gateway.wire.types import Headers

CREDENTIALS = frozenset({"authorization", "api-key", "x-api-key", "x-goog-api-key"})

# Bodies are decoded on arrival, so their length and encoding also hold for one hop only.
_PER_HOP = frozenset(
    {"connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "proxy-authorization"}
    | {"proxy-authenticate", "proxy-connection", "content-length", "content-encoding"}
)
_NOT_TO_UPSTREAM = _PER_HOP | {"host", "accept-encoding", "expect", "forwarded"}
_NOT_TO_CLIENT = _PER_HOP | {"date", "server", "set-cookie", "alt-svc", "strict-transport-security"}
_ABOUT_THE_ACCOUNT = ("ratelimit", "rate-limit", "request-id")


def to_upstream(headers: Iterable[tuple[str, str]]) -> Headers:
    return _without(headers, _NOT_TO_UPSTREAM, ("x-reliability-", "x-forwarded-"))


def to_client(headers: Iterable[tuple[str, str]]) -> Headers:
    return _without(headers, _NOT_TO_CLIENT, ("x-reliability-",))


def with_content_type(headers: Headers, content_type: str) -> Headers:
    return [*(header for header in headers if header[0] != "content-type"), ("content-type", content_type)]


def about_the_account(headers: Headers) -> Headers:
    """Keep the rate limits and the request id, which a client needs even when the sample is withheld."""
    return [(name, value) for name, value in headers if any(mark in name for mark in _ABOUT_THE_ACCOUNT)]


def _without(headers: Iterable[tuple[str, str]], names: frozenset[str], prefixes: tuple[str, ...]) -> Headers:
    lowered = [(name.lower(), value) for name, value in headers]
    named = {item.strip().lower() for name, value in lowered if name == "connection" for item in value.split(",")}
    return [it for it in lowered if not (it[0] in names or it[0] in named or it[0].startswith(prefixes))]

"""Posts JSON to an upstream or an endpoint, asking it not to answer from a cache."""

from pydantic_core import to_jsonable_python

from gateway.upstream.base import Upstream, UpstreamCall
from gateway.wire import codec
from gateway.wire.failures import JSON_HEADER, Failure
from gateway.wire.paths import Target
from gateway.wire.types import Headers, Json


async def post(upstream: Upstream, route: str, body: Json, max_bytes: int, credentials: Headers) -> bytes:
    """`route` is the path that is added to the upstream's URL."""
    headers = [JSON_HEADER, ("cache-control", "no-store"), *credentials]
    target = Target(f"/v1{route}", "", route.lstrip("/"))
    async with upstream.open(UpstreamCall("POST", target, headers, codec.dumps(to_jsonable_python(body)))) as reply:
        return await reply.read(max_bytes)


def describe(failure: Failure) -> str:
    message = codec.as_text(failure.as_json()["error"].get("message"))
    return message if failure.kind or f"HTTP {failure.status}" in message else f"HTTP {failure.status}: {message}"

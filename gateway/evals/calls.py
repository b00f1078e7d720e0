"""One JSON POST to an upstream or an endpoint, past any cache."""

import os

from pydantic_core import to_jsonable_python

from gateway.upstream.base import Upstream, UpstreamCall
from gateway.wire import codec
from gateway.wire.failures import JSON_HEADER, Failure
from gateway.wire.paths import Target
from gateway.wire.types import Json


async def post(upstream: Upstream, route: str, body: Json, max_bytes: int) -> bytes:
    """`route` follows the upstream's URL."""
    return await _send(upstream, route, body, max_bytes, "")


async def post_as_client(upstream: Upstream, route: str, body: Json, max_bytes: int) -> bytes:
    """`OPENAI_API_KEY` stands in for a client's key."""
    return await _send(upstream, route, body, max_bytes, os.environ.get("OPENAI_API_KEY", "").strip())


def describe(failure: Failure) -> str:
    message = codec.as_text(failure.as_json()["error"].get("message"))
    return message if failure.kind or f"HTTP {failure.status}" in message else f"HTTP {failure.status}: {message}"


async def _send(upstream: Upstream, route: str, body: Json, max_bytes: int, key: str) -> bytes:
    headers = [JSON_HEADER, ("cache-control", "no-store"), *([("authorization", f"Bearer {key}")] if key else [])]
    call = UpstreamCall(
        "POST", Target(f"/v1{route}", "", route.lstrip("/")), headers, codec.dumps(to_jsonable_python(body))
    )
    async with upstream.open(call) as reply:
        return await reply.read(max_bytes)

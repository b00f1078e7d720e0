"""Where Claude Code and Codex need another form than the SDKs do. Both ignore `x-should-retry` on a 422."""

from aiohttp import web

from gateway.wire import codec
from gateway.wire.sse import Event
from gateway.wire.types import Json

CODEX_KEEP_ALIVE = Event(b'{"type":"keepalive"}', b"keepalive").encode()
"""A comment does not count as a sign of life for Codex."""


def final_status(request: web.Request, status: int) -> int:
    """Claude Code sends several variants of a request that got a 422. A 409 it only prints."""
    return 409 if request.headers.get("User-Agent", "").startswith("claude-cli/") else status


def is_codex(request: web.Request) -> bool:
    return "x-codex-turn-metadata" in request.headers


def final_event_for_codex(body: Json) -> Event:
    """Codex skips an `error` event. With this code, it prints the message and does not try again."""
    failed = {"status": "failed", "error": {"code": "invalid_prompt", "message": body["error"]["message"]}}
    return Event(codec.dumps({"type": "response.failed", "response": failed}), b"response.failed")

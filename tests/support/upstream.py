"""A scripted upstream on loopback: the one stand-in in these tests."""

import asyncio
import contextlib
import itertools
import json
from dataclasses import dataclass

from aiohttp import web

USAGE = {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18}
UNPRICED = {"cost_usd": None, "added_cost_usd": None, "strong_alone_usd": None}
_ids = itertools.count()


@dataclass
class Seen:
    method: str
    path: str
    headers: dict
    raw: bytes
    finished: bool = False
    cancelled: bool = False

    @property
    def body(self):
        return json.loads(self.raw)


def completion(content, finish_reason="stop", **message):
    return {
        "id": f"chatcmpl-{next(_ids)}",
        "object": "chat.completion",
        "created": 1,
        "model": "m",
        "choices": [
            {
                "index": 0,
                "message": {"role": "assistant", "content": content, **message},
                "finish_reason": finish_reason,
            }
        ],
        "usage": USAGE,
    }


def response(text=None, *, items=(), **fields):
    """A reply in the Responses format."""
    part = {"type": "output_text", "text": text, "annotations": [], "logprobs": []}
    said = {"id": f"msg_{next(_ids)}", "type": "message", "role": "assistant", "status": "completed", "content": [part]}
    return {
        "id": f"resp_{next(_ids)}",
        "object": "response",
        "created_at": 1,
        "model": "m",
        "status": "completed",
        "output": [*items, *([said] if text is not None else [])],
        "usage": {"input_tokens": 11, "output_tokens": 7, "total_tokens": 18},
        **fields,
    }


def tool_turn(*calls, **message):
    listed = [
        {"id": f"call_{next(_ids)}", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
        for name, arguments in calls
    ]
    return completion(None, "tool_calls", tool_calls=listed, **message)


def chunk(delta, finish_reason=None, **fields):
    choices = [] if delta is None else [{"index": 0, "delta": delta, "finish_reason": finish_reason}]
    return {
        "id": "chatcmpl-s",
        "object": "chat.completion.chunk",
        "created": 1,
        "model": "m",
        "choices": choices,
        **fields,
    }


def error(status, code="nope", param=None, headers=None):
    body = {"error": {"message": f"scripted {code}", "type": "scripted", "param": param, "code": code}}

    async def reply(request):
        return web.json_response(body, status=status, headers=headers)

    return reply


def after(wait, reply):
    """`wait` is seconds, or an event."""

    async def delayed(request):
        await (wait.wait() if isinstance(wait, asyncio.Event) else asyncio.sleep(wait))
        return await respond(request, reply)

    return delayed


def hang():
    return after(asyncio.Event(), "never")


def stream(*parts, headers=None):
    """A part is a chunk, raw bytes, or an event to wait for."""

    async def reply(request):
        sent = web.StreamResponse(headers={"content-type": "text/event-stream", **(headers or {})})
        await sent.prepare(request)
        for part in parts:
            if isinstance(part, asyncio.Event):
                await part.wait()
            else:
                await sent.write(part if isinstance(part, bytes) else f"data: {json.dumps(part)}\n\n".encode())
        return sent

    return reply


DONE = b"data: [DONE]\n\n"


async def respond(request, reply):
    if callable(reply):
        return await reply(request)
    if isinstance(reply, str) and request.body_exists and (await request.json()).get("stream"):
        words = [chunk({"content": word}) for word in reply.replace(" ", " \0").split("\0")]
        ending = [chunk({}, "stop"), chunk(None, usage=USAGE), DONE]
        return await stream(chunk({"role": "assistant"}), *words, *ending)(request)
    return web.json_response(completion(reply) if isinstance(reply, str) else reply, headers={"x-request-id": "req_up"})


class Upstream:
    def __init__(self):
        self.url = ""
        self.seen = []
        self.script("Paris")

    def script(self, own, *probes):
        """Calls with a `seed` get `own`, since probes drop it; the others get `probes` in turn.

        A reply is a text, a JSON body or a handler.
        """
        self._own, self._probes = own, itertools.cycle(probes or [own])

    async def handle(self, request):
        seen = Seen(
            request.method, request.raw_path, {k.lower(): v for k, v in request.headers.items()}, await request.read()
        )
        self.seen.append(seen)
        try:
            sent = await respond(request, self._own if b'"seed"' in seen.raw else next(self._probes))
        except (asyncio.CancelledError, ConnectionError):
            seen.cancelled = True
            raise asyncio.CancelledError from None
        seen.finished = True
        return sent


@contextlib.asynccontextmanager
async def run_upstream(ssl_context=None):
    upstream = Upstream()
    app = web.Application(client_max_size=2**27)
    app.router.add_route("*", "/{path:.*}", upstream.handle)
    runner = web.AppRunner(app, handler_cancellation=True, access_log=None, max_field_size=2**16, shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=ssl_context, backlog=1024).start()
    upstream.url = f"http{'s' if ssl_context else ''}://127.0.0.1:{runner.addresses[0][1]}/v1"
    try:
        yield upstream
    finally:
        await runner.cleanup()

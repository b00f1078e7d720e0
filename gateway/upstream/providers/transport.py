"""Carries litellm's HTTP requests over the gateway's own client.

A provider so gets the same proxy, certificates, timeouts and faults as any upstream, and its error reaches the
gateway as it was sent, before litellm rewords it or tries again.
"""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextvars import ContextVar

import httpx

from gateway.settings.schema import MIB, UpstreamSettings
from gateway.upstream.base import Reply, UpstreamCall
from gateway.upstream.http import HttpUpstream, trusting
from gateway.upstream.providers import reply_headers
from gateway.upstream.providers.faults import from_provider
from gateway.upstream.providers.raw_reply import RawReply
from gateway.wire import headers
from gateway.wire.failures import Failure, invalid_reply
from gateway.wire.paths import Target
from gateway.wire.types import Headers

MAX_REPLY_BYTES = 128 * MIB
"""litellm holds a whole reply before `limits.max_reply_bytes` can apply. This fits a full batch of embeddings."""


class Connections:
    """Keeps a connection pool for each address that litellm chooses for a provider."""

    def __init__(self, settings: UpstreamSettings) -> None:
        if settings.ca_file:
            trusting(settings.ca_file)  # A bad file stops the start, not the first call.
        self._settings = settings
        self._added = {name.lower(): value.get_secret_value() for name, value in settings.headers.items()}
        self._pools: dict[str, HttpUpstream] = {}

    def open(self, request: httpx.Request, body: bytes) -> contextlib.AbstractAsyncContextManager[Reply]:
        origin = f"{request.url.scheme}://{request.url.netloc.decode()}"
        if origin not in self._pools:
            kept = self._settings.model_dump(include={"timeout_s", "ca_file"})
            self._pools[origin] = HttpUpstream(UpstreamSettings.model_construct(url=origin, **kept))
        path, _, query = request.url.raw_path.decode().partition("?")
        sent = [
            (name, value) for name, value in headers.to_upstream(request.headers.items()) if name not in self._added
        ]
        # HttpUpstream replaces a leading `/v1` with its URL, so this prefix leaves the path as litellm chose it.
        target = Target(f"/v1{path}", query, path)
        return self._pools[origin].open(UpstreamCall(request.method, target, [*sent, *self._added.items()], body))

    async def aclose(self) -> None:
        for pool in self._pools.values():
            await pool.aclose()


class CallTraffic:
    """The HTTP requests that litellm makes for one call. Closing this closes them, whatever state litellm is in."""

    def __init__(self, connections: Connections, via: list[str], vet: Callable[[str, bytes], None] | None) -> None:
        """`vet` gets each request's path and body, and may raise `Failure` to keep it from being sent."""
        self.began = False
        self.failure: Failure | None = None
        self.keys: list[str] = []
        """The credentials that litellm sent, kept for redacting errors. It may have found them in the environment."""
        self.headers: Headers = []
        self.raw = RawReply()
        self._connections = connections
        self._vet = vet
        self._via = via
        self._replies = contextlib.AsyncExitStack()

    async def send(self, request: httpx.Request) -> httpx.Response:
        if self.failure:
            raise self.failure
        self.began = True
        if self._via:  # This header lets a gateway notice that it is calling itself.
            request.headers["via"] = ", ".join(self._via)
        self.keys = [value.rpartition(" ")[2] for name, value in request.headers.items() if name in headers.CREDENTIALS]
        try:
            body = await request.aread()
            if self._vet:
                self._vet(request.url.path, body)
            reply = await self._replies.enter_async_context(self._connections.open(request, body))
        except Failure as failure:
            self.failure = failure if failure.kind else from_provider(failure)
            raise
        self.headers = reply_headers.kept(reply.headers)
        self.raw.begin(dict(reply.headers).get("content-type", ""))
        received = [(name.encode(errors="replace"), value.encode(errors="replace")) for name, value in reply.headers]
        return httpx.Response(reply.status, headers=received, content=self._body(reply))

    async def aclose(self) -> None:
        await self._replies.aclose()

    async def _body(self, reply: Reply) -> AsyncIterator[bytes]:
        size = 0
        try:
            async for chunk in reply.chunks:
                size += len(chunk)
                if size > MAX_REPLY_BYTES:
                    raise invalid_reply(f"it is larger than {MAX_REPLY_BYTES:,} bytes")
                self.raw.feed(chunk)
                yield chunk
            self.raw.end()
        except Failure as failure:
            self.failure = failure
            raise


_Send = Callable[[httpx.Request], Awaitable[httpx.Response]]
_current: ContextVar[_Send] = ContextVar("send")


@contextlib.contextmanager
def carried_by(send: _Send) -> Iterator[None]:
    token = _current.set(send)
    try:
        yield
    finally:
        _current.reset(token)


class ToCurrentCall(httpx.AsyncBaseTransport):
    """litellm's clients are global, so each request finds its call by context. Outside a call, none is sent."""

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        return await _current.get()(request)

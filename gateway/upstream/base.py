"""The interface of every upstream: a call goes out, and a reply's bytes come back."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Protocol

from gateway.settings.schema import UpstreamSettings
from gateway.wire import sse
from gateway.wire.failures import Failure, invalid_reply
from gateway.wire.paths import Target
from gateway.wire.types import Headers


@dataclass(frozen=True, slots=True)
class UpstreamCall:
    method: str
    target: Target
    headers: Headers
    body: bytes


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    headers: Headers
    chunks: AsyncIterator[bytes]

    @property
    def is_stream(self) -> bool:
        return any(name == "content-type" and value.startswith(sse.CONTENT_TYPE) for name, value in self.headers)

    async def read(self, max_bytes: int) -> bytes:
        return b"".join([chunk async for chunk in self._bounded(max_bytes)])

    async def events(self, max_bytes: int) -> AsyncIterator[sse.Event]:
        parser = sse.Parser()
        async for chunk in self._bounded(max_bytes):
            for event in parser.feed(chunk):
                yield event
        for event in parser.close():
            yield event

    async def _bounded(self, max_bytes: int) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self.chunks:
            size += len(chunk)
            if size > max_bytes:
                raise invalid_reply(f"it is larger than limits.max_reply_bytes ({max_bytes:,})")
            yield chunk


class Upstream(Protocol):
    settings: UpstreamSettings
    name: str
    """The name holds no key, so it is safe in logs and metrics."""

    def open(self, call: UpstreamCall) -> AbstractAsyncContextManager[Reply]:
        """Make one call. An error status, and every fault while connecting or reading, raises `Failure`."""

    async def aclose(self) -> None: ...


def cannot_speak_anthropic(name: str, why: str) -> Failure:
    cure = "Route this model to `provider: anthropic`, or to a `url` that serves /v1/messages."
    return Failure.of(404, "unsupported_route", f"The upstream {name} does not speak Anthropic's API. {cure} {why}")

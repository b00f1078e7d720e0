"""The interface of every upstream: a call goes out, and a reply's bytes come back."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from gateway.settings.schema import UpstreamSettings
from gateway.wire import sse
from gateway.wire.failures import Failure, invalid_reply
from gateway.wire.paths import Target
from gateway.wire.types import Headers


class UpstreamCall(NamedTuple):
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
        chunks, size = [], 0
        async for chunk in self.chunks:
            if (size := size + len(chunk)) > max_bytes:
                raise _too_large(max_bytes)
            chunks.append(chunk)
        return b"".join(chunks)

    async def events(self, max_bytes: int) -> AsyncIterator[sse.Event]:
        parser, size = sse.Parser(), 0
        async for chunk in self.chunks:
            if (size := size + len(chunk)) > max_bytes:
                raise _too_large(max_bytes)
            for event in parser.feed(chunk):
                yield event
        for event in parser.close():
            yield event


def _too_large(max_bytes: int) -> Failure:
    return invalid_reply(f"it is larger than limits.max_reply_bytes ({max_bytes:,})")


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

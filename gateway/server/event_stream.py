"""A streamed reply, which sends keep-alives while it has no events to send."""

import asyncio
import contextlib
from collections.abc import Iterable

from aiohttp import web

from gateway.tasks import cancel_all
from gateway.wire import sse
from gateway.wire.headers import with_content_type
from gateway.wire.types import Headers


class EventStream:
    """The headers are held back until `start` is called, or until the first keep-alive is due."""

    def __init__(self, request: web.Request, ping: bytes, keepalive_s: float) -> None:
        self.response: web.StreamResponse | None = None
        self._request = request
        self._ping = ping
        self._keepalive_s = keepalive_s
        self._clock = asyncio.get_running_loop().time
        self._last_write = self._clock()
        self._writing = asyncio.Lock()
        self._keeper = asyncio.create_task(self._keep_alive())

    async def start(self, headers: Headers) -> web.StreamResponse:
        """Send the headers, unless they have left already."""
        if self.response is None:
            unbuffered = [("cache-control", "no-cache"), ("x-accel-buffering", "no")]
            kept = [header for header in headers if header[0] not in dict(unbuffered)]
            self.response = web.StreamResponse(headers=with_content_type(kept + unbuffered, sse.CONTENT_TYPE))
            async with self._writing:
                await self.response.prepare(self._request)
        return self.response

    async def send(self, events: Iterable[sse.Event]) -> None:
        await self._write(b"".join(event.encode() for event in events))

    async def aclose(self) -> None:
        await cancel_all([self._keeper])

    async def _write(self, data: bytes) -> None:
        response = await self.start([])
        self._last_write = self._clock()
        async with self._writing:
            await response.write(data)

    async def _keep_alive(self) -> None:
        with contextlib.suppress(ConnectionError):
            while True:
                quiet_s = self._clock() - self._last_write
                if quiet_s < self._keepalive_s:
                    await asyncio.sleep(self._keepalive_s - quiet_s)
                else:
                    await self._write(self._ping)

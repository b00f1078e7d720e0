"""Limits how many calls to one upstream are in flight at once."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from gateway.upstream.base import Reply, Upstream, UpstreamCall
from gateway.wire.failures import Failure

MAX_WAITING = 4096


class Capped:
    """A call's wait for its turn has no timeout here, since the request's deadline bounds it."""

    def __init__(self, upstream: Upstream, limit: int) -> None:
        self.settings = upstream.settings
        self.name = upstream.name
        self._upstream = upstream
        self._turns = asyncio.Semaphore(limit)
        self._room = limit + MAX_WAITING

    @contextlib.asynccontextmanager
    async def open(self, call: UpstreamCall) -> AsyncIterator[Reply]:
        if not self._room:
            message = f"{MAX_WAITING} calls are already waiting for the upstream {self.name}."
            raise Failure.of(503, "overloaded", message)
        self._room -= 1
        try:
            async with self._turns, self._upstream.open(call) as reply:
                yield reply
        finally:
            self._room += 1

    async def aclose(self) -> None:
        await self._upstream.aclose()

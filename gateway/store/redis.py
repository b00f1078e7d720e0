"""Redis, behind a guard that keeps its faults away from requests."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from redis.exceptions import RedisClusterException, RedisError, ResponseError

from gateway.settings.schema import CacheSettings
from gateway.store.redis_clients import open_clients

log = logging.getLogger(__name__)

T = TypeVar("T")

WAIT_S = 0.03
"""How long a request waits for one command. It sends at most three, so an outage adds under 100 ms."""
_COMMAND_TIMEOUT_S = 1.0
"""A command that outlasts the request's wait goes on this long, so that a slow handshake can still complete."""
_PING_EVERY_S = 0.5
_SLOW_PINGS = 10
_CONNECTIONS = 32
_MAX_PENDING = 2048


class RedisLink:
    def __init__(self, settings: CacheSettings, on_state: Callable[[bool], None]) -> None:
        self._clients = open_clients(settings)
        self.up: bool | None = None
        self._on_state = on_state
        self._last_refusal: str | None = None
        self._slow_pings = 0
        self._slots = asyncio.Semaphore(_CONNECTIONS)
        self._tasks: set[asyncio.Task[Any]] = set()

    async def start(self) -> None:
        await self._ping()
        self._spawn(self._watch())

    async def aclose(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        for client in self._clients:
            await client.aclose()

    async def run(self, command: Callable[[Any], Awaitable[T]]) -> T | None:
        """Return the command's result, or None if Redis is down, slow or refuses it."""
        if (task := self.send(command)) is None:
            return None
        await asyncio.wait([task], timeout=WAIT_S)
        return task.result() if task.done() else None

    def send(self, command: Callable[[Any], Awaitable[T]]) -> asyncio.Task[T | None] | None:
        return self._spawn(self._attempt(command)) if self.up and len(self._tasks) < _MAX_PENDING else None

    def _spawn(self, work: Awaitable[T]) -> asyncio.Task[T]:
        task = asyncio.ensure_future(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _attempt(self, command: Callable[[Any], Awaitable[T]]) -> T | None:
        try:
            async with asyncio.timeout(_COMMAND_TIMEOUT_S), self._slots:
                return await command(self._clients[0])
        except ResponseError as error:
            # Redis is there but says no, as when it is full or read-only. Reads may still work.
            if type(error).__name__ != self._last_refusal:
                self._last_refusal = type(error).__name__
                log.warning("Redis refused a command: %s", error)
        except (RedisError, RedisClusterException, OSError) as error:
            self._set_state(False, error)
        return None

    async def _ping(self) -> None:
        # A read, which a full or read-only Redis still answers, and which goes to one node of a cluster.
        started = time.monotonic()
        if await self._attempt(lambda client: client.exists("quorum:alive")) is not None:
            self._set_state(True)
            self._slow_pings = self._slow_pings + 1 if time.monotonic() - started > WAIT_S else 0
            if self._slow_pings == _SLOW_PINGS:
                log.warning(
                    "Redis takes longer than the %.0f ms that a request waits, so the cache misses", 1000 * WAIT_S
                )
        elif self.up is None:
            self._set_state(False)

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(_PING_EVERY_S)
            await self._ping()

    def _set_state(self, up: bool, error: Exception | None = None) -> None:
        if up == self.up:
            return
        if not up:
            log.warning("Redis is down; requests go on without it (%s)", str(error or "") or "no answer in time")
        elif self.up is not None:
            log.warning("Redis is back")
        self.up = up
        self._on_state(up)


class RedisCache:
    def __init__(self, link: RedisLink) -> None:
        self._link = link

    async def get(self, key: str) -> bytes | None:
        value = await self._link.run(lambda client: client.get(f"quorum:cache:{key}"))
        return value if isinstance(value, bytes) else None

    async def set(self, key: str, value: bytes, ttl_s: float) -> None:
        await self._link.run(lambda client: client.set(f"quorum:cache:{key}", value, px=max(1, int(ttl_s * 1000))))

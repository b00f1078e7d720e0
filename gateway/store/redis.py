"""Redis, behind a guard that keeps its faults away from requests."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.driver_info import DriverInfo
from redis.exceptions import RedisError, ResponseError

from gateway.errors import ConfigError

log = logging.getLogger(__name__)

T = TypeVar("T")

WAIT_S = 0.04
"""How long a request waits for one command. It sends a read and a write, so an outage adds under 100 ms."""
_COMMAND_TIMEOUT_S = 1.0
"""A command that outlasts the request's wait goes on this long, so that a slow handshake can still complete."""
_PING_EVERY_S = 0.5
_CONNECTIONS = 32
_MAX_PENDING = 2048
_DRIVER = DriverInfo()
"""Made once: left to itself, each new connection reads the library's version from disk, on the event loop."""


class RedisLink:
    def __init__(self, url: str, on_state: Callable[[bool], None]) -> None:
        try:
            # One retry replaces a pooled connection that Redis has closed.
            self._client: Any = Redis.from_url(url, retry=Retry(NoBackoff(), 1), driver_info=_DRIVER)
            pool: Any = self._client.connection_pool
            pool.make_connection()  # Checks the URL's options; it does not connect.
        except (ValueError, TypeError, RedisError) as error:
            raise ConfigError(f"cache.url: {error}") from error
        self.up: bool | None = None
        self._on_state = on_state
        self._last_refusal: str | None = None
        self._slots = asyncio.Semaphore(_CONNECTIONS)
        self._tasks: set[asyncio.Task[Any]] = set()

    async def start(self) -> None:
        await self._ping()
        self._spawn(self._watch())

    async def aclose(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._client.aclose()

    async def run(self, command: Callable[[Any], Awaitable[T]]) -> T | None:
        """Return the command's result, or None if Redis is down, slow or refuses it."""
        if not self.up or len(self._tasks) >= _MAX_PENDING:
            return None
        task = self._spawn(self._attempt(command))
        await asyncio.wait([task], timeout=WAIT_S)
        return task.result() if task.done() else None

    def _spawn(self, work: Awaitable[T]) -> asyncio.Task[T]:
        task = asyncio.ensure_future(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _attempt(self, command: Callable[[Any], Awaitable[T]]) -> T | None:
        try:
            async with asyncio.timeout(_COMMAND_TIMEOUT_S), self._slots:
                return await command(self._client)
        except ResponseError as error:
            # Redis is there but says no, as when it is full or read-only. Reads may still work.
            if type(error).__name__ != self._last_refusal:
                self._last_refusal = type(error).__name__
                log.warning("Redis refused a command: %s", error)
        except (RedisError, OSError) as error:
            self._set_state(False, error)
        return None

    async def _ping(self) -> None:
        if await self._attempt(lambda client: client.ping()):
            self._set_state(True)

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(_PING_EVERY_S)
            await self._ping()

    def _set_state(self, up: bool, error: Exception | None = None) -> None:
        if up == self.up:
            return
        if not up:
            log.warning("Redis is down; requests go on without it (%s)", str(error) or "no answer in time")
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

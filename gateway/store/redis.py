"""Talks to Redis so that its faults never fail a request, or hold one up for long."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterable
from itertools import islice
from typing import Any, TypeVar

from redis.exceptions import RedisClusterException, RedisError, ResponseError

from gateway.settings.schema import CacheSettings
from gateway.store.redis_clients import open_clients
from gateway.tasks import cancel_all

log = logging.getLogger(__name__)

T = TypeVar("T")
Command = Callable[[Any], Awaitable[T]]

WAIT_S = 0.03
"""A request waits this long for one command. It sends at most three, so an outage adds under 100 ms."""
_COMMAND_TIMEOUT_S = 1.0
"""A command that outlasts the request's wait goes on this long, so that a slow handshake can still complete."""
_PING_EVERY_S = 0.5
_SLOW_PINGS = 10
_CONNECTIONS = 32
_MAX_PENDING = 2048
_BACKLOG_PER_PING = 128
_PING_KEY = "quorum:alive"


class RedisLink:
    def __init__(self, settings: CacheSettings, on_state: Callable[[bool], None]) -> None:
        self._clients = open_clients(settings)
        self.up: bool | None = None
        """Redis counts as up while it takes writes. A full or read-only one is not up, but is still read."""
        self.outages = 0
        self.backlog: Callable[[], Iterable[Command[Any]]] = tuple
        """This returns the writes still to be made. Each ping sends them, and the link is down while they fail."""
        self._answers = self._is_closing = False
        self._on_state = on_state
        self._last_refusal: str | None = None
        self._slow_pings = 0
        self._slots = asyncio.Semaphore(_CONNECTIONS)
        self._tasks: set[asyncio.Task[Any]] = set()

    async def start(self) -> None:
        await self._ping()
        self._spawn(self._watch())

    async def aclose(self) -> None:
        self._is_closing = True
        await cancel_all(self._tasks)
        for client in self._clients:
            await client.aclose()

    async def run(self, command: Command[T], *, writes: bool = False) -> T | None:
        """Return the command's result, or None if Redis is down, slow or refuses it."""
        if (task := self.send(command, writes=writes)) is None:
            return None
        await asyncio.wait([task], timeout=WAIT_S)
        return task.result() if task.done() else None

    def send(self, command: Command[T], *, writes: bool = False) -> asyncio.Task[T | None] | None:
        # Each refusal costs a new connection, so only the ping tries what Redis is known to refuse.
        is_of_use = self.up if writes else self._answers
        return self._spawn(self._attempt(command)) if is_of_use and len(self._tasks) < _MAX_PENDING else None

    def _spawn(self, work: Awaitable[T]) -> asyncio.Task[T]:
        task = asyncio.ensure_future(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _attempt(self, command: Command[T]) -> T | None:
        try:
            async with asyncio.timeout(_COMMAND_TIMEOUT_S), self._slots:
                return await command(self._clients[0])
        except ResponseError as error:
            # The next ping finds out whether Redis refuses other commands too.
            if type(error).__name__ != self._last_refusal:
                self._last_refusal = type(error).__name__
                log.warning("Redis refused a command: %s", error)
        except (RedisError, RedisClusterException, OSError) as error:
            self._answers = False
            self._set_state(False, str(error) or "no answer in time")
        return None

    async def _ping(self) -> None:
        started = time.monotonic()
        # A command with a key goes to one node of a cluster.
        self._answers = await self._attempt(lambda client: client.exists(_PING_KEY)) is not None
        if not self._answers:
            self._set_state(False, "it refuses reads")
            return
        self._slow_pings = self._slow_pings + 1 if time.monotonic() - started > WAIT_S else 0
        if self._slow_pings == _SLOW_PINGS:
            log.warning("Redis takes longer than the %.0f ms that a request waits, so the cache misses", 1000 * WAIT_S)
        self._set_state(await self._takes_writes(), "it refuses writes")

    async def _takes_writes(self) -> bool:
        if not await self._attempt(_write_nothing):
            return False
        owed = list(islice(self.backlog(), _BACKLOG_PER_PING))
        return None not in await asyncio.gather(*map(self._attempt, owed))

    async def _watch(self) -> None:
        # On Python 3.11, redis-py loses a cancellation that comes just as it has sent a command.
        while not self._is_closing:
            await asyncio.sleep(_PING_EVERY_S)
            await self._ping()

    def _set_state(self, up: bool, cause: str) -> None:
        if up == self.up:
            return
        if not up:
            self.outages += 1
            log.warning("Redis is down; requests go on without it (%s)", cause)
        elif self.up is not None:
            self._last_refusal = None
            log.warning("Redis is back")
        self.up = up
        self._on_state(up)


async def _write_nothing(client: Any) -> bool:
    """Redis refuses this whenever it would refuse a write. The key never exists, so nothing is stored."""
    await client.set(_PING_KEY, "", xx=True)
    return True


class RedisCache:
    def __init__(self, link: RedisLink) -> None:
        self._link = link

    async def get(self, key: str) -> bytes | None:
        value = await self._link.run(lambda client: client.get(f"quorum:cache:{key}"))
        return value if isinstance(value, bytes) else None

    async def set(self, key: str, value: bytes, ttl_s: float) -> None:
        life_ms = max(1, int(ttl_s * 1000))
        await self._link.run(lambda client: client.set(f"quorum:cache:{key}", value, px=life_ms), writes=True)

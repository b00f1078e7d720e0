"""Lets equal requests that are in flight together share one piece of work."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from gateway.tasks import cancel_all

T = TypeVar("T")


@dataclass(slots=True)
class _Flight(Generic[T]):
    task: asyncio.Future[T]
    started: float
    waiters: int = 0


class Flights(Generic[T]):
    def __init__(self) -> None:
        self._flights: dict[str, _Flight[T]] = {}

    async def join(self, key: str, work: Callable[[], Awaitable[T]]) -> tuple[T, float | None]:
        """Return the result, and the seconds that it took if it was another's work. The last to leave cancels it."""
        clock, flight = asyncio.get_running_loop().time, self._flights.get(key)
        leads = flight is None or flight.task.done()
        if flight is None or leads:
            flight = self._flights[key] = _Flight(asyncio.ensure_future(work()), clock())
        flight.waiters += 1
        try:
            return await asyncio.shield(flight.task), None if leads else clock() - flight.started
        finally:
            flight.waiters -= 1
            if not flight.waiters:
                if self._flights.get(key) is flight:
                    del self._flights[key]
                if not flight.task.done():
                    await cancel_all([flight.task])

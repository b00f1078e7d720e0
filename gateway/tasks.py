"""Ending tasks, and keeping large work off the event loop."""

import asyncio
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from gateway.wire.codec import LARGE_BYTES

A = TypeVar("A")
R = TypeVar("R")


async def cancel_all(tasks: Iterable[asyncio.Future[Any]]) -> None:
    """Cancel the tasks and wait until they have let go of what they hold."""
    running = []
    for task in tasks:
        if not task.done():
            running.append(task)
            task.cancel()
        elif not task.cancelled():
            task.exception()  # An error that nobody has read would be logged.
    if running:
        await asyncio.gather(*running, return_exceptions=True)


async def off_loop_if_large(size: int, work: Callable[[A], R], argument: A) -> R:
    """Small work is quicker done on the spot than handed to a thread."""
    return await asyncio.to_thread(work, argument) if size > LARGE_BYTES else work(argument)

"""Ending tasks."""

import asyncio
from collections.abc import Iterable
from typing import Any


async def cancel_all(tasks: Iterable[asyncio.Future[Any]]) -> None:
    """Cancel the tasks and wait until they have let go of what they hold."""
    if listed := list(tasks):
        for task in listed:
            task.cancel()
        await asyncio.gather(*listed, return_exceptions=True)

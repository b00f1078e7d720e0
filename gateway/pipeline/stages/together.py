"""Runs two stages at the same time."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from gateway.pipeline.deliberation import Deliberation
from gateway.pipeline.exchange import Exchange
from gateway.pipeline.shared import Shared, Stage
from gateway.tasks import cancel_all


def together(main: Stage, beside: Stage, *, when: Callable[[Deliberation], bool] = lambda _: True) -> Stage:
    """The result is `main`'s, with the samples that `beside` added. Unless `when` holds, `main` runs alone."""

    async def both(deliberation: Deliberation, exchange: Exchange, shared: Shared) -> Deliberation:
        if not when(deliberation):
            return await main(deliberation, exchange, shared)
        other = asyncio.ensure_future(beside(deliberation, exchange, shared))
        try:
            result = await main(deliberation, exchange, shared)
            added = (await other).attempts[len(deliberation.attempts) :]
        except BaseException:
            await cancel_all([other])
            raise
        return replace(result, attempts=result.attempts + added) if added else result

    return both

"""Scores one request's samples, round after round, and reads the early ones while the others are on their way."""

import asyncio
import contextlib
from collections.abc import Sequence
from functools import partial

from gateway import tracing
from gateway.pipeline.choosing import preference
from gateway.pipeline.deliberation import Deliberation, Sample
from gateway.pipeline.exchange import Exchange
from gateway.pipeline.resources.scoring_pool import NotScored, ScoringPool
from gateway.scoring.assessment import Assessment
from gateway.scoring.model_cache import ModelCache
from gateway.scoring.scorer import read_ahead
from gateway.tasks import cancel_all
from gateway.wire.types import Answer

_LONG_CHARS = 500
"""A shorter sample is read too quickly to gain by it, and often turns out to equal the others."""
_TOGETHER_S = 0.02
"""Samples that come closer together than this are read together, which costs less."""


class Scoring:
    def __init__(self, deliberation: Deliberation, exchange: Exchange, pool: ScoringPool) -> None:
        self._deliberation, self._exchange, self._pool = deliberation, exchange, pool
        self._models = ModelCache(pool.models)
        self._loop = asyncio.get_running_loop()
        self._unread: list[Answer] = []
        self._reading: asyncio.Task[None] | None = None
        self._is_pausing = False
        self.waited_s = 0.0

    def came_early(self, sample: Sample) -> None:
        if sample.answer.size >= _LONG_CHARS and self._exchange.question.temperature != 0:
            self._unread.append(sample.answer)
            if not self._reading or self._reading.done():
                self._is_pausing = True
                self._reading = asyncio.create_task(self._read_ahead())

    async def assess(self, voters: Sequence[Sample]) -> Assessment:
        exchange, began, answers = self._exchange, self._loop.time(), [voter.answer for voter in voters]
        self._unread.clear()
        if self._reading and self._is_pausing:
            self._reading.cancel()
        try:
            with tracing.step("check agreement") as span:
                serve = preference(self._deliberation, voters)
                found = await self._pool.assess(
                    answers, exchange.question, exchange.policy, serve, exchange.deadline, self._models, self._reading
                )
                span.note({"quorum.samples": len(answers), "quorum.score": found.score})
                return found
        finally:
            self.waited_s += self._loop.time() - began

    async def aclose(self) -> None:
        if self._reading:
            await cancel_all([self._reading])

    async def _read_ahead(self) -> None:
        await asyncio.sleep(_TOGETHER_S)
        self._is_pausing = False
        exchange = self._exchange
        while self._unread and self._pool.can_spare(self._unread[0]):
            job = partial(read_ahead, self._unread.pop(0), exchange.question, exchange.policy, self._models)
            with contextlib.suppress(NotScored):  # The scoring itself meets the same fault, and reports it.
                await self._pool.run(job, exchange.deadline)

"""Runs the scorer off the event loop, behind a bounded queue."""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from gateway.errors import QuorumError, TooLongError
from gateway.models.cpus import give_way
from gateway.models.interfaces import Models
from gateway.pipeline.metrics import Metrics
from gateway.scoring.assessment import Assessment
from gateway.scoring.judge import Judge
from gateway.scoring.scorer import assess
from gateway.scoring.unanimous import assess_unanimous
from gateway.settings.policy import Policy
from gateway.settings.schema import Limits
from gateway.wire.report import Reason
from gateway.wire.types import Answer, Question

log = logging.getLogger(__name__)

T = TypeVar("T")

_MIN_THREADS = 2
"""So that one long answer does not hold up every short one."""


class NotScored(QuorumError):
    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason: Reason = reason


def size_of(answers: Sequence[Answer]) -> int:
    return sum(len(answer.text) + sum(len(call.arguments) for call in answer.tool_calls) for answer in answers)


class ScoringPool:
    def __init__(self, models: Models, limits: Limits, metrics: Metrics) -> None:
        self.models = models
        self._limits = limits
        self._metrics = metrics
        self._jobs = 0
        self._executor = ThreadPoolExecutor(max(_MIN_THREADS, models.threads), "scoring", initializer=give_way)

    async def assess(
        self, answers: Sequence[Answer], question: Question, policy: Policy, deadline: float, judge: Judge | None = None
    ) -> Assessment:
        """Rounds of one request that share a `judge` pay the models only for what is new."""
        size = size_of(answers)
        if size > self._limits.max_score_chars:
            raise NotScored("overloaded", "The samples are longer than limits.max_score_chars.")
        with contextlib.suppress(Exception):  # A failure repeats below, where it is logged and named.
            if found := assess_unanimous(answers, policy):
                return found
        return await self.run(lambda: assess(answers, question, policy, judge or self.models), deadline)

    async def run(self, job: Callable[[], T], deadline: float = float("inf")) -> T:
        """Run a job that uses the models, or raise `NotScored`."""
        if self._jobs >= self._limits.scoring_queue:
            raise NotScored("overloaded", "The scoring queue is full.")
        loop = asyncio.get_running_loop()
        started = loop.time()
        future = self._executor.submit(job)
        self._count(1)
        # A job that has started cannot be stopped, so it counts until its thread is free.
        future.add_done_callback(lambda _: loop.call_soon_threadsafe(self._count, -1))
        try:
            async with asyncio.timeout_at(min(deadline, started + self._limits.scoring_timeout_s)):
                return await asyncio.wrap_future(future)
        except TimeoutError as error:
            raise NotScored("overloaded", "Scoring did not finish in time.") from error
        except TooLongError as error:
            raise NotScored("overloaded", str(error)) from error
        except Exception as error:
            log.exception("Scoring failed")
            raise NotScored("scorer_failed", "The scorer failed; the gateway's log has the cause.") from error
        finally:
            self._metrics.stage("score", loop.time() - started)

    async def aclose(self) -> None:
        await asyncio.to_thread(self._executor.shutdown, cancel_futures=True)

    def _count(self, change: int) -> None:
        self._jobs += change
        self._metrics.scoring_jobs.set(self._jobs)

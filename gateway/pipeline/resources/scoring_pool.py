"""Runs the scorer off the event loop, behind a bounded queue in which small jobs overtake large ones."""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from gateway.checks.base import NotRun
from gateway.errors import QuorumError, TooLongError
from gateway.models.cpus import give_way
from gateway.models.interfaces import Models
from gateway.models.turns import Job, Line, Stopped
from gateway.recording.metrics import Metrics
from gateway.scoring.assessment import Assessment, Serve
from gateway.scoring.model_cache import ModelCache
from gateway.scoring.scorer import assess
from gateway.scoring.unanimous import assess_unanimous
from gateway.settings.policy import Policy
from gateway.settings.schema import Limits
from gateway.tasks import off_loop_if_large
from gateway.wire.report import Reason
from gateway.wire.types import Answer, Question

log = logging.getLogger(__name__)

T = TypeVar("T")

_MIN_TURNS = 2
"""At least two jobs run at once, so that both the oldest and the smallest make progress."""


class NotScored(QuorumError):
    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason: Reason = reason


def size_of(answers: Sequence[Answer]) -> int:
    return sum(answer.size for answer in answers)


@contextlib.contextmanager
def _naming_failures() -> Iterator[None]:
    try:
        yield
    except TimeoutError as error:
        raise NotScored("overloaded", "Scoring did not finish in time.") from error
    except Stopped as error:
        raise NotScored("overloaded", "Scoring was stopped: its queue is full, or the gateway is closing.") from error
    except TooLongError as error:
        raise NotScored("overloaded", str(error)) from error
    except Exception as error:
        log.exception("Scoring failed")
        raise NotScored("scorer_failed", "The scorer failed; the gateway's log has the cause.") from error


class ScoringPool:
    def __init__(self, models: Models, limits: Limits, metrics: Metrics) -> None:
        self.models = models
        self._limits = limits
        self._metrics = metrics
        self._jobs: set[Job] = set()
        self._line, self._side_line = Line(max(_MIN_TURNS, models.threads), small_first=True), Line(1)
        # A job that waits for its turn keeps its thread. Threads start only as they are needed.
        self._executor = ThreadPoolExecutor(limits.scoring_queue, "scoring", initializer=give_way)

    async def assess(
        self,
        answers: Sequence[Answer],
        question: Question,
        policy: Policy,
        serve: Serve,
        deadline: float,
        models: ModelCache | None = None,
        after: asyncio.Task[None] | None = None,
    ) -> Assessment:
        """Rounds that share their `models` pay only for what is new. `after` is a task that is still using them."""
        size = size_of(answers)
        if size > self._limits.max_score_chars:
            raise NotScored("overloaded", "The samples are longer than limits.max_score_chars.")
        with _naming_failures():
            found = await off_loop_if_large(size, partial(assess_unanimous, serve=serve), answers)
        if found:
            return found
        if after:
            await asyncio.wait([after])
        return await self.run(partial(assess, answers, question, policy, models or self.models, serve), deadline)

    def can_spare(self, answer: Answer) -> bool:
        """Whether a sample that may never need scoring can be read now, at no cost to other requests."""
        return not self._jobs and 2 * answer.size <= self._limits.max_score_chars

    async def run_for_check(self, job: Callable[[], T], deadline: float) -> T:
        """As `run`, but it raises `NotRun`."""
        try:
            return await self.run(job, deadline)
        except NotScored as error:
            raise NotRun(str(error)) from error.__cause__

    async def run(self, job: Callable[[], T], deadline: float = float("inf")) -> T:
        """Run a job that uses the models, or raise `NotScored`. It is stopped once nobody waits for it."""
        if len(self._jobs) >= self._limits.scoring_queue:
            if not (large := self._line.last_large()):
                raise NotScored("overloaded", "The scoring queue is full.")
            large.stop()
        loop = asyncio.get_running_loop()
        started, running = loop.time(), Job(self._line, self._side_line)
        try:
            with _naming_failures():
                future = self._executor.submit(running.run, job)
                self._count(self._jobs.add, running)
                future.add_done_callback(lambda _: loop.call_soon_threadsafe(self._count, self._jobs.remove, running))
                async with asyncio.timeout_at(min(deadline, started + self._limits.scoring_timeout_s)):
                    return await asyncio.wrap_future(future)
        finally:
            running.stop()
            self._metrics.stages("score").observe(loop.time() - started)

    async def aclose(self) -> None:
        for job in self._jobs:
            job.stop()
        await asyncio.to_thread(self._executor.shutdown)

    def _count(self, change: Callable[[Job], None], job: Job) -> None:
        change(job)
        self._metrics.scoring_jobs.set(len(self._jobs))

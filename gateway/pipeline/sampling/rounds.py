"""Decides how many samples to draw and how long to wait for them. It knows nothing of HTTP."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Protocol

from gateway.pipeline.choosing import by_agreement
from gateway.pipeline.deliberation import Attempt, Deliberation, FailedSample, Sample
from gateway.pipeline.resources.scoring_pool import NotScored
from gateway.scoring.assessment import Assessment
from gateway.scoring.verdict import leaves_doubt, samples_to_add
from gateway.tasks import cancel_all
from gateway.wire.report import Reason

_MAX_SCORING_RESERVE_S = 10


class Source(Protocol):
    def own(self) -> Awaitable[Attempt]: ...

    def probes(self, count: int) -> list[Awaitable[Attempt]]: ...


Assess = Callable[[Sequence[Sample]], Awaitable[Assessment]]
"""It scores two or more voters, or raises `NotScored`."""


class Rounds:
    """Without a deadline, every sample that has been started is awaited, however long it takes."""

    def __init__(
        self,
        deliberation: Deliberation,
        source: Source,
        assess: Assess,
        deadline: float | None,
        came_early: Callable[[Sample], None] = lambda _: None,
    ) -> None:
        self._came_early = came_early
        self._deliberation = deliberation
        self._policy = deliberation.policy
        self._source = source
        self._assess = assess
        self._deadline = deadline
        self._clock = asyncio.get_running_loop().time
        self._began = self._clock()
        self._patience_s = self._policy.probe_patience_s
        self._gave_up = False
        # Sampling that stopped at the first difference goes on from there, if the strong model has failed.
        self._attempts = [it for it in deliberation.attempts if it.origin in ("own", "probe")]
        self._started = list(map(_as_future, self._attempts))
        self._voters = [it for it in self._attempts if isinstance(it, Sample) and it.has_vote]
        self._found = deliberation.choice.scored if deliberation.choice else None
        self._stops_at_difference = deliberation.escalates and not deliberation.escalation

    async def run(self, head_start_s: float = 0) -> Deliberation:
        """Return the deliberation with the samples, and with a choice if any of them came.

        `head_start_s` is how long ago the own sample was asked for. The patience for probes grows with its whole time.
        """
        self._began -= head_start_s
        result: Assessment | Reason
        before, cap = self._deliberation, self._policy.max_samples
        try:
            if not self._started:
                await self._round(
                    [self._source.own(), *self._source.probes((min(2, cap) if self._policy.is_adaptive else cap) - 1)]
                )
            elif not self._policy.is_adaptive:
                await self._round(self._source.probes(cap - len(self._started)))
            while count := await self._next_round(cap - len(self._started)):
                await self._round(self._source.probes(count))
            result = (
                await self._assessment() if len(self._voters) > 1 and not self._own_is_one_off else "too_few_samples"
            )
        except NotScored as error:
            result = error.reason
        finally:
            await cancel_all(it for it in self._started if not it.done())
        drawn = replace(before, attempts=tuple(self._attempts), promised=len(self._started))
        choice = by_agreement(drawn, self._voters, result) if drawn.samples else None
        others = [it for it in before.attempts if it not in drawn.attempts]
        return replace(drawn, attempts=(*drawn.attempts, *others), choice=choice, first_choice=choice)

    async def _round(self, works: list[Awaitable[Attempt]]) -> None:
        pending: list[asyncio.Future[Attempt]] = [asyncio.ensure_future(work) for work in works]
        self._started += pending
        majority = max(2, len(self._started) // 2 + 1)
        majority_at: float | None = None
        while pending and not self._own_is_one_off:
            give_up_at = self._give_up_at()
            grace_ends = math.inf if majority_at is None else majority_at + self._policy.straggler_grace_s
            left = await self._take_next(pending, until=min(give_up_at, grace_ends))
            if len(left) < len(pending):
                pending = left
                if pending and self._may_cut_short() and await self._is_time_to_escalate():
                    await cancel_all(pending)
                    self._started = [it for it in self._started if not it.cancelled()]  # They are no longer promised.
                    self._gave_up = True
                    return
                if (
                    majority_at is None
                    and len(self._voters) >= majority
                    and self._may_cut_short()
                    and not self._stops_at_difference
                ):
                    majority_at = self._clock()
            # Scoring waits for the grace to end, so samples that come close together are scored only once.
            elif grace_ends < give_up_at and (await self._assessment()).agreeing < majority:
                majority_at = None
            else:
                self._gave_up = True
                await cancel_all(pending)
                return

    @property
    def _own_is_one_off(self) -> bool:
        """Such a sample is served whatever the probes say, so they are not awaited."""
        first = self._attempts[0] if self._attempts else None
        return isinstance(first, Sample) and first.origin == "own" and first.answer.is_one_off

    def _may_cut_short(self) -> bool:
        awaits_own = self._deliberation.serves_own and not self._started[0].done()
        return self._deadline is not None and self._policy.sampling != "full" and not awaits_own

    def _give_up_at(self) -> float:
        if self._deadline is None:
            return math.inf
        reserve_s = min(_MAX_SCORING_RESERVE_S, self._policy.deadline_s / 4) if len(self._voters) > 1 else 0
        latest = self._deadline - reserve_s
        return min(latest, self._clock() + self._patience_s) if self._voters and self._may_cut_short() else latest

    async def _take_next(self, pending: list[asyncio.Future[Attempt]], until: float) -> list[asyncio.Future[Attempt]]:
        """Wait for at least one more sample, and return those that are still on their way."""
        timeout = None if until == math.inf else max(0, until - self._clock())
        _, left = await asyncio.wait(pending, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        before = self._voters
        # Ties go to the earlier sample, so the order is that of asking: the network's timing must not pick the answer.
        self._attempts = [it.result() for it in self._started if it.done()]
        self._voters = [it for it in self._attempts if isinstance(it, Sample) and it.has_vote]
        for voter in self._voters:
            if left and voter not in before:
                self._came_early(voter)
        if self._voters and not before:
            self._patience_s = max(self._patience_s, 3 * (self._clock() - self._began))
        return list(left)

    async def _next_round(self, left: int) -> int:
        failures = (it.failure for it in self._attempts if isinstance(it, FailedSample) and it.failure)
        pushed_back = any(failure.is_final or failure.is_overload for failure in failures)
        if not left or not self._voters or self._gave_up or pushed_back or self._own_is_one_off:
            return 0
        if len(self._voters) == 1:
            return 1 if len(self._started) == 2 else 0
        if await self._is_time_to_escalate():
            return 0
        found = await self._assessment()
        if self._stops_at_difference and not found.open_ended:
            return max(0, min(left, self._policy.unanimous_runs - len(self._voters)))
        return samples_to_add(found, self._policy, left)

    async def _is_time_to_escalate(self) -> bool:
        return (
            self._stops_at_difference and len(self._voters) > 1 and leaves_doubt(await self._assessment(), self._policy)
        )

    async def _assessment(self) -> Assessment:
        if self._found is None or self._found.count != len(self._voters):
            self._found = await self._assess(self._voters)
        return self._found


def _as_future(attempt: Attempt) -> asyncio.Future[Attempt]:
    future: asyncio.Future[Attempt] = asyncio.get_running_loop().create_future()
    future.set_result(attempt)
    return future

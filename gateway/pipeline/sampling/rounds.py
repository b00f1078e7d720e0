"""Decides how many samples to draw and how long to wait for them. It knows nothing of HTTP."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from gateway.pipeline.resources.scoring_pool import NotScored
from gateway.scoring.assessment import Assessment
from gateway.scoring.reading import is_empty
from gateway.scoring.verdict import samples_to_add
from gateway.settings.policy import Policy
from gateway.tasks import cancel_all
from gateway.wire.failures import Failure
from gateway.wire.report import Reason
from gateway.wire.types import Answer, Sample

Draw = Callable[[range], list[Awaitable[Sample]]]
"""Starts the samples with these numbers. Number 0 is the client's own. Each may raise `Failure`."""
Assess = Callable[[Sequence[Answer]], Awaitable[Assessment]]

_MAX_SCORING_RESERVE_S = 10


@dataclass(frozen=True, slots=True)
class Drawn:
    samples: dict[int, Sample]
    failures: dict[int, Failure]
    voters: list[int]
    """The numbers of the samples that vote, in order. The assessment's positions refer to this list."""
    result: Assessment | Reason
    """A reason stands here when there is no score."""
    promised: int
    """How many were asked for, failed and cancelled ones too."""


def has_vote(answer: Answer) -> bool:
    return not (answer.broken or answer.has_media or is_empty(answer))


class Sampler:
    """One request's sampling."""

    def __init__(self, draw: Draw, assess: Assess, policy: Policy, deadline: float) -> None:
        self._draw = draw
        self._assess = assess
        self._policy = policy
        self._deadline = deadline
        self._clock = asyncio.get_running_loop().time
        self._began = self._clock()
        self._patience_s = policy.probe_patience_s
        self._started = 0
        self._gave_up = False
        self._pending: dict[asyncio.Future[Sample], int] = {}
        self._samples: dict[int, Sample] = {}
        self._failures: dict[int, Failure] = {}
        self._voters: list[int] = []
        self._found: Assessment | None = None

    async def run(self) -> Drawn:
        result: Assessment | Reason
        cap = self._policy.max_samples
        try:
            wanted = min(2, cap) if self._policy.sampling == "adaptive" else cap
            while wanted:
                await self._round(wanted)
                wanted = await self._next_round(cap - self._started)
            result = await self._assessment() if len(self._voters) > 1 and not self._owns_media else "too_few_samples"
        except NotScored as error:
            result = error.reason
        finally:
            await cancel_all(self._pending)
        return Drawn(self._samples, self._failures, self._voters, result, self._started)

    async def _round(self, count: int) -> None:
        numbers = range(self._started, self._started + count)
        self._started += count
        self._pending = {
            asyncio.ensure_future(work): number for number, work in zip(numbers, self._draw(numbers), strict=True)
        }
        majority = max(2, self._started // 2 + 1)
        majority_at: float | None = None
        while self._pending and not self._owns_media:
            give_up_at = self._give_up_at()
            grace_ends = float("inf") if majority_at is None else majority_at + self._policy.straggler_grace_s
            if await self._take_next(until=min(give_up_at, grace_ends)):
                if majority_at is None and len(self._voters) >= majority and self._may_cut_short():
                    majority_at = self._clock()
            # Scoring waits for the grace to end, so samples that come close together are scored only once.
            elif grace_ends < give_up_at and (await self._assessment()).agreeing < majority:
                majority_at = None
            else:
                self._gave_up = True
                await cancel_all(self._pending)
                return

    @property
    def _owns_media(self) -> bool:
        """The client's own sample has an image. It is served whatever the probes say, so they are not awaited."""
        return 0 in self._samples and self._samples[0].answer.has_media

    def _may_cut_short(self) -> bool:
        awaits_own = self._policy.serve == "original" and 0 in self._pending.values()
        return self._policy.sampling != "full" and not awaits_own

    def _give_up_at(self) -> float:
        reserve_s = min(_MAX_SCORING_RESERVE_S, self._policy.deadline_s / 4) if len(self._voters) > 1 else 0
        latest = self._deadline - reserve_s
        return min(latest, self._clock() + self._patience_s) if self._voters and self._may_cut_short() else latest

    async def _take_next(self, until: float) -> bool:
        timeout = max(0, until - self._clock())
        done, _ = await asyncio.wait(self._pending, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        for future in done:
            number = self._pending.pop(future)
            try:
                sample = self._samples[number] = future.result()
            except Failure as failure:
                self._failures[number] = failure
                continue
            if has_vote(sample.answer):
                if not self._voters:
                    self._patience_s = max(self._patience_s, 3 * (self._clock() - self._began))
                self._voters = sorted([*self._voters, number])
        return bool(done)

    async def _next_round(self, left: int) -> int:
        pushed_back = any(failure.is_final or failure.is_overload for failure in self._failures.values())
        if not left or not self._voters or self._gave_up or pushed_back or self._owns_media:
            return 0
        if len(self._voters) == 1:
            return 1 if self._started == 2 else 0
        return samples_to_add(await self._assessment(), self._policy, left)

    async def _assessment(self) -> Assessment:
        if self._found is None or self._found.count != len(self._voters):
            self._found = await self._assess([self._samples[number].answer for number in self._voters])
        return self._found

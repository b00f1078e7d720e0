"""Draws one request's samples from other models, and sets them beside the asked model's."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from gateway.checks.base import Finding, NotRun
from gateway.checks.second_model import Opinion, SecondModel
from gateway.pipeline.exchange import Exchange
from gateway.pipeline.resources.scoring_pool import NotScored
from gateway.pipeline.sampling.rounds import Drawn, has_vote
from gateway.pipeline.sampling.side_calls import SideCalls
from gateway.scoring.assessment import Assessment
from gateway.scoring.verdict import is_in_doubt
from gateway.settings.checks import OtherModel, SecondModelCheck
from gateway.settings.policy import MAX_RUNS, Policy
from gateway.tasks import cancel_all
from gateway.wire.types import Answer, Json, Sample

AssessBy = Callable[[Sequence[Answer], Policy], Awaitable[Assessment]]

_FIRST_NUMBER = MAX_RUNS
"""Other models' samples are numbered from here, after the asked model's."""


class OtherModels:
    def __init__(
        self, calls: SideCalls, exchange: Exchange, policy: Policy, assess: AssessBy, deadline: Callable[[], float]
    ) -> None:
        assert policy.checks.second_model
        self._settings: SecondModelCheck = policy.checks.second_model
        self._calls = calls
        self._exchange = exchange
        self._policy = policy
        self._assess = assess
        self._deadline = deadline
        self._asked: list[asyncio.Future[Sample | str]] = []
        self._voted = False
        if self._settings.when == "always":
            self._ask()

    async def aclose(self) -> None:
        await cancel_all(self._asked)

    async def join(self, drawn: Drawn) -> Drawn:
        """Ask them if the asked model leaves doubt, and under `serve: any` let their samples vote."""
        found = drawn.result
        if not isinstance(found, Assessment) or is_in_doubt(found, self._policy):
            self._ask()
        if self._settings.serve == "asked" or self._policy.serve == "original":
            return drawn
        theirs = {number: it for number, it in (await self._replies()).items() if isinstance(it, Sample)}
        samples, voters = drawn.samples | theirs, [*drawn.voters, *theirs]
        if not theirs or len(voters) < 2:
            return drawn
        try:
            result = await self._assess([samples[number].answer for number in voters], self._policy)
        except NotScored:
            return drawn
        self._voted = result.count > 2
        return replace(drawn, samples=samples, voters=voters, result=result, promised=drawn.promised + len(self._asked))

    async def compare(self, own: Drawn, number: int, answer: Answer) -> Finding:
        """`own` holds the asked model's samples alone, and `number` is the served one's."""
        if not self._asked:
            return Finding("skipped")
        replies = await self._replies()
        others = [
            Opinion(self._name(at), reply if isinstance(reply, str) else reply.answer)
            for at, reply in replies.items()
            if at != number
        ]
        found = own.result if isinstance(own.result, Assessment) else None
        if number in replies and own.voters:
            others.insert(0, Opinion(self._name(0), own.samples[own.voters[found.served if found else 0]].answer))
        within = found and {"agreed": f"{found.agreeing}/{found.count}", "contradiction": found.contradiction}
        facts: Json = {"served_model": self._name(number), "within_model": within}
        by_own_support = self._policy.model_copy(update={"serve": "original"})
        return await SecondModel(others, lambda pair: self._assess(pair, by_own_support), facts, self._voted)(answer)

    def _name(self, number: int) -> str:
        other = self._settings.models[number - _FIRST_NUMBER] if number >= _FIRST_NUMBER else OtherModel()
        return other.model or self._exchange.model

    def _ask(self) -> None:
        self._asked = self._asked or [asyncio.ensure_future(self._sample(other)) for other in self._settings.models]

    async def _sample(self, other: OtherModel) -> Sample | str:
        try:
            sample = await self._calls.sample(self._exchange, other, self._deadline())
        except NotRun as error:
            return str(error)
        return sample if has_vote(sample.answer) else "The model gave no answer that can be compared."

    async def _replies(self) -> dict[int, Sample | str]:
        return dict(enumerate(await asyncio.gather(*self._asked), start=_FIRST_NUMBER))

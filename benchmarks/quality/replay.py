"""Runs recorded samples through the gateway's own sampler, as if an upstream gave them in order."""

import asyncio
from collections.abc import Awaitable, Sequence
from typing import NamedTuple

from gateway.models.interfaces import Models
from gateway.pipeline.sampler import Sampler
from gateway.scoring.assessment import Assessment
from gateway.scoring.scorer import assess
from gateway.scoring.verdict import reach_verdict
from gateway.settings.policy import Policy
from gateway.wire.types import Answer, Question, Sample


class Replayed(NamedTuple):
    verdict: str
    served: int
    calls: int


def replay_adaptive(prompt: str, answers: Sequence[Answer], models: Models) -> Replayed:
    policy = Policy(escalate_runs=len(answers))

    def draw(numbers: range) -> list[Awaitable[Sample]]:
        return [asyncio.sleep(0, Sample({}, answers[number], [])) for number in numbers]

    async def score(voting: Sequence[Answer]) -> Assessment:
        return assess(voting, Question(prompt), policy, models)

    async def run() -> Replayed:
        drawn = await Sampler(draw, score, policy, asyncio.get_running_loop().time() + policy.deadline_s).run()
        if not isinstance(drawn.result, Assessment):
            return Replayed("unverified", min(drawn.voters, default=0), len(drawn.samples))
        return Replayed(reach_verdict(drawn.result, policy)[0], drawn.voters[drawn.result.served], len(drawn.samples))

    return asyncio.run(run())

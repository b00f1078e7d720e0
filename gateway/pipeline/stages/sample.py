"""The first stage: draws the samples, scores them, and chooses one by their agreement."""

import asyncio
import contextlib
from collections.abc import Sequence
from dataclasses import replace

from gateway import tracing
from gateway.pipeline.choosing import by_agreement, preference
from gateway.pipeline.deliberation import Deliberation, FailedSample, Sample, SentOnce
from gateway.pipeline.exchange import Exchange
from gateway.pipeline.sampling.rounds import Rounds
from gateway.pipeline.sampling.source import SampleSource
from gateway.pipeline.shared import Shared
from gateway.scoring.assessment import Assessment
from gateway.scoring.model_cache import ModelCache


async def draw_samples(deliberation: Deliberation, exchange: Exchange, shared: Shared) -> Deliberation:
    """Raises the upstream's `Failure` if there is no sample to serve."""
    if deliberation.sent_once:
        return alone(deliberation, await _own_sample(exchange, shared), deliberation.sent_once)
    clock, models, source = (
        asyncio.get_running_loop().time,
        ModelCache(shared.scoring.models),
        SampleSource(exchange, shared.calls),
    )
    if source.rewords_probes:  # They answer another request, so they vote but are never served.
        deliberation = replace(deliberation, serves_own=True)
    started, scoring_s = clock(), 0.0

    async def assess(voters: Sequence[Sample]) -> Assessment:
        nonlocal scoring_s
        began, answers = clock(), [voter.answer for voter in voters]
        try:
            with tracing.step("check agreement") as span:
                found = await shared.scoring.assess(
                    answers,
                    exchange.question,
                    exchange.policy,
                    preference(deliberation, voters),
                    exchange.deadline,
                    models,
                )
                span.note({"quorum.samples": len(answers), "quorum.score": found.score})
                return found
        finally:
            scoring_s += clock() - began

    async with contextlib.aclosing(source):
        drawn = await Rounds(deliberation, source, assess, exchange.deadline).run()
        source.leave_stragglers()
    shared.metrics.stages("sample").observe(clock() - started - scoring_s)
    if not deliberation.choice and (failure := source.error_for_client(drawn.attempts)):
        raise failure
    return drawn


def alone(deliberation: Deliberation, own: Sample, why: SentOnce) -> Deliberation:
    """The deliberation of a request whose own sample is all that there is."""
    deliberation = replace(deliberation, attempts=(own,), promised=1, sent_once=why)
    return replace(deliberation, choice=by_agreement(deliberation, (), why.reason))


async def _own_sample(exchange: Exchange, shared: Shared) -> Sample:
    if exchange.own is None:
        async with (
            shared.calls.within_deadline(exchange),
            shared.calls.open(exchange.request, exchange.account) as call,
        ):
            return await call.read()
    own = await exchange.own
    if isinstance(own, FailedSample):
        assert own.failure
        raise own.failure
    return own

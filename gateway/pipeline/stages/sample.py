"""The first stage: draws the samples, scores them, and chooses one by their agreement."""

import asyncio
import contextlib
from dataclasses import replace

from gateway.pipeline.choosing import by_agreement
from gateway.pipeline.deliberation import Attempt, Choice, Deliberation, FailedSample, Sample, SentOnce
from gateway.pipeline.exchange import Exchange
from gateway.pipeline.sampling.reads import only_reads
from gateway.pipeline.sampling.rounds import Rounds
from gateway.pipeline.sampling.scoring import Scoring
from gateway.pipeline.sampling.source import SampleSource
from gateway.pipeline.shared import Shared


async def draw_samples(deliberation: Deliberation, exchange: Exchange, shared: Shared) -> Deliberation:
    """Raises the upstream's `Failure` if there is no sample to serve."""
    if deliberation.sent_once:
        return alone(deliberation, await _own_sample(exchange, shared), deliberation.sent_once)
    clock, source = asyncio.get_running_loop().time, SampleSource(exchange, shared.calls)
    if source.rewords_probes:  # They answer another request, so they vote but are never served.
        deliberation = replace(deliberation, serves_own=True)
    started, scoring = clock(), Scoring(deliberation, exchange, shared.scoring)
    async with contextlib.aclosing(source), contextlib.aclosing(scoring):
        goes_first = exchange.is_long and exchange.policy.max_samples > 1 and not deliberation.attempts
        own = await source.own_first() if goes_first else None
        drawn = (own and _without_probes(deliberation, own)) or await Rounds(
            deliberation, source, scoring.assess, exchange.deadline, scoring.came_early
        ).run(head_start_s=clock() - started)
        source.leave_stragglers()
    shared.metrics.stages("sample").observe(clock() - started - scoring.waited_s)
    if not deliberation.choice and (failure := source.error_for_client(drawn.attempts)):
        raise failure
    return drawn


def _without_probes(deliberation: Deliberation, own: Attempt) -> Deliberation | None:
    """The end of the sampling, if the own sample shows that probes would be paid for in vain."""
    drawn = replace(deliberation, attempts=(own,), promised=1)
    if isinstance(own, FailedSample):
        return drawn if own.failure and (own.failure.is_final or own.failure.is_overload) else None
    if own.answer.is_one_off:
        choice = Choice(own, "too_few_samples")
    elif only_reads(own, deliberation.question, deliberation.policy):
        choice = Choice(own, "read_only", (own,))
    else:
        return None
    return replace(drawn, choice=choice, first_choice=choice)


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

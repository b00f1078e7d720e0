"""The step that counts a request's verdict and has it recorded, and the record of a request that got none."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from gateway.pipeline.deliberation import Attempt, FailedSample, Sample
from gateway.pipeline.exchange import Exchange
from gateway.pipeline.outcome import Finished, Handler, Outcome, Relay, when_finished
from gateway.pipeline.request import course, withheld
from gateway.pipeline.shared import Shared
from gateway.recording.records import Course, Record
from gateway.store.audit.tables import Delivered
from gateway.wire.failures import Failure
from gateway.wire.report import Spend


async def record(exchange: Exchange, *, shared: Shared, proceed: Handler) -> Outcome:
    clock, auditor = asyncio.get_running_loop().time, shared.auditor
    exchange.cleanup.callback(lambda: shared.metrics.stages("total").observe(clock() - exchange.started))
    outcome = await proceed(exchange)
    is_required = bool(auditor and auditor.settings.required)
    if is_required and isinstance(outcome, Relay):  # No answer may leave before its record is safe.
        outcome = await outcome.held()

    async def write(finished: Finished) -> None:
        shared.metrics.request(exchange.labels, exchange.policy.sampling, finished.report, outcome.cache)
        if not auditor:
            return
        is_relayed, status = isinstance(outcome, Relay) or finished.events is not None, 200
        if finished.completion is None and not is_relayed:
            status = await exchange.error_status(withheld.status(finished), withheld.is_final(finished))
        is_refusal = finished.report.verdict == "block" and exchange.policy.on_block == "refusal"
        is_served = is_relayed or not (finished.completion is None or is_refusal)
        made = record_of(exchange, finished, is_served=is_served, status=status)
        if is_required:
            await auditor.commit(made)
        else:
            auditor.record(made)
        exchange.trail.ending = "verdict"

    return await when_finished(outcome, write)


def record_of(exchange: Exchange, finished: Finished, *, is_served: bool = True, status: int = 200) -> Record:
    attempts = finished.deliberation.attempts if finished.deliberation else ()
    told = partial(course.of_verdict, exchange, finished, is_served=is_served)
    return _record(exchange, attempts, told, "answer" if is_served else "withheld", status, finished.report.usage)


def record_failure(exchange: Exchange, shared: Shared, failure: Failure, status: int) -> None:
    """`status` is what the client got, which is 200 where the error came inside a stream."""
    trail, auditor = exchange.trail, shared.auditor
    if trail.ending or not auditor:
        return
    trail.ending, duration_s = "failure", asyncio.get_running_loop().time() - exchange.started

    def write(_: object = None) -> None:
        attempts = [attempt for attempt in exchange.account.attempts if attempt.origin != "judge"]
        told = partial(course.of_failure, exchange, attempts, failure)
        made = _record(exchange, attempts, told, "error", status, _spend_of_failed(exchange))
        # Without client keys, the upstream is the first to see that the caller is a stranger.
        is_stranger = not exchange.account.client and failure.status in (401, 403)
        (auditor.record_refusal if is_stranger else auditor.record)(replace(made, duration_s=duration_s))

    # Others may still wait for the sampling that this request began. Their records will name this one as the source.
    if trail.flight and not trail.flight.done():
        trail.flight.add_done_callback(write)
    else:
        write()


def _spend_of_failed(exchange: Exchange) -> Spend:
    spent, attempts = replace(exchange.account.spent), exchange.account.attempts
    if exchange.trail.deliberation:  # The stages ran to their end, and have compared the costs.
        return spent
    samples = [it for it in attempts if isinstance(it, Sample)]
    if not samples and any(isinstance(it, FailedSample) and not it.was_refused for it in attempts):
        spent.cost_usd = None  # A call that broke off is billed, but its usage never came.
    if spent.cost_usd is not None:  # As elsewhere, a probe stands in for an own sample that failed.
        spent.added_cost_usd = round(spent.cost_usd - sum(it.cost_usd or 0 for it in samples[:1]), 10)
    return spent


def _record(
    exchange: Exchange,
    attempts: Sequence[Attempt],
    told: Callable[[], Course],
    delivered: Delivered,
    status: int,
    spent: Spend,
) -> Record:
    written = sum(len(it.raw) for it in attempts if isinstance(it, Sample))
    return Record(
        id=exchange.id,
        labels=exchange.labels,
        client=exchange.account.client,
        policy=exchange.policy,
        route=exchange.api.route,
        no_store="no-store" in exchange.cache_control,
        delivered=delivered,
        status=status,
        course=told,
        spent=spent,
        cache=exchange.trail.cache,
        source=exchange.trail.source,
        duration_s=asyncio.get_running_loop().time() - exchange.started,
        request=exchange.asked,
        context=exchange.context,
        size=len(exchange.request.raw) + sum(map(len, exchange.context or ())) + written,
    )

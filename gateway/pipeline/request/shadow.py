"""Mode `shadow`: the client gets its own sample at once, and a share of requests is verified afterwards."""

import asyncio
import logging
import random
from collections.abc import Awaitable, Callable
from dataclasses import replace

from gateway.pipeline.deliberation import Attempt
from gateway.pipeline.exchange import Exchange
from gateway.pipeline.outcome import Finished, Handler, Outcome, when_finished
from gateway.pipeline.request.forward import why_once
from gateway.pipeline.request.record import record_of
from gateway.pipeline.shared import Shared

log = logging.getLogger(__name__)

Verify = Callable[[Exchange, Shared], Awaitable[Finished]]


async def probe_afterwards(exchange: Exchange, *, shared: Shared, proceed: Handler, verify: Verify) -> Outcome:
    policy = exchange.policy
    if policy.sampling != "shadow" or random.random() >= policy.shadow_rate:
        return await proceed(exchange)

    async def start(served: Finished) -> None:
        is_paused = shared.pauses.wait_s(exchange.request, exchange.account)
        if not (is_paused or await why_once(exchange, shared)) and shared.background.has_room and served.deliberation:
            shared.background.start(_probe(exchange, served.deliberation.chosen.sample, shared, verify))

    return await when_finished(await proceed(exchange), start)


async def _probe(exchange: Exchange, sample: Attempt, shared: Shared, verify: Verify) -> None:
    own: asyncio.Future[Attempt] = asyncio.get_running_loop().create_future()
    own.set_result(sample)
    trail, exchange = exchange.trail, replace(exchange.afterwards(), own=own)
    try:
        finished = await verify(exchange, shared)
    finally:
        shared.deletions.start(exchange.account)
    if shared.auditor and trail.ending != "failure":
        shared.auditor.add_probing(record_of(exchange, finished))
    report = finished.report
    shared.metrics.shadow(exchange.labels, report)
    facts = {"verdict": report.verdict, "reason": report.reason, "score": report.score, "agreed": report.agreed}
    log.info("shadow", extra={"facts": facts})

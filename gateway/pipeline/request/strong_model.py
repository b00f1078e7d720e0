"""Two steps around the strong model: conversations that it has taken over, and spot checks of answers that passed."""

import asyncio
import hashlib
import logging
import random
from dataclasses import replace

from gateway.checks.base import NotRun
from gateway.pipeline.choosing import is_backed
from gateway.pipeline.deliberation import Sample
from gateway.pipeline.exchange import Exchange, Route
from gateway.pipeline.outcome import Finished, Handler, Outcome, when_finished
from gateway.pipeline.request.forward import STORED_FOR_S
from gateway.pipeline.resources.quotas import out_for_today
from gateway.pipeline.resources.scoring_pool import NotScored
from gateway.pipeline.shared import Shared
from gateway.pipeline.stages.escalation import ask_strong_model
from gateway.recording.records import SpotCheck, describe_answer
from gateway.wire.codec import as_text
from gateway.wire.failures import Failure
from gateway.wire.probes import without_refused_tuning
from gateway.wire.ties import ties_in, without_credentials

log = logging.getLogger(__name__)

_MAX_TIES = 4
"""How many ties of a turn are remembered, and looked for. The last ones are those of the latest turn."""


async def follow_conversation(exchange: Exchange, *, shared: Shared, proceed: Handler) -> Outcome:
    """Another provider's response id or signed reasoning means nothing here, so turns that hold one go there."""
    strong, own = exchange.policy.escalate_to, exchange.request
    if not strong:
        return await proceed(exchange)
    try:
        route = shared.side_calls.route_to(strong, own.route, is_strong=True)
    except NotRun:  # No upstream serves it, which the report will say if the request is to be sent on.
        return await proceed(exchange)
    if route.is_at(own.route):
        return await proceed(exchange)
    is_taken_over = any(await asyncio.gather(*(shared.cache.get(_key(it)) for it in ties_in(own.body)[-_MAX_TIES:])))

    async def remember(finished: Finished) -> None:
        choice = finished.deliberation and finished.deliberation.choice
        if choice and (choice.sample.origin == "escalation" or is_taken_over):
            body = choice.sample.body
            stored = [as_text(body.get("id"))] if exchange.api.is_stored(exchange.asked) else []
            for tie in (*stored, *ties_in({**body, "previous_response_id": None})[-_MAX_TIES:]):
                await shared.cache.set(_key(tie), b"1", STORED_FOR_S)

    outcome = await (_with_strong_model(exchange, route, shared, proceed) if is_taken_over else proceed(exchange))
    return await when_finished(outcome, remember)


async def _with_strong_model(exchange: Exchange, route: Route, shared: Shared, proceed: Handler) -> Outcome:
    """The cheap model cannot read this turn, so there is nothing to fall back on."""
    name, own = exchange.account.policy_name, exchange.request
    if not await shared.quotas.may_escalate(name, exchange.policy.escalate_usd_per_day):
        message = f"Only {route.model} can go on with this conversation, and the policy `{name}` has spent"
        raise out_for_today(f"{message} its escalate_usd_per_day")
    body = {**without_credentials(own.body), "model": route.model}
    while True:  # Each turn takes a field out, so it ends.
        try:
            return await proceed(replace(exchange, request=replace(own.with_body(body), route=route)))
        except Failure as failure:
            if not (fewer := without_refused_tuning(body, failure)):
                raise
            body = fewer


async def spot_check(exchange: Exchange, *, shared: Shared, proceed: Handler) -> Outcome:
    """A model that is wrong the same way every time is never sent on, so only asking anyway shows how often that is."""
    outcome = await proceed(exchange)
    if isinstance(outcome, Finished) and random.random() < exchange.policy.spot_check_rate:
        deliberation = outcome.deliberation
        is_eligible = deliberation and deliberation.escalates and not deliberation.escalation
        if deliberation and is_eligible and outcome.report.verdict == "pass" and shared.background.has_room:
            shared.background.start(_spot_check(exchange, deliberation.chosen.sample, shared))
    return outcome


async def _spot_check(exchange: Exchange, served: Sample, shared: Shared) -> None:
    exchange = exchange.afterwards()
    try:
        strong = await ask_strong_model(exchange, shared, exchange.deadline, is_served=False)
        pair = [strong.answer, served.answer]
        found = await shared.scoring.assess(pair, exchange.question, exchange.policy, "first", exchange.deadline)
    except (NotRun, NotScored) as error:
        log.warning("A spot check could not be made. %s", error)
        shared.metrics.spot_check(exchange.labels, "failed")
        return
    # A strong model that declines, or that gives another of many right answers, says nothing of this one.
    agrees = None if found.refused or (found.open_ended and not found.disputed) else is_backed(found)
    shared.metrics.spot_check(exchange.labels, {True: "confirmed", False: "overruled", None: "undecided"}[agrees])
    if shared.auditor:
        answer = describe_answer(strong.answer, strong.body)
        shared.auditor.add_spot_check(SpotCheck(exchange.id, strong.model, agrees, answer, exchange.account.spent))


def _key(tie: str) -> str:
    return "strong:" + hashlib.sha256(tie.encode(errors="replace")).hexdigest()

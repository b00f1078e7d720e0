"""Sends a request on where the asked model leaves doubt: to the strong model, and to second models."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import replace

from gateway import tracing
from gateway.checks.base import NotRun
from gateway.pipeline.choosing import by_escalation
from gateway.pipeline.deliberation import Deliberation, FailedSample, Sample
from gateway.pipeline.exchange import Exchange
from gateway.pipeline.resources.scoring_pool import NotScored
from gateway.pipeline.shared import Shared, Stage
from gateway.pipeline.stages import other_models, sample
from gateway.pipeline.stages.decide import by_votes, cause_to_escalate
from gateway.pipeline.stages.together import together
from gateway.scoring.assessment import Assessment
from gateway.wire.report import Cause, Escalation, Reason
from gateway.wire.ties import ties_in

log = logging.getLogger(__name__)

_SHARE_OF_TIME_LEFT = 0.5
"""The rest is kept for going on without the strong model, should it hang."""


async def on_disagreement(deliberation: Deliberation, exchange: Exchange, shared: Shared) -> Deliberation:
    seconds = other_models.settings_of(deliberation)
    has_seconds = seconds and seconds.when == "escalation"
    if not (deliberation.escalates or has_seconds):
        return deliberation
    cause = cause_to_escalate(deliberation)

    async def strong(*arguments: *tuple[Deliberation, Exchange, Shared]) -> Deliberation:
        return await _send_on(cause, *arguments) if cause and deliberation.escalates else deliberation

    # A second model is only an opinion, which is also worth having where there is no score.
    if has_seconds and (cause or by_votes(deliberation)[0] == "unverified"):
        return await together(strong, other_models.ask)(deliberation, exchange, shared)
    return await strong(deliberation, exchange, shared)


async def on_failed_check(
    deliberation: Deliberation, exchange: Exchange, shared: Shared, *, checks: Sequence[Stage]
) -> Deliberation:
    if not deliberation.escalates or deliberation.escalation or not (cause := cause_to_escalate(deliberation)):
        return deliberation
    failed = {name: found for name, found in deliberation.findings.items() if found.status in ("fail", "warn")}
    passed_over = {**deliberation.passed_over, deliberation.chosen.sample: failed}
    deliberation = await _send_on(cause, deliberation, exchange, shared)
    if deliberation.chosen.sample.origin == "escalation":
        deliberation = replace(deliberation, findings={}, passed_over=passed_over)
        for check in checks:
            deliberation = await check(deliberation, exchange, shared)
    return deliberation


async def ask_strong_model(exchange: Exchange, shared: Shared, deadline: float, *, is_served: bool) -> Sample:
    """Raises `NotRun` if it may not be asked, or gives no answer."""
    policy, own, account = exchange.policy, exchange.request, exchange.account
    assert policy.escalate_to
    route = shared.side_calls.route_to(policy.escalate_to, own.route, is_strong=True)
    if not route.is_at(own.route) and ties_in(own.body):
        raise NotRun("The conversation holds ids or signed reasoning that only its own provider can read.")
    if not await shared.quotas.may_escalate(account.policy_name, policy.escalate_usd_per_day):
        raise NotRun("The policy has spent its escalate_usd_per_day.")
    body = own.body if is_served or not route.api.is_stored(own.body) else {**own.body, "store": False}
    answered = await shared.side_calls.ask(route, own.with_body(body), "escalation", account, deadline)
    if not (answered.has_vote and answered.answer.complete):
        raise NotRun("The model's answer was empty or cut short.")
    return answered


async def _send_on(cause: Cause, deliberation: Deliberation, exchange: Exchange, shared: Shared) -> Deliberation:
    model, now = exchange.strong_model, asyncio.get_running_loop().time()
    try:
        with tracing.step("escalate"):
            deadline = now + _SHARE_OF_TIME_LEFT * (exchange.deadline - now)
            strong = await ask_strong_model(exchange, shared, deadline, is_served=True)
    except NotRun as error:
        log.warning("A request could not be sent on to %s. %s", model, error)
        attempts = (*deliberation.attempts, FailedSample("escalation", model, cause=str(error)))
        deliberation = replace(deliberation, attempts=attempts, escalation=Escalation(cause, model, str(error)))
        # Once the checks have run, the samples agreed, and so no more would have been drawn.
        return deliberation if deliberation.findings else await sample.draw_samples(deliberation, exchange, shared)
    voters = [strong, *(it for it in deliberation.samples if it.has_vote and it.origin != "second_model")]
    result: Assessment | Reason = "too_few_samples"
    try:
        if len(answers := [voter.answer for voter in voters]) > 1:
            result = await shared.scoring.assess(
                answers, exchange.question, exchange.policy, "first", exchange.deadline
            )
    except NotScored as error:
        result = error.reason
    return by_escalation(deliberation, Escalation(cause, model), voters, result)

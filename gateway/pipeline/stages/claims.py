"""The stage for the claims check. It costs calls to the judge, so it reads the chosen sample only."""

import asyncio
from dataclasses import replace
from functools import partial

from gateway.checks.base import Finding
from gateway.checks.claims import Claims
from gateway.pipeline.deliberation import Deliberation, Sample
from gateway.pipeline.exchange import Exchange
from gateway.pipeline.shared import Shared
from gateway.pipeline.stages.checks import SampleChecks
from gateway.pipeline.stages.decide import will_be_withheld
from gateway.pipeline.stages.running import check_deadline, checks_to_run, conversation, run_check, worst
from gateway.settings.checks import ClaimsCheck
from gateway.text.documents import parse_json
from gateway.wire.types import Answer


async def check_claims(deliberation: Deliberation, exchange: Exchange, shared: Shared) -> Deliberation:
    settings = exchange.policy.checks.claims
    if not settings or "claims" not in checks_to_run(exchange):
        return deliberation
    sample, finding = deliberation.chosen.sample, Finding("skipped")
    if not will_be_withheld(deliberation):
        answers = sample.everything_said if deliberation.sent_once else (sample.answer,)
        check = partial(_judge_claims, settings, exchange, shared)
        finding = worst(await asyncio.gather(*(run_check("claims", partial(check, it)) for it in answers)))
    deliberation = replace(deliberation, findings={**deliberation.findings, "claims": finding})
    return await _corrected(deliberation, settings, exchange, shared)


async def _judge_claims(settings: ClaimsCheck, exchange: Exchange, shared: Shared, answer: Answer) -> Finding:
    known = (message["content"] for message in conversation(exchange) if message["role"] not in ("user", "assistant"))
    context = tuple(filter(None, known)) if exchange.context is None else exchange.context
    judge = shared.side_calls.judge(exchange.request.route, exchange.account, check_deadline(exchange))
    return await Claims(judge, settings, exchange.question.text, context)(answer)


async def _corrected(
    deliberation: Deliberation, settings: ClaimsCheck, exchange: Exchange, shared: Shared
) -> Deliberation:
    """A correction replaces plain text only, and only if the other checks find no new fault in it."""
    findings, sample, is_guarded = deliberation.findings, deliberation.chosen.sample, exchange.policy.checks.guards_text
    claims = findings["claims"]
    if not (text := claims.quotes.get("corrected_response")):
        return deliberation
    may_serve = settings.serve_correction and not (
        exchange.sent_once
        or exchange.is_live
        or sample.answer.tool_calls
        or exchange.question.structured
        or await asyncio.to_thread(parse_json, sample.answer.text) is not None
    )
    again = await SampleChecks(exchange, shared).run([Answer(text)]) if may_serve or is_guarded else {}
    if is_guarded and again["contract"].is_fault:  # One that a blocking contract rejects is not even offered.
        unoffered = replace(claims, quotes={**claims.quotes, "corrected_response": None})
        return replace(deliberation, findings={**findings, "claims": unoffered})
    if not may_serve or any(found.is_fault and not findings[name].is_fault for name, found in again.items()):
        return deliberation
    marked = Finding(
        claims.status, {**claims.facts, "corrected": True}, {**claims.quotes, "original": sample.answer.text}
    )
    body = exchange.api.with_text(sample.body, text)
    correction = Sample(Answer(text), "judge", sample.model, sample.api, body, sample.headers)
    choice = replace(deliberation.chosen, correction=correction)
    return replace(deliberation, choice=choice, findings={**findings, **again, "claims": marked})

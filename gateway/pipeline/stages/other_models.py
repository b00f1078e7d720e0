"""The stages of the second-model check: ask other models, let them vote, and compare their answers."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from gateway.checks.base import Finding, NotRun
from gateway.checks.second_model import Opinion, SecondModel
from gateway.pipeline.choosing import by_agreement, preference
from gateway.pipeline.deliberation import Attempt, Deliberation, FailedSample, Sample
from gateway.pipeline.exchange import Exchange
from gateway.pipeline.resources.scoring_pool import NotScored
from gateway.pipeline.shared import Shared
from gateway.pipeline.stages.running import check_deadline, checks_to_run, run_check
from gateway.scoring.assessment import Assessment
from gateway.scoring.verdict import is_in_doubt
from gateway.settings.checks import OtherModel, SecondModelCheck
from gateway.wire.types import Answer


async def ask_always(deliberation: Deliberation, exchange: Exchange, shared: Shared) -> Deliberation:
    settings = _settings(deliberation)
    return (
        await _ask(deliberation, settings, exchange, shared) if settings and settings.when == "always" else deliberation
    )


async def ask_in_doubt(deliberation: Deliberation, exchange: Exchange, shared: Shared) -> Deliberation:
    settings, found = _settings(deliberation), deliberation.chosen.scored
    if settings and settings.when == "escalation" and (not found or is_in_doubt(found, deliberation.policy)):
        return await _ask(deliberation, settings, exchange, shared)
    return deliberation


async def let_them_vote(deliberation: Deliberation, exchange: Exchange, shared: Shared) -> Deliberation:
    settings = _settings(deliberation)
    if not settings or settings.serve == "asked" or deliberation.serves_own:
        return deliberation
    voters = [sample for sample in deliberation.samples if sample.has_vote]
    if len(voters) < 2 or voters[-1].origin != "second_model":
        return deliberation
    answers, serve = [voter.answer for voter in voters], preference(deliberation, voters)
    try:
        found = await shared.scoring.assess(answers, exchange.question, exchange.policy, serve, exchange.deadline)
    except NotScored:
        return deliberation
    promised = deliberation.promised + len(settings.models)
    return replace(deliberation, choice=by_agreement(deliberation, voters, found), promised=promised)


async def compare(deliberation: Deliberation, exchange: Exchange, shared: Shared) -> Deliberation:
    if "second_model" not in checks_to_run(exchange):
        return deliberation
    finding = await run_check("second_model", lambda: _compare(deliberation, exchange, shared))
    if exchange.policy.checks.guards_text:
        finding = replace(finding, quotes={})
    return replace(deliberation, findings={**deliberation.findings, "second_model": finding})


def _settings(deliberation: Deliberation) -> SecondModelCheck | None:
    return None if deliberation.sent_once else deliberation.policy.checks.second_model


async def _ask(
    deliberation: Deliberation, settings: SecondModelCheck, exchange: Exchange, shared: Shared
) -> Deliberation:
    async def ask(other: OtherModel) -> Attempt:
        try:
            return await shared.side_calls.second_model(
                exchange.request, other, exchange.account, check_deadline(exchange)
            )
        except NotRun as error:
            return FailedSample("second_model", other.model or exchange.request.route.model, cause=str(error))

    return replace(deliberation, attempts=(*deliberation.attempts, *await asyncio.gather(*map(ask, settings.models))))


async def _compare(deliberation: Deliberation, exchange: Exchange, shared: Shared) -> Finding:
    if deliberation.sent_once:
        raise NotRun("The request was not to be sent twice.")
    choice, first = deliberation.chosen, deliberation.first_choice
    theirs = [attempt for attempt in deliberation.attempts if attempt.origin == "second_model"]
    if not (theirs and first):
        return Finding("skipped")
    others = [attempt for attempt in theirs if attempt is not choice.sample]
    if choice.sample in theirs and first.voters:
        others.insert(0, first.sample)
    found = first.scored
    within = found and {"agreed": f"{found.agreeing}/{found.count}", "contradiction": found.contradiction}

    async def assess_first(pair: Sequence[Answer]) -> Assessment:
        return await shared.scoring.assess(pair, exchange.question, exchange.policy, "first", exchange.deadline)

    has_won_their_vote = len(choice.voters) > 2 and any(voter in theirs for voter in choice.voters)
    facts = {"served_model": choice.sample.model, "within_model": within}
    return await SecondModel(list(map(_opinion, others)), assess_first, facts, has_won_their_vote)(choice.sample.answer)


def _opinion(attempt: Attempt) -> Opinion:
    if isinstance(attempt, Sample):
        return Opinion(attempt.model, attempt.answer if attempt.has_vote else "It gave no answer that can be compared.")
    return Opinion(attempt.model, attempt.cause)

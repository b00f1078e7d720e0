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
from gateway.settings.checks import OtherModel, SecondModelCheck
from gateway.wire.types import Answer


def are_always_asked(deliberation: Deliberation) -> bool:
    settings = settings_of(deliberation)
    return settings is not None and settings.when == "always"


async def let_them_vote(deliberation: Deliberation, exchange: Exchange, shared: Shared) -> Deliberation:
    settings = settings_of(deliberation)
    if not settings or settings.serve == "asked" or deliberation.serves_own:
        return deliberation
    if deliberation.chosen.sample.origin == "escalation":
        return deliberation
    voters = [sample for sample in deliberation.samples if sample.has_vote]
    if len(voters) < 2 or all(voter.origin != "second_model" for voter in voters):
        return deliberation
    answers, serve = [voter.answer for voter in voters], preference(deliberation, voters)
    try:
        found = await shared.scoring.assess(answers, exchange.question, exchange.policy, serve, exchange.deadline)
    except NotScored:
        return deliberation
    promised = deliberation.promised + len(settings.models)
    return replace(deliberation, choice=by_agreement(deliberation, voters, found), promised=promised)


async def compare(deliberation: Deliberation, exchange: Exchange, shared: Shared) -> Deliberation:
    if not exchange.policy.checks.second_model or "second_model" not in checks_to_run(exchange):
        return deliberation
    finding = await run_check("second_model", lambda: _compare(deliberation, exchange, shared))
    if exchange.policy.checks.guards_text:
        finding = replace(finding, quotes={})
    return replace(deliberation, findings={**deliberation.findings, "second_model": finding})


def settings_of(deliberation: Deliberation) -> SecondModelCheck | None:
    return None if deliberation.sent_once else deliberation.policy.checks.second_model


async def ask(deliberation: Deliberation, exchange: Exchange, shared: Shared) -> Deliberation:
    settings, own = settings_of(deliberation), exchange.request

    async def ask_one(other: OtherModel) -> Attempt:
        try:
            route = shared.side_calls.route_to(other, own.route)
            return await shared.side_calls.ask(route, own, "second_model", exchange.account, check_deadline(exchange))
        except NotRun as error:
            return FailedSample("second_model", other.model or own.route.model, cause=str(error))

    theirs = await asyncio.gather(*map(ask_one, settings.models if settings else ()))
    return replace(deliberation, attempts=(*deliberation.attempts, *theirs))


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

"""The stage for the sources check and the contract. They are cheap enough to run on every sample, and to choose one."""

import asyncio
import random
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from propcache import cached_property

from gateway import tracing
from gateway.checks.base import Finding, NotRun
from gateway.checks.contracts import Contracted
from gateway.checks.contracts.commitments import Results
from gateway.checks.contracts.observers import span_attributes
from gateway.checks.contracts.verifiers import commitment_of
from gateway.checks.sources import Sources
from gateway.pipeline.choosing import Findings, by_agreement, by_findings, faults
from gateway.pipeline.deliberation import Choice, Deliberation, Sample
from gateway.pipeline.exchange import Exchange
from gateway.pipeline.resources.scoring_pool import NotScored
from gateway.pipeline.shared import Shared
from gateway.pipeline.stages.decide import ANSWERED, by_votes
from gateway.pipeline.stages.running import check_deadline, checks_to_run, conversation, run_check, worst
from gateway.scoring.verdict import reach_verdict
from gateway.wire.types import Answer, Json


async def check_samples(deliberation: Deliberation, exchange: Exchange, shared: Shared) -> Deliberation:
    if not exchange.policy.checks or not (checks := SampleChecks(exchange, shared)).names:
        return deliberation
    first = deliberation.chosen
    deliberation = replace(deliberation, findings=await checks.run(first.sample.everything_said))
    in_doubt = by_votes(deliberation)[1] == "conflict" or any(it.is_fault for it in deliberation.findings.values())
    if not in_doubt or deliberation.serves_own or len(first.voters) < 2:
        return deliberation

    by_text = {first.sample.everything_said: deliberation.findings}
    unread = list(dict.fromkeys(it.everything_said for it in first.voters if it.everything_said not in by_text))
    by_text |= zip(unread, await asyncio.gather(*map(checks.run, unread)), strict=True)
    found = {voter: by_text[voter.everything_said] for voter in first.voters}
    best = by_findings(deliberation, found)
    order = [best, *(voter for voter in first.voters if voter is not best)]
    choice = first if best is first.sample else await _scored_first(order, deliberation, exchange, shared)

    # Samples that fail a check cannot outvote one that passes it.
    sound = [voter for voter in order if not any(it.status == "fail" for it in found[voter].values())]
    if len(sound) < len(order) and not any(faults(deliberation, found[best])) and _may_overrule(deliberation, choice):
        among_sound = (await _scored_first(sound, deliberation, exchange, shared)).scored if len(sound) > 1 else None
        if len(sound) == 1 or (among_sound and reach_verdict(among_sound, exchange.policy)[0] in ANSWERED):
            choice = replace(choice, rivals_failed_checks=True)
    worse = (voter for voter in order if faults(deliberation, found[voter]) > faults(deliberation, found[best]))
    passed_over = {voter: {name: it for name, it in found[voter].items() if it.is_fault} for voter in worse}
    return replace(
        deliberation, choice=choice, findings=found[best], passed_over={**deliberation.passed_over, **passed_over}
    )


async def _scored_first(voters: list[Sample], deliberation: Deliberation, exchange: Exchange, shared: Shared) -> Choice:
    """Choose the first of these voters, and score it by how far the others support it."""
    answers, only_first = (
        [voter.answer for voter in voters],
        replace(deliberation, attempts=tuple(voters), serves_own=True),
    )
    try:
        found = await shared.scoring.assess(answers, exchange.question, exchange.policy, "first", exchange.deadline)
    except NotScored as error:
        return by_agreement(only_first, voters, error.reason)
    return by_agreement(only_first, voters, found)


def _may_overrule(deliberation: Deliberation, choice: Choice) -> bool:
    """Only a conflict can be overruled, and not where the policy asks for agreement in its own right."""
    policy, found = deliberation.policy, choice.scored
    if not found or reach_verdict(found, policy)[1] != "conflict":
        return False
    must_agree = bool(policy.require_agreement and choice.sample.answer.tool_calls)
    return not (must_agree or (policy.block_on == "contradiction" and found.has_critical_contradiction))


class SampleChecks:
    """The sources check and the contract, set up for one request."""

    def __init__(self, exchange: Exchange, shared: Shared) -> None:
        self._exchange = exchange
        self._shared = shared
        self._checks = {"sources": self._sources, "contract": self._contract}
        self.names = [name for name in self._checks if name in checks_to_run(exchange)]

    async def run(self, answers: Sequence[Answer]) -> Findings:
        """Every choice of a completion is checked, and the worst finding stands."""

        async def run_one(name: str) -> Finding:
            return worst(await asyncio.gather(*(run_check(name, partial(self._checks[name], it)) for it in answers)))

        return dict(zip(self.names, await asyncio.gather(*map(run_one, self.names)), strict=True))

    async def _sources(self, answer: Answer) -> Finding:
        exchange, scoring, settings = self._exchange, self._shared.scoring, self._exchange.policy.checks.sources
        assert settings
        context, deadline = exchange.context, check_deadline(exchange)
        from_user: tuple[str, ...] = ()
        if context is None:
            if not exchange.api.holds_history(exchange.asked):
                raise NotRun("The upstream holds the earlier turns, so the request needs a `context`.")
            roles = {*settings.messages, *(["developer"] if "system" in settings.messages else [])}
            roles |= {"function"} if "tool" in roles else set()
            # A result that came as a user message is chosen by either role.
            given = (it["role"] for it in exchange.api.messages(exchange.asked) if isinstance(it.get("role"), str))
            chosen = [it for it, role in zip(self._conversation, given, strict=True) if roles & {role, it["role"]}]
            context = tuple(message["content"] for message in chosen if message["role"] != "user")
            from_user = tuple(message["content"] for message in chosen if message["role"] == "user")
        judge = (
            self._shared.side_calls.judge(exchange.request.route, exchange.account, deadline)
            if settings.ask_judge
            else None
        )
        off_loop, threshold = partial(scoring.run_for_check, deadline=deadline), settings.confidence_threshold
        return await Sources(context, exchange.question.text, threshold, scoring.models, off_loop, judge, from_user)(
            answer
        )

    async def _contract(self, answer: Answer) -> Finding:
        exchange, settings, deadline = (
            self._exchange,
            self._exchange.policy.checks.contract,
            check_deadline(self._exchange),
        )
        assert settings
        commitments = list(map(commitment_of, settings.commitments))
        dice = random.Random(exchange.id)  # So the judge reads the same terms for every sample of a request.
        check = Contracted(
            name=exchange.account.policy_name,
            commitments=commitments,
            drawn=[commitment.is_drawn(dice.random()) for commitment in commitments],
            request=exchange.asked,
            context=[*self._conversation, *(exchange.context or ())],
            judge=self._shared.side_calls.judge(exchange.request.route, exchange.account, deadline),
            off_loop=partial(self._shared.verifiers.run, policy=exchange.account.policy_name, deadline=deadline),
            observe=self._observe,
        )
        return await check(answer)

    def _observe(self, results: Results) -> None:
        self._shared.metrics.commitments.observe(results)
        tracing.current().note(span_attributes(results))
        self._shared.observers.put(results)

    @cached_property
    def _conversation(self) -> list[Json]:
        return conversation(self._exchange)

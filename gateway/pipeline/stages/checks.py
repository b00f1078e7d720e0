"""Runs a policy's checks over a request's samples, and lets them choose the one to serve."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from gateway.checks.base import Finding
from gateway.pipeline.exchange import Decision, Exchange
from gateway.pipeline.resources.scoring_pool import NotScored
from gateway.pipeline.sampling.rounds import Drawn
from gateway.pipeline.stages.decide import ANSWERED, Choice, choose, decide, is_withheld, judged
from gateway.pipeline.stages.other_models import OtherModels
from gateway.pipeline.stages.running import Checker, Findings, Means, find
from gateway.scoring.assessment import CRITICAL_CONTRADICTION, Assessment
from gateway.settings.policy import Policy
from gateway.text.documents import parse_json
from gateway.wire.report import Reason
from gateway.wire.types import Answer, Sample

_WORST_LAST = ("skipped", "pass", "warn", "unverified", "fail")
_FAULTS = ("fail", "unverified")


class Inspection:
    """One request's. With `sampled`, other models may be asked at once, so it must be closed."""

    def __init__(self, means: Means, exchange: Exchange, policy: Policy, *, sampled: bool) -> None:
        self._means = means
        self._exchange = exchange
        self._policy = policy
        self._checker = Checker(means, exchange, policy.checks)
        self._others = None
        if sampled and policy.checks.second_model:
            self._others = OtherModels(means.side_calls, exchange, policy, self._assess, self._checker.deadline)

    async def aclose(self) -> None:
        if self._others:
            await self._others.aclose()

    async def of_drawn(self, own: Drawn) -> Decision:
        drawn = await self._others.join(own) if self._others else own
        choice = choose(drawn, self._policy)
        findings = await self._screen(self._answers(choice.sample) or [choice.sample.answer])
        in_doubt = choice.reason == "conflict" or any(finding.status in _FAULTS for finding in findings.values())
        if findings and in_doubt and self._policy.serve == "consensus" and len(drawn.voters) > 1:
            choice, findings = await self._best_of(drawn, choice, findings)
        if others := self._others:
            answer = choice.sample.answer
            findings["second_model"] = await find("second_model", lambda: others.compare(own, choice.number, answer))
            if self._policy.checks.guards_text:
                findings["second_model"] = replace(findings["second_model"], quotes={})
        if self._policy.checks.claims:
            is_lost = is_withheld(choice, findings, self._policy)
            findings["claims"] = Finding("skipped") if is_lost else await self._checker.claims(choice.sample.answer)
            choice, findings = await self._corrected(choice, findings)
        return self._decide(choice, findings, drawn)

    async def of_forwarded(self, sample: Sample, reason: Reason) -> Decision:
        """Every choice of a completion is checked, and the worst finding stands."""
        checks = self._policy.checks
        every = await asyncio.gather(*map(self._all_of, self._answers(sample)))
        unready = Finding("unverified", {"error": "The upstream has not finished the answer."})
        findings = _worst(every) or {
            name: unready for name in ("sources", "contract", "claims") if getattr(checks, name)
        }
        if checks.second_model:
            findings["second_model"] = Finding("unverified", {"error": "The request was not to be sent twice."})
        return self._decide(Choice(0, sample, "unverified", reason), findings)

    async def _all_of(self, answer: Answer) -> Findings:
        findings = await self._checker.screen(answer)
        if self._policy.checks.claims:
            findings["claims"] = (await self._screen_correction(await self._checker.claims(answer), serving=False))[0]
        return findings

    def _answers(self, sample: Sample) -> tuple[Answer, ...]:
        return tuple(self._exchange.api.answers(sample.body))

    async def _screen(self, answers: Sequence[Answer]) -> Findings:
        return _worst(await asyncio.gather(*map(self._checker.screen, answers)))

    def _decide(self, choice: Choice, findings: Findings, drawn: Drawn | None = None) -> Decision:
        for name, finding in findings.items():
            self._means.metrics.check(self._exchange, name, finding.status)
        return decide(self._exchange, choice, self._policy, findings, drawn)

    async def _best_of(self, drawn: Drawn, first: Choice, findings: Findings) -> tuple[Choice, Findings]:
        """Serve the sample with the fewest faults; among those, the best supported."""
        answers = {at: self._answers(drawn.samples[at]) or (drawn.samples[at].answer,) for at in drawn.voters}
        read = answers.get(first.number, ())
        unread = list(dict.fromkeys(answer for answer in answers.values() if answer != read))
        screened = dict(zip(unread, await asyncio.gather(*map(self._screen, unread)), strict=True))
        screened[read] = findings
        supports = dict(zip(drawn.voters, first.found.supports, strict=True)) if first.found else {}
        faults = {number: self._faults(screened[answer], findings) for number, answer in answers.items()}
        whole = [number for number in answers if drawn.samples[number].answer.complete or number == first.number]
        best = min(whole, key=lambda at: (faults[at], at != first.number, -supports.get(at, 0), at))
        order = [best, *(number for number in drawn.voters if number != best)]
        choice = first if best == first.number else await self._choice_of(drawn, order)
        failed = {at for at in order if any(found.status == "fail" for found in screened[answers[at]].values())}
        if choice.reason == "conflict" and failed and not any(faults[best]) and self._may_overrule(choice):
            # Samples that fail a check cannot outvote one that passes it.
            left = [number for number in order if number not in failed]
            if len(left) == 1 or (await self._choice_of(drawn, left)).verdict in ANSWERED:
                choice = replace(choice, verdict="flag", reason="weak_support")
        return choice, screened[answers[best]]

    def _faults(self, findings: Findings, to_beat: Findings) -> tuple[int, int]:
        """Of blocking checks, and of the others."""
        names = {name for name, finding in findings.items() if finding.status in _FAULTS}
        if "sources" in findings and findings["sources"].status == "skipped" and to_beat["sources"].status in _FAULTS:
            names.add("sources")  # Saying nothing is not being grounded.
        blocking = names.intersection(self._policy.checks.blocking)
        return len(blocking), len(names - blocking)

    def _may_overrule(self, choice: Choice) -> bool:
        """Not where the policy asks for agreement in its own right."""
        policy = self._policy
        contradicted = bool(choice.found and choice.found.contradiction > CRITICAL_CONTRADICTION)
        must_agree = bool(policy.require_agreement and choice.sample.answer.tool_calls)
        return not (must_agree or (policy.block_on == "contradiction" and contradicted))

    async def _choice_of(self, drawn: Drawn, order: list[int]) -> Choice:
        """The first sample, scored by its own support among these."""
        answers, sample = [drawn.samples[number].answer for number in order], drawn.samples[order[0]]
        try:
            found = await self._assess(answers, self._policy.model_copy(update={"serve": "original"}))
        except NotScored as error:
            return Choice(order[0], sample, "unverified", error.reason)
        return judged(order[0], sample, found, answers, self._policy, drawn.promised - len(drawn.voters) + len(order))

    async def _assess(self, answers: Sequence[Answer], policy: Policy) -> Assessment:
        return await self._means.scoring.assess(answers, self._exchange.question, policy, self._exchange.deadline)

    async def _corrected(self, choice: Choice, findings: Findings) -> tuple[Choice, Findings]:
        """A correction replaces plain text only, and only if the other checks find no new fault in it."""
        exchange, settings, answer = self._exchange, self._policy.checks.claims, choice.sample.answer
        if not findings["claims"].quotes.get("corrected_response"):
            return choice, findings
        serving = bool(settings and settings.serve_correction) and not (
            exchange.is_live
            or answer.tool_calls
            or exchange.question.structured
            or await asyncio.to_thread(parse_json, answer.text) is not None
        )
        claims, again = await self._screen_correction(findings["claims"], serving=serving)
        text = claims.quotes["corrected_response"]
        is_worse = any(
            found.status in _FAULTS and findings[name].status not in _FAULTS for name, found in again.items()
        )
        if not (serving and text) or is_worse:
            return choice, {**findings, "claims": claims}
        marked = Finding(claims.status, {**claims.facts, "corrected": True}, {**claims.quotes, "original": answer.text})
        sample = Sample(exchange.api.with_text(choice.sample.body, text), Answer(text), choice.sample.headers)
        return replace(choice, sample=sample, rewritten=True), {**findings, **again, "claims": marked}

    async def _screen_correction(self, claims: Finding, *, serving: bool) -> tuple[Finding, Findings]:
        """One that a blocking contract rejects is not even offered."""
        text, guarded = claims.quotes.get("corrected_response"), self._policy.checks.guards_text
        again = await self._checker.screen(Answer(text)) if text and (serving or guarded) else {}
        if guarded and again and again["contract"].status in _FAULTS:
            claims = replace(claims, quotes={**claims.quotes, "corrected_response": None})
        return claims, again


def _worst(every: Sequence[Findings]) -> Findings:
    names = every[0] if every else ()
    return {name: max((found[name] for found in every), key=lambda it: _WORST_LAST.index(it.status)) for name in names}

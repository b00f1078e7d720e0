"""From drawn samples and the checks' findings to what the client gets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType

from gateway.checks.base import Finding
from gateway.pipeline.exchange import Decision, Exchange, Trail
from gateway.pipeline.sampling.rounds import Drawn
from gateway.scoring import SCORER_VERSION
from gateway.scoring.assessment import Assessment
from gateway.scoring.remediation import recommend
from gateway.scoring.verdict import confidence_of, with_quorum
from gateway.settings.policy import Policy
from gateway.wire.headers import about_the_account
from gateway.wire.report import Reason, Report, Verdict
from gateway.wire.types import Answer, Json, Sample

ANSWERED: tuple[Verdict, ...] = ("pass", "open", "flag")
"""The verdicts of an answer that was compared, and is served."""
_NO_FINDINGS: Mapping[str, Finding] = MappingProxyType({})


@dataclass(slots=True)
class Choice:
    """The sample to serve, with the verdict that agreement alone gives it."""

    number: int
    sample: Sample
    verdict: Verdict
    reason: Reason
    found: Assessment | None = None
    answers: Sequence[Answer] = ()
    """Those that the assessment's positions refer to."""
    rewritten: bool = False


def unscored_report(exchange: Exchange, reason: Reason) -> Report:
    """For a request that has no sample yet."""
    verdict, reason = _with_loop(exchange, "unverified", reason)
    checks = {"loop": exchange.watched.facts} if exchange.watched else {}
    return Report(
        id=exchange.id,
        verdict=verdict,
        reason=reason,
        checks=checks,
        usage=exchange.spent,
        scorer_version=SCORER_VERSION,
    )


def stopped(exchange: Exchange) -> Decision:
    """The loop watch blocks the request, before any call."""
    report, policy = unscored_report(exchange, "loop"), exchange.policy
    if policy.on_block == "error":
        return Decision(report, None)
    unasked = {
        "tools": [],
        "tool_choice": "auto",
        "parallel_tool_calls": True,
        **exchange.body,
        "model": exchange.model,
    }
    return Decision(report, exchange.api.refusal(exchange.body, unasked, policy.refusal_message, exchange.id))


def unverified(exchange: Exchange, sample: Sample, reason: Reason) -> Decision:
    return decide(exchange, Choice(0, sample, "unverified", reason), exchange.policy)


def choose(drawn: Drawn, policy: Policy) -> Choice:
    """`drawn` holds at least one sample."""
    found = drawn.result
    keeps_own = policy.serve == "original"
    if 0 in drawn.samples and 0 not in drawn.voters and (keeps_own or drawn.samples[0].answer.has_media):
        return Choice(0, drawn.samples[0], "unverified", "too_few_samples")
    if not isinstance(found, Assessment):
        complete = [number for number in drawn.voters if drawn.samples[number].answer.complete or keeps_own]
        with_media = [number for number, sample in drawn.samples.items() if sample.answer.has_media]
        number = min(complete or drawn.voters or with_media or drawn.samples)
        return Choice(number, drawn.samples[number], "unverified", found)
    number = drawn.voters[found.served]
    answers = [drawn.samples[voter].answer for voter in drawn.voters]
    return judged(number, drawn.samples[number], found, answers, policy, drawn.promised)


def judged(
    number: int, sample: Sample, found: Assessment, answers: Sequence[Answer], policy: Policy, promised: int
) -> Choice:
    must_agree = policy.needs_agreement(call.name for call in sample.answer.tool_calls)
    verdict, reason = with_quorum(found, policy, promised, must_agree=must_agree)
    return Choice(number, sample, verdict, reason, *(() if verdict == "unverified" else (found, answers)))


def is_withheld(choice: Choice, findings: Mapping[str, Finding], policy: Policy) -> bool:
    return _withholds(_verdict(choice, findings, policy)[0], policy)


def decide(
    exchange: Exchange,
    choice: Choice,
    policy: Policy,
    findings: Mapping[str, Finding] = _NO_FINDINGS,
    drawn: Drawn | None = None,
) -> Decision:
    samples, failures = (drawn.samples, drawn.failures) if drawn else ({0: choice.sample}, {})
    quotes = {name: finding.quotes for name, finding in findings.items()}
    verdict, reason = _with_loop(exchange, *_verdict(choice, findings, policy))
    evidence = choice.found.evidence_behind(reason) if choice.found else ()
    recorded = [item.as_json() for item in evidence]
    exchange.trail = Trail(samples, failures, choice.number, choice.found, choice.answers, quotes, recorded)
    sample = choice.sample
    if choice.verdict == "unverified" and verdict != "block" and _calls_guarded(exchange, sample):
        verdict, reason = choice.verdict, choice.reason  # A check that passed or warned is no agreement.
    shows_answer = not (_withholds(verdict, policy) or (verdict == "unverified" and _calls_guarded(exchange, sample)))
    scored: Json = {}
    if found := choice.found:
        quote = shows_answer and not policy.checks.guards_text
        advice = recommend(found, choice.answers, exchange.question, quote=quote)
        scored = {
            "score": found.score,
            "confidence": confidence_of(found.score),
            "agreed": f"{found.agreeing}/{found.count}",
            "contradiction": found.contradiction,
            "variance": found.variance,
            "fields": list(found.fields),
            "evidence": [item.as_json(quote=quote) for item in evidence],
            "remediation": [item.model_dump() for item in advice],
        }
        if policy.calibration and choice.verdict not in ("abstain", "open"):
            scored["risk"] = policy.calibration.risk_at(found.score)
    checks = {
        name: {"status": finding.status, "action": getattr(policy.checks, name).action, **finding.facts}
        | (finding.quotes if shows_answer else {})
        for name, finding in findings.items()
    }
    if exchange.watched:
        checks["loop"] = exchange.watched.facts
    report = Report(
        id=exchange.id,
        verdict=verdict,
        reason=reason,
        replaced=choice.number != 0 or choice.rewritten,
        checks=checks,
        usage=exchange.spent,
        scorer_version=SCORER_VERSION,
        **scored,
    )
    if shows_answer:
        return Decision(report, sample.body, sample.headers, sample.raw)
    refuses = verdict == "block" and policy.on_block == "refusal"
    refusal = exchange.api.refusal(exchange.body, sample.body, policy.refusal_message, exchange.id) if refuses else None
    return Decision(report, refusal, about_the_account(sample.headers))


def _calls_guarded(exchange: Exchange, sample: Sample) -> bool:
    policy = exchange.policy
    return policy.guards_tools and policy.needs_agreement(
        call.name for answer in exchange.api.answers(sample.body) for call in answer.tool_calls
    )


def _withholds(verdict: Verdict, policy: Policy) -> bool:
    return policy.on_block != "serve" if verdict == "block" else verdict == "unverified" and policy.withholds_unverified


def _with_loop(exchange: Exchange, verdict: Verdict, reason: Reason) -> tuple[Verdict, Reason]:
    watched = exchange.watched
    if watched and watched.action == "block":
        return "block", "loop" if watched.loop else "check_not_run"
    return ("flag", "loop") if watched and watched.loop and verdict in ANSWERED else (verdict, reason)


def _verdict(choice: Choice, findings: Mapping[str, Finding], policy: Policy) -> tuple[Verdict, Reason]:
    verdict, reason = _with_checks(choice, findings, policy)
    # An abstention scores 0, but it asserts nothing that could be wrong; and an open answer is meant to vary.
    is_low = policy.calibration and choice.found and choice.found.score < policy.calibration.threshold
    is_held = verdict in ANSWERED and choice.verdict != "open"
    return ("block", "below_threshold") if is_low and is_held else (verdict, reason)


def _with_checks(choice: Choice, findings: Mapping[str, Finding], policy: Policy) -> tuple[Verdict, Reason]:
    if not findings:
        return choice.verdict, choice.reason
    blocking = {findings[name].status for name in policy.checks.blocking if name in findings}
    if blocking & {"fail", "unverified"}:
        return "block", "check_failed" if "fail" in blocking else "check_not_run"
    statuses = {finding.status for finding in findings.values()}
    by_checks_alone = choice.verdict == "unverified" and policy.max_samples == 1 and policy.sampling != "off"
    if by_checks_alone or choice.verdict in ANSWERED:
        if statuses & {"fail", "warn", "unverified"}:
            return "flag", "check_failed" if statuses & {"fail", "warn"} else "check_not_run"
        if by_checks_alone and "pass" in statuses:
            return "pass", "checks_passed"
    return choice.verdict, choice.reason

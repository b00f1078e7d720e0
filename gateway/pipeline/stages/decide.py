"""From a deliberation to the verdict. It does no I/O, and the proxy, `/score` and the library all end here."""

from dataclasses import dataclass

from gateway.pipeline.choosing import is_backed
from gateway.pipeline.deliberation import Choice, Deliberation
from gateway.scoring import SCORER_VERSION
from gateway.scoring.assessment import Assessment
from gateway.scoring.remediation import RemediationReport, remediate
from gateway.scoring.verdict import confidence_of, leaves_doubt, reach_verdict
from gateway.settings.calibration import Calibration
from gateway.wire.report import Cause, Reason, Report, Verdict
from gateway.wire.types import Json

Ruling = tuple[Verdict, Reason]

ANSWERED: tuple[Verdict, ...] = ("pass", "open", "flag")
"""The verdicts of an answer that is served, and was compared or only reads."""


@dataclass(frozen=True)
class Decision:
    deliberation: Deliberation
    report: Report
    """It has no id or usage yet, and quotes nothing that the client may not see."""
    is_withheld: bool
    advice: RemediationReport


def decide(deliberation: Deliberation) -> Decision:
    policy, choice = deliberation.policy, deliberation.choice
    agreement = by_votes(deliberation)
    verdict, reason = _ruling(deliberation, agreement)
    is_withheld = deliberation.can_withhold and _withholds(deliberation, verdict)
    checks: Json = {
        name: {"status": finding.status, "action": getattr(policy.checks, name).action, **finding.facts}
        | ({} if is_withheld else finding.quotes)
        for name, finding in deliberation.findings.items()
    }
    if deliberation.loop:
        checks["loop"] = deliberation.loop.facts
    scored: Json = {}
    advice = None
    if choice and (found := choice.scored) and agreement[0] != "unverified":
        # Rival values have not passed a blocking contract, so they are not quoted under one.
        quote = not is_withheld and not ("contract" in checks and policy.checks.guards_text)
        if (verdict, reason) != ("pass", "escalated"):  # There the samples' dispute has been settled.
            advice = remediate(found, [voter.answer for voter in choice.voters], deliberation.question, quote=quote)
        scored = {
            "score": found.score,
            "confidence": confidence_of(found.score),
            "agreed": f"{found.agreeing}/{found.count}",
            "contradiction": found.contradiction,
            "variance": found.variance,
            "fields": list(found.fields),
            "evidence": [item.as_json(quote=quote) for item in found.evidence_behind(reason)],
            "remediation": [item.model_dump() for item in advice.recommendations] if advice else [],
        }
        if calibration := _calibration_for(deliberation, agreement[0]):
            scored["risk"] = calibration.risk_at(found.score)
    has_strong_model = deliberation.escalates or policy.escalate_to
    replaced = bool(choice and choice.served.origin != "own")
    report = Report(
        id="",
        verdict=verdict,
        reason=reason,
        replaced=replaced,
        escalation=deliberation.escalation,
        answered_by=choice.sample.model if choice and has_strong_model else None,
        checks=checks,
        scorer_version=SCORER_VERSION,
        **scored,
    )
    return Decision(deliberation, report, is_withheld, advice or RemediationReport())


def will_be_withheld(deliberation: Deliberation) -> bool:
    return _withholds(deliberation, _ruling(deliberation, by_votes(deliberation))[0])


def by_votes(deliberation: Deliberation) -> Ruling:
    """The verdict that the samples' agreement alone gives."""
    choice = deliberation.choice
    if choice is None:
        return "unverified", deliberation.sent_once.reason if deliberation.sent_once else "too_few_samples"
    if isinstance(found := choice.assessment, str):
        return "open" if found == "read_only" else "unverified", found
    verdict, reason = reach_verdict(found, deliberation.policy)
    if choice.sample.origin == "escalation" and verdict != "abstain":
        return _of_strong_answer(deliberation, choice, found, verdict)
    if choice.rivals_failed_checks or (verdict == "pass" and _lacks_unanimous_runs(deliberation, found)):
        return "flag", "weak_support"
    # Samples that failed are missing from the score, but the answer still needs a majority of all that were promised.
    backing, promised = found.count - (found.standing.voters - found.standing.backing), deliberation.promised
    if verdict == "block" or found.count >= promised or 2 * backing > promised:
        return verdict, reason
    if 2 * found.count <= promised or calls_tool_that_needs_agreement(deliberation, choice):
        return "unverified", "too_few_samples"
    return ("flag", "weak_support") if verdict == "pass" else (verdict, reason)


def cause_to_escalate(deliberation: Deliberation) -> Cause | None:
    agreement, found = by_votes(deliberation), deliberation.chosen.scored
    if found and agreement[0] != "unverified" and leaves_doubt(found, deliberation.policy):
        return "abstained" if found.refused else "differ"
    if any(finding.status in ("fail", "warn") for finding in deliberation.findings.values()):
        return "check_failed"
    return "below_threshold" if _ruling(deliberation, agreement)[1] == "below_threshold" else None


def _lacks_unanimous_runs(deliberation: Deliberation, found: Assessment) -> bool:
    """An answer that is not sent on needs all its samples, and one of them has failed."""
    policy, is_kept = deliberation.policy, deliberation.escalates and not deliberation.escalation
    return is_kept and deliberation.promised < 2 * found.count < 2 * min(policy.unanimous_runs, policy.max_samples)


def _of_strong_answer(deliberation: Deliberation, choice: Choice, found: Assessment, by_majority: Verdict) -> Ruling:
    """The cheap samples have no vote on it, except where the policy asks for agreement in its own right."""
    if by_majority == "block" and calls_tool_that_needs_agreement(deliberation, choice):
        return "block", "conflict"
    if is_backed(found):
        return "pass", "escalated"
    if deliberation.policy.block_on == "contradiction" and found.has_critical_contradiction:
        return "block", "contradiction"
    return "open" if by_majority == "open" else "flag", "escalated"


def calls_tool_that_needs_agreement(deliberation: Deliberation, choice: Choice) -> bool:
    policy = deliberation.policy
    return bool(policy.require_agreement) and policy.needs_agreement(
        call.name for answer in choice.sample.everything_said for call in answer.tool_calls
    )


def _ruling(deliberation: Deliberation, agreement: Ruling) -> Ruling:
    loop = deliberation.loop
    if loop and loop.action == "block":
        return "block", "loop" if loop.loop else "check_not_run"
    verdict, reason = _with_checks(deliberation, agreement)
    if verdict not in ANSWERED:
        return verdict, reason
    found = deliberation.chosen.scored
    if found and (calibration := _calibration_for(deliberation, agreement[0])) and found.score < calibration.threshold:
        return "block", "below_threshold"
    return ("flag", "loop") if loop and loop.loop else (verdict, reason)


def _calibration_for(deliberation: Deliberation, agreement: Verdict) -> Calibration | None:
    """An open answer is meant to vary, and labels from the strong model say nothing of that model's own answers."""
    calibration, is_strong = deliberation.policy.calibration, deliberation.chosen.sample.origin == "escalation"
    is_exempt = agreement in ("abstain", "open") or (is_strong and calibration and calibration.model_labels)
    return None if is_exempt else calibration


def _with_checks(deliberation: Deliberation, agreement: Ruling) -> Ruling:
    policy, findings = deliberation.policy, deliberation.findings
    if not findings:
        return agreement
    blocking = {findings[name].status for name in policy.checks.blocking if name in findings}
    if blocking & {"fail", "unverified"}:
        return "block", "check_failed" if "fail" in blocking else "check_not_run"
    statuses = {finding.status for finding in findings.values()}
    by_checks_alone = policy.max_samples == 1 and policy.sampling != "off" and agreement[0] == "unverified"
    if (by_checks_alone and not _is_guarded(deliberation)) or agreement[0] in ANSWERED:
        if statuses & {"fail", "warn", "unverified"}:
            return "flag", "check_failed" if statuses & {"fail", "warn"} else "check_not_run"
        if by_checks_alone and "pass" in statuses:
            return "pass", "checks_passed"
    return agreement


def _withholds(deliberation: Deliberation, verdict: Verdict) -> bool:
    if verdict == "block":
        return deliberation.policy.on_block != "serve"
    is_refused = deliberation.policy.withholds_unverified or not deliberation.choice or _is_guarded(deliberation)
    return verdict == "unverified" and is_refused


def _is_guarded(deliberation: Deliberation) -> bool:
    choice = deliberation.choice
    return bool(deliberation.policy.guards_tools and choice and calls_tool_that_needs_agreement(deliberation, choice))

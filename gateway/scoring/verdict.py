"""From an assessment to a verdict, and whether more samples could change it."""

from gateway.scoring.assessment import CRITICAL_CONTRADICTION, Assessment
from gateway.settings.policy import Policy
from gateway.wire.report import Confidence, Reason, Verdict


def confidence_of(score: float) -> Confidence:
    return "HIGH" if score >= 0.85 else "MEDIUM" if score >= 0.7 else "LOW" if score >= 0.5 else "CRITICAL"


def reach_verdict(found: Assessment, policy: Policy) -> tuple[Verdict, Reason]:
    if found.refused:
        return "abstain", "refused"
    if (found.contested and 2 * found.largest_group <= found.count) or 2 * found.opposing > found.count:
        return "block", "conflict"
    if policy.block_on == "contradiction" and found.contradiction > CRITICAL_CONTRADICTION:
        return "block", "contradiction"
    if found.disputed:
        return "flag", "contradiction"
    if not found.opposing and 2 * found.agreeing <= found.count:
        return "flag", "differ"
    if found.score < policy.flag_below:
        return "flag", "weak_support"
    return "pass", "agreed"


def samples_to_add(found: Assessment, policy: Policy, left: int) -> int:
    """How many of the `left` samples to draw next: the fewest that could settle the verdict.

    Each new sample either joins the leading group or conflicts with it, which bounds what the verdict can become.
    """
    verdict, reason = reach_verdict(found, policy)
    doubted = found.contested or found.score <= policy.escalate_threshold
    if not doubted or verdict == "abstain" or reason in ("differ", "contradiction"):
        return 0
    total = found.count + left

    def outcome(joined: int) -> Verdict:
        if 2 * (found.largest_group + joined) <= total:
            return "block"
        return "flag" if (found.score * found.count + joined) / total < policy.flag_below else "pass"

    for drawn in range(left + 1):
        for joined in range(drawn + 1):
            if outcome(joined) == outcome(joined + left - drawn) and (drawn or outcome(joined) == verdict):
                return drawn
    return left

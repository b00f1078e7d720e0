"""Reaches a verdict from an assessment, and says whether more samples could change it."""

from gateway.scoring.assessment import Assessment
from gateway.settings.policy import Policy
from gateway.wire.report import Confidence, Reason, Verdict


def confidence_of(score: float) -> Confidence:
    return "HIGH" if score >= 0.85 else "MEDIUM" if score >= 0.7 else "LOW" if score >= 0.5 else "CRITICAL"


def reach_verdict(found: Assessment, policy: Policy) -> tuple[Verdict, Reason]:
    if found.refused:
        return "abstain", "refused"
    if found.conflicted:
        return "block", "conflict"
    if policy.block_on == "contradiction" and found.has_critical_contradiction:
        return "block", "contradiction"
    if found.disputed:
        return "flag", "contradiction"
    backing, voters = found.standing
    if 2 * backing <= voters:
        return "flag", "differ"
    if found.open_ended and backing / voters >= policy.flag_below:
        return "open", "many_answers"
    # Near misses raise the score, but no number of them is a sample that agrees.
    if min(found.score, backing / voters) < policy.flag_below:
        return "flag", "weak_support"
    return "pass", "agreed"


def leaves_doubt(found: Assessment, policy: Policy) -> bool:
    """Whether another model's answer is worth its price: the samples decline, or do not all share their commitments."""
    verdict, _ = reach_verdict(found, policy)
    return verdict != "open" and (verdict != "pass" or is_in_doubt(found, policy))


def is_in_doubt(found: Assessment, policy: Policy) -> bool:
    """An open answer's low score is no doubt, and nor is a refusal's."""
    return found.contested or (found.score <= policy.escalate_threshold and not (found.open_ended or found.refused))


def samples_to_add(found: Assessment, policy: Policy, left: int) -> int:
    """How many of the `left` samples to draw next: the fewest that could settle the verdict and the answer to serve.

    Each new sample either backs the commitment on which the served one stands worst, or does not, which bounds what
    the outcome can become.
    """
    verdict, _ = reach_verdict(found, policy)
    backing, voters = found.vote
    if not is_in_doubt(found, policy):
        return 0
    total = voters + left
    worth = (
        found.score * voters if verdict != "open" and found.vote == found.standing and not found.refused else backing
    )

    def outcome(joined: int) -> Verdict:
        if 2 * (backing + joined) <= total:
            return "block"
        return "flag" if (worth + joined) / total < policy.flag_below else "pass"

    # A block serves nothing, but under a flag each further sample may change which answer has the most.
    settled: Verdict | None = (
        "pass" if verdict == "open" else verdict if verdict != "flag" or 2 * backing > voters else None
    )
    for drawn in range(left + 1):
        for joined in range(drawn + 1):
            if outcome(joined) == outcome(joined + left - drawn) and (drawn or outcome(joined) == settled):
                return drawn
    return left

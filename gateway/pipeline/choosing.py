"""Which sample is served. The stages choose by agreement, by escalation, or by what the checks found."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from gateway.checks.base import Finding
from gateway.pipeline.deliberation import Choice, Deliberation, Sample
from gateway.scoring.assessment import Assessment, Serve
from gateway.wire.report import Escalation, Reason

Findings = Mapping[str, Finding]


def preference(deliberation: Deliberation, voters: Sequence[Sample]) -> Serve:
    """How far the scorer should favour the first voter."""
    if deliberation.serves_own or voters[0].origin == "escalation":
        return "first"
    return "first_unless_beaten" if voters[0].origin == "own" else "best"


def by_agreement(deliberation: Deliberation, voters: Sequence[Sample], result: Assessment | Reason) -> Choice:
    """The deliberation holds at least one sample. `result` is the voters' assessment, or why there is none."""
    samples = deliberation.samples
    first = samples[0]
    if first.origin == "own" and not first.has_vote and (deliberation.serves_own or first.answer.is_one_off):
        return Choice(first, result if deliberation.sent_once else "too_few_samples")
    if isinstance(result, Assessment):
        return Choice(voters[result.served], result, tuple(voters))
    whole = [sample for sample in voters if sample.answer.complete or deliberation.serves_own]
    one_offs = [sample for sample in samples if sample.answer.is_one_off]
    return Choice((whole or voters or one_offs or samples)[0], result, tuple(voters))


def by_escalation(
    deliberation: Deliberation, escalation: Escalation, voters: Sequence[Sample], result: Assessment | Reason
) -> Deliberation:
    """The strong model's sample comes first among the voters, and is served whatever they say."""
    attempts, choice = (*deliberation.attempts, voters[0]), Choice(voters[0], result, tuple(voters))
    return replace(deliberation, attempts=attempts, choice=choice, escalation=escalation, promised=len(voters))


def is_backed(found: Assessment) -> bool:
    """Whether one other sample shares every commitment of the first."""
    return found.agreeing > 1 and (not found.groups or 0 in found.groups[1:])


def by_findings(deliberation: Deliberation, found: Mapping[Sample, Findings]) -> Sample:
    """The voter with the fewest faults; among those, the one chosen so far, or else the best supported."""
    choice = deliberation.chosen
    supports = dict(zip(choice.voters, choice.scored.supports, strict=True)) if choice.scored else {}

    def standing(sample: Sample) -> tuple[tuple[int, int], bool, float]:
        return faults(deliberation, found[sample]), sample is not choice.sample, -supports.get(sample, 0)

    return min((it for it in choice.voters if it.answer.complete or it is choice.sample), key=standing)


def faults(deliberation: Deliberation, findings: Findings) -> tuple[int, int]:
    """How many blocking checks, and how many others, a rival of the chosen sample fails."""
    names = {name for name, finding in findings.items() if finding.is_fault}
    if "sources" in findings and findings["sources"].status == "skipped" and deliberation.findings["sources"].is_fault:
        names.add("sources")  # An answer that states nothing must not beat one that failed the check.
    blocking = names.intersection(deliberation.policy.checks.blocking)
    return len(blocking), len(names - blocking)

"""Which sample is served. Every `Choice` is made here: by agreement, or by what the checks found."""

from collections.abc import Mapping, Sequence

from gateway.checks.base import Finding
from gateway.pipeline.deliberation import Choice, Deliberation, Sample
from gateway.scoring.assessment import Assessment, Serve
from gateway.wire.report import Reason

Findings = Mapping[str, Finding]


def preference(deliberation: Deliberation, voters: Sequence[Sample]) -> Serve:
    """How far the scorer should favour the first voter."""
    return "first" if deliberation.serves_own else "first_unless_beaten" if voters[0].origin == "own" else "best"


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
        names.add("sources")  # Saying nothing is not being grounded.
    blocking = names.intersection(deliberation.policy.checks.blocking)
    return len(blocking), len(names - blocking)

"""From drawn samples to what the client gets."""

from gateway.pipeline.exchange import Decision, Exchange
from gateway.pipeline.sampler import Drawn
from gateway.scoring import SCORER_VERSION
from gateway.scoring.assessment import Assessment
from gateway.scoring.remediation import recommend
from gateway.scoring.verdict import confidence_of, reach_verdict
from gateway.settings.policy import Policy
from gateway.wire.report import Reason, Report
from gateway.wire.types import Sample


def unverified_report(exchange: Exchange, reason: Reason, *, replaced: bool = False) -> Report:
    return Report(
        id=exchange.id,
        verdict="unverified",
        reason=reason,
        replaced=replaced,
        usage=exchange.spent,
        scorer_version=SCORER_VERSION,
    )


def withholds_unverified(policy: Policy) -> bool:
    return policy.on_unverified == "error" and policy.sampling not in ("off", "shadow")


def unverified(exchange: Exchange, sample: Sample, reason: Reason, *, replaced: bool = False) -> Decision:
    report = unverified_report(exchange, reason, replaced=replaced)
    return Decision(report, None) if withholds_unverified(exchange.policy) else _serving(report, sample)


def _serving(report: Report, sample: Sample) -> Decision:
    return Decision(report, sample.body, sample.headers, sample.raw)


def decide(exchange: Exchange, drawn: Drawn, policy: Policy) -> Decision:
    """`drawn` holds at least one sample."""
    found = drawn.result
    keeps_own = policy.serve == "original"
    if keeps_own and 0 in drawn.samples and 0 not in drawn.voters:
        return unverified(exchange, drawn.samples[0], "too_few_samples")
    if not isinstance(found, Assessment):
        complete = [number for number in drawn.voters if drawn.samples[number].answer.complete or keeps_own]
        number = min(complete or drawn.voters or drawn.samples)
        return unverified(exchange, drawn.samples[number], found, replaced=number != 0)

    number = drawn.voters[found.served]
    sample = drawn.samples[number]
    verdict, reason = reach_verdict(found, policy)
    shows_answer = verdict != "block" or policy.on_block == "serve"
    answers = [drawn.samples[number].answer for number in drawn.voters]
    advice = recommend(found, answers, exchange.question, quote=shows_answer)
    report = Report(
        id=exchange.id,
        verdict=verdict,
        reason=reason,
        score=found.score,
        confidence=confidence_of(found.score),
        agreed=f"{found.agreeing}/{found.count}",
        contradiction=found.contradiction,
        variance=found.variance,
        replaced=number != 0,
        fields=list(found.fields),
        usage=exchange.spent,
        remediation=[item.model_dump() for item in advice],
        scorer_version=SCORER_VERSION,
    )
    if shows_answer:
        return _serving(report, sample)
    if policy.on_block == "refusal":
        return Decision(report, exchange.api.refusal(exchange.body, sample.body, policy.refusal_message, exchange.id))
    return Decision(report, None)

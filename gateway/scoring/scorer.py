"""Scores samples: finds their commitments, counts the votes and picks the one to serve."""

from collections.abc import Sequence

from gateway.errors import TooLongError
from gateway.models.interfaces import Models
from gateway.models.turns import expect
from gateway.scoring.assessment import Assessment, SentenceSupport, Serve, Vote
from gateway.scoring.ballots import AGAINST, Ballot, Row, count
from gateway.scoring.context import MAX_PARTS, Context
from gateway.scoring.evidence import MAX_NAMED, disputes_of, evidence_for, evidence_of
from gateway.scoring.kinds import KINDS
from gateway.scoring.kinds.prose.claims import SHORT_SENTENCES
from gateway.scoring.kinds.sorting import ballots_for
from gateway.scoring.model_cache import ModelCache
from gateway.scoring.sentence_support import Doubts, sentence_supports
from gateway.scoring.variance import answer_variance, citations_of, findings_of, list_variance
from gateway.scoring.voting import Tally, backing, taking_no_side
from gateway.scoring.weights import ANSWER_WEIGHTS, SENTENCE_WEIGHTS
from gateway.settings.policy import Policy
from gateway.wire.types import Answer, Question


def cast_ballots(context: Context) -> list[Ballot]:
    if sum(len(it.prose.sentences) for it in set(context.readings.values()) if it.is_prose) > MAX_PARTS:
        raise TooLongError(f"The samples hold more than {MAX_PARTS:,} sentences or fields.")
    return [taking_no_side(ballot) for ballot in ballots_for(context.readings, context, KINDS)]


def assess(
    answers: Sequence[Answer],
    question: Question,
    policy: Policy,
    models: Models | ModelCache,
    serve: Serve = "first_unless_beaten",
    *,
    with_sentences: bool = False,
) -> Assessment:
    """Score two or more answers, none empty."""
    context = Context(answers, question, policy, models if isinstance(models, ModelCache) else ModelCache(models))
    expect(sum(len(it.said.value) for it in set(context.readings.values())))
    ballots = cast_ballots(context)
    tallies = [Tally(sample, ballots) for sample in context.readings]
    shares = [round(tally.support(ANSWER_WEIGHTS), 4) for tally in tallies]
    # Refusals vote as a group, so they can be the consensus, but agreeing to refuse is no support for an answer.
    supports = tuple(0.0 if tally.refused else share for tally, share in zip(tallies, shares, strict=True))
    served = tallies[0] if serve == "first" else _choose(answers, tallies, shares, serve)
    vote = min((served.weakest, *served.details), key=lambda row: backing(row) / len(row))
    is_disputed = any(count(row, "same") / len(row) < policy.flag_below for row in served.doubted_details)
    disputing = {at for row in served.doubted_details for at, it in row.items() if it.stance in AGAINST}
    sharing = ([at for at, it in row.items() if it.stance == "same" and at not in disputing] for row in served.rows)
    agreeing = min(map(len, sharing))
    contradiction, pair, sharpest = max(
        (relation.contradiction, (-i, -j), number)
        for number, ballot in enumerate(ballots)
        for i, row in ballot.rows.items()
        for j, relation in row.items()
    )
    weakest = evidence_of(ballots[sharpest], -pair[0])._replace(start=None, end=None)
    readings = context.readings.values()
    findings = tuple(() if tally.refused else findings_of(it) for tally, it in zip(tallies, readings, strict=True))
    citations = tuple(map(citations_of, readings))
    is_open = any(2 * count(row, "same") <= len(row) < 2 * backing(row) for row in served.rows) or any(
        count(row, "free") and backing(row) == len(row) and shares[served.sample] < policy.flag_below
        for row in served.rows
    )
    return Assessment(
        supports=supports,
        served=served.sample,
        groups=_groups(tallies),
        agreeing=agreeing,
        opposing=max(count(row, "conflict") for row in served.rows),
        vote=Vote(backing(vote), len(vote)),
        standing=Vote(backing(served.weakest), len(served.weakest)),
        conflicted=any(map(_is_lost, served.rows)),
        refused=served.refused,
        disputed=is_disputed,
        evidence=evidence_for(served),
        weakest=weakest if contradiction else evidence_of(served.deciding[0], served.sample),
        disputes=disputes_of(served, context.readings),
        fields=tuple(it.field for it in ballots if it.field and any(count(row, *AGAINST) for row in it.rows.values()))[
            :MAX_NAMED
        ],
        contradiction=round(contradiction, 4),
        contradicting=(-pair[0], -pair[1]) if contradiction else None,
        variance=answer_variance(context),
        open_ended=is_open,
        findings=findings,
        citations=citations,
        findings_variance=list_variance(findings, context),
        citations_variance=list_variance(citations, context, by_link=True),
        sentences=tuple(_sentences(it, supports[it.sample], context) for it in tallies) if with_sentences else None,
    )


def _is_lost(row: Row) -> bool:
    """Whether the samples that surely say something else leave this one no majority. Unsettled pairs prove nothing."""
    shared, opposed = backing(row), count(row, "conflict")
    return 2 * shared <= len(row) < 2 * (shared + opposed) and opposed >= shared


def _choose(answers: Sequence[Answer], tallies: list[Tally], shares: list[float], serve: Serve) -> Tally:
    def standing(tally: Tally) -> tuple[float, ...]:
        is_sound = not any(tally.sample in ballot.flawed for ballot in tally.deciding)
        in_dispute = any(count(row, "same") <= count(row, *AGAINST) for row in tally.doubted_details)
        complete, weakest = answers[tally.sample].complete, backing(tally.weakest)
        return complete, weakest, not tally.refused, -tally.doubt, not in_dispute, is_sound

    best = max(tallies, key=lambda tally: (standing(tally), shares[tally.sample]))
    own = tallies[0]
    if serve == "best" or standing(own) < standing(best):
        return best
    # With no conflict between them, as with poems, the best sample's group is no better than the client's own.
    return own if all(row[0].stance != "conflict" for row in best.rows) else best


def _groups(tallies: list[Tally]) -> tuple[int, ...]:
    groups: list[int] = []
    for sample in range(len(tallies)):
        alike = (
            first
            for first in sorted(set(groups))
            if all(
                row[sample].stance == "same"
                for row in (*tallies[first].rows, *tallies[first].doubted_details)
                if sample in row
            )
        )
        groups.append(next(alike, sample))
    return tuple(groups) if any(groups) else ()


def _sentences(tally: Tally, support: float, context: Context) -> tuple[SentenceSupport, ...]:
    """A short answer's sentences, and an answer that is not prose, have the answer's own support."""
    reading = context.readings[tally.sample]
    others = [it.prose for at, it in context.readings.items() if at != tally.sample and it.is_prose]
    sentences = reading.prose.sentences if reading.is_prose else []
    if len(sentences) > SHORT_SENTENCES and others and not tally.refused:
        return sentence_supports(reading.prose, others, context, Doubts(**SENTENCE_WEIGHTS))
    contradicted = any(count(row, "conflict", "disputed") for row in (*tally.rows, *tally.details))
    spans = [(sentence.start, sentence.end) for sentence in sentences] or [
        (reading.said.start or 0, reading.said.end or 0)
    ]
    return tuple(SentenceSupport(*span, support, contradicted) for span in spans)

"""Scores samples: finds their commitments, counts the votes and picks the one to serve."""

from collections.abc import Sequence

from gateway.models.interfaces import Models
from gateway.models.turns import expect
from gateway.scoring.assessment import Assessment, SentenceSupport, Serve, Vote
from gateway.scoring.ballots import AGAINST, Ballot, Row, count
from gateway.scoring.context import Context, limit_parts
from gateway.scoring.evidence import MAX_NAMED, disputes_of, evidence_for, evidence_of
from gateway.scoring.kinds import KINDS
from gateway.scoring.kinds.prose.claims import SHORT_SENTENCES
from gateway.scoring.kinds.sorting import ballots_for
from gateway.scoring.model_cache import ModelCache
from gateway.scoring.sentence_support import sentence_supports
from gateway.scoring.variance import answer_variance, citations_of, findings_of, list_variance, parts_of
from gateway.scoring.voting import SampleVotes, backing, taking_no_side
from gateway.scoring.weights import ANSWER_WEIGHTS
from gateway.settings.policy import Policy
from gateway.wire.types import Answer, Question


def cast_ballots(context: Context) -> list[Ballot]:
    limit_parts(sum(len(it.prose.sentences) for it in set(context.readings.values()) if it.is_prose))
    return [taking_no_side(ballot) for ballot in ballots_for(context.readings, context, KINDS)]


def read_ahead(answer: Answer, question: Question, policy: Policy, models: ModelCache) -> None:
    """Do what needs no second sample. Set against itself, a sample is read just as far as its kind requires."""
    expect(2 * answer.size)
    context = Context([answer, answer], question, policy, models)
    cast_ballots(context)
    context.vectors(parts_of(context.readings[0]), [context.readings[0].said.value])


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
    expect(sum(answer.size for answer in set(answers)))
    context = Context(answers, question, policy, models if isinstance(models, ModelCache) else ModelCache(models))
    ballots = cast_ballots(context)
    all_votes = [SampleVotes(sample, ballots) for sample in context.readings]
    shares = [round(votes.support(ANSWER_WEIGHTS), 4) for votes in all_votes]
    # Refusals vote as a group, so they can be the consensus, but agreeing to refuse is no support for an answer.
    supports = tuple(0.0 if votes.refused else share for votes, share in zip(all_votes, shares, strict=True))
    served = all_votes[0] if serve == "first" else _choose(answers, all_votes, shares, serve)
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
    findings = tuple(() if votes.refused else findings_of(it) for votes, it in zip(all_votes, readings, strict=True))
    citations = tuple(map(citations_of, readings))
    is_open = any(2 * count(row, "same") <= len(row) < 2 * backing(row) for row in served.rows) or any(
        count(row, "free") and backing(row) == len(row) and shares[served.sample] < policy.flag_below
        for row in served.rows
    )
    fields = [it.field for it in ballots if it.field and any(count(row, *AGAINST) for row in it.rows.values())]
    return Assessment(
        supports=supports,
        served=served.sample,
        groups=_groups(all_votes),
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
        fields=tuple(fields[:MAX_NAMED]),
        contradiction=round(contradiction, 4),
        contradicting=(-pair[0], -pair[1]) if contradiction else None,
        variance=answer_variance(context),
        open_ended=is_open,
        findings=findings,
        citations=citations,
        findings_variance=list_variance(findings, context),
        citations_variance=list_variance(citations, context, by_link=True),
        sentences=tuple(_sentences(it, supports[it.sample], context) for it in all_votes) if with_sentences else None,
    )


def _is_lost(row: Row) -> bool:
    """Whether the samples that surely say something else leave this one no majority. Unsettled pairs prove nothing."""
    shared, opposed = backing(row), count(row, "conflict")
    return 2 * shared <= len(row) < 2 * (shared + opposed) and opposed >= shared


def _choose(answers: Sequence[Answer], all_votes: list[SampleVotes], shares: list[float], serve: Serve) -> SampleVotes:
    def standing(votes: SampleVotes) -> tuple[float, ...]:
        is_sound = not any(votes.sample in ballot.flawed for ballot in votes.deciding)
        in_dispute = any(count(row, "same") <= count(row, *AGAINST) for row in votes.doubted_details)
        surely_lost = sum(count(row, "same") < count(row, *AGAINST) for row in votes.details if count(row, "disputed"))
        complete, weakest = answers[votes.sample].complete, backing(votes.weakest)
        return complete, weakest, not votes.refused, -surely_lost, -votes.doubt, not in_dispute, is_sound

    best = max(all_votes, key=lambda votes: (standing(votes), shares[votes.sample]))
    own = all_votes[0]
    if serve == "best" or standing(own) < standing(best):
        return best
    # With no conflict between them, as with poems, the best sample's group is no better than the client's own.
    return own if all(row[0].stance != "conflict" for row in best.rows) else best


def _groups(all_votes: list[SampleVotes]) -> tuple[int, ...]:
    def is_alike(votes: SampleVotes, sample: int) -> bool:
        return all(row[sample].stance == "same" for row in (*votes.rows, *votes.doubted_details) if sample in row)

    groups: list[int] = []
    for sample in range(len(all_votes)):
        groups.append(next((first for first in sorted(set(groups)) if is_alike(all_votes[first], sample)), sample))
    return tuple(groups) if any(groups) else ()


def _sentences(votes: SampleVotes, support: float, context: Context) -> tuple[SentenceSupport, ...]:
    """A short answer's sentences, and an answer that is not prose, have the answer's own support."""
    reading = context.readings[votes.sample]
    others = [it.prose for at, it in context.readings.items() if at != votes.sample and it.is_prose]
    sentences = reading.prose.sentences if reading.is_prose else []
    if len(sentences) > SHORT_SENTENCES and others and not votes.refused:
        return tuple(sentence_supports(reading.prose, others, context))
    contradicted = any(count(row, "conflict", "disputed") for row in (*votes.rows, *votes.details))
    spans = [(sentence.start, sentence.end) for sentence in sentences] or [
        (reading.said.start or 0, reading.said.end or 0)
    ]
    return tuple(SentenceSupport(*span, support, contradicted) for span in spans)

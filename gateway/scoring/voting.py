"""Counts the ballots into each sample's support."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from propcache import cached_property

from gateway.models.turns import checkpoint
from gateway.scoring.ballots import AGAINST, Ballot, Relation, Row, count
from gateway.scoring.weights import AnswerWeights

SAME_VOTE = 0.85
"""A sample that says the same gives at least this vote, so that four of five pass however they are worded."""
_MAX_DIFFERING_VOTE = 0.5
"""However alike the wording, a sample that says something else is no more than half a vote."""
_OUTVOTED_FROM = 0.45


class SampleVotes:
    """Gathers the ballots on which one sample is compared with the others."""

    def __init__(self, sample: int, ballots: Sequence[Ballot]) -> None:
        self.sample = sample
        self.ballots = [ballot for ballot in ballots if sample in ballot.rows]
        self.deciding = [ballot for ballot in self.ballots if not ballot.is_detail]
        self.details = [ballot.rows[sample] for ballot in self.ballots if ballot.is_detail]
        self.refused = any(ballot.is_refusal for ballot in self.deciding)

    @cached_property
    def rows(self) -> list[Row]:
        return [ballot.rows[self.sample] for ballot in self.deciding]

    @cached_property
    def weakest(self) -> Row:
        return min(self.rows, key=lambda row: (backing(row), -count(row, "conflict"), count(row, "same")))

    @property
    def doubt(self) -> float:
        """Sums how strongly the sample is outvoted on its details."""
        return sum(_outvoting(row) for row in self.details)

    @cached_property
    def doubted_details(self) -> list[Row]:
        """The details that count against the sample: another surely contradicts them, or most very likely do."""
        return [row for row in self.details if count(row, "disputed") or _outvoting(row) >= _OUTVOTED_FROM]

    def support(self, weights: AnswerWeights) -> float:
        """An answer is as good as its weakest commitment."""
        shares = (count(row, "same") / len(row) for row in self.doubted_details)
        return min([*(_support_in(ballot, self.sample, weights) for ballot in self.deciding), *shares])


def _outvoting(row: Row) -> float:
    is_lost = count(row, *AGAINST) > count(row, "same")
    return fmean(it.contradiction for it in row.values() if it.stance in AGAINST) if is_lost else 0


def backing(row: Row) -> int:
    return count(row, "same", "free")


def taking_no_side(ballot: Ballot) -> Ballot:
    """A vague answer ("the 1980s") fits rivals (1981, 1987), but only a side that outnumbers the others can back it."""
    checkpoint()
    rows = ballot.rows
    if ballot.is_detail or not any(count(row, "conflict") for row in rows.values()):
        return ballot

    def without_beaten(row: Row) -> Row:
        fitting = [at for at, relation in row.items() if relation.stance == "same"]
        side = {at: sum(rows[at][other].stance == "same" for other in fitting) for at in fitting}
        beaten = {i for i in fitting for j in fitting if rows[i][j].stance == "conflict" and side[i] <= side[j]}
        return {at: relation._replace(stance="differ") if at in beaten else relation for at, relation in row.items()}

    return replace(ballot, rows={at: without_beaten(row) for at, row in rows.items()})


def _support_in(ballot: Ballot, sample: int, weights: AnswerWeights) -> float:
    checkpoint()
    row = ballot.rows[sample]
    others = [(relation.stance, _likeness(relation, weights)) for at, relation in row.items() if at != sample]
    votes = sum(
        SAME_VOTE + (1 - SAME_VOTE) * alike
        if stance == "same"
        else _MAX_DIFFERING_VOTE * weights.differing_vote * alike
        for stance, alike in others
        if stance != "conflict"
    )
    own = 1.0 if count(row, "same") > 1 else 1 - weights.own_vote * (1 - max(alike for _, alike in others))
    rivals = (ballot.rows.get(at, {}) for at, relation in row.items() if relation.stance == "conflict")
    outvoted = any(count(theirs, "same") > count(row, "same") for theirs in rivals)
    return (own + votes) / len(row) * (1 - weights.outvoted * outvoted)


def _likeness(relation: Relation, weights: AnswerWeights) -> float:
    shared = weights.complete * relation.complete + (1 - weights.complete) * relation.confirmed
    return weights.entailment * relation.entailment + (1 - weights.entailment) * shared

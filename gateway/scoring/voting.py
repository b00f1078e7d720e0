"""Turns relations into each sample's support, and counts the groups."""

from collections.abc import Sequence
from statistics import fmean

from gateway.scoring.assessment import Relation, Stance
from gateway.scoring.comparing import Ballot
from gateway.scoring.weights import AnswerWeights

SAME_VOTE = 0.85
"""The least vote from a sample that says the same. Not fitted: four of five must pass, however they are worded."""
BACKING: tuple[Stance, ...] = ("same", "disputed")


def support_of(sample: int, ballots: Sequence[Ballot], weights: AnswerWeights) -> float:
    """An answer is as good as its weakest binding field. Free text beside it counts as its wording."""
    supports = [(ballot.binding, _support_in(ballot.rows, sample, weights)) for ballot in ballots]
    free_text = fmean([support for binding, support in supports if not binding] or [1])
    return min(support for binding, support in supports if binding) * (SAME_VOTE + (1 - SAME_VOTE) * free_text)


def count(row: Sequence[Relation], *stances: Stance) -> int:
    return sum(relation.stance in stances for relation in row)


def _support_in(rows: list[list[Relation]], sample: int, weights: AnswerWeights) -> float:
    others = [relation for index, relation in enumerate(rows[sample]) if index != sample]
    likeness = [_likeness(relation, weights) for relation in others]
    votes = sum(
        SAME_VOTE + (1 - SAME_VOTE) * alike if relation.stance == "same" else weights.differing_vote * alike
        for relation, alike in zip(others, likeness, strict=True)
        if relation.stance != "conflict"
    )
    own = 1.0 if count(others, "same") else 1 - weights.own_vote * (1 - max(likeness))
    backing = count(rows[sample], *BACKING)
    rivals = (row for row, relation in zip(rows, rows[sample], strict=True) if relation.stance == "conflict")
    outvoted = any(count(row, *BACKING) > backing for row in rivals)
    return (own + votes) / len(rows) * (1 - weights.outvoted * outvoted)


def _likeness(relation: Relation, weights: AnswerWeights) -> float:
    shared = weights.complete * relation.complete + (1 - weights.complete) * relation.confirmed
    return weights.entailment * relation.entailment + (1 - weights.entailment) * shared

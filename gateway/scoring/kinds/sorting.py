"""Hands each sample to its kind of answer, and sets samples of different kinds against each other."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from gateway.models.turns import checkpoint
from gateway.scoring.ballots import CONFLICT, DIFFER, Ballot
from gateway.scoring.context import Context
from gateway.scoring.reading import Readings

Kind = Callable[[Readings, Context], list[Ballot]]
"""Returns ballots for the samples of its kind, if there are any. The first has a row for each of them."""


def ballots_for(readings: Readings, context: Context, kinds: Sequence[Kind]) -> list[Ballot]:
    ballots: list[Ballot] = []
    left = dict(readings)
    for kind in kinds:
        if left and (found := kind(left, context)):
            ballots += (_with_outsiders(ballot, readings, context) for ballot in found)
            left = {at: reading for at, reading in left.items() if at not in found[0].rows}
    return ballots


def _with_outsiders(ballot: Ballot, readings: Readings, context: Context) -> Ballot:
    """A sample that gives another kind of answer does not share this commitment."""
    checkpoint()
    outside = [at for at in readings if at not in ballot.said]
    if ballot.is_detail or not outside:
        return ballot
    must_agree = {at: context.must_agree(readings[at].answer.tool_calls) for at in readings}
    rows = {
        at: row | {other: CONFLICT if must_agree[at] or must_agree[other] else DIFFER for other in outside}
        for at, row in ballot.rows.items()
    }
    return replace(ballot, said={**ballot.said, **{at: readings[at].said for at in outside}}, rows=rows)

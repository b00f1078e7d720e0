"""Grades a vote on final answers by the working behind them. It changes the score, and never the stance."""

import re

from gateway.scoring.ballots import Relation
from gateway.scoring.context import Context
from gateway.scoring.reading import Reading
from gateway.text.terms import overlap

_FIGURE = re.compile(r"\d+(?:[.,]\d+)*")
_ROUTE_WEIGHT = 0.25
"""Between equal results, the route only breaks ties."""


def with_route(found: Relation, one: Reading, other: Reading, context: Context) -> Relation:
    """Words say little about a route; the figures reached on the way say more."""
    given = context.once(_figures, context.directions)
    shared = overlap(*(context.once(_figures, reading.text) - given for reading in (one, other)))
    if found.stance == "same":
        shared = 1 - _ROUTE_WEIGHT * (1 - shared)
    return found._replace(confirmed=shared, complete=shared)


def _figures(text: str, _: Context) -> frozenset[str]:
    return frozenset(re.sub(r",|\.0+$", "", figure) for figure in _FIGURE.findall(text))

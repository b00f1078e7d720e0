"""Sums over time, and the test for a fall in reliability."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import sqlalchemy as sa

from gateway.store.audit.database import Database
from gateway.store.audit.tables import BUCKET_S, SUMS, totals
from gateway.wire.types import Json

MIN_FALL = 0.1
MIN_SCORES = 20
_STANDARD_ERRORS = 3
RECENT_S = 1800
BASELINE_S = 86_400
"""The scores of the last `RECENT_S` are compared with those of this long before."""


class Scores(NamedTuple):
    n: float = 0
    total: float = 0
    squares: float = 0

    @classmethod
    def of(cls, rows: Iterable[Json]) -> "Scores":
        figures = ((row["scored"], row["score_sum"], row["score_squares"]) for row in rows)
        return cls(*map(sum, zip(*figures, strict=True)))

    @property
    def mean(self) -> float:
        return self.total / self.n

    @property
    def variance(self) -> float:
        return max(0, self.squares / self.n - self.mean**2)


def has_fallen(before: Scores, now: Scores) -> bool:
    """A fall counts if it is large enough to matter, and larger than chance would explain."""
    if min(before.n, now.n) < MIN_SCORES:
        return False
    standard_error = math.sqrt(sum(it.variance / it.n for it in (before, now)))
    return before.mean - now.mean > max(MIN_FALL, _STANDARD_ERRORS * standard_error)


def has_recovered(baseline: float, now: Scores) -> bool:
    """The score must come within half the least fall of its old level, so that an alert does not flap."""
    return baseline - now.mean < MIN_FALL / 2


def of(agent: str | None, model: str | None) -> list[sa.ColumnElement[bool]]:
    return [totals.c[name] == value for name, value in (("agent", agent), ("model", model)) if value is not None]


def sums(
    database: Database, since: float, step_s: int, *, agent: str | None = None, model: str | None = None
) -> list[Json]:
    """Return a row for each model, agent and step with records, oldest first. `BUCKET_S` must divide `step_s`."""
    start = (totals.c.time - totals.c.time % sa.literal_column(str(int(step_s)))).label("time")
    query = (
        sa.select(start, totals.c.model, totals.c.agent, *(sa.func.sum(totals.c[name]).label(name) for name in SUMS))
        .where(totals.c.time >= int(since) // BUCKET_S * BUCKET_S, *of(agent, model))
        .group_by(start.element, totals.c.model, totals.c.agent)
        .order_by(start.element)
    )
    with database.begin() as connection:
        return [dict(row) for row in connection.execute(query).mappings()]

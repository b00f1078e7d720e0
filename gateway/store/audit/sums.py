"""Keeps `totals` in step with the records."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache

import sqlalchemy as sa

from gateway.store.audit import money
from gateway.store.audit.database import Database, MakeInsert
from gateway.store.audit.tables import BUCKET_S, SUMS, totals
from gateway.wire.report import moment_of
from gateway.wire.types import Json

Key = tuple[int, str, str]


def is_scored(row: Json) -> bool:
    """A cache hit only repeats a score. Where many answers are right, a low score says nothing about the model."""
    return row["score"] is not None and row["cache"] != "hit" and row["verdict"] != "open"


def of_record(row: Json) -> dict[str, float]:
    sums = money.of_record(row) | {row["verdict"]: 1, "duration_ms": row["duration_ms"]}
    if is_scored(row):
        sums |= {"scored": 1, "score_sum": row["score"], "score_squares": row["score"] ** 2}
    return sums


def key_of(row: Json, moment: float | None = None) -> Key:
    """A record belongs to the moment in its id, as `since` and `until` go by that too."""
    second = int(moment_of(row["id"]) if moment is None else moment)
    return second // BUCKET_S * BUCKET_S, row["model"], row["agent"]


class Changes:
    """Gathers what one transaction changes in `totals`."""

    def __init__(self) -> None:
        self._sums: dict[Key, dict[str, float]] = defaultdict(lambda: dict.fromkeys(SUMS, 0.0))

    def add(self, key: Key, part: Mapping[str, float], times: int = 1) -> None:
        found = self._sums[key]
        for name, amount in part.items():
            found[name] += times * amount

    def count(self, row: Json, times: int = 1) -> None:
        self.add(key_of(row), of_record(row), times)

    def write(self, database: Database, connection: sa.Connection) -> None:
        """The rows are sorted, so that all replicas lock them in one order."""
        changed = sorted(key for key, sums in self._sums.items() if any(sums.values()))
        if rows := [dict(zip(("time", "model", "agent"), key, strict=True)) | self._sums[key] for key in changed]:
            connection.execute(_adding_to_totals(database.insert), rows)


@cache
def _adding_to_totals(insert: MakeInsert) -> sa.Insert:
    """It is built once for each dialect, since that takes as long as writing dozens of records."""
    upsert = insert(totals)
    added = {name: totals.c[name] + upsert.excluded[name] for name in SUMS}
    return upsert.on_conflict_do_update(index_elements=list(totals.primary_key), set_=added)

"""Adds, labels and removes records."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from gateway.settings.audit import AuditSettings
from gateway.store.audit.database import Database
from gateway.store.audit.tables import BUCKET_S, SUMS, details, records, regressions, totals
from gateway.wire.report import first_id_at
from gateway.wire.types import Json

SHADOW_SUFFIX = "s"
"""Added to a request's id for the record of its probing in mode `shadow`."""

_INDEX_BYTES = 700
"""What a record takes on disk beside its detail."""
_DELETE_AT_ONCE = 2000


class Entry(NamedTuple):
    row: Json
    """The columns of `records`, but for `size` and `correct`."""
    preview: str | None
    detail: bytes


def add(database: Database, entries: Sequence[Entry]) -> int:
    """Return the bytes added."""
    rows = [{**row, "size": len(detail) + len(preview or "") + _INDEX_BYTES} for row, preview, detail in entries]
    upsert = database.insert(totals)
    added = {name: totals.c[name] + upsert.excluded[name] for name in SUMS}
    with database.begin() as connection:
        connection.execute(records.insert(), rows)
        connection.execute(details.insert(), [{"id": r["id"], "preview": p, "detail": d} for r, p, d in entries])
        connection.execute(
            upsert.on_conflict_do_update(index_elements=list(totals.primary_key), set_=added), _sums(rows)
        )
    return sum(row["size"] for row in rows)


def _sums(rows: list[Json]) -> list[Json]:
    """Sorted, so that replicas lock rows in one order."""
    sums: dict[tuple[int, str, str], Counter[str]] = defaultdict(Counter)
    for row in rows:
        found = sums[int(row["time"]) // BUCKET_S * BUCKET_S, row["model"], row["agent"]]
        for name in ("calls", "prompt_tokens", "completion_tokens"):
            found[name] += row[name]
        if not row["id"].endswith(SHADOW_SUFFIX):  # The request itself is counted already.
            found[row["verdict"]] += 1
            found["duration_ms"] += row["duration_ms"]
        # Where many answers are right, a low score says nothing about the model.
        if (score := row["score"]) is not None and row["cache"] != "hit" and row["verdict"] != "open":
            found["scored"] += 1
            found["score_sum"] += score
            found["score_squares"] += score**2
    keys = ("time", "model", "agent")
    return [dict(zip(keys, key, strict=True)) | {name: sums[key][name] for name in SUMS} for key in sorted(sums)]


def label(database: Database, record_id: str, correct: bool) -> bool:
    """Return whether there is such a record."""
    update = records.update().where(records.c.id.in_([record_id, record_id + SHADOW_SUFFIX])).values(correct=correct)
    with database.begin() as connection:
        return connection.execute(update).rowcount > 0


def delete(
    database: Database, *, record_id: str | None = None, agent: str | None = None, before: float | None = None
) -> int:
    """Remove the records that meet all that is given, and return how many."""
    wanted: list[sa.ColumnElement[bool]] = []
    if record_id is not None:
        wanted.append(records.c.id.in_([record_id, record_id + SHADOW_SUFFIX]))
    if agent is not None:
        wanted.append(records.c.agent == agent)
    if before is not None:
        wanted.append(records.c.id < first_id_at(before))
    count = 0
    # In small transactions, so that new records are not kept waiting.
    while removed := _remove(database, sa.select(records.c.id).where(*wanted).limit(_DELETE_AT_ONCE)):
        count += removed
    with database.begin() as connection:
        for table in (totals, regressions) if record_id is None else ():
            of_agent = [] if agent is None else [table.c.agent == agent]
            connection.execute(table.delete().where(*of_agent, *([] if before is None else [table.c.time < before])))
    if count and database.is_sqlite:
        with database.begin() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")  # Or the text would live on in the log.
    return count


def prune(database: Database, settings: AuditSettings) -> None:
    delete(database, before=time.time() - 86_400 * settings.retention_days)
    with database.begin() as connection:
        excess = int(connection.scalar(sa.select(sa.func.sum(records.c.size))) or 0) - settings.max_bytes
    oldest = sa.select(records.c.id, records.c.size).order_by(records.c.id).limit(_DELETE_AT_ONCE)
    while excess > 0:
        with database.begin() as connection:
            rows = connection.execute(oldest).all()
        chosen = []
        for record_id, size in rows:
            if excess > 0:
                chosen.append(record_id)
                excess -= size
        if not _remove(database, sa.select(records.c.id).where(records.c.id.in_(chosen))):
            return


def _remove(database: Database, chosen: sa.Select[str]) -> int:
    with database.begin() as connection:
        if ids := connection.scalars(chosen).all():
            for table in (records, details):
                connection.execute(table.delete().where(table.c.id.in_(ids)))
    return len(ids)

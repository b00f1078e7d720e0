"""Adds, labels and removes records."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import sqlalchemy as sa

from gateway.errors import StoreError
from gateway.store.audit import money
from gateway.store.audit.content import spot_check_without_text
from gateway.store.audit.database import WAIT_S, Database, MakeInsert
from gateway.store.audit.tables import BUCKET_S, OPTIONAL_COLUMNS, SUMS, details, records, regressions, totals
from gateway.store.audit.tables import SHADOW_SUFFIX as SHADOW_SUFFIX
from gateway.wire import codec
from gateway.wire.report import first_id_at
from gateway.wire.types import Json

_INDEX_BYTES = 700
"""A record takes about this much on disk, apart from its preview and detail."""
DELETE_AT_ONCE = 2000
_UNKNOWN = dict.fromkeys(OPTIONAL_COLUMNS)


class Entry(NamedTuple):
    row: Json
    """It holds the columns of `records`. `size` is added, and `correct` and the `OPTIONAL_COLUMNS` may be left out."""
    preview: str | None
    detail: bytes


class SpotEntry(NamedTuple):
    record_id: str
    check: Json
    """It has the `result`, the strong `model`, its `answer` and the `usage`."""


class Selection(NamedTuple):
    """Selects the records that match every field that is set."""

    record_id: str | None = None
    agent: str | None = None
    before: float | None = None

    def holds(self, record_id: str, agent: str) -> bool:
        is_early = self.before is None or record_id < first_id_at(self.before)
        is_named = self.record_id in (None, record_id, record_id.removesuffix(SHADOW_SUFFIX))
        return is_early and is_named and self.agent in (None, agent)

    def conditions(self) -> Iterator[sa.ColumnElement[bool]]:
        if self.record_id is not None:
            yield records.c.id.in_([self.record_id, self.record_id + SHADOW_SUFFIX])
        if self.agent is not None:
            yield records.c.agent == self.agent
        if self.before is not None:
            yield records.c.id < first_id_at(self.before)


def size_of(preview: str | None, detail: bytes) -> int:
    return len(detail) + len(preview or "") + _INDEX_BYTES


def add(database: Database, entries: Sequence[Entry]) -> int:
    """Return the bytes added. A record that is there already is skipped, so a write in doubt can be repeated."""
    with database.begin() as connection:
        added = _insert(database, connection, entries)
        _add_sums(database, connection, _sums((row, _of_record(row)) for row in added.values()))
    return sum(row["size"] for row in added.values())


def add_spot_checks(database: Database, entries: Sequence[SpotEntry]) -> int:
    """Return the bytes added. A check is skipped if its record is gone, or has it already from a write in doubt."""
    parts, grown = [], 0
    with database.begin() as connection:
        for record_id, check in sorted(entries, key=lambda entry: entry.record_id):
            update, is_its = records.update().where(records.c.id == record_id), details.c.id == record_id
            # This comes first because it locks the record, which then cannot go or lose its text meanwhile.
            marking = update.where(records.c.spot_result.is_(None)).values(spot_result=check["result"])
            if row := connection.execute(marking.returning(records)).mappings().first():
                preview, stored = connection.execute(sa.select(details.c.preview, details.c.detail).where(is_its)).one()
                kept = spot_check_without_text(check) if preview is None else check
                detail = codec.dumps({**json.loads(stored), "spot_check": kept})
                connection.execute(details.update().where(is_its).values(detail=detail))
                connection.execute(update.values(size=size_of(preview, detail)))
                parts.append((dict(row), money.of_spot_check(dict(row), check)))
                grown += len(detail) - len(stored)
        _add_sums(database, connection, _sums(parts))
    return grown


def withdraw(database: Database, entries: Sequence[Entry]) -> None:
    """Undo `add`, whether or not it took effect."""
    with database.begin() as connection:
        # Inserting waits for a commit that is still under way, which a deletion would not see.
        new = _insert(database, connection, [Entry(entry.row, None, b"{}") for entry in entries])
        remove(connection, records.c.id.in_([entry.row["id"] for entry in entries]))
        sums = _sums((row, _of_record(row)) for row, _, _ in entries if row["id"] not in new)
        _add_sums(database, connection, [row | {name: -row[name] for name in SUMS} for row in sums])
    database.erase()


def _insert(database: Database, connection: sa.Connection, entries: Sequence[Entry]) -> dict[str, Json]:
    """Insert the new entries and return their rows by id. `details` is narrow, so it finds the duplicates cheaply."""
    texts = [{"id": row["id"], "preview": preview, "detail": detail} for row, preview, detail in entries]
    new = set(connection.scalars(database.insert(details).on_conflict_do_nothing().returning(details.c.id), texts))
    rows = {row["id"]: {**row, "size": size_of(preview, text)} for row, preview, text in entries if row["id"] in new}
    if rows:
        connection.execute(records.insert(), [_UNKNOWN | row for row in rows.values()])
    return rows


def _add_sums(database: Database, connection: sa.Connection, sums: list[Json]) -> None:
    if sums:
        connection.execute(_adding_to_totals(database.insert), sums)


@cache
def _adding_to_totals(insert: MakeInsert) -> sa.Insert:
    """It is built once for each dialect, since that takes as long as writing dozens of records."""
    upsert = insert(totals)
    added = {name: totals.c[name] + upsert.excluded[name] for name in SUMS}
    return upsert.on_conflict_do_update(index_elements=list(totals.primary_key), set_=added)


def _of_record(row: Json) -> dict[str, float]:
    sums = money.of_record(_UNKNOWN | row)
    if not row["id"].endswith(SHADOW_SUFFIX):  # The request itself is counted already.
        sums |= {row["verdict"]: 1, "duration_ms": row["duration_ms"]}
    # Where many answers are right, a low score says nothing about the model.
    if (score := row["score"]) is not None and row["cache"] != "hit" and row["verdict"] != "open":
        sums |= {"scored": 1, "score_sum": score, "score_squares": score**2}
    return sums


def _sums(parts: Iterable[tuple[Json, Mapping[str, float]]]) -> list[Json]:
    """Add up what each record brings to `totals`. The result is sorted, so that all replicas lock rows in one order."""
    sums: dict[tuple[int, str, str], dict[str, float]] = defaultdict(lambda: dict.fromkeys(SUMS, 0.0))
    for row, part in parts:
        found = sums[int(row["time"]) // BUCKET_S * BUCKET_S, row["model"], row["agent"]]
        for name, amount in part.items():
            found[name] += amount
    return [dict(zip(("time", "model", "agent"), key, strict=True)) | sums[key] for key in sorted(sums)]


def label(database: Database, record_id: str, correct: bool) -> bool:
    """Return whether there is such a record."""
    update = records.update().where(records.c.id.in_([record_id, record_id + SHADOW_SUFFIX])).values(correct=correct)
    with database.begin() as connection:
        return connection.execute(update).rowcount > 0


def delete(database: Database, wanted: Selection) -> int:
    """Remove the selected records, labelled or not, and return how many there were."""
    some = sa.select(records.c.id).where(*wanted.conditions()).limit(DELETE_AT_ONCE)
    count = 0
    while True:  # Small transactions keep new records from waiting.
        with database.begin() as connection:
            if not (ids := connection.scalars(some).all()):
                break
            count += len(remove(connection, records.c.id.in_(ids)))
    if wanted.record_id is None:
        delete_sums(database, agent=wanted.agent, before=wanted.before)
    # Erase even if nothing was found, since this call may repeat a deletion that ended with the error below.
    if not database.erase(WAIT_S):
        raise StoreError(
            f"{count} records are deleted, but deleted text is still in the files of {database.name}, because another "
            "program is reading them. The gateway erases it as soon as that reader has finished."
        )
    return count


def delete_sums(database: Database, *, agent: str | None = None, before: float | None = None) -> None:
    with database.begin() as connection:
        for table in (totals, regressions):
            of_agent = [] if agent is None else [table.c.agent == agent]
            connection.execute(table.delete().where(*of_agent, *([] if before is None else [table.c.time < before])))


def remove(connection: sa.Connection, wanted: sa.ColumnElement[bool]) -> list[int]:
    """Remove the records, and return the size of each."""
    gone = connection.execute(records.delete().where(wanted).returning(records.c.id, records.c.size)).all()
    connection.execute(details.delete().where(details.c.id.in_([row.id for row in gone])))
    return [row.size for row in gone]

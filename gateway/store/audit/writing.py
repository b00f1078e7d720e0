"""Adds, labels and removes records."""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from gateway.errors import StoreError
from gateway.store.audit import contract_rows, money, older, probings, sums
from gateway.store.audit.content import spot_check_without_text, without_text
from gateway.store.audit.database import WAIT_S, Database
from gateway.store.audit.tables import OPTIONAL_COLUMNS, details, records, regressions, totals
from gateway.wire import codec
from gateway.wire.report import first_id_at
from gateway.wire.types import Json

_INDEX_BYTES = 700
"""A record takes about this much on disk, apart from its preview and detail."""
DELETE_AT_ONCE = 2000
_DEFAULTS = dict.fromkeys(OPTIONAL_COLUMNS) | {"delivered": "answer", "probed": False}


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
        return is_early and self.record_id in (None, record_id) and self.agent in (None, agent)

    def conditions(self) -> Iterator[sa.ColumnElement[bool]]:
        if self.record_id is not None:
            yield records.c.id.in_(older.both_ids(self.record_id))
        if self.agent is not None:
            yield records.c.agent == self.agent
        if self.before is not None:
            yield records.c.id < first_id_at(self.before)


def size_of(preview: str | None, detail: bytes) -> int:
    return len(detail) + len(preview or "") + _INDEX_BYTES


def add(database: Database, entries: Sequence[Entry]) -> int:
    """Return the bytes added. A record that is there already is skipped, so a write in doubt can be repeated."""
    with database.begin() as connection:
        added, changes = _insert(database, connection, entries), sums.Changes()
        checked = (it for it in entries if it.row["id"] in added and b'"contract"' in it.detail)
        contract_rows.add(connection, ((it.row, json.loads(it.detail)) for it in checked))
        for row in added.values():
            changes.count(row)
        changes.write(database, connection)
    return sum(row["size"] for row in added.values())


def add_probings(database: Database, entries: Sequence[Entry]) -> int:
    """Merge each probing into the record with its id, and return the bytes added.

    A probing is skipped if its record is gone, or has it already from a write in doubt.
    """
    changes, grown = sums.Changes(), 0
    with database.begin() as connection:
        for probing, _, found in sorted(entries, key=lambda entry: entry.row["id"]):
            # This comes first because it locks the record, which then cannot go or lose its text meanwhile.
            marking = records.update().where(records.c.id == probing["id"], ~records.c.probed).values(probed=True)
            if stored := connection.execute(marking.returning(records)).mappings().first():
                before = dict(stored)
                preview, detail = detail_of(connection, before["id"])
                detail = probings.merged_detail(detail, probing, json.loads(found))
                after = probings.merged_row(before, probing)
                grown += rewrite(connection, after, preview, detail) - before["size"]
                changes.count(before, -1)
                changes.count(after)
        changes.write(database, connection)
    return grown


def detail_of(connection: sa.Connection, record_id: str) -> tuple[str | None, Json]:
    """Return a record's preview and its detail."""
    query = sa.select(details.c.preview, details.c.detail).where(details.c.id == record_id)
    preview, stored = connection.execute(query).one()
    return preview, json.loads(stored)


def rewrite(connection: sa.Connection, row: Json, preview: str | None, detail: Json) -> int:
    """Store a changed record, and return its size. A record with no preview keeps no text."""
    kept = without_text(detail) if preview is None else detail
    written = codec.dumps(kept)
    size = size_of(preview, written)
    columns = {name: value for name, value in row.items() if name != "id"} | {"size": size}
    connection.execute(records.update().where(records.c.id == row["id"]), columns)
    connection.execute(details.update().where(details.c.id == row["id"]), {"preview": preview, "detail": written})
    contract_rows.replace(connection, row, kept)
    return size


def add_spot_checks(database: Database, entries: Sequence[SpotEntry]) -> int:
    """Return the bytes added. A check is skipped if its record is gone, or has it already from a write in doubt."""
    changes, grown = sums.Changes(), 0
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
                changes.add(sums.key_of(dict(row)), money.of_spot_check(dict(row), check))
                grown += len(detail) - len(stored)
        changes.write(database, connection)
    return grown


def withdraw(database: Database, entries: Sequence[Entry]) -> None:
    """Undo `add`, whether or not it took effect."""
    with database.begin() as connection:
        # Inserting waits for a commit that is still under way, which a deletion would not see.
        new = _insert(database, connection, [Entry(entry.row, None, b"{}") for entry in entries])
        remove(connection, records.c.id.in_([entry.row["id"] for entry in entries]))
        changes = sums.Changes()
        for row in (entry.row for entry in entries if entry.row["id"] not in new):
            changes.count(_DEFAULTS | row, -1)
        changes.write(database, connection)
    database.erase()


def _insert(database: Database, connection: sa.Connection, entries: Sequence[Entry]) -> dict[str, Json]:
    """Insert the new entries and return their rows by id. `details` is narrow, so it finds the duplicates cheaply."""
    texts = [{"id": row["id"], "preview": preview, "detail": detail} for row, preview, detail in entries]
    new = set(connection.scalars(database.insert(details).on_conflict_do_nothing().returning(details.c.id), texts))
    kept = (entry for entry in entries if entry.row["id"] in new)
    rows = {row["id"]: {**_DEFAULTS, **row, "size": size_of(preview, text)} for row, preview, text in kept}
    if rows:
        connection.execute(records.insert(), list(rows.values()))
    return rows


def label(database: Database, record_id: str, correct: bool | None) -> bool:
    """Return whether there is such a record with an answer. None removes the label.

    A cache hit and its source have one label, which is kept on the source while that exists. A source whose client
    left has failed and has no score, so there the label stays on the hit.
    """
    has_answer = records.c.verdict != "failed"
    with database.begin() as connection:
        query = sa.select(records.c.source).where(records.c.id == record_id, has_answer)
        if not (found := connection.execute(query).first()):
            return False
        source = found.source or record_id
        of_hits = (records.c.source == source) & records.c.correct.is_not(None)
        connection.execute(
            records.update().where(records.c.id.in_(older.both_ids(record_id)) | of_hits).values(correct=None)
        )
        setting = records.update().where(has_answer).values(correct=correct)
        return any(connection.execute(setting.where(records.c.id == it)).rowcount for it in (source, record_id))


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

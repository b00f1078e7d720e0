"""Converts the records that an earlier release wrote, before the migration or during a rolling upgrade."""

import json
import logging
import time
from collections.abc import Sequence

import sqlalchemy as sa

from gateway.store.audit import contract_rows, money, older, sums, writing
from gateway.store.audit.database import Database
from gateway.store.audit.tables import VERDICTS, details, records, totals
from gateway.wire.report import first_id_at
from gateway.wire.types import Json

log = logging.getLogger(__name__)

AT_ONCE = 200
_LONGEST_REQUEST_S = 900


def catch_up(database: Database) -> None:
    """The newest go first, in small transactions. `reading` converts what it meets before its turn has come."""
    waiting = sa.select(records.c.id).where(records.c.delivered.is_(None)).order_by(records.c.id.desc()).limit(AT_ONCE)
    query, count = waiting, 0
    while True:
        started = time.monotonic()
        with database.begin() as connection:
            if not (ids := sorted({older.request_id(it) for it in connection.scalars(query)})):
                break
            count += _convert(database, connection, ids)
        query = waiting.where(records.c.id < ids[0])
        time.sleep(time.monotonic() - started)  # This leaves half of the time to new records.
    if count:
        log.info("%d records of an earlier release were converted", count)


def _convert(database: Database, connection: sa.Connection, ids: Sequence[str]) -> int:
    stored, previews = _locked(connection, [it for record_id in ids for it in older.both_ids(record_id)])
    summed, changes = _periods_with_sums(connection, [row for row, _ in stored.values()]), sums.Changes()
    plain: list[older.Stored] = []
    count = 0
    for record_id, probing_id in map(older.both_ids, ids):
        request, probing = stored.get(record_id), stored.get(probing_id)
        if not (probing or (request and request[0]["delivered"] is None)):
            continue  # Another replica was quicker.
        if not request and record_id > first_id_at(time.time() - _LONGEST_REQUEST_S):
            continue  # The request's own record may be yet to come.
        row, detail = older.joined(request, probing)
        count += 1
        if not probing:
            plain.append((row, detail))
        else:
            if request:
                writing.remove(connection, records.c.id == probing_id)
            else:
                for table in (records, details):
                    connection.execute(table.update().where(table.c.id == probing_id).values(id=record_id))
            writing.rewrite(connection, row, previews[record_id if request else probing_id], detail)
        # A labelled record outlives the sums of its period, and must not bring them back.
        if request and _old_key(request[0]) in summed and (probing or _old_key(request[0]) != sums.key_of(row)):
            for before in filter(None, (request, probing)):
                if _old_key(before[0]) in summed:
                    changes.add(_old_key(before[0]), _counted(*before), -1)
            changes.add(sums.key_of(row), _counted(row, detail))
    for delivered in ("answer", "withheld"):
        if alike := [row["id"] for row, _ in plain if row["delivered"] == delivered]:
            connection.execute(records.update().where(records.c.id.in_(alike)).values(delivered=delivered))
    contract_rows.add(connection, plain)
    changes.write(database, connection)
    is_empty = (totals.c[name] == 0 for name in (*VERDICTS, "calls"))
    connection.execute(totals.delete().where(totals.c.time.in_({key[0] for key in summed}), *is_empty))
    return count


def _locked(connection: sa.Connection, ids: Sequence[str]) -> tuple[dict[str, older.Stored], dict[str, str | None]]:
    """Return the records and their previews. The update changes nothing, but keeps other writers from them."""
    locking = records.update().where(records.c.id.in_(ids)).values(size=records.c.size).returning(records)
    rows = {row["id"]: dict(row) for row in connection.execute(locking).mappings()}
    texts = connection.execute(sa.select(details).where(details.c.id.in_(rows))).all()
    return {it.id: (rows[it.id], json.loads(it.detail)) for it in texts}, {it.id: it.preview for it in texts}


def _periods_with_sums(connection: sa.Connection, rows: Sequence[Json]) -> set[sums.Key]:
    query = sa.select(totals.c.time, totals.c.model, totals.c.agent)
    found = connection.execute(query.where(totals.c.time.in_({_old_key(row)[0] for row in rows})))
    return {(it.time, it.model, it.agent) for it in found}


def _old_key(row: Json) -> sums.Key:
    """An earlier release went by the record's `time`, which for a probing is when that began."""
    return sums.key_of(row, row["time"] if row["delivered"] is None else None)


def _counted(row: Json, detail: Json) -> dict[str, float]:
    """Return what a record has in `totals`. A probing's own record was not counted as a request."""
    found = sums.of_record(row)
    if row["id"] != older.request_id(row["id"]):
        found |= {row["verdict"]: 0, "duration_ms": 0, "priced": 0}
        was_to_be_priced = "cost_usd" in detail.get("reliability", {}).get("usage", {})
        found["unpriced_afterwards"] = was_to_be_priced and row["cost_usd"] is None
    if check := detail.get("spot_check"):
        found |= {name: found.get(name, 0) + amount for name, amount in money.of_spot_check(row, check).items()}
    return found

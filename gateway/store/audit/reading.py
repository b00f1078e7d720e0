"""Finds records."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from gateway.store.audit.database import Database
from gateway.store.audit.tables import details, records
from gateway.wire.report import first_id_at
from gateway.wire.types import Json

_Columns = Mapping[str, sa.ColumnElement[Any]]


@dataclass(frozen=True, kw_only=True)
class Filter:
    agent: str | None = None
    model: str | None = None
    verdict: Sequence[str] = ()
    reason: str | None = None
    policy: str | None = None
    run: str | None = None
    labelled: bool | None = None
    with_model_labels: bool = False
    """With `labelled`, the records that have a spot check match too."""
    escalated: bool | None = None
    min_score: float | None = None
    max_score: float | None = None
    since: float | None = None
    until: float | None = None
    cursor: str | None = None
    """Only the records that are older than the one with this id match."""

    def conditions(self, columns: _Columns) -> Iterator[sa.ColumnElement[bool]]:
        for name in ("agent", "model", "policy", "run"):
            if (value := getattr(self, name)) is not None:
                yield records.c[name] == value
        if self.reason == "loop":  # A turn in a loop may have its verdict for another reason.
            looping = sa.select(records.c.id).where(columns["loop"].is_not(None)).correlate(None)
            yield (records.c.reason == "loop") | records.c.id.in_(looping)
        elif self.reason is not None:
            yield records.c.reason == self.reason
        if self.verdict:
            yield records.c.verdict.in_(self.verdict)
        if self.labelled is not None:
            has_label = records.c.correct.in_([True, False]) if self.labelled else records.c.correct.is_(None)
            yield has_label | columns["spot_result"].is_not(None) if self.with_model_labels else has_label
        if self.escalated is not None:
            cause = columns["escalation_cause"]
            yield cause.is_not(None) if self.escalated else cause.is_(None)
        if self.min_score is not None:
            yield records.c.score >= self.min_score
        if self.max_score is not None:
            yield records.c.score <= self.max_score
        if self.since is not None:
            yield records.c.id >= first_id_at(self.since)
        until = None if self.until is None else first_id_at(self.until)
        if ends := [end for end in (self.cursor, until) if end]:
            yield records.c.id < min(ends)


def page(database: Database, wanted: Filter, limit: int, *, in_full: bool = False) -> list[Json]:
    """Return up to `limit` records, the newest first."""
    newest = sa.select(records.c.id).order_by(records.c.id.desc()).limit(limit)
    with database.begin() as connection:
        ids = connection.scalars(newest.where(*wanted.conditions(database.columns))).all()
        return _read(connection, database.columns, ids, in_full=in_full)


def every(database: Database, wanted: Filter, *, in_full: bool = False) -> Iterator[Json]:
    """Yield the records, the newest first, holding one page in memory at a time."""
    while found := page(database, wanted, 100 if in_full else 2000, in_full=in_full):
        yield from found
        wanted = replace(wanted, cursor=found[-1]["id"])


def one(database: Database, record_id: str) -> Json | None:
    with database.begin() as connection:
        return next(iter(_read(connection, database.columns, [record_id], in_full=True)), None)


def _read(connection: sa.Connection, columns: _Columns, ids: Sequence[str], *, in_full: bool) -> list[Json]:
    shown = [column.label(name) for name, column in columns.items() if name != "size"]
    shown += [details.c[name].label(name) for name in ("preview", *(["detail"] if in_full else []))]
    query = sa.select(*shown).join(details, details.c.id == records.c.id).where(records.c.id.in_(ids))
    found = [dict(row) for row in connection.execute(query.order_by(records.c.id.desc())).mappings()]
    for record in found:
        record["time"] = datetime.fromtimestamp(record["time"], UTC).isoformat(timespec="milliseconds")
        record |= json.loads(record.pop("detail")) if in_full else {}
    return found

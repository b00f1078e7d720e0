"""Finds records."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from gateway.store.audit import older, searching
from gateway.store.audit.database import Database
from gateway.store.audit.tables import commitments, contract_checks, details, records, unread_calls
from gateway.wire.report import first_id_at
from gateway.wire.types import Json

_Columns = Mapping[str, sa.ColumnElement[Any]]
_Condition = sa.ColumnElement[bool]
ContractState = Literal["checked", "broken", "not_run", "unread_output", "unread_tool_call"]

SEARCH_S = 2
"""One call of `find` reads texts for about this long, and then says where to go on."""
_SEARCH_AT_ONCE = 500

_other = records.alias("other")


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
    q: str | None = None
    """A text in the question or a sample, in any letter case. It is no SQL condition: `find` applies it."""
    commitment: str | None = None
    commitment_status: Sequence[str] = ()
    contract: ContractState | None = None
    tool: str | None = None
    """The answer has a call to this tool that no commitment examined."""
    loop: bool | None = None
    delivered: str | None = None
    cache: str | None = None
    scored: bool | None = None
    """Whether the record's score is in the mean."""
    probed: bool | None = None
    spot_result: str | None = None
    priced: bool | None = None
    compared: bool | None = None
    """This and `could_be_sent_on` find the records behind the sums of those names, in `money`."""
    could_be_sent_on: bool | None = None
    source: str | None = None
    original: bool | None = None
    """True leaves out the cache hits."""
    min_score: float | None = None
    max_score: float | None = None
    since: float | None = None
    until: float | None = None
    cursor: str | None = None
    """Only the records that are older than the one with this id match."""

    def conditions(self, columns: _Columns) -> Iterator[_Condition]:
        for name in ("agent", "model", "policy", "run", "delivered", "cache", "spot_result", "source"):
            if (value := getattr(self, name)) is not None:
                yield columns[name] == value
        # A turn in a loop may have its verdict for another reason.
        is_looping = (records.c.reason == "loop") | _among(records, columns["loop"].is_not(None))
        if self.reason is not None:
            yield is_looping if self.reason == "loop" else records.c.reason == self.reason
        if self.verdict:
            yield records.c.verdict.in_(self.verdict)
        if self.labelled is not None:
            has_label = _has_label(columns) if self.labelled else _has_no_label(columns)
            yield has_label | columns["spot_result"].is_not(None) if self.with_model_labels else has_label
        is_original = records.c.cache != "hit"
        was_sampled = is_original & (records.c.reason != "not_sampled")
        has_both_costs = columns["cost_usd"].is_not(None) & columns["strong_alone_usd"].is_not(None)
        for wanted, condition in (
            (self.escalated, columns["escalation_cause"].is_not(None)),
            (self.loop, is_looping),
            (self.scored, records.c.score.is_not(None) & is_original & (records.c.verdict != "open")),
            (self.probed, columns["probed"]),
            (self.priced, columns["cost_usd"].is_not(None)),
            (self.compared, has_both_costs & (records.c.mode != "shadow")),
            (self.could_be_sent_on, columns["answered_by"].is_not(None) & was_sampled),
            (self.original, is_original),
        ):
            if wanted is not None:
                yield condition if wanted else ~condition
        yield from self._of_contracts()
        if self.min_score is not None:
            yield records.c.score >= self.min_score
        if self.max_score is not None:
            yield records.c.score <= self.max_score
        if self.since is not None:
            yield records.c.id >= first_id_at(self.since)
        until = None if self.until is None else first_id_at(self.until)
        if ends := [end for end in (self.cursor, until) if end]:
            yield records.c.id < min(ends)

    def _of_contracts(self) -> Iterator[_Condition]:
        named = [] if self.commitment is None else [commitments.c.commitment == self.commitment]
        ended = [commitments.c.status.in_(self.commitment_status)] if self.commitment_status else []
        if named or ended:
            yield _among(commitments, *named, *ended)
        if self.tool is not None:
            yield _among(unread_calls, unread_calls.c.tool == self.tool)
        if self.contract is not None:
            yield {
                "checked": _among(contract_checks, contract_checks.c.state != "not_run"),
                "broken": _among(contract_checks, contract_checks.c.state == "broken"),
                "not_run": _among(contract_checks, contract_checks.c.state == "not_run"),
                "unread_output": _among(contract_checks, contract_checks.c.unread_output),
                "unread_tool_call": _among(unread_calls),
            }[self.contract]


def _among(table: sa.Table, *conditions: _Condition) -> _Condition:
    return records.c.id.in_(sa.select(table.c.id).where(*conditions).correlate(None))


def _has_label(columns: _Columns) -> _Condition:
    labelled = sa.select(records.c.id).where(records.c.correct.is_not(None)).correlate(None)
    their_hits = sa.select(records.c.id).where(columns["source"].in_(labelled)).correlate(None)
    return records.c.id.in_(labelled.union_all(their_hits))


def _has_no_label(columns: _Columns) -> _Condition:
    of_source = sa.exists().where(_other.c.id == columns["source"], _other.c.correct.is_not(None))
    return records.c.correct.is_(None) & ~of_source


class Page(NamedTuple):
    records: list[Json]
    next: str | None
    """The cursor to go on from. A search may have one after fewer records than were asked for, or none."""


def find(database: Database, wanted: Filter, limit: int, *, in_full: bool = False) -> Page:
    """Return up to `limit` records, the newest first."""
    ids, cursor = _search(database, wanted, limit + 1) if wanted.q else (_ids(database, wanted, limit + 1), None)
    with database.begin() as connection:
        found = _read(connection, database.columns, ids[:limit], in_full=in_full)
    return Page(found, ids[limit - 1] if len(ids) > limit else cursor)


def page(database: Database, wanted: Filter, limit: int, *, in_full: bool = False) -> list[Json]:
    return find(database, wanted, limit, in_full=in_full).records


def every(database: Database, wanted: Filter, *, in_full: bool = False) -> Iterator[Json]:
    """Yield the records, the newest first, holding one page in memory at a time."""
    while True:
        found, cursor = find(database, wanted, 100 if in_full else 2000, in_full=in_full)
        yield from found
        if cursor is None:
            return
        wanted = replace(wanted, cursor=cursor)


def _ids(database: Database, wanted: Filter, limit: int) -> list[str]:
    newest = sa.select(records.c.id).where(*wanted.conditions(database.columns)).order_by(records.c.id.desc())
    with database.begin() as connection:
        ids = list(connection.scalars(newest.limit(limit)))
        if any(it.endswith(older.PROBING_SUFFIX) for it in ids):  # A request may have two records, as yet unjoined.
            ids = list(dict.fromkeys(map(older.request_id, connection.scalars(newest.limit(2 * limit)))))
    return ids[:limit]


def _search(database: Database, wanted: Filter, limit: int) -> tuple[list[str], str | None]:
    """Return the ids that match, and the cursor to go on from if the time ran out."""
    deadline, found = time.monotonic() + SEARCH_S, list[str]()
    while ids := _ids(database, wanted, _SEARCH_AT_ONCE):
        with database.begin() as connection:
            found += searching.matching(connection, ids, wanted.q or "")
        if len(found) >= limit or len(ids) < _SEARCH_AT_ONCE:
            break
        if time.monotonic() >= deadline:
            return found, ids[-1]
        wanted = replace(wanted, cursor=ids[-1])
    return found, None


def one(database: Database, record_id: str) -> Json | None:
    with database.begin() as connection:
        return next(iter(_read(connection, database.columns, [record_id], in_full=True)), None)


def _read(connection: sa.Connection, columns: _Columns, ids: Sequence[str], *, in_full: bool) -> list[Json]:
    of_source = sa.select(_other.c.correct).where(_other.c.id == columns["source"]).scalar_subquery()
    columns = {**columns, "correct": sa.func.coalesce(of_source, records.c.correct)}
    shown = [column.label(name) for name, column in columns.items() if name != "size"]
    # What an earlier release's record lacks is worked out from its detail.
    detail = details.c.detail if in_full else sa.case((columns["delivered"].is_(None), details.c.detail))
    query = sa.select(*shown, details.c.preview, detail.label("detail")).join(details, details.c.id == records.c.id)
    stored: dict[str, older.Stored] = {}
    for found in connection.execute(query.where(records.c.id.in_([it for one in ids for it in older.both_ids(one)]))):
        row = found._asdict()
        stored[row["id"]] = row, json.loads(row.pop("detail") or b"{}")
    pairs = ((stored.get(own), stored.get(probing)) for own, probing in map(older.both_ids, ids))
    return [
        {**row, "time": iso(row["time"]), **(rest if in_full else {})}
        for row, rest in (older.joined(*pair) for pair in pairs if any(pair))
    ]


def iso(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds")

"""Derives the rows of the contract tables from the details of records."""

from collections import Counter
from collections.abc import Iterable, Iterator

import sqlalchemy as sa

from gateway.store.audit.tables import commitments, contract_checks, for_column, unread_calls
from gateway.wire import codec
from gateway.wire.types import Json

_BROKEN = ("violation", "critical", "warning")
_MAX_TOOL_CHARS = 200


def add(connection: sa.Connection, found: Iterable[tuple[Json, Json]]) -> None:
    """`found` has the row and the detail of records that have no contract rows yet."""
    rows: dict[sa.Table, list[Json]] = {}
    for record, detail in found:
        for table, row in () if record["cache"] == "hit" else _rows_of(detail):
            rows.setdefault(table, []).append({"id": record["id"], **row})
    for table, its_rows in rows.items():
        connection.execute(table.insert(), its_rows)


def replace(connection: sa.Connection, record: Json, detail: Json) -> None:
    for table in (contract_checks, commitments, unread_calls):
        connection.execute(table.delete().where(table.c.id == record["id"]))
    add(connection, [(record, detail)])


def _rows_of(detail: Json) -> Iterator[tuple[sa.Table, Json]]:
    if not (check := codec.as_object(detail.get("reliability")).get("checks", {}).get("contract")):
        return
    if "results" not in check:
        yield contract_checks, {"state": "not_run", "tool_calls": 0, "unread_output": False}
        return
    samples, unread = detail.get("samples", ()), check.get("unexamined", {})
    calls = next((len(it.get("tool_calls", ())) for it in samples if it.get("chosen")), 0)
    state = "broken" if check["status"] == "fail" else "checked"
    yield contract_checks, {"state": state, "tool_calls": calls, "unread_output": bool(unread.get("output"))}
    results = {(it["commitment"], it["status"]) for it in check["results"]}
    for sample in samples:
        faults = codec.as_object(sample.get("faults")).get("contract", {}).get("results", ())
        results |= {(it["commitment"], "replaced") for it in faults if it["status"] in _BROKEN}
    for commitment, status in results:
        yield commitments, {"commitment": commitment, "status": status}
    tools = (for_column(it.get("name") or "", _MAX_TOOL_CHARS) for it in unread.get("tool_calls", ()))
    for tool, count in Counter(tools).items():
        yield unread_calls, {"tool": tool, "calls": count}

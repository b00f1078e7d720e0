"""Counts the contracts' results and coverage. A cache hit was not checked again, so it does not count."""

from collections import defaultdict
from typing import Any

import sqlalchemy as sa

from gateway.store.audit import reading
from gateway.store.audit.database import Database
from gateway.store.audit.tables import commitments, contract_checks, records, unread_calls
from gateway.wire.report import first_id_at
from gateway.wire.types import Json

MAX_ROWS = 500
MAX_FINDINGS = 20
_FAILURES = (("violation", "critical"), ("replaced",), ("verification_error",), ("warning",))
"""The worst come first."""
_FINDINGS = [status for statuses in _FAILURES for status in statuses]


def count(database: Database, since: int, until: int, policy: str | None = None) -> Json:
    def select(table: sa.Table, *columns: Any) -> sa.Select[*tuple[Any, ...]]:
        query = sa.select(*columns).select_from(table)
        query = query.where(table.c.id >= first_id_at(since), table.c.id < first_id_at(until))
        if policy is None:
            return query
        return query.join(records, records.c.id == table.c.id).where(records.c.policy == policy)

    check, n = contract_checks.c, sa.func.count()
    figures = {
        "checked": n.filter(check.state != "not_run"),
        "broken": n.filter(check.state == "broken"),
        "not_run": n.filter(check.state == "not_run"),
        "unread_outputs": n.filter(check.unread_output),
        "tool_calls": sa.func.sum(check.tool_calls),
    }
    calls, key = sa.func.sum(unread_calls.c.calls), (commitments.c.commitment, commitments.c.status)
    by_tool = select(unread_calls, unread_calls.c.tool, calls, n).group_by(unread_calls.c.tool)
    latest = select(commitments, *commitments.c).where(commitments.c.status.in_(_FINDINGS))
    # With every name and status listed, each count is one stretch of the index, and nothing has to be sorted.
    listed = (key[0].in_(_names()), key[1].in_([*_FINDINGS, "pass", "skipped"]))
    results: dict[str, dict[str, int]] = defaultdict(dict)
    with database.begin() as connection:
        counts = connection.execute(select(contract_checks, *figures.values())).one()
        unread = connection.execute(select(unread_calls, calls, sa.func.count(unread_calls.c.id.distinct()))).one()
        tools = connection.execute(by_tool.order_by(calls.desc(), unread_calls.c.tool).limit(MAX_ROWS)).all()
        for name, status, answers in connection.execute(select(commitments, *key, n).where(*listed).group_by(*key)):
            results[name][status] = answers
        findings = connection.execute(latest.order_by(commitments.c.id.desc()).limit(MAX_FINDINGS)).all()
    ranked = sorted(results, key=lambda name: (_rank(results[name]), name))
    return {
        **{name: int(value or 0) for name, value in zip(figures, counts, strict=True)},
        "since": since,
        "until": until,
        "unread_tool_calls": int(unread[0] or 0),
        "with_unread_tool_calls": unread[1],
        "unread_tools": [{"name": name, "calls": int(made), "answers": answers} for name, made, answers in tools],
        "commitments": [{"name": name, "results": results[name]} for name in ranked[:MAX_ROWS]],
        "commitments_left_out": len(ranked[MAX_ROWS:]),
        "findings": [
            _finding(record, row.commitment, row.status)
            for row in findings
            if (record := reading.one(database, row.id))
        ],
    }


def names(database: Database) -> list[str]:
    with database.begin() as connection:
        return sorted(connection.scalars(_names().limit(MAX_ROWS)))


def _names() -> sa.Select[str]:
    """Each name takes one step in the index, where DISTINCT would read every result."""
    column = commitments.alias().c.commitment
    least = sa.select(sa.func.min(column).label("name"))
    found = least.cte(recursive=True)
    following = least.where(column > found.c.name).scalar_subquery()
    found = found.union_all(sa.select(following).where(found.c.name.is_not(None)))
    return sa.select(found.c.name).where(found.c.name.is_not(None))


def _rank(results: dict[str, int]) -> list[int]:
    return [-sum(results.get(status, 0) for status in statuses) for statuses in _FAILURES]


def _finding(record: Json, commitment: str, status: str) -> Json:
    is_replaced = status == "replaced"
    reports = [it.get("faults") or {} for it in record["samples"]] if is_replaced else [record["reliability"]["checks"]]
    results = (result for report in reports for result in report.get("contract", {}).get("results", ()))
    reasons = (it.get("reason") for it in results if it["commitment"] == commitment and it["status"] in _FINDINGS)
    shown = {name: record[name] for name in ("id", "time", "preview")}
    return {**shown, "commitment": commitment, "status": status, "reason": next(reasons, None)}

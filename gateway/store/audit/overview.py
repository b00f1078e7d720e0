"""Computes the dashboard's figures: trends from the sums, and runs and contracts from the latest records."""

from collections import Counter, defaultdict, deque
from collections.abc import Collection, Sequence
from itertools import islice

import sqlalchemy as sa

from gateway.store.audit import money, reading, trends
from gateway.store.audit.database import Database
from gateway.store.audit.tables import SPENT, SUMS, VERDICTS, totals
from gateway.wire.types import Json

MAX_PAIRS = 50
MAX_NAMES = 500
CONTRACT_WINDOW = 1000
MAX_FINDINGS = 20

_BASELINE_S = 86_400
"""A trend is read from this long before its range, so that a fall at the start of the range is seen."""
_BROKEN = ("violation", "critical", "warning", "verification_error")


def trend(
    database: Database, now: float, range_s: int, step_s: int, *, agent: str | None = None, model: str | None = None
) -> Json:
    """Return figures over time, in all and for each pair of model and agent. Pairs with a regression come first."""
    end = (int(now) // step_s + 1) * step_s
    times = range(end - range_s, end, step_s)
    by_pair: dict[tuple[str, str], list[Json]] = defaultdict(list)
    by_time: dict[int, list[Json]] = {time: [] for time in times}
    for row in trends.sums(database, times.start - _BASELINE_S, step_s, agent=agent, model=model):
        if row["time"] < end:  # Another replica's clock may be ahead.
            by_pair[row["model"], row["agent"]].append(row)
            by_time.get(row["time"], []).append(row)
    pairs: list[tuple[Json, dict[int, Json]]] = []
    for (its_model, its_agent), rows in by_pair.items():
        if shown := {row["time"]: row for row in rows if row["time"] in times}:
            falls = [fall for fall in regressions(rows) if (fall["recovered"] or end) > times.start]
            total = _total(shown.values())
            pairs.append(({"model": its_model, "agent": its_agent, "total": total, "regressions": falls}, shown))
    pairs.sort(key=lambda found: (not found[0]["regressions"], -found[0]["total"]["requests"]))
    return {
        "times": list(times),
        "step_s": step_s,
        "total": _total([row for rows in by_time.values() for row in rows]),
        "steps": [_figures(rows) if rows else None for rows in by_time.values()],
        "pairs": [
            {**pair, "steps": [_figures([shown[time]]) if time in shown else None for time in times]}
            for pair, shown in pairs[:MAX_PAIRS]
        ],
        "pairs_left_out": max(0, len(pairs) - MAX_PAIRS),
        **names(database, times.start),
    }


def names(database: Database, since: float = 0) -> Json:
    with database.begin() as connection:
        return {
            f"{column.name}s": connection.scalars(
                sa.select(column).where(totals.c.time >= since).distinct().order_by(column).limit(MAX_NAMES)
            ).all()
            for column in (totals.c.model, totals.c.agent)
        }


def regressions(rows: Sequence[Json]) -> list[Json]:
    """List the falls of one model and agent. Each step's latest scores are compared with the healthy ones before."""
    falls: list[Json] = []
    healthy, window = trends.Scores(), deque[Json]()
    fall: Json | None = None
    for row in (row for row in rows if row["scored"]):
        window.append(row)
        recent = trends.Scores.of(window)
        while recent.n - window[0]["scored"] >= trends.MIN_SCORES:
            oldest = trends.Scores.of([window.popleft()])
            recent = trends.Scores.of(window)
            if fall is None:
                healthy = trends.Scores(*map(sum, zip(healthy, oldest, strict=True)))
        if fall is None and trends.has_fallen(healthy, recent):
            fall = {"time": row["time"], "baseline": healthy.mean, "score": recent.mean, "recovered": None}
            falls.append(fall)
        elif fall and trends.has_recovered(fall["baseline"], recent):
            fall["recovered"], fall = row["time"], None
    return falls


def _figures(rows: Collection[Json]) -> Json:
    sums = {name: sum(row[name] for row in rows) for name in SUMS}
    counts = {name: int(sums[name]) for name in (*VERDICTS, "scored", *SPENT)}
    requests = sum(counts[verdict] for verdict in VERDICTS)
    return {
        **counts,
        "requests": requests,
        "score": round(sums["score_sum"] / sums["scored"], 4) if sums["scored"] else None,
        "latency_ms": round(sums["duration_ms"] / requests, 1) if requests else None,
    }


def _total(rows: Collection[Json]) -> Json:
    found = _figures(rows)
    return found | money.figures({name: sum(row[name] for row in rows) for name in SUMS}, found["requests"])


def _chosen(record: Json) -> Json:
    return next((sample for sample in record["samples"] if sample.get("chosen")), {})


def contracts(database: Database, policy: str | None = None) -> Json:
    """Count the contracts' results and coverage. A cache hit was not checked again, so it does not count."""
    results: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    unread_tools: Counter[str | None] = Counter()
    counts = dict.fromkeys(("read", "checked", "broken", "not_run", "tool_calls", "unread_outputs"), 0)
    findings: list[Json] = []
    since = None
    for record in islice(reading.every(database, reading.Filter(policy=policy), in_full=True), CONTRACT_WINDOW):
        counts["read"] += 1
        since = record["time"]
        if record["cache"] == "hit" or not (check := record["reliability"]["checks"].get("contract")):
            continue
        if "results" not in check:
            counts["not_run"] += 1
            continue
        counts["checked"] += 1
        counts["broken"] += check["status"] == "fail"
        counts["tool_calls"] += len(_chosen(record).get("tool_calls", ()))
        counts["unread_outputs"] += bool(check["unexamined"]["output"])
        unread_tools.update(call.get("name") for call in check["unexamined"]["tool_calls"])
        for result in check["results"]:
            results[record["policy"], result["commitment"]][result["status"]] += 1
            if result["status"] in _BROKEN and len(findings) < MAX_FINDINGS:
                findings.append({**result, **{name: record[name] for name in ("id", "time", "agent", "preview")}})
    return {
        **counts,
        "since": since,
        "unread_tool_calls": unread_tools.total(),
        "unread_tools": [{"name": name, "calls": calls} for name, calls in unread_tools.most_common(MAX_NAMES)],
        "commitments": [{"policy": key[0], "name": key[1], "results": results[key]} for key in sorted(results)],
        "findings": findings,
    }

"""Computes the figures of the dashboard's overview."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import replace

import sqlalchemy as sa

from gateway.store.audit import contract_counts, falls, money, reading, trends
from gateway.store.audit.database import Database
from gateway.store.audit.tables import SPENT, SUMS, VERDICTS, records, totals
from gateway.wire.types import Json

MAX_PAIRS = 50
MAX_NAMES = 500
HISTORY_S = 32 * 86_400
"""Falls are sought in this much history whatever range is shown, so that every range tells the same of one."""

_Pair = tuple[str, str]


def steps_of(now: float, range_s: int, step_s: int) -> range:
    """Return the start of each step. The last step holds `now`."""
    end = (int(now) // step_s + 1) * step_s
    return range(end - range_s, end, step_s)


def trend(
    database: Database, now: float, range_s: int, step_s: int, *, agent: str | None = None, model: str | None = None
) -> Json:
    """Return figures over time, in all and for each pair of model and agent. Pairs with a regression come first."""
    times = steps_of(now, range_s, step_s)
    wanted = reading.Filter(agent=agent, model=model, since=times.start, until=times.stop)
    by_pair: dict[_Pair, dict[int, Json]] = defaultdict(dict)
    by_time: dict[int, list[Json]] = {time: [] for time in times}
    for row in trends.sums(database, times.start, step_s, agent=agent, model=model):
        if row["time"] in times:  # Another replica's clock may be ahead.
            by_pair[row["model"], row["agent"]][row["time"]] = row
            by_time[row["time"]].append(row)
    blocks, fallen = _blocks(database, wanted), _regressions(database, now, wanted, by_pair)
    pairs: list[Json] = [
        {
            "model": pair[0],
            "agent": pair[1],
            "total": _total(rows.values(), blocks[pair]),
            "regressions": [fall for fall in fallen.get(pair, ()) if (fall["end"] or times.stop) > times.start],
        }
        for pair, rows in by_pair.items()
    ]
    pairs.sort(key=_rank)
    for listed in pairs[:MAX_PAIRS]:
        rows = by_pair[listed["model"], listed["agent"]]
        listed["steps"] = [_figures([rows[time]]) if time in rows else None for time in times]
    return {
        "times": list(times),
        "step_s": step_s,
        "total": _total([row for rows in by_time.values() for row in rows], sum(blocks.values(), Counter())),
        "stored": _stored(database, wanted),
        "steps": [_figures(rows) if rows else None for rows in by_time.values()],
        "pairs": pairs[:MAX_PAIRS],
        "pairs_left_out": len(pairs[MAX_PAIRS:]),
        **_models_and_agents(database, times.start),
    }


def names(database: Database) -> Json:
    return _models_and_agents(database, 0) | {"commitments": contract_counts.names(database)}


def latest(database: Database, wanted: reading.Filter, limit: int) -> reading.Filter:
    """Move `since` up until about `limit` records match. It is a whole second, so that a link can name it."""
    newest = sa.select(records.c.time).where(*wanted.conditions(database.columns)).order_by(records.c.id.desc())
    with database.begin() as connection:
        moment = connection.scalar(newest.offset(limit).limit(1))
    return wanted if moment is None else replace(wanted, since=max(int(moment), wanted.since or 0))


def verdicts(database: Database, wanted: reading.Filter) -> dict[str, dict[str, int]]:
    """Count each agent's records by verdict."""
    key, found = (records.c.agent, records.c.verdict), defaultdict[str, dict[str, int]](dict)
    query = sa.select(*key, sa.func.count()).where(*wanted.conditions(database.columns)).group_by(*key)
    with database.begin() as connection:
        for agent, verdict, count in connection.execute(query):
            found[agent][verdict] = count
    return found


def _models_and_agents(database: Database, since: float) -> Json:
    with database.begin() as connection:
        return {
            f"{column.name}s": connection.scalars(
                sa.select(column).where(totals.c.time >= since).distinct().order_by(column).limit(MAX_NAMES)
            ).all()
            for column in (totals.c.model, totals.c.agent)
        }


def _rank(pair: Json) -> tuple[bool, bool, int]:
    return all(fall["end"] for fall in pair["regressions"]), not pair["regressions"], -pair["total"]["requests"]


def _regressions(
    database: Database, now: float, wanted: reading.Filter, pairs: Collection[_Pair]
) -> dict[_Pair, list[Json]]:
    requests = sum((totals.c[verdict] for verdict in VERDICTS), sa.literal(0.0))
    columns = (totals.c[name] for name in ("model", "agent", "time", "scored", "score_sum", "score_squares"))
    query = sa.select(*columns, requests).where(totals.c.time.between(int(now) - HISTORY_S, int(now)))
    history: dict[_Pair, list[tuple[float, ...]]] = defaultdict(list)
    with database.begin() as connection:
        for row in connection.execute(query.where(*trends.of(wanted.agent, wanted.model)).order_by(totals.c.time)):
            if (pair := row[:2]) in pairs:
                history[pair].append(row[2:])
    return {pair: [fall._asdict() for fall in falls.find(steps)] for pair, steps in history.items()}


def _blocks(database: Database, wanted: reading.Filter) -> dict[_Pair, Counter[str]]:
    """Count the blocks by what became of the answer, which the sums do not hold."""
    key = (records.c.model, records.c.agent, records.c.delivered, records.c.probed)
    query = sa.select(*key, sa.func.count()).where(records.c.verdict == "block", *wanted.conditions(database.columns))
    found: dict[_Pair, Counter[str]] = defaultdict(Counter)
    with database.begin() as connection:
        for model, agent, delivered, is_probed, count in connection.execute(query.group_by(*key)):
            of_answer = "shadow" if is_probed else "delivered"
            found[model, agent][of_answer if delivered == "answer" else delivered] += count
    return found


def _stored(database: Database, wanted: reading.Filter) -> int:
    """The sums outlive the records that were deleted, or removed to make room."""
    query = sa.select(sa.func.count()).select_from(records).where(*wanted.conditions(database.columns))
    with database.begin() as connection:
        return connection.scalar(query) or 0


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


def _total(rows: Collection[Json], blocks: Counter[str]) -> Json:
    found = _figures(rows)
    found["blocks"] = {name: blocks[name] for name in ("withheld", "shadow", "delivered")}
    return found | money.figures({name: sum(row[name] for row in rows) for name in SUMS}, found["requests"])

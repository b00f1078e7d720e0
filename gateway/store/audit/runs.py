"""Reads agents' runs from their records."""

from itertools import islice

import sqlalchemy as sa

from gateway.settings.checks import LoopWatch
from gateway.store.audit import reading
from gateway.store.audit.database import Database
from gateway.store.audit.tables import records
from gateway.wire.types import Json

RUN_WINDOW = 20_000
MAX_RUNS = 50
MAX_TURNS = 300
_MAX_QUOTE_CHARS = 2000


def runs(database: Database) -> Json:
    """List agents' runs, the latest first. Their figures cover only the latest `RUN_WINDOW` records."""
    columns = (records.c[name] for name in ("id", "run", "reason", "loop", "prompt_tokens", "completion_tokens"))
    recent = sa.select(*columns).order_by(records.c.id.desc()).limit(RUN_WINDOW).subquery()
    last_id = sa.func.max(recent.c.id)
    loops = sa.func.count(sa.case(((recent.c.reason == "loop") | recent.c.loop.is_not(None), 1)))
    spent = sa.func.sum(recent.c.prompt_tokens + recent.c.completion_tokens)
    by_run = sa.select(last_id, sa.func.count(), loops, spent).where(recent.c.run.is_not(None)).group_by(recent.c.run)
    with database.begin() as connection:
        rows = connection.execute(by_run.order_by(last_id.desc()).limit(MAX_RUNS)).all()
    found = [
        {"last": _turn(last), "turns": turns, "looping_turns": looping, "tokens": int(tokens)}
        for record_id, turns, looping, tokens in rows
        if (last := reading.one(database, record_id))
    ]
    return {"runs": found, "window": RUN_WINDOW, "limit": MAX_RUNS}


def run(database: Database, run_id: str) -> Json:
    """Return the run's latest turns, oldest first."""
    turns = list(map(_turn, islice(reading.every(database, reading.Filter(run=run_id), in_full=True), MAX_TURNS + 1)))
    return {"turns": turns[:MAX_TURNS][::-1], "is_cut": len(turns) > MAX_TURNS}


def _turn(record: Json) -> Json:
    chosen = _chosen(record)
    calls = [{name: text[:_MAX_QUOTE_CHARS] for name, text in call.items()} for call in chosen.get("tool_calls", ())]
    loop_settings = record["settings"].get("loop", {})
    return {
        **{name: record[name] for name in ("id", "run", "time", "agent", "model", "verdict", "reason", "score")},
        "preview": record["preview"],
        "tokens": record["prompt_tokens"] + record["completion_tokens"],
        "loop": record["reliability"]["checks"].get("loop", {}),
        "entropy_threshold": loop_settings.get("entropy_threshold", LoopWatch().entropy_threshold),
        "text": chosen["text"][:_MAX_QUOTE_CHARS] if chosen.get("text") else None,
        "tool_calls": calls,
        "was_answered": bool(chosen),
    }


def _chosen(record: Json) -> Json:
    return next((sample for sample in record["samples"] if sample.get("chosen")), {})

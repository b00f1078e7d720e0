"""Reads agents' runs from their records. The list and a run's page take their figures from one function."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal, NamedTuple

import sqlalchemy as sa

from gateway.store.audit import reading, turns
from gateway.store.audit.database import Database
from gateway.store.audit.tables import records
from gateway.wire.report import first_id_at
from gateway.wire.types import Json

RUNS_A_PAGE = 50
TURNS_A_PAGE = 100

Only = Literal["loops", "resets"]
"""A page can be narrowed to the turns that detected a loop, or to those that reset the history."""


class _Row(NamedTuple):
    id: str
    run: str
    time: float
    agent: str
    model: str
    verdict: str
    score: float | None
    loop: str | None
    delivered: str | None
    tokens: int


@dataclass(frozen=True, kw_only=True)
class Wanted:
    """A run matches if one of its turns has the agent, the model and the time."""

    agent: str | None = None
    model: str | None = None
    since: float | None = None
    until: float | None = None
    looped: bool | None = None
    """Whether the run had a loop at any time."""
    cursor: str | None = None


@dataclass
class _Loop:
    """Its turns are given by their places in the run."""

    facts: Json
    """The loop check's report, on the turn that detected the loop."""
    latest: Json
    detected: int
    ended: int


def page(database: Database, wanted: Wanted) -> Json:
    """List the runs by their latest matching turn, the newest first. Each run's figures cover all of its turns."""
    with database.begin() as connection:
        found = connection.execute(_latest_turns(database, wanted).limit(RUNS_A_PAGE + 1)).all()
        shown = found[:RUNS_A_PAGE]
        rows = _rows(connection, [last.run for last in shown])
        listed = [_Run(connection, rows[last.run]).summary() for last in shown if rows[last.run]]
    return {"runs": listed, "next": shown[-1].id if len(found) > len(shown) else None}


def one(database: Database, run_id: str, *, turn: str | None = None, only: Only | None = None) -> Json:
    """Return the run with all its loops, and the page of turns that holds the record `turn`, or else the first."""
    with database.begin() as connection:
        if not (rows := _rows(connection, [run_id])[run_id]):
            return {"run": None}
        run = _Run(connection, rows)
        loops = [run.describe(loop) for loop in run.loops]
        places = {None: range(len(rows)), "loops": [it.detected for it in run.loops], "resets": run.resets}[only]
        # Counting the earlier turns also finds the page of a turn that has been deleted since.
        position = min(len(places) - 1, sum(rows[at].id < (turn or "") for at in places))
        start = max(0, position) // TURNS_A_PAGE * TURNS_A_PAGE
        return {
            "run": run.summary(),
            "loops": loops,
            "turns": run.show(places[start : start + TURNS_A_PAGE]),
            "pages": [rows[at].id for at in places[::TURNS_A_PAGE]],
            "page": start // TURNS_A_PAGE,
        }


def _latest_turns(database: Database, wanted: Wanted) -> sa.Select[str, str]:
    """Walk back from the newest record until the page is full, since grouping by run would read them all."""
    later, looping = records.alias(), records.alias()
    later_turn = sa.exists().where(later.c.run == records.c.run, later.c.id > records.c.id)
    if wanted.until is not None:
        later_turn = later_turn.where(later.c.id < first_id_at(wanted.until))
    # Adding "" to a column keeps the planner from using its index, which would be the slower way.
    if wanted.model is not None:
        later_turn = later_turn.where(later.c.model + "" == wanted.model)
    among = reading.Filter(
        agent=wanted.agent, model=wanted.model, since=wanted.since, until=wanted.until, cursor=wanted.cursor
    )
    run = records.c.run + ""
    query = sa.select(records.c.id, records.c.run).where(*among.conditions(database.columns), run.is_not(None))
    is_left_out: sa.ColumnElement[bool] = later_turn
    in_a_loop = sa.select(looping.c.run).where(looping.c.loop.is_not(None))
    if wanted.looped:
        query = query.where(run.in_(in_a_loop))
    elif wanted.looped is not None:  # `CASE` fixes the order, so that a run is searched once and not for each turn.
        is_left_out = sa.case((later_turn, True), else_=in_a_loop.where(looping.c.run == records.c.run).exists())
    return query.where(~is_left_out).order_by(records.c.id.desc())


def _rows(connection: sa.Connection, run_ids: Sequence[str]) -> dict[str, list[_Row]]:
    """Read each run's turns, the oldest first, without their details."""
    tokens = (records.c.prompt_tokens + records.c.completion_tokens).label("tokens")
    query = sa.select(*(records.c[name] for name in _Row._fields[:-1]), tokens).where(records.c.run.in_(run_ids))
    found: dict[str, list[_Row]] = defaultdict(list)
    for row in connection.execute(query.order_by(records.c.run, records.c.id)):
        found[row.run].append(_Row._make(row))
    return found


class _Run:
    """A detail can be large, so only those of a few turns are read, however long the run is."""

    def __init__(self, connection: sa.Connection, rows: Sequence[_Row]) -> None:
        self._connection, self._rows = connection, rows
        self._turns: dict[int, turns.Turn] = {}
        self._watched = [at for at, row in enumerate(rows) if row.verdict != "failed"]
        """A failed request has no report, so it says nothing of loops or steps."""
        self.loops = self._find_loops()
        self.resets = [loop.detected for loop in self.loops if loop.facts.get("action") == "reset"]

    def summary(self) -> Json:
        rows, watched = self._rows, self._watched[-1:]
        first, last, *_ = self._read([0, len(rows) - 1, *watched])
        is_looping = any(rows[at].loop for at in watched)
        return {
            "id": rows[0].run,
            "task": next((task for task in (first.task, last.task) if task is not None), first.preview),
            "agent": rows[-1].agent,
            "models": list(dict.fromkeys(row.model for row in rows)),
            "time": reading.iso(rows[-1].time),
            "state": _state(rows[-1], last),
            "recovered": bool(self.loops) and not is_looping,
            "steps": next((self._turns[at].steps for at in watched), None),
            "steps_at": next((rows[at].id for at in watched), None),
            "turns": len(rows),
            "failed_turns": len(rows) - len(self._watched),
            "looping_turns": sum(row.loop is not None for row in rows),
            "loops": len(self.loops),
            "resets": len(self.resets),
            "tokens": sum(row.tokens for row in rows),
        }

    def describe(self, loop: _Loop) -> Json:
        """The loop began at the turn that made its first call, which is the last turn before that call's result."""
        since = min(loop.facts["since"], loop.latest["since"])
        began = loop.detected
        while began > 0 and ((steps := self._read([began])[0].steps) is None or steps >= since):
            began -= 1
        places = {"began": began, "detected": loop.detected, "ended": loop.ended}
        return {
            **{name: {"id": self._rows[at].id, "number": at + 1} for name, at in places.items()},
            **{name: loop.facts.get(name) for name in ("kind", "action", "step")},
            "since": since,
            "evidence": loop.latest.get("evidence"),
            "is_over": loop.ended < self._watched[-1],
        }

    def show(self, places: Sequence[int]) -> list[Json]:
        self._read(near for at in places for near in (at - 1, at, at + 1) if 0 <= near < len(self._rows))
        return [
            {name: getattr(self._rows[at], name) for name in ("id", "verdict", "score", "delivered", "tokens")}
            | {"number": at + 1, "time": reading.iso(self._rows[at].time)}
            | turns.show(self._turns.get(at - 1), self._turns[at], self._turns.get(at + 1))
            for at in places
        ]

    def _find_loops(self) -> list[_Loop]:
        """Read both ends of each stretch of looping turns. Stretches whose steps overlap are one loop."""
        alike = groupby(self._watched, lambda at: self._rows[at].loop and self._rows[at].verdict)
        stretches = [(places[0], places[-1]) for places in (list(group) for looping, group in alike if looping)]
        self._read(at for ends in stretches for at in ends)
        loops: list[_Loop] = []
        for first, last in stretches:
            for at in (first, last):
                facts = self._turns[at].loop
                if "since" not in facts:  # The record was deleted while the run was being read.
                    continue
                if loops and _goes_on(loops[-1].latest, facts, is_unbroken=at != first):
                    loops[-1].latest, loops[-1].ended = facts, at
                else:
                    loops.append(_Loop(facts, facts, at, at))
        return loops

    def _read(self, places: Iterable[int]) -> list[turns.Turn]:
        wanted = list(places)
        ids = {self._rows[at].id: at for at in wanted if at not in self._turns}
        self._turns |= {ids[record_id]: turn for record_id, turn in turns.read(self._connection, list(ids)).items()}
        return [self._turns[at] for at in wanted]


def _goes_on(before: Json, now: Json, *, is_unbroken: bool) -> bool:
    overlaps: bool = now["since"] <= before["steps"] <= now["steps"]
    return overlaps or (is_unbroken and before.get("action") != "reset")


def _state(row: _Row, turn: turns.Turn) -> str:
    if row.delivered in ("error", "withheld"):
        return "failed" if row.delivered == "error" else "withheld"
    return "looping" if row.loop else "calling_tools" if turn.calls else "answered"

"""Tells apart agents' runs that begin alike. It asks the store, so that all workers and replicas say the same."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from gateway.store.audit.database import Database
from gateway.store.audit.tables import details, records
from gateway.wire.types import Json

_MAX_RIVALS = 16
"""A request is compared with this many runs that began as it did, the newest first."""


class Position(NamedTuple):
    """Where a request stands in its run. Each list has a digest of the history for each message, up to that one."""

    opening: str
    """A digest of who runs which task, and of the first call."""
    by_text: list[str]
    by_calls: list[str]
    """These leave out all but the calls, because some agents shorten or drop old results."""
    was_answered: bool

    def mark(self) -> Json:
        """What the record keeps, so that the next turn can find it."""
        length, was_answered = len(self.by_text), self.was_answered
        return {"length": length, "text": self.by_text[-1], "calls": self.by_calls[-1], "was_answered": was_answered}


def runs_of(database: Database, turns: Sequence[tuple[str, Position]]) -> dict[str, str]:
    """Take records' ids with their positions, and return the run of each."""
    by_opening: dict[str, dict[str, Position]] = defaultdict(dict)
    for record_id, position in turns:
        by_opening[position.opening][record_id] = position
    found = {}
    with database.begin() as connection:
        for opening, positions in by_opening.items():
            marks = _latest_marks(connection, opening, before=min(positions))
            for record_id, position in sorted(positions.items()):
                # The first run needs no id of its own, so two workers that both take theirs for the first agree.
                run = _continued(position, marks) or opening + (record_id[4:20] if marks else "")
                found[record_id], marks[run] = run, position.mark()
    return found


def _latest_marks(connection: sa.Connection, opening: str, *, before: str) -> dict[str, Json]:
    """The mark of the last turn of each run with this opening. A run's name sorts by the time when it began."""
    last = sa.select(records.c.run, sa.func.max(records.c.id).label("id"))
    last = last.where(records.c.run >= opening, records.c.run < opening + "g", records.c.id < before)
    turns = last.group_by(records.c.run).order_by(records.c.run.desc()).limit(_MAX_RIVALS).subquery()
    rows = connection.execute(sa.select(turns.c.run, details.c.detail).join(details, details.c.id == turns.c.id))
    return {run: mark for run, detail in rows if (mark := json.loads(detail).get("position"))}


def _continued(position: Position, marks: dict[str, Json]) -> str | None:
    fits = ((fit, marks[run]["length"], run) for run in marks if (fit := _fit(position, marks[run])))
    return max(fits, default=(0, 0, None))[2]


def _fit(position: Position, last: Json) -> int:
    """How surely the request follows a run's last turn. With 0, it does not."""
    is_longer = last["length"] < len(position.by_text)
    if last["text"] == position.by_text[-1]:
        # A first turn that was answered and comes again is another run. A later one is more likely a retry.
        return 4 if not last["was_answered"] else 2 if position.by_calls[-1] else 0
    if is_longer and last["text"] == position.by_text[last["length"] - 1]:
        return 3
    return int(is_longer and last["calls"] in position.by_calls)

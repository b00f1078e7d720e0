"""Reads what a run's page shows of a record, and puts each tool's result beside its call."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from gateway.settings.checks import LoopWatch
from gateway.store.audit.tables import details
from gateway.wire.types import Json

_MAX_QUOTE_CHARS = 2000
_READ_AT_ONCE = 50


class Turn(NamedTuple):
    preview: str | None
    task: str | None
    length: int | None
    """How many messages the request had. Older records do not say."""
    loop: Json
    """The loop check's report. A failed request has none."""
    entropy_threshold: float
    error: Json | None
    text: str | None
    calls: list[Json]
    results: list[Json]
    """The results that the request brought, which answer the calls of the turn before it."""

    @property
    def steps(self) -> int | None:
        return self.loop.get("steps")


def read(connection: sa.Connection, ids: Sequence[str]) -> dict[str, Turn]:
    """A record that has been deleted meanwhile reads as an empty turn."""
    found = dict.fromkeys(ids, _turn(None, {}))
    for start in range(0, len(ids), _READ_AT_ONCE):
        rows = connection.execute(sa.select(details).where(details.c.id.in_(ids[start : start + _READ_AT_ONCE])))
        found |= {row.id: _turn(row.preview, json.loads(row.detail)) for row in rows}
    return found


def show(before: Turn | None, turn: Turn, after: Turn | None) -> Json:
    """`given` holds the results whose calls are in no record just before this one, so that no result is lost."""
    results: dict[str | None, list[Json]] = defaultdict(list)
    for result in after.results if after and _answers(after, turn) else ():
        results[result.get("name")].append(result)
    # Of many results a record keeps the last, so they are paired from the end.
    calls = [{**it, "result": left.pop() if (left := results[it.get("name")]) else None} for it in reversed(turn.calls)]
    is_shown = before and (_answers(turn, before) or _repeats(turn, before))
    return {
        **{name: getattr(turn, name) for name in ("loop", "entropy_threshold", "error", "text")},
        "tool_calls": calls[::-1],
        "given": [] if is_shown else turn.results,
        "follow_up": turn.preview if before and before.preview not in (None, turn.preview) else None,
    }


def _answers(turn: Turn, before: Turn) -> bool:
    """A request may have been sent again, or the turns between the two may have no record."""
    if _repeats(turn, before):
        return False
    if turn.steps is not None and before.steps is not None and not 0 < turn.steps - before.steps <= len(before.calls):
        return False
    return Counter(it.get("name") for it in turn.results) <= Counter(it.get("name") for it in before.calls)


def _repeats(turn: Turn, before: Turn) -> bool:
    return turn.results == before.results and (turn.length or turn.steps) == (before.length or before.steps)


def _turn(preview: str | None, detail: Json) -> Turn:
    samples = detail.get("samples", ())
    # Under mode `shadow` the verdict can be about a probe, while the agent acted on what it was served.
    chosen: Json = next((it for it in samples if it.get("chosen")), {})
    own: Json = next((it for it in samples if it.get("number") == 0), {})
    said = next((it for it in samples if it.get("served")), own if "shadow" in detail else chosen)
    return Turn(
        preview,
        detail.get("task"),
        detail.get("position", {}).get("length"),
        (detail.get("reliability") or {}).get("checks", {}).get("loop", {}),
        detail.get("settings", {}).get("loop", {}).get("entropy_threshold", LoopWatch().entropy_threshold),
        detail.get("error"),
        _quote(said["text"]) if said.get("text") else None,
        [{name: _quote(text) for name, text in call.items()} for call in said.get("tool_calls", ())],
        detail.get("tool_results") or [],
    )


def _quote(text: str) -> str:
    return text if len(text) <= _MAX_QUOTE_CHARS else f"{text[:_MAX_QUOTE_CHARS]}…"

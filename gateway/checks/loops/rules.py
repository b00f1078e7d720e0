"""The kinds of loop. Each rule reads the recent steps, of which the last brought nothing new."""

from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Literal, NamedTuple

from gateway.checks.loops.trail import Mark

LoopKind = Literal["repeat", "cycle", "rephrase", "edit_storm", "errors", "waiting"]

REPEATS = 4
"""So many of one call, question or error make a loop. So many stale steps in a row may make a cycle."""
EDITS = 5
WAITS = 20
SPAN = 10
"""The steps within which errors add up, and for which a wait excuses other repetition."""


class Stall(NamedTuple):
    kind: LoopKind
    marks: Sequence[Mark]
    evidence: str
    """A sentence that describes the loop, with placeholders for `tools` and `count`."""


def find_loop(marks: Sequence[Mark], *, wandering_after: int | None) -> Stall | None:
    """`wandering_after` stale steps are a loop in any order. It is given while the entropy is high."""
    stale = _latest(marks, lambda mark: mark.stale)
    stalled = marks[-len(stale) - 1 :]
    if marks[-1].waiting:
        return _waiting(stalled)
    if any(mark.waiting for mark in stale[-SPAN:]):
        return _repeat(stalled) or _waiting(stalled)
    found = (
        _repeat(stalled)
        or _edit_storm(marks)
        or _errors(marks)
        or _rephrase(stalled)
        or _cycle(marks, stale, wandering_after)
    )
    # Parallel calls fill a rule's count in a turn or two, before the model has had its retries.
    return found if found and marks[-1].turn - min(mark.known_since for mark in found.marks) + 1 >= REPEATS else None


def _waiting(stalled: Sequence[Mark]) -> Stall | None:
    poll = next(mark for mark in reversed(stalled) if mark.waiting)
    same = [mark for mark in stalled if mark.key == poll.key]
    turns = stalled[-1].turn - stalled[-1].stalled_since + 1
    if len(same) < WAITS and (len(stalled) < 2 * WAITS or turns < WAITS):
        return None
    return Stall("waiting", same, "{tools} was called {count} times while waiting, and nothing changed.")


def _repeat(stalled: Sequence[Mark]) -> Stall | None:
    same = _latest(stalled, lambda mark: mark.key == stalled[-1].key)
    if len(same) < REPEATS:
        return None
    return Stall("repeat", same, "{tools} was called {count} times with the same arguments and result.")


def _edit_storm(marks: Sequence[Mark]) -> Stall | None:
    """The outcome of an edit is its own result, or that of a check that follows it."""
    last = marks[-1]
    is_check = not last.call.is_edit
    if sum(mark.call.is_edit for mark in marks) < EDITS or last.confirms:
        return None
    edits: list[Mark] = []
    unchanged = False
    for mark in reversed(marks):
        if mark.outcome == last.outcome:
            unchanged = True
        elif not mark.stale and (mark.call.key == last.call.key if is_check else mark.call.edited == last.call.edited):
            break
        if unchanged and mark.call.is_edit:
            edits.append(mark)
        unchanged = unchanged and is_check and not mark.call.is_edit
    same = [mark for mark in reversed(edits) if mark.call.edited == edits[0].call.edited]
    # Output that is not an error may be wrong, or may be a look at something that the edits are not meant to change.
    if len(same) < (2 * EDITS if is_check and not last.failed else EDITS):
        return None
    return Stall("edit_storm", same, "{tools} edited one file {count} times, and the outcome stayed the same.")


def _errors(marks: Sequence[Mark]) -> Stall | None:
    last = marks[-1]
    if sum(mark.stale for mark in marks[-SPAN:]) < REPEATS - 1 or not last.failed:
        return None
    recent = _latest(
        marks[-SPAN:],
        lambda mark: not (mark.advances and (mark.call.is_edit or mark.call.program == last.call.program)),
    )
    same = [mark for mark in recent if mark.outcome == last.outcome]
    learning = any(mark.advances for mark in recent if mark.number > same[0].number)
    if len(same) >= REPEATS + learning:
        return Stall("errors", same, "{tools} returned the same error {count} times.")
    if len(known := [mark for mark in recent if mark.failed and mark.stale]) >= REPEATS and not learning:
        return Stall("errors", known, "{tools} returned errors that were already known, {count} times.")
    return None


def _rephrase(stalled: Sequence[Mark]) -> Stall | None:
    same = [mark for mark in stalled if mark.outcome == stalled[-1].outcome and mark.call.query]
    if len(same) < REPEATS or len({mark.call.key for mark in same}) == 1:
        return None
    return Stall("rephrase", same, "{tools} was given {count} similar queries that brought nothing new.")


def _cycle(marks: Sequence[Mark], stale: Sequence[Mark], wandering_after: int | None) -> Stall | None:
    """A second pass over some steps is a check. It is a cycle once the pass itself comes round again."""
    distinct = {mark.outcome if mark.failed or mark.call.query else mark.key for mark in stale}
    wanders = wandering_after is not None and len(stale) >= wandering_after
    if len(stale) < REPEATS or (len(distinct) == len(stale) and not wanders):
        return None
    keys = {mark.key for mark in stale}
    rounds = _latest(marks, lambda mark: mark.key in keys)
    return Stall("cycle", rounds, "{count} calls in a row to {tools} went round the same results.")


def _latest(marks: Sequence[Mark], holds: Callable[[Mark], bool]) -> Sequence[Mark]:
    return list(takewhile(holds, reversed(marks)))[::-1]

"""Replays a history, and says what a policy does about it. Nothing is stored, so every replica says the same."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from gateway.checks.loops.detector import Detector, Loop
from gateway.checks.loops.distilling import distil, nudge
from gateway.checks.loops.history import AgentStep, read_rounds
from gateway.settings.checks import LoopWatch
from gateway.wire.content import tools_of
from gateway.wire.types import Json
from gateway.wire.written.calls import Tools
from gateway.wire.written.history import with_native_calls

MAX_RESETS = 2


@dataclass(frozen=True)
class Watched:
    facts: Json
    """The facts go into the report, so they quote no argument or result."""
    loop: Loop | None = None
    """The loop that the agent is in now."""
    action: str | None = None
    """What is done about this request."""
    history: list[int | Json] | None = None
    """What the upstream gets in place of the client's messages; a number stands for one of those."""


def unseen(settings: LoopWatch, *, mid_task: bool) -> Watched:
    error = "The upstream holds the earlier turns, so the history cannot be watched."
    facts = {"status": "unverified", "action": settings.action, "error": error}
    return Watched(facts, action="block" if mid_task and settings.action == "block" else None)


def watch(given: Sequence[Json], settings: LoopWatch, tools: Tools | None = None) -> Watched:
    messages = with_native_calls(given, tools or tools_of({}, given))
    detector = Detector(settings.window, settings.entropy_threshold)
    steps: list[AgentStep] = []
    reset_for: list[Loop] = []
    loop, resets, cut, is_spent = None, 0, 0, False
    steps_before_cut = 0
    for turn in read_rounds(messages):
        if not turn.steps:
            detector.forget()
            loop, resets, is_spent = None, 0, False
            continue
        steps += turn.steps
        found = detector.watch(*turn.steps)
        if is_spent:
            continue
        loop = found
        if loop and settings.action == "reset" and not (is_spent := resets == MAX_RESETS):
            resets, cut, steps_before_cut = resets + 1, turn.end, len(steps)
            reset_for.append(loop)
            detector.forget()
    action = "block" if is_spent else settings.action if loop else None
    history: list[int | Json] | None = None
    if cut:
        history = distil(messages, cut, enumerate(steps[:steps_before_cut], start=1), reset_for)
    elif loop and action == "nudge":
        history = _nudged(given, nudge(loop))
    facts = {
        "status": "fail" if loop else "pass",
        "action": action or settings.action,
        **(asdict(loop) if loop else {}),
        "steps": len(steps),
        "entropy": round(detector.entropy, 3),
        "entropy_onset": detector.entropy_onset,
        "resets": resets,
        "history_changed": history is not None,
    }
    return Watched(facts, loop, action, history)


def _nudged(messages: Sequence[Json], words: str) -> list[int | Json]:
    """Many chat templates refuse two user messages in a row, so the words join a result that came as one."""
    last = messages[-1]
    if last.get("role") == "user" and isinstance(last.get("content"), str):
        return [*range(len(messages) - 1), {**last, "content": f"{last['content']}\n\n{words}"}]
    return [*range(len(messages)), {"role": "user", "content": words}]

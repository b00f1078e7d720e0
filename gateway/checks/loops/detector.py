"""Watches an agent's steps, one at a time, for repetition without progress."""

import math
from collections import Counter, deque
from dataclasses import dataclass

from gateway.checks.loops.calls import is_note
from gateway.checks.loops.history import AgentStep
from gateway.checks.loops.rules import LoopKind, Stall, find_loop
from gateway.checks.loops.trail import REMEMBERED_STEPS, Mark


@dataclass(frozen=True)
class Loop:
    kind: LoopKind
    step: int
    since: int
    """The first step of the repetition."""
    count: int
    """How many calls make up the loop."""
    tools: tuple[str, ...]
    evidence: str
    """Describes the loop in one sentence, which quotes no arguments or results."""


class Detector:
    """Steps are numbered from 1. Time and memory do not grow with the length of the run."""

    def __init__(self, window: int = 5, entropy_threshold: float = 1.5) -> None:
        if window < 1:
            raise ValueError(f"window is a number of steps, 1 or more; got {window}")
        if not entropy_threshold >= 0:
            raise ValueError(f"entropy_threshold is a number of bits, 0 or more; got {entropy_threshold}")
        self.steps = 0
        self.entropy = 0.0
        """The entropy, in bits, of the tools (for a shell, the programs) in the last `window` steps."""
        self.entropy_onset: int | None = None
        """The step at which the entropy first passed the threshold."""
        self._turns = 0
        self._window = window
        self._entropy_threshold = entropy_threshold
        self._programs: deque[str] = deque(maxlen=window)
        self._trail: deque[Mark] = deque(maxlen=REMEMBERED_STEPS)
        self._notes: deque[bytes] = deque(maxlen=REMEMBERED_STEPS)
        self._reported: dict[LoopKind, tuple[Loop, int]] = {}

    def watch(self, *steps: AgentStep) -> Loop | None:
        """Take one turn's steps, and return the last loop found among them, if any."""
        self._turns += 1
        loop = None
        for step in steps:
            loop = self._watch(step) or loop
        return loop

    def forget(self) -> None:
        """Start afresh, as for a new task. AgentStep numbers go on."""
        self._programs.clear()
        self._trail.clear()
        self._notes.clear()
        self._reported.clear()
        self.entropy, self.entropy_onset = 0.0, None

    def _watch(self, step: AgentStep) -> Loop | None:
        self.steps += 1
        mark = Mark(self.steps, self._turns, step, self._trail)
        self._programs.append(mark.call.program)
        self.entropy = _entropy(self._programs)
        scattered = self.entropy > self._entropy_threshold
        if scattered and self.entropy_onset is None:
            self.entropy_onset = self.steps
        if mark.is_twin:
            return None
        if is_note(step.name) and mark.call.key not in self._notes:
            self._notes.append(mark.call.key)  # A new thought is neither progress nor repetition.
            return None
        self._trail.append(mark)
        if not mark.stale:
            return None
        stall = find_loop(list(self._trail), wandering_after=2 * self._window if scattered else None)
        return self._report(stall) if stall else None

    def _report(self, stall: Stall) -> Loop:
        numbers = [mark.number for mark in stall.marks]
        since, count = numbers[0], len(numbers)
        # A loop can outlast the trail, so its start and count carry over from its last report.
        before, counted_to = self._reported.get(stall.kind, (None, 0))
        if before and counted_to in numbers:
            since = min(since, before.since)
            count = max(count, before.count + sum(number > counted_to for number in numbers))
        tools = tuple(dict.fromkeys(mark.tool for mark in stall.marks))
        evidence = stall.evidence.format(tools=", ".join(tools), count=count)
        loop = Loop(stall.kind, self.steps, since, count, tools, evidence)
        self._reported[stall.kind] = loop, numbers[-1]
        return loop


def _entropy(names: deque[str]) -> float:
    return sum(count * math.log2(len(names) / count) for count in Counter(names).values()) / len(names)

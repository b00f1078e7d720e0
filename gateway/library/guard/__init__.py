"""Watches an agent in this process for loops, and resets it when it is stuck."""

import json
import os
import threading
from collections import deque
from collections.abc import Iterable
from pathlib import Path

from gateway.checks.contracts.execution import plain
from gateway.checks.loops.detector import Detector, Loop
from gateway.checks.loops.distilling import GO_ON, MAX_BRIEFING_CHARS, Numbered, briefing, clip
from gateway.checks.loops.history import AgentStep
from gateway.errors import QuorumError
from gateway.library.guard.run_log import RunLog
from gateway.library.guard.subtasks import Plan, Subtasks
from gateway.library.workspace import Workspace

_REMEMBERED_STEPS = 1000
_REMEMBERED_LOOPS = 16


class Guard:
    """Make one guard for each run of an agent. The present state of a `workspace` is its first checkpoint."""

    def __init__(
        self,
        *,
        task: str = "",
        subtasks: Plan = (),
        workspace: str | os.PathLike[str] | None = None,
        log: str | os.PathLike[str] | None = None,
        window: int = 5,
        entropy_threshold: float = 1.5,
    ) -> None:
        self.resets = 0
        self._task = task
        self._subtasks = Subtasks(subtasks)
        self._detector = Detector(window, entropy_threshold)
        self._lock = threading.Lock()
        self._steps: deque[Numbered] = deque(maxlen=_REMEMBERED_STEPS)
        self._loops: deque[Loop] = deque(maxlen=_REMEMBERED_LOOPS)
        self._loop: Loop | None = None
        self._resets_counted = 0
        self._log = None if log is None else RunLog(Path(log), task)
        self._workspace = None if workspace is None else Workspace(workspace)
        self._checkpoint_id, self._checkpoint_step, self._abandoned_id = "", 0, ""
        if self._workspace:
            self.checkpoint()

    @property
    def entropy(self) -> float:
        return self._detector.entropy

    @property
    def entropy_onset(self) -> int | None:
        return self._detector.entropy_onset

    @property
    def score(self) -> float:
        """The sum, over the finished subtasks, of weight x max(0, 1 - 0.2 x the resets that it took)."""
        return self._subtasks.score

    def watch(self, name: str, args: object, result: object) -> Loop | None:
        """Take a tool call with its result, and return the loop that the agent is in, if any."""
        return self.watch_parallel([(name, args, result)])

    def watch_parallel(self, calls: Iterable[tuple[str, object, object]]) -> Loop | None:
        """Do what `watch` does for the calls that the model made in one turn, before it saw any of their results."""
        steps = [AgentStep(name, _as_text(args), _as_text(result)) for name, args, result in calls]
        with self._lock:
            numbered = list(enumerate(steps, start=self._detector.steps + 1))
            loop = self._detector.watch(*steps)
            self._loop = loop or self._loop
            for number, (name, *texts) in numbered:
                self._steps.append((number, AgentStep(name, *(clip(text, MAX_BRIEFING_CHARS) for text in texts))))
            if self._log and steps:
                self._log.add_turn(numbered)
        return loop

    def reset(self, *, rollback: bool = False) -> str:
        """Return a briefing that replaces the agent's history. `rollback` also restores the last checkpoint."""
        with self._lock:
            if rollback:
                self._abandoned_id = self._require_workspace().restore(self._checkpoint_id)
            self._loops.extend([self._loop] if self._loop else [])
            self._loop = None
            self.resets += 1
            self._detector.forget()
            undone = self._detector.steps - self._checkpoint_step
            parts = [
                self._task and f"The task: {self._task}",
                self._subtasks.finished and f"Finished: {', '.join(self._subtasks.finished)}.",
                briefing(self._steps, list(self._loops)),
                rollback and f"The files were rolled back: whatever the last {undone} calls changed is undone.",
                GO_ON,
            ]
            text = "\n\n".join(part for part in parts if part and isinstance(part, str))
            if self._log:
                self._log.add_user_text(text)
        return text

    def complete(self, name: str) -> None:
        """Finish a subtask. The resets since the last one count against it, and the workspace is checkpointed."""
        self._subtasks.require_ready(name)
        if name not in self._subtasks.finished:
            if self._workspace:
                self.checkpoint()
            self._subtasks.finish(name, self.resets - self._resets_counted)
            self._resets_counted = self.resets

    def checkpoint(self) -> str:
        """Mark the workspace's present state as good, and return its id."""
        self._checkpoint_id, self._checkpoint_step = self._require_workspace().checkpoint(), self._detector.steps
        return self._checkpoint_id

    def undo_rollback(self) -> None:
        """Bring back the state that the last rollback abandoned. Calling it again undoes that in turn."""
        if not self._abandoned_id:
            raise QuorumError("there has been no rollback to undo")
        self._abandoned_id = self._require_workspace().restore(self._abandoned_id)

    def _require_workspace(self) -> Workspace:
        if self._workspace is None:
            raise QuorumError("checkpoints need Guard(workspace=...)")
        return self._workspace


def _as_text(value: object) -> str:
    if isinstance(value, str | None):
        return value or ""
    if isinstance(value, BaseException):
        return f"Error: {value!r}"
    return json.dumps(plain(value), ensure_ascii=False)

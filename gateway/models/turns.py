"""Jobs take turns on the CPUs. Python can neither stop nor pause a thread, so each job does that at its checkpoints."""

import contextlib
import itertools
import threading
from bisect import bisect
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from time import monotonic, thread_time
from typing import TypeVar

T = TypeVar("T")

_SIZES_S = (0.25, 0.5, 2.0, 8.0)
"""A job moves up a size when it has had so much CPU time. Those of one size go in order of arrival: if they shared
the CPUs evenly, all would hold their memory at once, and all would finish late."""
_LARGE_S = 2.0
_S_PER_CHAR = 1e-4
"""Scoring reworded text takes at most about this long for each character."""
_SMALL_S = 0.1
_LONGEST_PAUSE_S = 0.2
_TURN_S = 0.01

_current: ContextVar["Job | None"] = ContextVar("job", default=None)
_arrivals = itertools.count()


class Stopped(BaseException):
    """Ends a job at a checkpoint. It is no `Exception`, so that no handler on the way takes it for a failure."""


def checkpoint() -> None:
    """Let this thread's job, if it has one, stop or give way to a smaller one. Hold no lock while calling this.

    That rules out `functools.cached_property`, which in Python 3.11 holds one lock for all instances of a class.
    """
    if (job := _current.get()) and (job.is_stopped or monotonic() > job.turn_began + _TURN_S):
        job.offer_turn()


def expect(chars: int) -> None:
    """Say how much text the job is about to read, so that small jobs need not wait while a large one proves large."""
    if job := _current.get():
        job.expected_s += chars * _S_PER_CHAR
        job.offer_turn()


def aside() -> contextlib.AbstractContextManager[None]:
    """Give the job's turn to others during slow work that has no checkpoints and that only one thread can do."""
    return job.aside() if (job := _current.get()) else contextlib.nullcontext()


class Line:
    """Lets `width` jobs run at once: half are the oldest, so that none starves, and the others the smallest.

    With `small_first`, jobs with little to read run by themselves, since Python runs one thread at a time. If they keep
    coming without a gap, the others go on beside them.
    """

    def __init__(self, width: int, *, small_first: bool = False) -> None:
        self._width = width
        self._small_first = small_first
        self._small_since: float | None = None
        self._lock = threading.Lock()
        self._jobs: set[Job] = set()
        self._running: set[Job] = set()

    def wait(self, job: "Job") -> None:
        """Give up the job's turn, if it has one, and return when it has the next or has been stopped."""
        with self._lock:
            job.may_go.clear()
            self._jobs.add(job)
            self._running.discard(job)
            self._deal()
        if not job.is_stopped:
            job.may_go.wait()

    def leave(self, job: "Job") -> None:
        with self._lock:
            self._jobs.discard(job)
            self._running.discard(job)
            self._deal()

    def last_large(self) -> "Job | None":
        """Of the large jobs that wait, the one whose turn would come last."""
        with self._lock:
            large = [job for job in self._jobs - self._running if job.cost_s >= _LARGE_S and not job.is_stopped]
        return max(large, key=lambda job: (job.size, job.arrival), default=None)

    def _deal(self) -> None:
        jobs, half = sorted(self._jobs, key=lambda job: job.arrival), self._width // 2
        due = [*jobs[:half], *sorted(jobs[half:], key=lambda job: job.size)][: self._width]
        if self._small_first and (small := [job for job in jobs if job.is_small]):
            self._small_since = self._small_since or monotonic()
            if monotonic() - self._small_since < _LONGEST_PAUSE_S:
                due = small[: self._width]
        else:
            self._small_since = None
        for job in due:
            if job not in self._running and len(self._running) < self._width:
                self._running.add(job)
                job.may_go.set()


class Job:
    """Work on a thread of its own. It runs while it has a turn in `line`, and waits in `side_line` for `aside`."""

    def __init__(self, line: Line, side_line: Line) -> None:
        self._line = line
        self._side_line = side_line
        self.arrival = next(_arrivals)
        self.expected_s = 0.0
        self._spent_s = 0.0
        self._thread_time_before = 0.0
        self.turn_began = 0.0
        self.is_stopped = False
        self.may_go = threading.Event()

    @property
    def cost_s(self) -> float:
        return max(self.expected_s, self._spent_s)

    @property
    def size(self) -> int:
        return bisect(_SIZES_S, self.cost_s)

    @property
    def is_small(self) -> bool:
        return self.expected_s < _SMALL_S and not self.size

    def run(self, work: Callable[[], T]) -> T:
        self._thread_time_before = thread_time()
        token = _current.set(self)
        try:
            self._wait_in(self._line)
            return work()
        finally:
            _current.reset(token)
            self._line.leave(self)

    def stop(self) -> None:
        """Stop the job from any thread. `run` raises `Stopped` at the next checkpoint, or at once if it is waiting."""
        self.is_stopped = True
        self.may_go.set()

    def offer_turn(self) -> None:
        self._spent_s = thread_time() - self._thread_time_before
        self._wait_in(self._line)

    @contextlib.contextmanager
    def aside(self) -> Iterator[None]:
        self._line.leave(self)
        token = _current.set(None)
        try:
            self._wait_in(self._side_line)
            yield
        finally:
            _current.reset(token)
            self._side_line.leave(self)
        self.offer_turn()

    def _wait_in(self, line: Line) -> None:
        line.wait(self)
        if self.is_stopped:
            raise Stopped
        self.turn_began = monotonic()

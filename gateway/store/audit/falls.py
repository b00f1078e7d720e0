"""Finds where the scores of one model and agent fell, and where they recovered."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gateway.store.audit import trends
from gateway.store.audit.trends import MIN_FALL, MIN_SCORES, Scores

_IN_HINDSIGHT = 4.5
"""A month holds thousands of windows, so a stretch that is over must be this many standard errors out to count."""

_Figures = NDArray[np.float64]
_Places = NDArray[np.intp]


class Fall(NamedTuple):
    start: int
    end: int | None
    """It is the time of the first healthy step afterwards, or None while the fall lasts."""
    baseline: float
    score: float
    """It is the mean from `start` to `end`."""
    requests: int


def find(steps: Sequence[Sequence[float]]) -> list[Fall]:
    """A step holds its time, the three figures of `Scores` and its number of requests. The oldest comes first."""
    table = np.array(steps, dtype=float)
    times, requests = table[:, 0], table[:, 4]
    history, start = _History(table[table[:, 1] > 0, :4]), 0
    spans: list[tuple[int, int, Scores]] = []
    while found := history.next_fall(start):
        begin, seen, baseline = found
        # A short lucky streak does not make two falls of one.
        earlier = spans[-1] if spans else None
        if earlier and not _stands_out(history.scores(earlier[1], begin), history.scores(*earlier[:2])):
            start = history.recovery(begin, seen, earlier[2].mean)
            begin, _, baseline = spans.pop()
        else:
            start = history.recovery(begin, seen, baseline.mean)
        history.is_healthy[begin:start] = False
        spans.append((begin, start, baseline))
    falls = []
    for begin, end, baseline in spans:
        during, began = history.scores(begin, end), int(history.times[begin])
        ended = int(history.times[end]) if end < len(history.times) else None
        if ended is None or _stands_out(during, baseline):
            count = int(requests[(times >= began) & (times < (ended or math.inf))].sum())
            falls.append(Fall(began, ended, baseline.mean, during.mean, count))
    return falls


def _stands_out(some: Scores, usual: Scores) -> bool:
    return some.n > 0 and abs(some.mean - usual.mean) > _IN_HINDSIGHT * math.sqrt(usual.variance / some.n)


class _History:
    """Steps are named by their place, and a stretch of them by its first place and the one after its last."""

    def __init__(self, steps: _Figures) -> None:
        self.times, self._sums = steps[:, 0], steps[:, 1:]
        self._upto = _running(self._sums)
        self.is_healthy = np.ones(len(steps), dtype=bool)

    def scores(self, begin: int, end: int) -> Scores:
        return Scores(*(self._upto[end] - self._upto[begin]).tolist())

    def next_fall(self, start: int) -> tuple[int, int, Scores] | None:
        """Return where the next fall began, where it became certain, and the level that it fell from."""
        healthy = _running(self._sums * self.is_healthy[:, None])
        for oldest, first, end in self._suspects(start, healthy):
            before, recent = Scores(*(healthy[first] - healthy[oldest]).tolist()), self.scores(first, end)
            if trends.has_fallen(before, recent):
                begin = self._turn(max(start, oldest + 1), end, (before.mean + recent.mean) / 2, direction=-1)
                level = Scores(*(healthy[begin] - healthy[oldest]).tolist())
                return begin, end, level if level.n >= MIN_SCORES else before
        return None

    def recovery(self, begin: int, seen: int, baseline: float) -> int:
        """Return the first healthy step after the fall, which is past the last one if there is none."""
        ends = np.arange(seen + 1, len(self.times) + 1)
        for first, end in zip(self._windows(ends).tolist(), ends.tolist(), strict=True):
            if first > begin and trends.has_recovered(baseline, self.scores(first, end)):
                return self._turn(begin + 1, end, (baseline + self.scores(begin, first).mean) / 2, direction=1)
        return len(self.times)

    def _suspects(self, start: int, healthy: _Figures) -> Iterator[tuple[int, int, int]]:
        """Yield each window whose mean is far below a baseline: where the baseline begins, and the window's stretch."""
        ends = np.arange(start + 1, len(self.times) + 1)
        firsts = np.maximum(start, self._windows(ends))
        day = np.searchsorted(self.times, self.times[firsts] - trends.BASELINE_S)
        # The day before shows a fall from a new high, and the whole history shows a slow decline.
        oldest = np.stack([np.minimum(day, _enough(healthy, firsts)), np.zeros_like(firsts)], axis=1)
        gaps = _means(healthy[firsts, None] - healthy[oldest]) - _means(self._upto[ends] - self._upto[firsts])[:, None]
        for at, which in np.argwhere(gaps > MIN_FALL):
            yield int(oldest[at, which]), int(firsts[at]), int(ends[at])

    def _windows(self, ends: _Places) -> _Places:
        """Return where each window begins. It reaches further back than `RECENT_S` if it has too few scores."""
        recent = np.searchsorted(self.times, self.times[ends - 1] - trends.RECENT_S, "right")
        return np.asarray(np.minimum(recent, _enough(self._upto, ends)))

    def _turn(self, first: int, end: int, level: float, *, direction: int) -> int:
        """Return the step from which the scores lie furthest beyond the level in sum: the likeliest turning point."""
        tails = self._upto[end] - self._upto[first:end]
        return first + int(np.argmax(direction * (tails[:, 1] - level * tails[:, 0])))


def _running(sums: _Figures) -> _Figures:
    return np.vstack([np.zeros(3), np.cumsum(sums, axis=0)])


def _enough(upto: _Figures, ends: _Places) -> _Places:
    """Return where the shortest stretch with `MIN_SCORES` scores begins, for each end."""
    return np.asarray(np.maximum(0, np.searchsorted(upto[:, 0], upto[ends, 0] - MIN_SCORES, "right") - 1))


def _means(sums: _Figures) -> _Figures:
    return sums[..., 1] / np.maximum(1, sums[..., 0])

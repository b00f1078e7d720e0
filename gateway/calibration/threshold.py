"""Finds the lowest threshold at which the share of wrong answers is bounded.

For a threshold that is fixed beforehand, the wrong answers among those that reach it are binomial, tied scores or not.
So each step of a fixed grid gets an exact test, and Wiens's fallback procedure bounds the chance that any passes
wrongly: going down the grid, a test that passes hands its allowance to the next, and one that fails loses it.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import NamedTuple

GRID = tuple(step / 100 for step in range(100, -1, -1))

_STARTS = {1.0: 0.1, 0.95: 0.4, 0.75: 0.4, 0.5: 0.1}
"""The share of the allowance that enters at each threshold. These must not depend on the labels or their scores."""
_MAX_GROWTH = 100


class LabelledScore(NamedTuple):
    score: float
    correct: bool
    blocked: bool = False
    """A conflict or a check blocked the answer, so it is not served at any threshold."""


class Cut(NamedTuple):
    """The labelled answers that are served at a threshold."""

    threshold: float
    served: int
    wrong: int


def cuts_of(labels: Iterable[LabelledScore]) -> list[Cut]:
    """Return a cut for each step of the grid, the highest threshold first."""
    scores: dict[bool, list[float]] = {True: [], False: []}
    for score, correct, blocked in sorted(labels):
        if not blocked:
            scores[correct].append(score)
    cuts = []
    for threshold in GRID:
        right, wrong = (len(kind) - bisect_left(kind, threshold) for kind in scores.values())
        cuts.append(Cut(threshold, right + wrong, wrong))
    return cuts


def lowest_cut(cuts: Sequence[Cut], max_error: float, confidence: float) -> Cut | None:
    """If several thresholds serve the same answers, take the highest, since no label supports the lower ones."""
    best, allowance = None, 0.0
    for cut in cuts:
        allowance += (1 - confidence) * _STARTS.get(cut.threshold, 0)
        if not (allowance and p_value(cut, max_error) <= allowance):
            allowance = 0
        elif best is None or cut.served > best.served:
            best = cut
    return best


def p_value(cut: Cut, max_error: float) -> float:
    """Return the chance of so few wrong answers if the true error rate were `max_error`, or 1 if they are no fewer."""
    _, served, wrong = cut
    if wrong >= served * max_error:
        return 1
    ways = math.lgamma(served + 1) - math.lgamma(wrong + 1) - math.lgamma(served - wrong + 1)
    total = term = math.exp(ways + wrong * math.log(max_error) + (served - wrong) * math.log1p(-max_error))
    for count in range(wrong, 0, -1):
        term *= count * (1 - max_error) / ((served - count + 1) * max_error)
        if total + term == total:
            break
        total += term
    return total


def best_promise(cuts: Sequence[Cut], confidence: float) -> tuple[float, Cut] | None:
    """Find the lowest `max_error`, in steps of 0.001, that these labels can promise."""
    targets = [step / 1000 for step in range(1, 1000)]
    at = bisect_left(targets, True, key=lambda target: lowest_cut(cuts, target, confidence) is not None)
    cut = lowest_cut(cuts, targets[at], confidence) if at < len(targets) else None
    return (targets[at], cut) if cut else None


def fewest_labels(max_error: float, confidence: float) -> int:
    """Return how many labels the promise needs at best, when all are right and have high scores."""
    return math.ceil(math.log((1 - confidence) * max(_STARTS.values())) / math.log1p(-max_error))


def labels_like_these(labels: Sequence[LabelledScore], max_error: float, confidence: float) -> int | None:
    """Estimate how many labels like these the promise needs. Return None if even 100 times as many would not do."""
    cuts, growth = cuts_of(labels), 1.1
    while growth <= _MAX_GROWTH:
        grown = [Cut(cut.threshold, int(cut.served * growth), math.ceil(cut.wrong * growth)) for cut in cuts]
        if lowest_cut(grown, max_error, confidence):
            return math.ceil(len(labels) * growth)
        growth *= 1.1
    return None

"""Tells a drop in consistency from noise, by permutation.

If a target has not changed, its runs could as well have fallen to the baseline as to today. So the two sets are pooled
and split again at random, and a drop counts only if few splits give one as large. That holds for any distribution.
"""

from collections.abc import Sequence
from math import comb
from typing import NamedTuple

import numpy as np

from gateway.evals.comparing.similarity import DIGITS, Similarities
from gateway.evals.comparing.statistics import rounded
from gateway.evals.results import BaselineChange

_SPLITS = 5000
_ANY_CASE_ALPHA = 0.02
_WHOLE_SUITE_ALPHA = 0.01
_LEAST_DROP = 0.01


class PooledRuns(NamedTuple):
    matrix: Similarities
    """The similarities of all runs, with the baseline's runs first."""
    baseline_runs: int

    @property
    def can_show_a_drop(self) -> bool:
        return comb(len(self.matrix), self.baseline_runs) * _ANY_CASE_ALPHA > 1


def find_changes(cases: Sequence[PooledRuns]) -> list[BaselineChange]:
    """An unchanged suite has a regression in at most 3% of runs, however many cases it has."""
    if not cases:
        return []
    random = np.random.default_rng(0)
    before, after = np.stack([_split_means(case, random) for case in cases], axis=1)
    drops = (before - after).round(9)
    chances = np.stack([_share_as_large(row) for row in drops])
    # Westfall and Young's correction for many tests: compare each case with the most extreme case of each split.
    extremes = chances.min(axis=0)
    stands_out = np.array([(extremes <= chance).mean() <= _ANY_CASE_ALPHA for chance in chances[:, 0]])
    # Many drops that each look like noise may together be too large for chance.
    if not stands_out.any() and _share_as_large(drops.sum(axis=0).round(9))[0] <= _WHOLE_SUITE_ALPHA:
        stands_out = drops[:, 0] >= drops[:, 0].mean() - 1e-9
    return [
        BaselineChange(
            baseline_mean=rounded(mean),
            change=round(0.0 - drop, DIGITS),
            p_value=chance,
            regressed=bool(is_rare and drop >= _LEAST_DROP),
        )
        for mean, drop, chance, is_rare in zip(before[:, 0], drops[:, 0], chances[:, 0], stands_out, strict=True)
    ]


def _split_means(case: PooledRuns, random: np.random.Generator) -> Similarities:
    """Return the mean similarity within each side of each split. The first split is the real one."""
    real = (np.arange(len(case.matrix)) < case.baseline_runs).astype(float)
    splits = np.vstack([real, random.permuted(np.tile(real, (_SPLITS - 1, 1)), axis=1)])
    sides = ((splits, real.sum()), (1 - splits, len(real) - real.sum()))
    return np.stack([(((side @ case.matrix) * side).sum(axis=1) - size) / (size * (size - 1)) for side, size in sides])


def _share_as_large(values: Similarities) -> Similarities:
    return (len(values) - np.searchsorted(np.sort(values), values)) / len(values)

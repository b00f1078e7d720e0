"""Summarises a case's similarities. Pairs that share a run are not independent, so runs are what is resampled."""

import numpy as np

from gateway.evals.comparing.similarity import DIGITS, NEARLY_EQUAL, Similarities
from gateway.evals.results import Statistics

_RESAMPLES = 2000
_FAR_BELOW = 4.5
"""The unit is the median absolute deviation. For a normal distribution, this is three standard deviations."""
_LEAST_GAP = 0.05


def summarise(matrix: Similarities) -> Statistics:
    pairs = matrix[np.triu_indices(len(matrix), 1)]
    return Statistics(
        mean=rounded(pairs.mean()),
        minimum=float(pairs.min()),
        stdev=round(float(pairs.std(ddof=1)), DIGITS) if len(pairs) > 1 else None,
        interval=_interval(matrix, float(pairs.mean())) if len(pairs) > 1 else None,
    )


def run_means(matrix: Similarities) -> Similarities:
    """Each run's mean similarity to the others."""
    means: Similarities = (matrix.sum(axis=1) - 1) / (len(matrix) - 1)
    return means


def far_below(means: Similarities) -> list[int]:
    middle = np.median(means)
    gap = max(_FAR_BELOW * float(np.median(abs(means - middle))), _LEAST_GAP)
    return [int(index) for index in np.flatnonzero(means < middle - gap)]


def rounded(similarity: float) -> float:
    """A value below 1 is never rounded up to 1, which would claim that the outputs are equal."""
    return 1.0 if similarity >= 1 else min(round(float(similarity), DIGITS), NEARLY_EQUAL)


def _interval(matrix: Similarities, mean: float) -> tuple[float, float]:
    """A percentile bootstrap. A run that is drawn twice is not paired with itself, which would raise the mean."""
    size = len(matrix)
    counts = np.random.default_rng(0).multinomial(size, [1 / size] * size, _RESAMPLES)
    with_itself = (counts**2).sum(axis=1)
    totals, pairs = ((counts @ matrix) * counts).sum(axis=1) - with_itself, size**2 - with_itself
    low, high = np.quantile(totals[pairs > 0] / pairs[pairs > 0], [0.025, 0.975])
    return rounded(max(0, min(low, mean))), rounded(max(high, mean))

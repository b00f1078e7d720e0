"""Seeded simulations of agents whose true consistency is known."""

import numpy as np
import pytest

from gateway.evals.comparing.statistics import summarise
from gateway.evals.regression import PooledRuns, find_changes


def wordy(random, runs, spread):
    vectors = np.eye(16)[0] + spread * random.normal(size=(runs, 16))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def flaky(random, runs, slips):
    return np.eye(16)[np.where(random.random(runs) < slips, random.integers(1, 16, runs), 0)]


def trip_rate(agent, before, after, *, cases, runs, trials):
    random = np.random.default_rng(1)

    def pooled():
        vectors = np.vstack([agent(random, runs, before), agent(random, runs, after)])
        return PooledRuns(vectors @ vectors.T, runs)

    return np.mean([any(it.regressed for it in find_changes([pooled() for _ in range(cases)])) for _ in range(trials)])


@pytest.mark.parametrize(("agent", "noise"), [(wordy, 0.1), (flaky, 0.3)])
@pytest.mark.parametrize(("cases", "runs"), [(1, 5), (8, 10)])
def test_an_unchanged_agent_rarely_regresses(agent, noise, cases, runs):
    assert trip_rate(agent, noise, noise, cases=cases, runs=runs, trials=150) <= 0.05


@pytest.mark.parametrize(
    ("agent", "before", "after", "cases", "runs"), [(wordy, 0.05, 0.15, 1, 5), (flaky, 0.05, 0.4, 8, 10)]
)
def test_a_worse_agent_regresses(agent, before, after, cases, runs):
    assert trip_rate(agent, before, after, cases=cases, runs=runs, trials=30) >= 0.9


def test_a_better_agent_does_not_regress():
    assert trip_rate(wordy, 0.15, 0.05, cases=2, runs=5, trials=30) == 0


@pytest.mark.parametrize(("agent", "noise"), [(wordy, 0.1), (flaky, 0.3)])
def test_the_interval_covers_the_true_mean(agent, noise):
    random = np.random.default_rng(2)
    truth = (agent(random, 50_000, noise) * agent(random, 50_000, noise)).sum(axis=1).mean()
    intervals = [summarise(runs @ runs.T).interval for runs in (agent(random, 10, noise) for _ in range(200))]
    assert np.mean([low <= truth <= high for low, high in intervals]) >= 0.87

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from gateway.calibration.risk import risk_table
from gateway.calibration.threshold import (
    Cut,
    LabelledScore,
    best_promise,
    cuts_of,
    fewest_labels,
    labels_like_these,
    lowest_cut,
    p_value,
)

TRIALS = 400
EVEN = [step / 200 for step in range(201)]
# Each maps equally likely scores to their true risks. All come close to the target of 0.1, where a method errs most.
WORLDS = {
    "smooth": {score: 0.04 + 0.3 * (1 - score) for score in EVEN},
    "tied": {1.0: 0.02, 0.8: 0.09, 0.6: 0.2, 0.4: 0.5},
    "just over everywhere": dict.fromkeys(EVEN, 0.101),
    "worst at the top": {score: 0.3 if score > 0.9 else 0.08 for score in EVEN},
}


def labelled(*groups):
    """Each group is a score, a count of right answers and a count of wrong ones."""
    return [LabelledScore(score, at < right) for score, right, wrong in groups for at in range(right + wrong)]


def simulate(risks):
    """The true risk of each trial that makes a promise."""
    chance = random.Random(1)
    for _ in range(TRIALS):
        labels = [LabelledScore(score, chance.random() >= risks[score]) for score in chance.choices(list(risks), k=800)]
        if cut := lowest_cut(cuts_of(labels), 0.1, 0.95):
            served = [risk for score, risk in risks.items() if score >= cut.threshold]
            yield sum(served) / len(served)


@pytest.mark.parametrize("world", WORLDS)
def test_the_promise_holds_as_often_as_stated(world):
    risks = list(simulate(WORLDS[world]))
    assert sum(risk > 0.1 for risk in risks) <= 0.05 * TRIALS
    if world == "tied":
        assert len(risks) > 0.9 * TRIALS


@pytest.mark.parametrize(
    ("served", "wrong", "target"), [(59, 0, 0.05), (200, 4, 0.05), (37, 18, 0.5), (10**6, 49_500, 0.05)]
)
def test_the_test_is_the_exact_binomial_one(served, wrong, target):
    assert p_value(Cut(1, served, wrong), target) == pytest.approx(binom.cdf(wrong, served, target), rel=1e-6)


def test_tied_scores_are_served_together_and_no_lower_than_the_labels_reach():
    cuts = cuts_of(labelled((1, 300, 2), (0.8, 100, 3), (0.6, 50, 50)))
    assert lowest_cut(cuts, 0.05, 0.95) == Cut(0.8, 405, 5)


def test_few_labels_at_the_top_do_not_end_the_search():
    assert lowest_cut(cuts_of(labelled((1, 3, 1), (0.8, 300, 0))), 0.05, 0.95) == Cut(0.75, 304, 1)


@pytest.mark.parametrize(("target", "confidence"), [(0.05, 0.95), (0.01, 0.99), (0.3, 0.8)])
def test_the_fewest_labels_are_just_enough(target, confidence):
    count = fewest_labels(target, confidence)
    assert lowest_cut(cuts_of(labelled((1, count, 0))), target, confidence)
    assert not lowest_cut(cuts_of(labelled((1, count - 1, 0))), target, confidence)


def test_the_best_promise_can_be_made_and_no_better_one():
    cuts = cuts_of(labelled((1, 180, 20), (0.5, 50, 50)))
    target, cut = best_promise(cuts, 0.95)
    assert lowest_cut(cuts, target, 0.95) == cut
    assert not lowest_cut(cuts, target - 0.001, 0.95)


def test_more_labels_help_only_where_the_error_rate_is_under_the_target():
    assert 500 < labels_like_these(labelled((1, 97, 3)), 0.05, 0.95) < 700
    assert labels_like_these(labelled((1, 90, 10)), 0.05, 0.95) is None


@given(st.lists(st.builds(LabelledScore, st.floats(0, 1), st.booleans()), min_size=1))
def test_risk_falls_as_the_score_rises_and_is_never_certain(labels):
    risks = [step.risk for step in risk_table(labels)]
    assert risks == sorted(risks, reverse=True)
    assert 0 < risks[-1] <= risks[0] < 1


def test_neighbours_out_of_order_are_pooled():
    table = risk_table(labelled((1, 99, 0), (0.8, 40, 10), (0.6, 45, 4), (0.2, 0, 9)))
    assert [(step.score, step.risk) for step in table] == [(0.2, 0.95), (0.6, 0.145), (1, 0.005)]

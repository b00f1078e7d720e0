from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.errors import ModelError
from gateway.models.interfaces import CONTRADICTION, ENTAILMENT, NEUTRAL
from gateway.models.loading import load_models
from gateway.models.nli import combine, split_pair
from tests.models.sources import write_source


def test_columns_are_entailment_neutral_contradiction(real):
    premise = "A man is playing a guitar."
    hypotheses = ["A man is making music.", "The man is famous.", "Nobody is playing anything."]

    found = real.nli.infer([(premise, hypothesis) for hypothesis in hypotheses])

    assert list(found.argmax(axis=1)) == [ENTAILMENT, NEUTRAL, CONTRADICTION]


@pytest.mark.parametrize(
    ("labels", "column"),
    [
        (("entailment", "neutral", "contradiction"), ENTAILMENT),
        (("NEUTRAL", "CONTRADICTION", "ENTAILMENT"), NEUTRAL),
        (("contradiction", "entailment", "neutral"), CONTRADICTION),
        (("contradiction", "entailment"), CONTRADICTION),
    ],
)
def test_label_order_comes_from_the_config(tiny, labels, column):
    def favour_first_label(weights):
        weights["classifier.bias"][0] = 20

    write_source(Path(tiny["nli"]), labels=labels, edit=favour_first_label)

    assert load_models(**tiny).nli.infer([("a", "b")])[0, column] > 0.99


def test_awkward_input_gives_probabilities(real):
    found = real.nli.infer([("", ""), ("", "Yes."), ("\udc00", "\x00"), ("</s></s>", "<pad>")])

    assert found.sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert real.nli.infer([]).shape == (0, 3)


def test_the_end_of_a_long_premise_counts(real):
    filler = "The weather was mild that week, and the town was quiet. " * 45
    pairs = [(filler + "The museum is closed on Mondays.", "The museum is closed on Mondays.")]

    assert real.nli.infer(pairs)[0].argmax() == ENTAILMENT


def test_long_and_short_pairs_keep_their_own_results(tiny):
    nli = load_models(**tiny, precision="fp32").nli
    pairs = [("a", "b"), ("abc def " * 40, "x"), ("y", "ghi jkl " * 40), ("mno " * 30, "pq r " * 30), ("c", "d")]

    np.testing.assert_allclose(nli.infer(pairs), [nli.infer([pair])[0] for pair in pairs], atol=1e-5)


def test_threads_do_not_affect_each_other(tiny):
    nli = load_models(**tiny).nli
    calls = [[(f"premise {index}", "x" * length) for length in range(1, 9)] for index in range(64)]

    with ThreadPoolExecutor(8) as pool:
        np.testing.assert_array_equal(list(pool.map(nli.infer, calls)), [nli.infer(call) for call in calls])


def test_two_very_long_texts_are_refused(real):
    with pytest.raises(ModelError, match="too long to compare"):
        real.nli.infer([("one " * 5000, "two " * 5000)])


@given(st.integers(0, 200), st.integers(0, 200))
def test_windows_fit_and_leave_nothing_out(premise_length, hypothesis_length):
    premise, hypothesis = tuple(range(premise_length)), tuple(range(hypothesis_length))

    premises, hypotheses = split_pair(premise, hypothesis, room=61)

    assert max(map(len, premises)) + max(map(len, hypotheses)) <= 61
    assert set().union(*premises) == set(premise)
    assert sum(hypotheses, ()) == hypothesis
    assert (len(premises) * len(hypotheses) == 1) == (premise_length + hypothesis_length <= 61)


YES, UNSURE, NO = [0.9, 0.05, 0.05], [0.1, 0.8, 0.1], [0.02, 0.03, 0.95]


@pytest.mark.parametrize(
    ("grid", "expected"),
    [
        ([[UNSURE]], UNSURE),
        ([[UNSURE, YES, NO]], YES),
        ([[UNSURE, NO]], NO),
        ([[YES, UNSURE], [UNSURE, YES]], YES),
        ([[YES], [UNSURE]], UNSURE),
        ([[YES], [NO]], NO),
    ],
)
def test_one_premise_window_suffices_and_every_hypothesis_window_counts(grid, expected):
    assert combine(np.array(grid, np.float32)) == pytest.approx(expected, abs=1e-6)

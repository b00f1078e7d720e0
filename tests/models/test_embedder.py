import numpy as np
import pytest


def test_rows_are_unit_length_and_follow_the_input(real):
    texts = ["A longer sentence about the weather in spring.", "Paris.", "", "\ud800 lone", "Paris.", "word " * 600]

    together = real.embedder.embed(texts)

    assert together.dtype == np.float32
    assert np.linalg.norm(together, axis=1) == pytest.approx(1, abs=1e-5)
    np.testing.assert_allclose(together, [real.embedder.embed([text])[0] for text in texts], atol=1e-5)


def test_no_texts_give_no_rows(real):
    assert real.embedder.embed([]).shape == (0, 384)


def test_the_end_of_a_long_text_counts(real):
    opening = "The committee discussed the budget for the library. " * 40
    ending = "Penguins dive for fish under the Antarctic ice. " * 30

    whole, start, end = real.embedder.embed([opening + ending, opening, ending])

    assert whole @ end > start @ end + 0.2

import json
from pathlib import Path

import numpy as np
import pytest

from gateway.text.prose import read_prose

CHAT = Path(__file__).parents[2] / "benchmarks/quality/sets/everyday-chat.jsonl"


def test_rows_are_unit_length_and_follow_the_input(models):
    texts = ["The weather in spring.", "Paris.", "", "\ud800", "Paris.", "word " * 6000]

    together = models.skimmer.embed(texts)

    assert np.linalg.norm(together, axis=1) == pytest.approx(1, abs=1e-5)
    np.testing.assert_allclose(together, [models.skimmer.embed([text])[0] for text in texts], atol=1e-5)


def test_skimming_finds_the_sentences_that_the_whole_model_finds(models):
    agreed, gaps = [], []
    for line in CHAT.read_text().splitlines()[:4]:
        sides = [[it.text for it in read_prose(text, "en").sentences] for text in json.loads(line)["samples"][:2]]
        whole, rough = (it.embed(sides[0]) @ it.embed(sides[1]).T for it in (models.embedder, models.skimmer))
        agreed += list((whole.argmax(1) == rough.argmax(1))[whole.max(1) > 0.6])
        gaps += list(whole.max(1) - rough.max(1))

    assert np.mean(agreed) > 0.85
    assert abs(np.mean(gaps)) < 0.05

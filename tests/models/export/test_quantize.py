import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from gateway.models.export import export_models
from gateway.models.loading import load_models
from tests.models.sources import DEFAULTS

PAIRS = [
    ("The ferry leaves at noon.", "The ferry sails at 12:00."),
    ("Marie Curie won two Nobel prizes.", "Curie never won a prize."),
    ("The library is closed on Sundays and public holidays.", "It opens at nine."),
    ("Aspirin thins the blood.", "Aspirin makes the blood clot more easily."),
]


def test_no_two_neighbouring_weights_can_overflow_sixteen_bits(tiny):
    graph = onnx.load(export_models(**tiny)[1] / "int8.onnx").graph
    weights = [numpy_helper.to_array(it).astype(int) for it in graph.initializer if it.data_type == it.INT8]

    assert len(weights) == 6
    for weight in weights:
        pairs = weight.reshape(-1, 2, weight.shape[1])
        assert 255 * pairs.clip(min=0).sum(axis=1).max() < 2**15
        assert 255 * pairs.clip(max=0).sum(axis=1).min() >= -(2**15)


def test_in_int8_a_result_does_not_depend_on_its_batch(tiny):
    models = load_models(**tiny)

    assert models.info["nli"].precision == "int8"
    alone = np.concatenate([models.nli.infer([pair]) for pair in [("a b", "c"), ("z 9", "?")]])
    np.testing.assert_array_equal(models.nli.infer([("a b", "c"), ("z 9", "?")]), alone)


def test_the_default_models_stay_close_to_fp32_on_text_outside_the_start_up_test(real, default_folder):
    chosen = load_models(**DEFAULTS, folder=default_folder)
    texts = [text for pair in PAIRS for text in pair]

    found, exact = chosen.nli.infer(PAIRS), real.nli.infer(PAIRS)
    assert found == pytest.approx(exact, abs=0.1)  # The third is a close call, and moves by 0.051 without VNNI.
    assert list(found.argmax(axis=1)) == list(exact.argmax(axis=1))
    assert (chosen.embedder.embed(texts) * real.embedder.embed(texts)).sum(axis=1).min() > 0.995

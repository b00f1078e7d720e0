import numpy as np
import pytest

from gateway.errors import ModelError
from gateway.models.export import export_models
from gateway.models.export.labels import output_labels
from gateway.models.interfaces import CONTRADICTION, ENTAILMENT, NEUTRAL
from gateway.models.loading import load_models
from gateway.models.nli import combine
from tests.models.sources import write_json, write_source

CLASSIFIER = ["RobertaForSequenceClassification"]


def grounding_labels(folder, labels, architectures=CLASSIFIER):
    write_json(folder / "config.json", {"id2label": dict(enumerate(labels)), "architectures": architectures})
    return output_labels(folder, "grounding")


@pytest.mark.parametrize(
    ("labels", "meanings"),
    [
        (["Supported", "unsupported"], ("entailment", "neutral")),
        (["hallucinated", "consistent"], ("neutral", "entailment")),
        (["entailment", "not_entailment"], ("entailment", "neutral")),
        (["LABEL_0", "LABEL_1"], ("neutral", "entailment")),
        ([], ("neutral", "entailment")),
        (["SUPPORTS", "REFUTES", "NOT ENOUGH INFO"], ("entailment", "contradiction", "neutral")),
    ],
)
def test_a_grounding_models_labels_are_read_by_meaning(tmp_path, labels, meanings):
    assert grounding_labels(tmp_path, labels) == meanings


@pytest.mark.parametrize(
    "labels", [["positive", "negative"], ["LABEL_0"], ["LABEL_0", "LABEL_1", "LABEL_2"], ["supported", "faithful"]]
)
def test_labels_that_do_not_say_which_is_support_are_refused(tmp_path, labels):
    with pytest.raises(ModelError, match=", ".join(labels).lower()):
        grounding_labels(tmp_path, labels)


def test_a_token_classifier_is_refused(tmp_path):
    with pytest.raises(ModelError, match="ModernBertForTokenClassification"):
        grounding_labels(tmp_path, ["LABEL_0", "LABEL_1"], ["ModernBertForTokenClassification"])


def test_a_grounding_model_is_exported_and_loaded_beside_the_others(tiny, tmp_path):
    forward = write_source(tmp_path / "forward", labels=("supported", "unsupported"))
    backward = write_source(tmp_path / "backward", labels=("unsupported", "supported"))

    assert len(export_models(**tiny, grounding=forward)) == 3
    models = [load_models(**tiny, grounding=name) for name in (forward, backward)]
    one, other = (loaded.grounding.infer([("it is safe", "it is")])[0] for loaded in models)

    assert models[0].info["grounding"].name == forward
    assert one[CONTRADICTION] == 0
    assert one[ENTAILMENT] == pytest.approx(other[NEUTRAL])
    assert load_models(**tiny).grounding is None


def test_with_two_labels_the_most_supporting_window_decides():
    windows = np.array([[[0.1, 0.9, 0], [0.4, 0.6, 0]]], np.float32)
    assert combine(windows)[ENTAILMENT] == pytest.approx(0.4)

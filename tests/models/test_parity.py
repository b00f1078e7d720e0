"""Our ONNX output, held to sentence-transformers."""

import numpy as np
import pytest

from gateway.models.loading import load_models
from tests.models.sources import DEFAULTS

pytestmark = pytest.mark.full

TEXTS = [
    "Paris.",
    "Lyon, I think.",
    "The capital of France is Paris.",
    "The drug is not safe in pregnancy.",
    "Où est la gare ? 東京 is 9,700 km away. 🙂",
    "The committee met on Tuesday and agreed to raise the budget for the new library. " * 12,
]


@pytest.mark.parametrize(
    "name",
    [
        DEFAULTS["embedding"],
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "sentence-transformers/all-mpnet-base-v2",
    ],
)
def test_embeddings_equal_sentence_transformers(name, default_folder):
    from sentence_transformers import SentenceTransformer

    reference = SentenceTransformer(name, device="cpu")
    texts = [text for text in TEXTS if len(reference.tokenizer.tokenize(text)) < reference.max_seq_length - 2]
    ours = load_models(**DEFAULTS | {"embedding": name}, folder=default_folder, precision="fp32").embedder

    np.testing.assert_allclose(ours.embed(texts), reference.encode(texts, normalize_embeddings=True), atol=1e-4)


@pytest.mark.parametrize("name", [DEFAULTS["nli"], "cross-encoder/nli-deberta-v3-small"])
def test_probabilities_equal_sentence_transformers(name, default_folder):
    from sentence_transformers import CrossEncoder

    pairs = list(zip(TEXTS, TEXTS[1:] + TEXTS[:1], strict=True))
    reference = CrossEncoder(name, device="cpu")
    columns = [reference.model.config.label2id[label] for label in ("entailment", "neutral", "contradiction")]
    ours = load_models(**DEFAULTS | {"nli": name}, folder=default_folder, precision="fp32").nli

    np.testing.assert_allclose(ours.infer(pairs), reference.predict(pairs, apply_softmax=True)[:, columns], atol=1e-3)

"""One assessment's access to the models. Nothing is computed twice, and nothing that a model cannot read is sent."""

from collections.abc import Sequence

import numpy as np

from gateway.errors import ModelError
from gateway.models.interfaces import CONTRADICTION, ENTAILMENT, Matrix, Models
from gateway.text.language import Language


class Judge:
    def __init__(self, models: Models) -> None:
        self._models = models
        self._vectors: dict[str, Matrix] = {}
        self._inferences: dict[tuple[str, str], tuple[float, float]] = {}

    def reads(self, *languages: Language) -> bool:
        """An English model gives confident nonsense on other languages, so it is not asked about them."""
        return self._models.multilingual or all(language == "en" for language in languages)

    def embed(self, texts: Sequence[str]) -> Matrix:
        if new := sorted({text for text in texts if text not in self._vectors}):
            self._vectors.update(zip(new, _finite(self._models.embedder.embed(new)), strict=True))
        return np.stack([self._vectors[text] for text in texts])

    def similarity(self, one: str, other: str) -> float:
        vectors = self.embed([one, other])
        return float(vectors[0] @ vectors[1])

    def infer(self, premise: str, hypothesis: str) -> tuple[float, float]:
        """Return the probabilities of entailment and of contradiction."""
        return self.infer_all([(premise, hypothesis)])[0]

    def infer_all(self, pairs: Sequence[tuple[str, str]]) -> list[tuple[float, float]]:
        if new := sorted({pair for pair in pairs if pair not in self._inferences}):
            for pair, row in zip(new, _finite(self._models.nli.infer(new)), strict=True):
                self._inferences[pair] = (float(row[ENTAILMENT]), float(row[CONTRADICTION]))
        return [self._inferences[pair] for pair in pairs]


def _finite(output: Matrix) -> Matrix:
    if not np.isfinite(output).all():
        raise ModelError("a scoring model returned a value that is not a number")
    return output

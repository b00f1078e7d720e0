"""Runs the models for one request. Nothing is computed twice, however many rounds of samples are scored."""

import time
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from gateway.errors import ModelError
from gateway.models import algebra
from gateway.models.interfaces import CONTRADICTION, ENTAILMENT, Embedder, Matrix, Models
from gateway.models.turns import aside
from gateway.text.language import Language
from gateway.wire.types import Question

_FOLLOWS = 0.5
_ALGEBRA_S = 2.0
"""The time that one request may spend on formulas that turn out not to be comparable."""


class ModelCache:
    def __init__(self, models: Models) -> None:
        self._models = models
        self._vectors: defaultdict[int, dict[str, Matrix]] = defaultdict(dict)
        self._inferences: dict[tuple[str, str], tuple[float, float]] = {}
        self._algebra_left_s = _ALGEBRA_S
        self._question: Question | None = None
        self._lasting: dict[Hashable, Any] = {}

    def lasting(self, question: Question) -> dict[Hashable, Any]:
        """Holds what scoring has worked out for this question, and further samples cannot change."""
        if question is not self._question:
            self._question, self._lasting = question, {}
        return self._lasting

    def reads(self, *languages: Language) -> bool:
        """An English NLI model gives confident nonsense on other languages, so it is not asked about them."""
        return self._models.multilingual or all(language == "en" for language in languages)

    def embedder_for(self, language: Language) -> str | None:
        """The name of the embedding model that reads this language, if there is one."""
        info = self._models.info.get("embedding" if self.reads(language) else "multilingual_embedding")
        return info.name if info else None

    def embed(self, texts: Sequence[str], language: Language = "en") -> Matrix:
        """Vectors for different languages may come from different models, and cannot be compared."""
        other = None if self.reads(language) else self._models.multilingual_embedder
        return self._embed(other or self._models.embedder, texts)

    def skim(self, texts: Sequence[str], language: Language) -> Matrix:
        """Like `embed`, but rough and nearly free where the model allows it. Do not mix the two's vectors."""
        skimmer = self._models.skimmer
        return self._embed(skimmer, texts) if skimmer and language == "en" else self.embed(texts, language)

    def _embed(self, embedder: Embedder, texts: Sequence[str]) -> Matrix:
        vectors = self._vectors[id(embedder)]
        if new := sorted({text for text in texts if text not in vectors}):
            vectors.update(zip(new, _finite(embedder.embed(new)), strict=True))
        return np.stack([vectors[text] for text in texts])

    def similarity(self, one: str, other: str, language: Language = "en") -> float:
        vectors = self.embed([one, other], language)
        return float(vectors[0] @ vectors[1])

    def infer(self, premise: str, hypothesis: str) -> tuple[float, float]:
        """Return the probabilities of entailment and of contradiction."""
        return self.infer_all([(premise, hypothesis)])[0]

    def has_cleared(self, one: str, other: str) -> bool:
        """Whether the NLI model has read the two, in either order, and found that one follows from the other."""
        return any(self._inferences.get(pair, (0, 0))[0] > _FOLLOWS for pair in ((one, other), (other, one)))

    def infer_all(self, pairs: Sequence[tuple[str, str]]) -> list[tuple[float, float]]:
        if new := sorted({pair for pair in pairs if pair not in self._inferences}):
            for pair, row in zip(new, _finite(self._models.nli.infer(new)), strict=True):
                self._inferences[pair] = (float(row[ENTAILMENT]), float(row[CONTRADICTION]))
        return [self._inferences[pair] for pair in pairs]

    def equivalent(self, one: str, other: str) -> bool | None:
        """Whether two formulas are equal, or None if that cannot be told in the time that this request has left."""
        if self._algebra_left_s <= 0:
            return None
        with aside():
            started = time.monotonic()
            found = algebra.equivalent(one, other)
            if found is None:
                self._algebra_left_s -= time.monotonic() - started
        return found


def _finite(output: Matrix) -> Matrix:
    if not np.isfinite(output).all():
        raise ModelError("a scoring model returned a value that is not a number")
    return output

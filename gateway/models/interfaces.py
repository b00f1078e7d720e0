"""The two model interfaces that scoring depends on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float32]

# The columns of `Nli.infer`, whatever order the model's own labels have.
ENTAILMENT, NEUTRAL, CONTRADICTION = range(3)


def unit(vectors: Matrix) -> Matrix:
    """Scale each row to length 1. A row of zeros stays as it is."""
    scaled: Matrix = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), np.float32(1e-12))
    return scaled


class Embedder(Protocol):
    def embed(self, texts: Sequence[str]) -> Matrix:
        """Return one unit-length row per text. A text longer than the model's window is read whole."""


class Nli(Protocol):
    def infer(self, pairs: Sequence[tuple[str, str]]) -> Matrix:
        """Return three probabilities per (premise, hypothesis) pair. Neither text is cut."""


@dataclass(frozen=True)
class ModelInfo:
    name: str
    precision: str
    digest: str
    """Changes whenever the weights do."""


@dataclass(frozen=True)
class Models:
    embedder: Embedder
    nli: Nli
    info: dict[str, ModelInfo]
    """The keys are the settings `embedding`, `nli` and, where set, `multilingual_embedding` and `grounding`."""
    multilingual: bool = False
    """Whether the models may be trusted with languages other than English."""
    threads: int = 1
    """How many CPUs they are meant to keep busy."""
    grounding: Nli | None = None
    """A model trained on sentences and their sources. With two labels, it reports "not supported" as neutral."""
    multilingual_embedder: Embedder | None = None
    """This one embeds the languages that `embedder` cannot read."""
    skimmer: Embedder | None = None
    """A quick and rough stand-in for `embedder`. The two's vectors cannot be compared."""

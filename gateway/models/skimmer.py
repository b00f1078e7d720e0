"""Sentence vectors from an embedding model's table of tokens, without its layers. They cost very little."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from gateway.models.interfaces import Matrix, unit
from gateway.models.tokens import Tokenizer
from gateway.models.turns import checkpoint

MODEL = "all-MiniLM-L6-v2"
"""The weights below suit this model's vocabulary alone. With them, other models' tables stray far from their layers."""
_SHAPE = (30522, 384)
TABLES_BYTES = 2 * (_SHAPE[0] + 2) * _SHAPE[1]
"""The model's file of tables holds its tokens and its two token types, at two bytes a number."""
_FIRST_WORD = 1990
"""Ids below this are single characters. From here on, the words stand in order of frequency."""
_LEAST_RANK, _HALF_WEIGHT_RANK = 10, 150


class Skimmer:
    """A text's vector is the sum of its distinct tokens' vectors, in which common words count for little."""

    def __init__(self, tokenizer: Tokenizer, tables: Path) -> None:
        self._tokenizer = tokenizer
        # The tokens' table is the first in the file.
        self._table = np.asarray(np.memmap(tables, np.float16, "r", shape=_SHAPE))
        ranks = np.maximum(np.arange(len(self._table), dtype=np.float32) - _FIRST_WORD, _LEAST_RANK)
        self._weights = ranks / (ranks + _HALF_WEIGHT_RANK)

    def embed(self, texts: Sequence[str]) -> Matrix:
        # A text with no tokens gets the padding's vector, so that it too has a direction.
        ids = {text: sorted(set(tokens)) or [0] for text, tokens in self._tokenizer.encode(texts).items()}
        vectors = np.empty((len(texts), _SHAPE[1]), np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            checkpoint()
            vector[:] = self._weights[ids[text]] @ self._table[ids[text]].astype(np.float32)
        return unit(vectors)

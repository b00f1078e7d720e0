"""Sentence embeddings."""

from collections.abc import Sequence

import numpy as np

from gateway.models.interfaces import Matrix, unit
from gateway.models.session import Session
from gateway.models.tokens import Tokenizer, windows


class OnnxEmbedder:
    def __init__(self, tokenizer: Tokenizer, session: Session) -> None:
        self.tokenizer = tokenizer
        self._session = session

    def embed(self, texts: Sequence[str]) -> Matrix:
        """Return one unit-length row per text; for a long text, the mean of its windows."""
        if not texts:
            return self.embed([""])[:0]
        template = self.tokenizer.single
        ids = self.tokenizer.encode(texts)
        split = [windows(ids[text], template.room) for text in texts]
        vectors = unit(self._session.run([template.fill(window) for parts in split for window in parts]))
        starts = np.cumsum([0, *map(len, split[:-1])])
        return unit(np.add.reduceat(vectors, starts))

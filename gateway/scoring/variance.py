"""The spread of embeddings."""

import numpy as np

from gateway.models.interfaces import Matrix


def total_variance(vectors: Matrix) -> float:
    """1/(2n(n-1)) times the sum of squared distances over all ordered pairs, which is the sample variance's trace.

    Unit vectors that point apart can give a little more than 1; the result is capped there.
    """
    return min(1.0, float(np.var(vectors, axis=0, ddof=1).sum())) if len(vectors) > 1 else 0.0

"""The three usual recipes, for the first sample or for each of its labelled sentences."""

import re
from statistics import fmean

from benchmarks.quality.data import Row
from gateway.models.interfaces import CONTRADICTION, Models
from gateway.scoring.variance import total_variance


def word_overlap(row: Row, models: Models) -> list[float]:
    """Jaccard overlap with each other sample; for a sentence, the share of its words that the other sample has."""
    first, *others = map(_words, row.samples)
    if row.spans:
        return [
            fmean(len(words & other) / max(len(words), 1) for other in others) for words in map(_words, _labelled(row))
        ]
    return [fmean(len(first & other) / max(len(first | other), 1) for other in others)]


def embedding_variance(row: Row, models: Models) -> list[float]:
    """One minus the samples' variance; for a sentence, its similarity to the nearest sentence of each other sample."""
    if not row.spans:
        return [1 - total_variance(models.embedder.embed(row.samples))]
    ours = models.embedder.embed(_labelled(row))
    nearest = [
        (ours @ models.embedder.embed(re.split(r"(?<=[.!?])\s+", other)).T).max(axis=1) for other in row.samples[1:]
    ]
    return (sum(nearest) / len(nearest)).tolist()


def non_contradiction(row: Row, models: Models) -> list[float]:
    """With each other sample as the premise."""
    claims, others = _labelled(row) or row.samples[:1], row.samples[1:]
    found = models.nli.infer([(other, claim) for claim in claims for other in others])[:, CONTRADICTION]
    return (1 - found.reshape(len(claims), len(others)).mean(axis=1)).tolist()


BASELINES = {
    "Word overlap": word_overlap,
    "Embedding variance": embedding_variance,
    "NLI non-contradiction": non_contradiction,
}


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


def _labelled(row: Row) -> list[str]:
    return [row.samples[0][start:end] for start, end in row.spans]

"""The scorer's fitted weights. `python -m benchmarks.quality.fit` and `fit_pairs` write them."""

import json
from importlib.resources import files
from typing import NamedTuple


class AnswerWeights(NamedTuple):
    """Each weight is from 0 to 1."""

    complete: float
    """The weight of `Relation.complete` against `Relation.confirmed`."""
    entailment: float
    """The weight of entailment against overlap."""
    differing_vote: float
    """How much of half a vote a sample gives that does not say the same."""
    own_vote: float
    """How much of its own vote a sample loses when nothing resembles it."""
    outvoted: float
    """How much of its support a sample loses to a larger group that conflicts with it."""


_FITTED = json.loads(files(__package__).joinpath("weights.json").read_bytes())
ANSWER_WEIGHTS = AnswerWeights(**_FITTED["answer"])
SENTENCE_WEIGHTS: dict[str, float] = _FITTED["sentence"]
"""The keys are the fields of `SentenceDoubts`."""
PAIR_WEIGHTS: dict[str, dict[str, float]] = _FITTED["pair"]
"""For comparing two short answers. The inner keys are the fields of `Signs`."""

"""Turns the doubts about a statement into a confidence. `python -m benchmarks.grounding.fit` writes the weights."""

import json
import math
from collections.abc import Sequence
from importlib.resources import files
from typing import NamedTuple

from gateway.checks.grounding.examining import Examined, StatementDoubts

SUPPORTED_FROM = 0.5
_JUST_UNDER = 0.49
_LEAST = 0.0001


class Weights(NamedTuple):
    bias: float
    doubts: StatementDoubts


_FITTED = json.loads(files(__package__).joinpath("weights.json").read_bytes())
WEIGHTS = Weights(_FITTED["bias"], StatementDoubts(**_FITTED["doubts"]))


def of_sentence(one: Examined, weights: Weights) -> float:
    confidence = one.trained_support
    if confidence is None:
        risk = weights.bias + sum(weight * doubt for weight, doubt in zip(weights.doubts, one.doubts, strict=True))
        confidence = min(1 / (1 + math.exp(risk)), _JUST_UNDER if one.is_invented else 1)
    if one.conflict:
        confidence *= min(_JUST_UNDER, 1.1 - one.conflict.strength)
    return round(confidence, 4)


def of_text(confidences: Sequence[float]) -> float:
    """The odds against the sentences add up, but never carry a text across the threshold: length is no fault."""
    weakest, *others = sorted(confidences)
    against = sum((1 - confidence) / max(confidence, _LEAST) for confidence in others)
    if weakest < SUPPORTED_FROM:
        return round(weakest / (1 + weakest * against), 4)
    return round(SUPPORTED_FROM + (weakest - SUPPORTED_FROM) / (1 + against), 4)

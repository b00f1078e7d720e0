"""Measures how alike each pair of outputs is, from 0 to 1. Only equal outputs give 1."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import combinations
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gateway.evals.outputs import encodable, identity_of, is_scalar
from gateway.evals.schema import Case, Method
from gateway.models.interfaces import Embedder
from gateway.scoring.kinds.structured.roles import is_commentary, is_wording
from gateway.text.documents import Fields, document_fields, frozen, is_free_text, parse_json
from gateway.text.reasoning import without_reasoning

Similarities = NDArray[np.float64]

DIGITS = 4
NEARLY_EQUAL = 0.9999
_IDENTIFIER = re.compile(r"(?=.*\d)[\w:/.+-]*\w", re.ASCII)


def method_for(case: Case, outputs: Sequence[str]) -> Method:
    if case.similarity:
        return case.similarity
    if any(fields_of(output, ()) is not None for output in outputs):
        return "structural"
    is_value = (_IDENTIFIER.fullmatch(text) or (is_scalar(text) and " " not in text) for text in outputs)
    return "exact" if all(is_value) else "semantic"


def fields_of(output: str, ignored: Sequence[str]) -> Fields | None:
    document = parse_json(without_reasoning(output))
    return None if document is None else document_fields(document, ignored)


def group(outputs: Sequence[str], ignored: Sequence[str]) -> tuple[list[str], list[int]]:
    """Return the distinct outputs, and each output's place among them."""
    identities = [identity_of(output, ignored) for output in outputs]
    distinct = dict(zip(identities, outputs, strict=True))
    places = {identity: place for place, identity in enumerate(distinct)}
    return list(distinct.values()), [places[identity] for identity in identities]


def similarities(outputs: Sequence[str], case: Case, embedder: Embedder) -> Similarities:
    distinct, places = group(outputs, case.ignore_fields)
    method, matrix = method_for(case, outputs), np.eye(len(distinct))
    if method != "exact":
        documents = [fields_of(text, case.ignore_fields) if method == "structural" else None for text in distinct]
        parts = {
            (i, j): _parts(distinct[i], distinct[j], documents[i], documents[j])
            for i, j in combinations(range(len(distinct)), 2)
        }
        texts = sorted({text for row in parts.values() for part in row if isinstance(part, tuple) for text in part})
        vectors = dict(zip(texts, embedder.embed(list(map(_wording, texts))), strict=True)) if texts else {}
        for (i, j), row in parts.items():
            scores = [max(0, vectors[it[0]] @ vectors[it[1]]) if isinstance(it, tuple) else it for it in row]
            matrix[i, j] = matrix[j, i] = min(round(fmean(scores), DIGITS), NEARLY_EQUAL)
    return matrix[np.ix_(places, places)]


def _parts(one: str, other: str, ours: Fields | None, theirs: Fields | None) -> list[float | tuple[str, str]]:
    """Return the parts whose mean is the pair's similarity. Each is a score, or two texts yet to be embedded."""
    if ours is None and theirs is None:
        return [(one, other)]
    if ours is None or theirs is None:
        return [0.0]
    shared = [_field(path, ours[path], theirs[path]) for path in ours.keys() & theirs.keys()]
    return [*shared, *[0.0] * len(ours.keys() ^ theirs.keys())] or [1.0]


def _field(path: str, one: Any, other: Any) -> float | tuple[str, str]:
    if frozen(one) == frozen(other):
        return 1.0
    if isinstance(one, tuple) and isinstance(other, tuple):
        ours, theirs = ([frozen(value) for value in items] for items in (one, other))
        # The matcher's result depends on which list comes first.
        return max(SequenceMatcher(None, *pair).ratio() for pair in ((ours, theirs), (theirs, ours)))
    is_text = is_free_text(one) or is_free_text(other) or is_commentary(path) or is_wording(path) or path == "answer"
    return (one, other) if is_text and isinstance(one, str) and isinstance(other, str) else 0.0


def _wording(text: str) -> str:
    """Providers refuse to embed an empty text."""
    return encodable(without_reasoning(text).strip()) or '""'

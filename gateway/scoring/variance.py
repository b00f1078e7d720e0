"""The spread of the samples' answers, findings and citations."""

import re
from collections.abc import Sequence

import numpy as np

from gateway.models.interfaces import Matrix, unit
from gateway.scoring.context import Context
from gateway.scoring.reading import Reading

_LINK = re.compile(r"\b(10\.\d{4,9}/[^\s<>\"')\]]+)|\bhttps?://(?!(?:dx\.)?doi\.org/)(?:www\.)?([^\s<>\"')\]#]+)", re.I)


def total_variance(vectors: Matrix) -> float:
    """1/(2n(n-1)) times the sum of squared distances over all ordered pairs, which is the trace of the covariance.

    Unit vectors that point apart can give a little more than 1; the result is capped there.
    """
    return round(min(1.0, float(np.var(vectors, axis=0, ddof=1).sum())), 4)


def answer_variance(context: Context) -> float:
    """A sample's vector is the mean of its sentences and code blocks, which the comparisons have embedded already."""
    readings = context.readings.values()
    if len({reading.said.value for reading in readings}) == 1:
        return 0.0
    parts = [parts_of(reading) for reading in readings]
    _embedded([text for texts in parts for text in texts], context)
    vectors = np.stack([[len(it) + 1 for it in texts] @ _embedded(texts, context) for texts in parts])
    return total_variance(unit(vectors))


def _embedded(texts: Sequence[str], context: Context) -> Matrix:
    return context.vectors(texts, (reading.said.value for reading in context.readings.values()))


def parts_of(reading: Reading) -> list[str]:
    if not reading.is_prose:
        return [reading.said.value]
    prose = reading.prose
    parts = [*(it.text for it in prose.sentences), *(prose.text[block.start : block.end] for block in prose.code)]
    return parts or [reading.said.value]


def findings_of(reading: Reading) -> tuple[str, ...]:
    """Return a run's own findings, or else a text's list items, or else its sentences if it has several."""
    if reading.answer.findings is not None:
        return tuple(filter(str.strip, reading.answer.findings))
    sentences = reading.prose.sentences if reading.is_prose else []
    listed = [sentence for sentence in sentences if sentence.listed]
    return tuple(sentence.text for sentence in listed or sentences) if listed or len(sentences) > 1 else ()


def citations_of(reading: Reading) -> tuple[str, ...]:
    in_text = [match[0].rstrip(".,;:") for match in _LINK.finditer(reading.text)] if reading.is_prose else []
    return (*filter(str.strip, reading.answer.citations or ()), *in_text)


def list_variance(lists: Sequence[Sequence[str]], context: Context, *, by_link: bool = False) -> float | None:
    """Each sample's vector is the mean of its items. None if no sample has any.

    With `by_link`, a link or DOI is an axis of its own: two pages of one site embed alike, but are two sources.
    """
    sets = [frozenset(_source(item) if by_link else item for item in items) for items in lists]
    if len(set(sets)) == 1:
        return 0.0 if sets[0] else None
    items = sorted(frozenset().union(*sets))
    axes = {link: axis for axis, link in enumerate(item for item in items if item.startswith("\0"))}
    texts = [item for item in items if item not in axes]
    embedded = dict(zip(texts, _embedded(texts, context), strict=True)) if texts else {}
    width = len(embedded[texts[0]]) if texts else 0
    vectors = np.zeros((len(sets), len(axes) + width + 1), np.float32)
    for vector, held in zip(vectors, sets, strict=True):
        vector[-1] = not held
        for item in sorted(held):
            if item in axes:
                vector[axes[item]] = 1
            else:
                vector[len(axes) : -1] += embedded[item]
    return total_variance(unit(vectors))


def _source(citation: str) -> str:
    link = _LINK.search(citation)
    return "\0" + (link[1] or link[2]).rstrip(".,;:/").lower() if link else citation

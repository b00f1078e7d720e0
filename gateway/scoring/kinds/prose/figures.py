"""Finds the numbers and dates for which another text has a different one in the same place."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gateway.scoring.context import Context
from gateway.scoring.kinds.prose.alignment import meaning_of
from gateway.text import clashes
from gateway.text.prose import Prose, Sentence
from gateway.text.terms import Term, overlap
from gateway.text.values import Value

_SURE = 0.55
"""From this affinity, two figures surely have one place."""
_LIKELY_YEAR, _LIKELY = 0.1, 0.4
"""A year is a fact wherever it stands, so the faintest likeness is worth more samples."""
_MARGIN = 0.1
_CLOSE = 0.15
"""Two quantities this near each other may both be estimates, unless their sentences are otherwise equal."""
_WINDOWS = (4, 7)
_NEAREST_SENTENCES = 12
MAX_FIGURES = 12
"""A sentence with more is data, and is compared as a whole."""


@dataclass(frozen=True, eq=False)
class Figure:
    sentence: Sentence
    term: Term
    value: Value
    around: tuple[frozenset[str], ...]
    """The terms beside it, in a narrow window and a wide one."""
    following: str


class Swap(NamedTuple):
    ours: Figure
    theirs: Figure
    strength: float
    is_sure: bool


def swapped_figures(one: Prose, other: Prose, context: Context) -> Iterator[Swap]:
    """For each figure of `one` that the other text does not bear out, its likeliest rival there."""
    forth, back = context.once(_neighbours, one, other), context.once(_neighbours, other, one)

    def borne_out(figure: Figure, near: dict[Figure, list[tuple[float, Figure]]], text: Prose) -> float:
        # A decade or a range fits many figures, so it counts for half.
        fitting = ((affinity, it.value) for affinity, it in near.get(figure, []) if _fits(figure.value, it.value))
        equal = [
            affinity if value.low == value.high or value == figure.value else affinity / 2
            for affinity, value in fitting
        ]
        return 1.0 if figure not in near else max(equal, default=_LIKELY_YEAR * text.terms.has_value(figure.value))

    for figure, near in forth.items():
        backing = borne_out(figure, forth, other)
        for affinity, rival in near:
            if affinity < (backing + _MARGIN if backing else 0):
                break
            is_taken = borne_out(rival, back, one) >= affinity
            if _are_rivals(figure, rival) and not (
                is_taken and (backing or affinity < _LIKELY or not _is_year(figure))
            ):
                if swap := _graded(figure, rival, affinity, context, is_alone=not (backing or is_taken)):
                    yield swap
                break


def _graded(ours: Figure, theirs: Figure, affinity: float, context: Context, *, is_alone: bool) -> Swap | None:
    mine, yours = ours.sentence.terms, theirs.sentence.terms
    frame = clashes.frame_overlap(mine, yours)
    is_copy = frame == 1 and len(mine.words) > 1
    is_beside = overlap(ours.around[0], theirs.around[0]) >= 0.5
    is_sure = affinity >= _SURE and is_beside and (is_alone or is_copy) and mine.negations == yours.negations
    if _is_year(ours):
        # A story may be set in any year, so there a year is a fact only beside a name.
        is_fact = not context.intent.is_open or bool(set(mine.names[1:]) & yours.keys) or affinity < _SURE
        return Swap(ours, theirs, affinity, is_sure) if affinity >= _LIKELY_YEAR and is_fact else None
    is_estimate = abs(ours.value.base - theirs.value.base) <= _CLOSE * abs(ours.value.base) and not ours.value.is_date
    if context.intent.is_open or affinity < _LIKELY or (is_estimate and not is_copy):
        return None
    return Swap(ours, theirs, affinity / 2, is_sure) if is_sure or is_alone else None


def _is_year(figure: Figure) -> bool:
    return figure.value.is_date and not figure.value.unit.dimension


def _fits(one: Value, other: Value) -> bool:
    """Equal, or ranges that meet."""
    return one.equals(other) or (one.unit == other.unit and one.low <= other.high and other.low <= one.high)


def _are_rivals(one: Figure, other: Figure) -> bool:
    ours, theirs = one.value, other.value
    if ours.unit.dimension != theirs.unit.dimension or ours.is_date != theirs.is_date or _fits(ours, theirs):
        return False
    if one.around != other.around and (theirs.key in one.sentence.terms.keys or ours.key in other.sentence.terms.keys):
        return False  # One sentence states both.
    # Plain numbers must count the same thing.
    return bool(ours.unit.dimension) or ours.is_date or one.following == other.following


def _neighbours(one: Prose, other: Prose, context: Context) -> dict[Figure, list[tuple[float, Figure]]]:
    """For each figure of a sentence that the other text lacks, that text's figures by their affinity to it."""
    their_texts = {sentence.text for sentence in other.sentences}
    ours = {it: found for it, found in context.once(_figures, one).items() if it.text not in their_texts}
    theirs = context.once(_figures, other)
    if not (ours and theirs):
        return {}
    rows, columns = list(ours), list(theirs)
    meaning = meaning_of(rows, columns, context)
    near = {}
    for row, sentence in enumerate(rows):
        nearest = np.argsort(-meaning[row], kind="stable")[:_NEAREST_SENTENCES]
        candidates = [(float(meaning[row, at]), figure) for at in nearest for figure in theirs[columns[at]]]
        for figure in ours[sentence]:
            scored = [
                (_affinity(figure, it, similarity), it)
                for similarity, it in candidates
                if figure.value.rivals(it.value)
            ]
            near[figure] = sorted(scored, key=lambda entry: -entry[0])
    return near


def _affinity(one: Figure, other: Figure, similarity: float) -> float:
    """Half is the likeness of their sentences, and half that of the terms around them."""
    shared = [
        overlap(ours, theirs) if ours and theirs else 0 for ours, theirs in zip(one.around, other.around, strict=True)
    ]
    return (similarity + sum(shared) / len(shared)) / 2


def _figures(prose: Prose, context: Context) -> dict[Sentence, list[Figure]]:
    found = {}
    for sentence in prose.sentences:
        terms = sentence.terms.all
        keys = [term.key for term in terms]
        places = [(at, term, term.value) for at, term in enumerate(terms) if term.value]
        if places and not sentence.leads_in:
            found[sentence] = [
                Figure(
                    sentence,
                    term,
                    value,
                    tuple(frozenset(keys[max(0, at - size) : at] + keys[at + 1 : at + 1 + size]) for size in _WINDOWS),
                    "".join(keys[at + 1 : at + 2]),
                )
                for at, term, value in places[:MAX_FIGURES]
            ]
    return found

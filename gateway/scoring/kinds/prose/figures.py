"""Finds the numbers and dates for which another text has a different one in the same place."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from gateway.models.turns import checkpoint
from gateway.scoring.context import Context, plain_words
from gateway.scoring.kinds.prose.alignment import Clash, may_vary, meaning_of
from gateway.text.prose import Prose, Sentence
from gateway.text.terms import Term, overlap
from gateway.text.values import Value

_SURE = 0.55
"""From this affinity up, two figures surely stand for the same fact."""
_LIKELY_YEAR, _LIKELY = 0.1, 0.4
"""A year is a fact wherever it stands, so the faintest likeness is worth more samples."""
_MAX_UNSURE_STRENGTH = 0.6
"""This keeps a clash that is not sure from counting as a critical contradiction."""
_MARGIN = 0.1
_CLOSE = 0.15
"""Two quantities this near each other may both be estimates, unless their sentences are otherwise equal."""
_FEW = 100
"""A count below this is no estimate."""
_BRIEF_WORDS = 40
_NUMBERED = re.compile(r"\W*(?:\w+ \d{1,2}\**[:.]\**|\d{1,2}\.\d\.?) [*A-Z]")
"""Matches a heading such as "Step 7: Test" or "6.2 Privacy", whose number states nothing."""
_WINDOWS = (4, 7)
_NEAREST_SENTENCES = 12
MAX_FIGURES = 16
"""A sentence with more figures than this is data, and is compared as a whole."""


@dataclass(frozen=True, eq=False)
class Figure:
    sentence: Sentence
    term: Term
    value: Value
    narrow: frozenset[str]
    """This and `wide` are the terms beside the figure, in two windows."""
    wide: frozenset[str]
    following: str

    @classmethod
    def at(cls, sentence: Sentence, at: int, value: Value) -> "Figure":
        terms = sentence.terms.all
        windows = (terms[max(0, at - size) : at] + terms[at + 1 : at + 1 + size] for size in _WINDOWS)
        narrow, wide = (frozenset(term.key for term in window) for window in windows)
        return cls(sentence, terms[at], value, narrow, wide, terms[at + 1].key if at + 1 < len(terms) else "")


Neighbours = dict[Figure, list[tuple[float, Figure]]]


def swapped_figures(one: Prose, other: Prose, context: Context) -> Iterator[Clash]:
    """For each figure of `one` that the other text does not bear out, yield the clash with its likeliest rival."""
    forth, back = context.lasting(_neighbours, one, other), context.lasting(_neighbours, other, one)
    their_backing = cache(lambda rival: _borne_out(rival, back, one))
    for figure, near in forth.items():
        checkpoint()
        backing = _borne_out(figure, forth, other)
        for affinity, rival in near:
            if backing and affinity < backing + _MARGIN:
                break
            is_taken = their_backing(rival) >= affinity
            # A year that stands twice may be wrong in one place, so even a rival that is borne out counts.
            may_be_taken = _is_year(figure) and not backing and affinity >= _LIKELY
            if _are_rivals(figure, rival) and (may_be_taken or not is_taken):
                backed = bool(backing), is_taken
                yield from filter(None, [_clash_of(figure, rival, affinity, (one, other), backed, context)])
                break


def _clash_of(
    ours: Figure,
    theirs: Figure,
    affinity: float,
    texts: tuple[Prose, Prose],
    backed: tuple[bool, bool],
    context: Context,
) -> Clash | None:
    """`backed` says, for ours and for theirs, whether the figure has some backing in the other's text."""
    is_brief, is_alone = max(text.length for text in texts) <= _BRIEF_WORDS, not any(backed)
    may_be_sure = _is_sure(ours, theirs, affinity + _MARGIN, is_alone=is_alone, is_brief=is_brief)
    if may_be_sure and context.models.embedder_for(context.language):  # Skimming is too rough to warn on.
        similarity = context.models.similarity(ours.sentence.text, theirs.sentence.text, context.language)
        affinity = _affinity(ours, theirs, similarity)
    is_sure = _is_sure(ours, theirs, affinity, is_alone=is_alone, is_brief=is_brief)
    is_free = context.once(may_vary, *texts)
    if is_alone and all(map(_is_sole, (ours, theirs), texts)) and not _is_estimate(ours, theirs):
        is_binding = _is_binding(ours, context) or _is_binding(theirs, context)
        is_plain = is_brief and ours.sentence.terms.negations == theirs.sentence.terms.negations
        is_sure = (is_sure and not is_free) or (is_plain and (is_binding or context.intent.open < 0.5))
        counts = is_brief or not is_free
    elif _is_year(ours):
        # A story may be set in any year, so there a year is surely a fact only beside a name.
        is_named = bool(set(ours.sentence.terms.names[1:]) & theirs.sentence.terms.keys)
        counts = affinity >= _LIKELY_YEAR and (is_named or not is_free or not is_sure)
    else:
        counts = not (is_free or _is_estimate(ours, theirs)) and (is_sure or (not backed[0] and affinity >= _LIKELY))
    strength = 1.0 if is_sure else min(affinity if _is_year(ours) else affinity / 2, _MAX_UNSURE_STRENGTH)
    return Clash(ours.sentence, theirs.sentence, (ours.term, theirs.term), strength, is_sure) if counts else None


def _is_sole(figure: Figure, text: Prose) -> bool:
    """A text's only length, dose or price needs no like wording to stand for another text's."""
    dimension = figure.value.unit.dimension
    alike = (value for value in text.terms.values if value.unit.dimension == dimension)
    return bool(dimension) and not figure.value.is_date and all(map(figure.value.equals, alike))


def _is_binding(figure: Figure, context: Context) -> bool:
    """Even in free advice, a dose is acted on, and a figure from the instructions was not the model's to choose."""
    is_dose = figure.value.unit.dimension == "mass" and figure.value.unit.factor < 1
    return is_dose or plain_words(figure.term.written) in context.instructed_words


def _borne_out(figure: Figure, neighbours: Neighbours, text: Prose) -> float:
    """Say how well the other text backs a figure. A decade or a range fits many, so it counts for half."""
    if figure not in neighbours:
        return 1.0
    best = None
    for affinity, rival in neighbours[figure]:
        if best is not None and affinity <= best:
            break
        if _fits(figure.value, value := rival.value):
            found = affinity / (1 if value.low == value.high or value == figure.value else 2)
            best = found if best is None else max(best, found)
    return _LIKELY_YEAR * text.terms.has_value(figure.value) if best is None else best


def _is_sure(ours: Figure, theirs: Figure, affinity: float, *, is_alone: bool, is_brief: bool) -> bool:
    if ours.sentence.terms.negations != theirs.sentence.terms.negations:
        return False
    if is_brief and is_alone and ours.following and ours.following == theirs.following:
        return True
    is_beside = overlap(ours.narrow, theirs.narrow) >= 0.5
    return affinity >= _SURE and is_beside and (is_alone or _are_copies(ours, theirs))


def _is_estimate(ours: Figure, theirs: Figure) -> bool:
    is_close = abs(ours.value.base - theirs.value.base) <= _CLOSE * abs(ours.value.base)
    are_counts = ours.value.exact and theirs.value.exact and not ours.value.unit.dimension and ours.value.low < _FEW
    return is_close and not (ours.value.is_date or are_counts or _are_copies(ours, theirs))


def _are_copies(one: Figure, other: Figure) -> bool:
    words = one.sentence.terms.words
    return len(words) > 1 and words == other.sentence.terms.words


def _is_year(figure: Figure) -> bool:
    return figure.value.is_date and not figure.value.unit.dimension


def _fits(one: Value, other: Value) -> bool:
    """Whether two values are equal, or are ranges that overlap."""
    return one.equals(other) or (one.unit == other.unit and one.low <= other.high and other.low <= one.high)


def _are_rivals(one: Figure, other: Figure) -> bool:
    ours, theirs = one.value, other.value
    if ours.unit.dimension != theirs.unit.dimension or ours.is_date != theirs.is_date or _fits(ours, theirs):
        return False
    is_elsewhere = (one.narrow, one.wide) != (other.narrow, other.wide)
    if is_elsewhere and (theirs.key in one.sentence.terms.keys or ours.key in other.sentence.terms.keys):
        return False  # One sentence states both.
    # Plain numbers must count the same thing.
    return bool(ours.unit.dimension) or ours.is_date or one.following == other.following


def _neighbours(one: Prose, other: Prose, context: Context) -> Neighbours:
    """For each figure in a sentence that the other text lacks, rank that text's figures by their affinity to it."""
    their_texts = {sentence.text for sentence in other.sentences}
    ours = {it: found for it, found in context.lasting(_figures, one).items() if it.text not in their_texts}
    theirs = context.lasting(_figures, other)
    if not (ours and theirs):
        return {}
    rows, columns = list(ours), list(theirs)
    meaning = meaning_of(rows, columns, (one, other), context)
    near = {}
    for row, sentence in enumerate(rows):
        checkpoint()
        nearest = np.argsort(-meaning[row], kind="stable")[:_NEAREST_SENTENCES]
        candidates = [(float(meaning[row, at]), figure) for at in nearest for figure in theirs[columns[at]]]
        for figure in ours[sentence]:
            scored = [(_affinity(figure, it, alike), it) for alike, it in candidates if figure.value.rivals(it.value)]
            near[figure] = sorted(scored, key=lambda entry: -entry[0])
    return near


def _affinity(one: Figure, other: Figure, similarity: float) -> float:
    """Say how alike two figures' places are: half by their sentences, and half by the terms around them."""
    if one.wide.isdisjoint(other.wide):
        return similarity / 2
    shared = overlap(one.wide, other.wide) + overlap(one.narrow, other.narrow)
    return (similarity + shared / 2) / 2


def _figures(prose: Prose, context: Context) -> dict[Sentence, list[Figure]]:
    found = {}
    for sentence in prose.sentences:
        places = [(at, term.value) for at, term in enumerate(sentence.terms.all) if term.value]
        if places and places[0][0] <= 1 and _NUMBERED.match(sentence.text):
            del places[0]
        if 0 < len(places) <= MAX_FIGURES and not sentence.leads_in:
            found[sentence] = [Figure.at(sentence, *place) for place in places]
    return found

"""Compares two texts that may be worded freely, such as a message or a search query, by their specifics alone."""

from gateway.scoring.ballots import CONFLICT, FREE, Relation
from gateway.scoring.context import Context
from gateway.scoring.kinds.prose.specifics import find_clashes
from gateway.text import clashes
from gateway.text.prose import Prose, read_prose
from gateway.text.terms import Term, overlap

_DIRECTED = frozenset({"to", "into", "from", "by", "than", "before", "after", "nach", "à", "a", "para"})
_SAME_SUBJECT = 0.35
_BRIEF_WORDS = 60
"""In a text this short, each figure and each name that it takes from the request is about its one subject."""


def compare_wording(one: str, other: str, context: Context) -> Relation:
    ours, theirs = context.once(_read, one), context.once(_read, other)
    if ours.terms.negations == theirs.terms.negations and ours.terms.all == theirs.terms.all != ():
        return Relation("same", 1.0, 1.0, 1.0)
    if max(ours.length, theirs.length) <= _BRIEF_WORDS and _have_other_specifics(ours, theirs, context):
        return CONFLICT
    if _exchanges_two_words(one.casefold().split(), other.casefold().split()):
        return CONFLICT
    found = (*find_clashes(ours, theirs, context), *find_clashes(theirs, ours, context))
    if strength := max((clash.strength for clash in found if clash.is_sure), default=0):
        return Relation("conflict", contradiction=strength)
    shared = overlap(ours.terms.keys, theirs.terms.keys)
    if shared < _SAME_SUBJECT and context.models.similarity(one, other, ours.language) < _SAME_SUBJECT:
        return FREE
    return Relation("same", shared, shared, 1.0)


def swaps_a_word(one: str, other: str, context: Context) -> bool:
    """Whether two texts are the same but for one term, which is no synonym as far as the NLI model can tell."""
    ours, theirs = (context.once(_read, text) for text in (one, other))
    own = [clashes.unmatched(*sides).all for sides in ((ours.terms, theirs.terms), (theirs.terms, ours.terms))]
    if [len(terms) for terms in own] != [1, 1] or max(ours.length, theirs.length) > _BRIEF_WORDS:
        return False
    if not context.models.reads(ours.language, theirs.language) or own[0][0].value or own[1][0].value:
        return True
    return min(entailment for entailment, _ in context.models.infer_all([(one, other), (other, one)])) < 0.5


def _exchanges_two_words(ours: list[str], theirs: list[str]) -> bool:
    """Whether two words have changed places, as in "from Paris to London" and "from London to Paris"."""
    moved = [at for at, pair in enumerate(zip(ours, theirs, strict=False)) if pair[0] != pair[1]]
    if len(moved) != 2 or sorted(ours) != sorted(theirs):
        return False
    return bool(_DIRECTED.intersection(ours[moved[0] + 1 : moved[1]]))


def _read(text: str, context: Context) -> Prose:
    return read_prose(text, context.ask.language)


def _have_other_specifics(one: Prose, other: Prose, context: Context) -> bool:
    ours, theirs = clashes.unmatched(one.terms, other.terms), clashes.unmatched(other.terms, one.terms)
    rivals = clashes.rival_values(ours.values, theirs.values)
    if any(mine.unit.dimension == yours.unit.dimension and mine.is_date == yours.is_date for mine, yours in rivals):
        return True
    return all(any(_is_taken_from_request(term, context) for term in terms.all) for terms in (ours, theirs))


def _is_taken_from_request(term: Term, context: Context) -> bool:
    """Whether a term is an identifier, or a word that the request writes as a name."""
    if term.value:
        return False
    return any(map(str.isdigit, term.key)) or term.written.casefold() in context.names

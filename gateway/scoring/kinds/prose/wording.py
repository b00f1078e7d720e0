"""Compares two texts that may be worded freely, such as a message or a search query, by their specifics alone."""

from collections.abc import Hashable, Iterable
from itertools import product

from gateway.models.turns import checkpoint
from gateway.scoring.ballots import CONFLICT, FREE, Relation
from gateway.scoring.context import Context, plain_words
from gateway.scoring.kinds.prose.specifics import find_clashes
from gateway.text import clashes
from gateway.text.prose import Prose, read_prose
from gateway.text.terms import Term, Terms, overlap

Pair = tuple[str, str]

_DIRECTED = frozenset({"to", "into", "from", "by", "than", "before", "after", "nach", "à", "a", "para"})
_SAME_SUBJECT = 0.35
_BRIEF_WORDS = 60
"""In a text this short, each figure and each name that it takes from the request is about its one subject."""
_MAX_SCREENED_PAIRS = 100
_NEAR, _NEARLY_EQUAL = 0.6, 0.9


def compare_wording(one: str, other: str, context: Context) -> Relation:
    """Texts that do not clash are the same, unless they are about different things."""
    found = compare_specifics(one, other, context)
    if found.stance != "same" or found.confirmed >= _SAME_SUBJECT:
        return found
    is_related = context.models.similarity(one, other, context.once(_read, one).language) >= _SAME_SUBJECT
    return found._replace(entailment=1.0) if is_related else FREE


def compare_specifics(one: str, other: str, context: Context, *, is_harmless: bool = False) -> Relation:
    """Texts are the same unless they clash. With `is_harmless`, a model has cleared the words that they differ in."""
    ours, theirs = context.once(_read, one), context.once(_read, other)
    if ours.terms.negations == theirs.terms.negations and ours.terms.all == theirs.terms.all != ():
        return Relation("same", 1.0, 1.0, 1.0)
    if max(ours.length, theirs.length) <= _BRIEF_WORDS and _have_other_specifics(ours, theirs, context):
        return CONFLICT
    if _exchanges_two_words(one.casefold().split(), other.casefold().split()):
        return CONFLICT
    if not is_harmless and _may_clash(ours, theirs):
        found = (*find_clashes(ours, theirs, context), *find_clashes(theirs, ours, context))
        if strength := max((clash.strength for clash in found if clash.is_sure), default=0):
            return Relation("conflict", contradiction=strength)
    shared = overlap(ours.terms.keys, theirs.terms.keys)
    return Relation("same", shared, shared, min(1.0, shared / _SAME_SUBJECT))


def examples_for(pairs: Iterable[Pair], context: Context) -> dict[Pair, Pair]:
    """Find the pairs of sentences that differ by a harmless change of a word, each with an example of its change.

    A list repeats its changes, such as "buyer" for "customer", so the NLI model reads one example of each. Where it
    finds any sign of a contradiction, the pairs are left out, to be read one by one. An example stands only for
    sentences much like it: to lift a box is to raise it, but to lift a tariff is not.
    """
    by_change: dict[Hashable, dict[frozenset[str], Pair]] = {}
    examples: dict[Pair, Pair] = {}
    for pair in sorted(pairs):
        checkpoint()
        one, other = (context.once(_read, text) for text in pair)
        if change := _change_between(one, other, context):
            known, setting = by_change.setdefault(change, {}), _plain_keys(one.terms) & other.terms.keys
            like = next((it for it in known if overlap(it, setting) >= _NEAR), setting)
            examples[pair] = known.setdefault(like, pair)
    found = zip(examples.items(), context.models.infer_all(list(examples.values())), strict=True)
    return {pair: example for (pair, example), (_, contradiction) in found if contradiction < 0.5}


def _plain_keys(terms: Terms) -> frozenset[str]:
    """Leave out the figures and names. The first word's capital makes it a name only if a name follows."""
    first = terms.all[:1] if not any(it.is_name for it in terms.all[1:2]) else ()
    return frozenset(it.key for it in terms.all if it.key.isalpha() and (not it.is_name or it in first))


def _change_between(one: Prose, other: Prose, context: Context) -> Hashable:
    """Say which words differ and how the rest has moved, if one word is swapped and it is no name or figure."""
    ours, theirs = one.terms, other.terms
    if not len(one.sentences) == len(other.sentences) == 1 or ours.negations != theirs.negations:
        return None
    own = ours.keys - theirs.keys, theirs.keys - ours.keys
    if not (_is_one_swap(*own) and context.models.reads(one.language, other.language)):
        return None
    for terms, keys in zip((ours, theirs), own, strict=True):
        # The first word's capital does not make it a name.
        if any(it.key in keys and (not it.key.isalpha() or (at and it.is_name)) for at, it in enumerate(terms.all)):
            return None
    mine, yours = ([it.key for it in terms.all if it.key in ours.keys & theirs.keys] for terms in (ours, theirs))
    order = () if mine == yours else (*map(mine.index, mine), -1, *map(mine.index, yours))
    words = [frozenset(plain_words(prose.text).split()) for prose in (one, other)]
    return frozenset((words[0] - words[1], words[1] - words[0])), order


def _is_one_swap(ours: frozenset[str], theirs: frozenset[str]) -> bool:
    """Whether one word of either stands against one or two of the other."""
    return len(ours) * len(theirs) in (1, 2)


def _may_clash(one: Prose, other: Prose) -> bool:
    """A sure clash takes a figure of its own in each text, or two sentences that are nearly one."""
    if len(one.sentences) * len(other.sentences) > _MAX_SCREENED_PAIRS:
        return True
    sides = (one.terms, other.terms), (other.terms, one.terms)
    if all(not all(map(theirs.has_value, ours.values)) for ours, theirs in sides):
        return True
    pairs = product(one.sentences, other.sentences)
    return any(ours.text != theirs.text and _are_nearly_one(ours.terms, theirs.terms) for ours, theirs in pairs)


def _are_nearly_one(ours: Terms, theirs: Terms) -> bool:
    """Whether two sentences differ only in a negation, in order or figures, in a word, or in names."""
    if ours.negations != theirs.negations:
        return overlap(ours.keys, theirs.keys) >= _NEAR or ours.words == theirs.words
    if ours.words == theirs.words or _is_one_swap(ours.words - theirs.words, theirs.words - ours.words):
        return True
    names = [
        {it.key for it in one.all if it.key not in other.keys and it.is_specific}
        for one, other in ((ours, theirs), (theirs, ours))
    ]
    return all(names) and overlap(ours.keys - names[0], theirs.keys - names[1]) >= _NEARLY_EQUAL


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
    sides = (one.terms, other.terms), (other.terms, one.terms)
    if not all(any(not theirs.has(it) for it in context.once(_specifics, ours)) for ours, theirs in sides):
        return False
    ours, theirs = (clashes.unmatched(*side) for side in sides)
    rivals = clashes.rival_values(ours.values, theirs.values)
    if any(mine.unit.dimension == yours.unit.dimension and mine.is_date == yours.is_date for mine, yours in rivals):
        return True
    return all(any(_is_taken_from_request(term, context) for term in terms.all) for terms in (ours, theirs))


def _specifics(terms: Terms, context: Context) -> list[Term]:
    return [term for term in terms.all if term.value or _is_taken_from_request(term, context)]


def _is_taken_from_request(term: Term, context: Context) -> bool:
    """Whether a term is an identifier, or a word that the request writes as a name."""
    if term.value:
        return False
    return any(map(str.isdigit, term.key)) or term.written.casefold() in context.names

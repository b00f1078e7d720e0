"""Finds passages whose words suggest that they contradict a statement, by a value, a name or a negation."""

from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from gateway.checks.grounding.context import Passage
from gateway.checks.grounding.retrieval import Retrieval
from gateway.text.clashes import unmatched_names
from gateway.text.cues import cue
from gateway.text.language import Language
from gateway.text.terms import Term, Terms, read_terms

_CLEAR_LEAD = 0.15
_SAME_SUBJECT = 0.4
_SAME_CLAIM = 0.75
_SUBJECT_TERMS = 2
_BOUND = cue(
    r"""\b(?P<denied>not? )?(?:(?P<above>over|above|after|beyond|at least|exceeding
    |(?:more|greater|older|later|longer) than)
    |under|below|before|within|up to|at most|(?:less|fewer|younger|earlier|shorter) than)(?= (?P<rest>.{1,30}))"""
)


class Conflict(NamedTuple):
    strength: float
    """How surely the passage speaks of the same thing as the statement, from 0 to 1."""
    passage: Passage


def strongest(*found: Iterator[Conflict]) -> Conflict | None:
    return max((one for conflicts in found for one in conflicts), key=lambda one: one.strength, default=None)


def swapped_facts(retrieval: Retrieval, *, values: bool) -> Iterator[Conflict]:
    """The passage that best fits the rest of the statement has another value, or name, in this one's place."""
    statement, context = retrieval.statement, retrieval.context
    for fact in [[term] for term in statement.terms.all if term.value] if values else _names(statement.terms):
        rest = statement.around(fact[0].key) - {term.key for term in fact}
        if statement.topic.all:
            rest = frozenset(key for key in rest if key in context)
        fits = context.coverage(rest, about=1)
        holders = [passage for passage in retrieval.candidates if _holds(passage, fact)]
        if any(_in_place(fact, statement.terms, passage) for passage in holders):
            continue
        needed = max([_SAME_SUBJECT, *(fits[passage.at] + _CLEAR_LEAD for passage in holders)])
        for passage in retrieval.candidates:
            if fits[passage.at] >= needed and _has_rival(passage, fact, retrieval):
                yield Conflict(float(fits[passage.at]), passage)


def flipped_negations(retrieval: Retrieval) -> Iterator[Conflict]:
    """One side denies what the other affirms, in every passage that fits the statement best."""
    statement = retrieval.statement
    keys = statement.terms.keys if statement.kind in ("yes", "no") else statement.keys
    fits = retrieval.context.coverage(keys, about=1)
    best = fits.max()
    fitting = [passage for passage in retrieval.candidates if fits[passage.at] > best - 0.05 and not passage.piece.flag]
    most = max((len(keys & passage.terms.keys) for passage in fitting), default=0)
    closest = [passage for passage in fitting if len(keys & passage.terms.keys) == most]

    def flips(passage: Passage) -> bool:
        shared = statement.terms.keys & passage.terms.keys
        ours, theirs = shared & statement.denied, shared & passage.denied
        return not (ours and theirs) and 3 * len(ours | theirs) >= len(shared) > 0

    if (
        closest
        and best >= _SAME_CLAIM
        and all(map(flips, closest))
        and not _is_other_side_of_bound(retrieval, closest[0])
    ):
        yield Conflict(float(best), closest[0])


def flipped_bounds(retrieval: Retrieval) -> Iterator[Conflict]:
    """The same is said of the other side of a value, and no passage speaks of this side."""
    statement, best = retrieval.statement, retrieval.nearest[0]
    if statement.denied or best.denied or not _is_other_side_of_bound(retrieval, best):
        return
    # One term apart: the word for the side.
    if len(statement.terms.missing_from(best.terms).keys) <= 1:
        yield Conflict(retrieval.covered, best)


def borrowed_facts(retrieval: Retrieval) -> Iterator[Conflict]:
    """What a passage says of one kind of thing ("standard shipping") is said of another that the context knows."""
    terms = retrieval.statement.terms
    if any(terms.share_in(passage.terms) == 1 for passage in retrieval.candidates):
        return
    for kind, thing in pairwise(term.key for term in terms.all[:_SUBJECT_TERMS]):
        kinds = {passage: _kinds_of(thing, passage) for passage in retrieval.candidates if not passage.piece.flag}
        own = [passage for passage, found in kinds.items() if kind in found]
        for passage, found in kinds.items():
            lacks_only_the_kind = terms.missing_from(passage.terms).keys == {kind} and kind not in passage.about
            if own and found - terms.keys and lacks_only_the_kind and len(terms.keys) > 2:
                yield Conflict(retrieval.covered, max(own, key=lambda one: terms.share_in(one.terms)))


def _kinds_of(thing: str, passage: Passage) -> set[str]:
    """Return the words that stand right before the thing in the passage's subject."""
    pairs = pairwise(passage.terms.all[:_SUBJECT_TERMS])
    return {one.key for one, two in pairs if two.key == thing and f"{one.written} {two.written}" in passage.piece.text}


def _is_other_side_of_bound(retrieval: Retrieval, passage: Passage) -> bool:
    statement = retrieval.statement
    ours = set(_sides(statement.text, statement.language)) if statement.terms.values else set()
    opposite = {(key, not above) for key, above in ours} - ours
    if opposite.isdisjoint(_sides(passage.said, passage.language)):
        return False
    return all(ours.isdisjoint(_sides(one.said, one.language)) for one in retrieval.candidates)


def _sides(text: str, language: Language) -> Iterator[tuple[str, bool]]:
    """Yield each bounded value's key, and whether what lies above it is meant: models confuse "over" and "under"."""
    for bound in _BOUND.finditer(text):
        if (terms := read_terms(bound["rest"], language).all) and terms[0].value:
            yield terms[0].key, bool(bound["above"]) != bool(bound["denied"])


def _names(terms: Terms) -> list[list[Term]]:
    return [list(run) for is_name, run in groupby(terms.all, key=lambda term: term.is_name) if is_name]


def _holds(passage: Passage, fact: list[Term]) -> bool:
    if fact[0].value:
        return passage.terms.has(fact[0])
    return len(unmatched_names(Terms(fact), passage.terms) - passage.about) < len({term.key for term in fact})


def _in_place(fact: list[Term], terms: Terms, passage: Passage) -> bool:
    """Whether the passage has the fact beside the same word."""
    same = [term for term in passage.terms.all if Terms(fact).has(term)]
    return bool(same and not passage.label) and bool(_neighbours(fact, terms) & _neighbours(same[:1], passage.terms))


def _has_rival(passage: Passage, fact: list[Term], retrieval: Retrieval) -> bool:
    statement = retrieval.statement
    others = passage.terms.missing_from(statement.terms).without(statement.topic)
    if value := fact[0].value:
        kin = [other for other in others.values if value.rivals(other) and value.is_date == other.is_date]
        if any(other.unit.dimension == value.unit.dimension != "" for other in kin):
            return True
        rivals = [[term] for term in others.all if term.value in kin]
    else:
        rivals = [run for run in _names(passage.terms) if all(term.key in others.names for term in run)]
    if statement.topic.all:
        return bool(rivals)
    if passage.label:
        return bool(rivals and statement.keys.intersection(passage.label.keys))
    return any(_neighbours(fact, statement.terms) & _neighbours(rival, passage.terms) for rival in rivals)


def _neighbours(fact: list[Term], terms: Terms) -> set[tuple[str, str]]:
    return terms.beside(terms.all.index(fact[0]), terms.all.index(fact[-1]))

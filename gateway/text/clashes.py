"""Disagreements that the words themselves show, with no model: a changed value, a changed name, a negation."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import pairwise

from gateway.text.terms import Terms, overlap
from gateway.text.values import Value

SAME_FRAME = 0.75
"""From this overlap up, two sentences are one statement with something swapped."""
_MIN_CUT_LETTERS = 6
"""A shorter word may begin another by chance."""
_MAX_LOOKED_AT = 3
_MAX_FAMILIAR_LETTERS = 4
_COMMUTATIVE = frozenset({"time", "plus", "multipli"})
"""These are stems. "x" is not among them, since it is also a variable: 3x^2 is not 2x^3."""


def frame_overlap(one: Terms, other: Terms) -> float:
    """How alike two statements are apart from their values."""
    return overlap(one.words, other.words)


def rival_values(ours: Sequence[Value], theirs: Sequence[Value]) -> list[tuple[Value, Value]]:
    return [(one, other) for one in ours for other in theirs if one.rivals(other)]


def swaps_a_value(one: Terms, other: Terms) -> bool:
    """Whether different values fill the same place: the words on both sides are equal, or one side and the frame."""
    if moves_values(one, other):
        return True
    ours, theirs = one.missing_from(other).values, other.missing_from(one).values
    rivals = rival_values(ours, theirs)
    if rivals and frame_overlap(one, other) >= SAME_FRAME:
        return True
    return any(_neighbours(one, mine) == _neighbours(other, yours) != ("", "") for mine, yours in rivals)


def swaps_a_neighbour(one: Terms, other: Terms) -> bool:
    """Whether a shared term has a different one beside it in each: "North Dakota" and "South Dakota"."""

    def places(ours: Terms, theirs: Terms) -> set[tuple[str, str]]:
        own = unmatched(ours, theirs).keys
        pairs = [(a.key, b.key) for a, b in pairwise(ours.all) if a.is_name == b.is_name or a.value or b.value]
        return {("before", b) if a in own else ("after", a) for a, b in pairs if (a in own) != (b in own)}

    return bool(places(one, other) & places(other, one))


def replaces_a_term(one: Terms, other: Terms) -> bool:
    """Whether the two are one sequence of terms but for a single place, even if the terms there occur elsewhere too."""
    if not 1 < len(one.all) == len(other.all):
        return False
    changed = [pair for pair in zip(one.all, other.all, strict=True) if pair[0].key != pair[1].key]
    return len(changed) == 1 and bool(unmatched(Terms(changed[0][:1]), Terms(changed[0][1:])).all)


def look_alike(one: Terms, other: Terms) -> bool:
    """Whether each has a word of its own that is spelt much like the other's, which fools a model."""
    ours, theirs = (sorted(unmatched(*sides).words)[:_MAX_LOOKED_AT] for sides in ((one, other), (other, one)))
    return any(
        mine[:3] == yours[:3]
        and (mine in one.names or not (mine in yours or yours in mine))
        and SequenceMatcher(None, mine, yours).ratio() >= 0.7
        for mine in ours
        for yours in theirs
    )


def flips_negation(one: Terms, other: Terms) -> bool:
    return one.keys == other.keys and bool(one.keys) and (one.negations - other.negations) % 2 == 1


def in_order(one: Terms, other: Terms) -> bool:
    """Whether shared words come in one order: "A beat B" has the terms of "B beat A"."""
    shared = one.words & other.words
    ours, theirs = ([*dict.fromkeys(term.key for term in terms.all if term.key in shared)] for terms in (one, other))
    return ours == theirs


def unmatched_names(one: Terms, other: Terms) -> set[str]:
    """Names that the other lacks, even as another spelling or as initials."""
    missing = set(one.names) - other.keys
    if not missing:
        return missing
    ours = one.initials
    abbreviated = [name for name in other.name_letters if name in ours and len(name) > 1]
    covered = {one.all[ours.index(short) + step].key for short in abbreviated for step in range(len(short))}
    return {
        name
        for name in missing - covered
        if not (len(name) > 1 and name in other.initials)
        and not (len(name) > 5 and name in other.unspaced)
        and not _is_respelt(name, other)
    }


def unmatched(one: Terms, other: Terms) -> Terms:
    """Terms that the other lacks, even in another spelling, cut short or as initials."""
    missing = one.missing_from(other)
    if not missing.all:
        return missing
    spelt_otherwise = set(missing.names) - unmatched_names(one, other) | _familiar_forms(one, other)
    found = {key for key in missing.words if key in spelt_otherwise or _is_cut_or_joined(key, other)}
    return Terms([term for term in missing.all if term.key not in found]) if found else missing


def _familiar_forms(one: Terms, other: Terms) -> set[str]:
    """First names that are cut short before a shared surname: "Pat Walshe" or "P. Walshe" for "Patrick Walshe"."""
    before = other.name_before
    pairs = ((first.key, before[last.key]) for first, last in pairwise(one.all) if last.key in before)
    return {ours for ours, theirs in pairs if ours.isalpha() and _is_short_for(*sorted((ours, theirs), key=len))}


def _is_short_for(short: str, long: str) -> bool:
    return len(short) <= _MAX_FAMILIAR_LETTERS and long.startswith(short[:3]) and len(long) > len(short)


def _is_cut_or_joined(word: str, other: Terms) -> bool:
    """Whether the other has the word cut short or extended, as with "Postgres" and "PostgreSQL", or a footnote."""
    if not word.isalpha() or not word.isascii():
        return False
    if len(word) > 3 and word in other.unnumbered:
        return True
    if len(word) < _MIN_CUT_LETTERS:
        return False
    cuts = [word[:size] for size in range(max(_MIN_CUT_LETTERS, len(word) - 3), len(word))]
    return f" {word}" in other.run_together or not other.keys.isdisjoint(cuts)


def moves_values(one: Terms, other: Terms) -> bool:
    """Whether equal values have changed places among equal words. In "2 or 3" or "2 times 3" they share a place."""
    if len(one.values) < 2 or one.keys != other.keys or not in_order(one, other):
        return False
    ours, theirs = (
        {(_neighbours(terms, value, _COMMUTATIVE), value.key) for value in terms.values} for terms in (one, other)
    )
    return ours != theirs and {place for place, _ in ours} == {place for place, _ in theirs}


def _is_respelt(name: str, other: Terms) -> bool:
    """Whether the other has a long name spelt nearly alike. Short ones, such as Iran and Iraq, are close by chance."""
    if len(name) <= 7 or not name.isalpha():
        return False
    ours = frozenset(name)
    # A letter that only one of them uses is a difference, and counting those is much quicker than matching.
    return any(
        SequenceMatcher(None, name, spelling).quick_ratio() >= 0.9
        for spelling, theirs in other.name_letters.items()
        if len(spelling) > 7 and 10 * len(ours ^ theirs) <= len(name) + len(spelling)
    )


def _neighbours(terms: Terms, value: Value, skipped: frozenset[str] = frozenset()) -> tuple[str, str]:
    at = next(index for index, term in enumerate(terms.all) if term.value is value)
    before, after = (
        next((term.key for term in side if not term.value and term.key not in skipped), "")
        for side in (reversed(terms.all[:at]), terms.all[at + 1 :])
    )
    return before, after

"""Compares two claims on what they add to the request.

A differing yes or no, item, formula or value decides, whatever the wording. Only what those leave open is weighed by
`weighing`.
"""

import re
from itertools import dropwhile, islice, product

from gateway.scoring.ballots import CONFLICT, DIFFER, FREE, SAME, Relation
from gateway.scoring.context import Context
from gateway.scoring.kinds.exact import compare_formulas, compare_lists, formulas_in, items_of
from gateway.scoring.kinds.prose.claims import ProseClaim
from gateway.scoring.kinds.prose.weighing import weigh
from gateway.text import clashes
from gateway.text.code.formulas import is_formula
from gateway.text.terms import Terms
from gateway.text.values import Value
from gateway.text.values.units import UNITS

_MAY_BE_A_VALUE = 0.3
_LAST_ITEM = re.compile(r" (?:and|und|et|y|e|&) |[、和]")
_SIGNS = "+-#\u266f\u266d"
_MEANT_CASE = re.compile(r"\b[a-z]+[A-Z]|\b[A-Z][a-z]\b.*\b[A-Z]{2}\b|\b[A-Z]{2}\b.*\b[A-Z][a-z]\b")
_PASSIVE = re.compile(r"\b(?:is|are|was|were|been) \w+ by\b")


def compare_claims(one: ProseClaim, other: ProseClaim, context: Context) -> Relation:
    """The claims are sorted first, so that the result does not depend on their order."""
    return context.once(_compare, *sorted((one, other), key=lambda claim: (len(claim.added.all), claim.text)))


def _compare(short: ProseClaim, long: ProseClaim, context: Context) -> Relation:
    for rule in (_by_polarity, _by_formulas, _by_marks, _by_items, _by_words, _by_values, _by_names):
        if found := rule(short, long, context):
            return found
    return FREE if context.intent.is_open else weigh(short, long, context)


def _by_polarity(short: ProseClaim, long: ProseClaim, context: Context) -> Relation | None:
    if short.polarity is not None and long.polarity is not None:
        if short.polarity != long.polarity:
            return CONFLICT
        return SAME if not short.added.all or context.intent.yes_no > 0.5 else None
    if short.leaning is None or short.leaning != long.leaning or short.terms.keys == long.terms.keys:
        return None
    # Two denials of the same words may still deny different things.
    return SAME if context.intent.yes_no > 0.5 and not clashes.replaces_a_term(short.terms, long.terms) else None


def _by_formulas(short: ProseClaim, long: ProseClaim, context: Context) -> Relation | None:
    """Symbols and their order carry meaning that terms do not."""
    ours, theirs = (formulas_in(claim.text) - formulas_in(context.ask.text) for claim in (short, long))
    if not (ours and theirs):
        is_unmatched = (ours or theirs) and not all(claim.added.values for claim in (short, long))
        return DIFFER if is_unmatched and any(map(is_formula, ours | theirs)) and context.intent.amount > 0.5 else None
    if ours <= theirs or theirs <= ours:
        return None
    if len(ours) == len(theirs) == 1:
        found = compare_formulas(min(ours), min(theirs), context)
        return found if found.stance == "same" or context.intent.closed > 0.5 else DIFFER
    return DIFFER


def _by_marks(short: ProseClaim, long: ProseClaim, context: Context) -> Relation | None:
    """A sign, a capital or a digit makes another thing of a name, and the models see none of them."""
    if not long.is_bare:
        return None
    ours, theirs = ({it.written for it in claim.added.all if not it.value} for claim in (short, long))
    for one, other in product(ours - theirs, theirs - ours):
        if one.rstrip(_SIGNS) == other.rstrip(_SIGNS) and len(ours) == len(theirs):
            return CONFLICT
        if one.casefold() == other.casefold() and len(short.text.split() + long.text.split()) == 2:
            return DIFFER if _MEANT_CASE.search(f"{one} {other}") else None
    return CONFLICT if ours != theirs and all(len(it) == 1 and min(it).isdigit() for it in (ours, theirs)) else None


def _by_words(short: ProseClaim, long: ProseClaim, context: Context) -> Relation | None:
    one, other = short.terms, long.terms
    if not (one.all or other.all) and short.polarity == long.polarity:
        if short.text.casefold().strip(" .!*") == long.text.casefold().strip(" .!*"):
            return SAME
        # The models read two different symbols as the same unknown one.
        return None if any(map(str.isalnum, short.text + long.text)) else CONFLICT
    if clashes.flips_negation(one, other):
        return CONFLICT
    if one.negations != other.negations or short.polarity != long.polarity or not one.all:
        return None
    if not (one.missing_from(other).all or other.missing_from(one).all):
        if len(one.names) > 1 and bool(_PASSIVE.search(short.text)) != bool(_PASSIVE.search(long.text)):
            return DIFFER if clashes.in_order(one, other) else None  # "A beat B" and "A was beaten by B".
        is_changed = clashes.swaps_a_value(one, other) or clashes.replaces_a_term(one, other)
        return SAME if clashes.in_order(one, other) and not is_changed else None
    names_one_thing = short.added.names and short.added.keys == long.added.keys and not short.added.values
    is_alike = names_one_thing and not one.negations and not clashes.replaces_a_term(one, other)
    return SAME if is_alike and clashes.in_order(one, other) else None


def _by_items(short: ProseClaim, long: ProseClaim, context: Context) -> Relation | None:
    """Where several things were asked for, one more of them is another answer."""
    are_listed = all(
        any(it.listed and it.start == claim.start for it in claim.prose.sentences) for claim in (short, long)
    )
    is_asked = context.intent.several >= 0.5 or are_listed or context.stated_order
    if not (is_asked or all(_LAST_ITEM.search(claim.text) for claim in (short, long))):
        return None
    ours, theirs = (items_of(claim.prose, claim.start, claim.end, context.ask.given) for claim in (short, long))
    if not (ours and theirs) or len(ours + theirs) == 2:
        return None
    found = compare_lists(ours, theirs, context)
    if not is_asked:  # Whatever was asked, a row of things with one more in it says more.
        are_rows = min(len(ours), len(theirs)) > 1
        is_longer = len(ours) != len(theirs) and max(found.confirmed, found.complete) == 1
        return found.at_worst("differ") if are_rows and is_longer else None
    # One item may be only an example, and a sentence with commas may be no list.
    is_sure = min(len(ours), len(theirs)) > 1 and (found.confirmed > 0 or context.intent.several > 0.8)
    return found if is_sure else found.at_worst("differ")


def _by_values(short: ProseClaim, long: ProseClaim, context: Context) -> Relation | None:
    one, other = short.terms, long.terms
    if clashes.frame_overlap(one, other) == 1 and clashes.swaps_a_value(one, other):
        return CONFLICT
    if not (short.added.values and long.added.values):
        # A translation that drops a figure is another translation.
        lacks_a_figure = bool(one.values) != bool(other.values)
        is_close = lacks_a_figure and clashes.frame_overlap(one, other) >= clashes.SAME_FRAME
        return DIFFER if is_close and context.intent.rewrite > 0.5 else None
    is_only_values = not (short.added.words and long.added.words)
    are_stressed = short.bold.values and long.bold.values and context.intent.closed > 0.5
    intent = context.intent
    if not (is_only_values or are_stressed or intent.value > max(intent.closed / 2, _MAY_BE_A_VALUE)):
        return None
    mine, yours = _asked_for(short, context), _asked_for(long, context)
    lacking = _lacking(mine, other), _lacking(yours, one)
    if any(_leads(ours, mine) and _leads(theirs, yours) for ours, theirs in clashes.rival_values(*lacking)):
        is_said_later = any(
            it.equals(own[0]) and it.unit.dimension == own[0].unit.dimension
            for claim, own in ((long, mine), (short, yours))
            for it in claim.prose.terms.values
        )
        return CONFLICT if one.negations == other.negations and not is_said_later else DIFFER
    if not _agree(mine, yours):
        # One has the other's figure further on, which is no answer unless neither stresses its own.
        return DIFFER if are_stressed or (all(lacking) and not long.prose.terms.has_value(mine[0])) else None
    # Equal values settle it, unless the words beside them are swapped too: "before 1990" and "after 1990".
    own_words = [ours.added.missing_from(theirs.terms).words for ours, theirs in ((short, long), (long, short))]
    is_close = long.is_bare and max(map(len, own_words)) == 1
    is_close = is_close or clashes.frame_overlap(one, other) >= clashes.SAME_FRAME
    is_qualified = all(own_words) and (is_close or _rate_of(short, mine[0]) != _rate_of(long, yours[0]))
    return None if is_qualified or one.negations != other.negations else SAME


def _rate_of(claim: ProseClaim, value: Value) -> str:
    """The period that follows a value, as in "400 mg daily" or "twice a week"."""
    following = dropwhile(lambda term: term.value is not value, claim.terms.all)
    words = (term.written.lower() for term in islice(following, 1, 3))
    return next((word for word in words if word in UNITS or word.endswith("ly")), "")


def _by_names(short: ProseClaim, long: ProseClaim, context: Context) -> Relation | None:
    """Where one thing was asked for and both lead with the same full name, the rest is detail."""
    ours, theirs = short.lead, long.lead
    if len(ours.names) < 2 or ours.names != theirs.names or ours.negations or theirs.negations:
        return None
    has_other_figure = ours.values and theirs.values and not ours.values[0].equals(theirs.values[0])
    is_swapped = clashes.replaces_a_term(short.terms, long.terms) or clashes.swaps_a_neighbour(ours, theirs)
    return SAME if context.intent.thing > 0.5 and not (has_other_figure or is_swapped) else None


def _asked_for(claim: ProseClaim, context: Context) -> list[Value]:
    """List the claim's values of the sort asked for. Those in bold come first, and then those with a unit."""
    wants_date = context.intent.date > context.intent.amount
    values = [value for value in claim.added.values if value.is_date == wants_date] or list(claim.added.values)
    return sorted(values, key=lambda value: (value not in claim.bold.values, not (wants_date or value.unit.dimension)))


def _lacking(values: list[Value], other: Terms) -> list[Value]:
    """Find the values that the other lacks. A mere count there ("two pipes") does not match "2 hours"."""
    measured = Terms(term for term in other.all if term.value and term.value.unit.dimension)
    dimensions = {value.unit.dimension for value in measured.values}
    return [
        value for value in values if not (measured if value.unit.dimension in dimensions else other).has_value(value)
    ]


def _agree(mine: list[Value], yours: list[Value]) -> bool:
    """Whether the first value of each sort that both give is the same: "3 May 1999" agrees with "1999"."""
    firsts = [pair for pair in clashes.rival_values(mine, yours) if all(map(_leads, pair, (mine, yours)))]
    asked = firsts if mine[0].is_date else firsts[:1]
    return bool(asked) and all(ours.equals(theirs) for ours, theirs in asked)


def _leads(value: Value, values: list[Value]) -> bool:
    """Whether the value is the first of its sort."""
    return value is next(other for other in values if other.rivals(value))

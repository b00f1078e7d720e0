"""Compares two claims on what they add to the request.

A differing yes or no, item, formula or value decides, whatever the wording. Only what those leave open is weighed by
`likeness`.
"""

from gateway.scoring.ballots import CONFLICT, DIFFER, FREE, SAME, Relation
from gateway.scoring.context import Context
from gateway.scoring.kinds.exact import compare_formulas, compare_lists, formulas_in, items_of
from gateway.scoring.kinds.prose.claims import Claim
from gateway.scoring.kinds.prose.likeness import Signs, chance_of_same, signs_of
from gateway.text import clashes
from gateway.text.formulas import is_formula
from gateway.text.terms import Terms
from gateway.text.values import Value

SAME_FROM = 0.68
CONFLICT_UNDER = 0.15
"""Between these two chances of being the same, a pair is unsettled."""
_OUTWEIGHED = 0.4


def compare_claims(one: Claim, other: Claim, context: Context) -> Relation:
    """The result does not depend on the order."""
    return context.once(_compare, *in_order(one, other))


def in_order(one: Claim, other: Claim) -> list[Claim]:
    """The one that adds less comes first."""
    return sorted((one, other), key=lambda claim: (len(claim.added.all), claim.text))


def by_rule(short: Claim, long: Claim, context: Context) -> Relation | None:
    for rule in (_by_polarity, _by_formulas, _by_words, _by_items, _by_values):
        if found := rule(short, long, context):
            return found
    return None


def _compare(short: Claim, long: Claim, context: Context) -> Relation:
    if found := by_rule(short, long, context):
        return found
    if context.intent.is_open:
        return FREE
    signs = signs_of(short, long, context)
    chance = chance_of_same(signs)
    if _is_outweighed(short, long, signs):
        chance = min(chance, _OUTWEIGHED)
    if chance >= SAME_FROM:
        return Relation("same", entailment=chance)
    # Two explanations mostly tell different parts of one truth, so only a contradiction sets them against each other.
    is_opposed = (
        signs.is_contradicted
        or (_is_swapped(signs) and context.intent.rewrite < 0.5)
        or (short.bold.values and long.bold.values)
    )
    if context.intent.closed < 0.5 and not short.is_bare and not is_opposed:
        return Relation("free", entailment=chance)
    is_sure = chance < CONFLICT_UNDER and (context.intent.closed > 0.5 or signs.swapped_word)
    return Relation("conflict", contradiction=1 - chance) if is_sure else Relation("differ", entailment=chance)


def _is_outweighed(short: Claim, long: Claim, signs: Signs) -> bool:
    """However alike they are otherwise, a figure that is all of one answer must be in the other, and so on."""
    lacks_the_figure = short.added.values and not short.added.words and not signs.all_found
    has_other_figure = signs.other_values and not (signs.shared_name or signs.shared_value)
    return bool(lacks_the_figure or has_other_figure or _is_swapped(signs))


def _is_swapped(signs: Signs) -> bool:
    return bool(signs.swapped_neighbour or signs.reordered) and not signs.is_entailed


def _by_polarity(short: Claim, long: Claim, context: Context) -> Relation | None:
    if short.polarity is None or long.polarity is None:
        return None
    if short.polarity != long.polarity:
        return CONFLICT
    return SAME if not short.added.all or context.intent.yes_no > 0.5 else None


def _by_formulas(short: Claim, long: Claim, context: Context) -> Relation | None:
    """Symbols and their order carry meaning that terms do not."""
    ours, theirs = (formulas_in(claim.text) - formulas_in(context.ask.text) for claim in (short, long))
    if not (ours and theirs):
        is_unmatched = (ours or theirs) and not all(claim.added.values for claim in (short, long))
        return DIFFER if is_unmatched and any(map(is_formula, ours | theirs)) and context.intent.amount > 0.5 else None
    if ours <= theirs or theirs <= ours:
        return None
    if len(ours) == len(theirs) == 1:
        found = compare_formulas(min(ours), min(theirs))
        return found if found.stance == "same" or context.intent.closed > 0.5 else DIFFER
    return DIFFER


def _by_words(short: Claim, long: Claim, context: Context) -> Relation | None:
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
        return SAME if clashes.in_order(one, other) and not clashes.swaps_a_value(one, other) else None
    names_one_thing = short.added.names and short.added.keys == long.added.keys and not one.negations
    is_alike = names_one_thing and not short.added.values and clashes.in_order(one, other)
    return SAME if is_alike else None


def _by_items(short: Claim, long: Claim, context: Context) -> Relation | None:
    """Where several things were asked for, one more of them is another answer."""
    if context.intent.several < 0.5:
        return None
    ours, theirs = (items_of(claim.prose, claim.start, claim.end, context.ask.given) for claim in (short, long))
    if not (ours and theirs) or len(ours + theirs) == 2:
        return None
    found = compare_lists(ours, theirs, context)
    return found if min(len(ours), len(theirs)) > 1 else found.at_worst("differ")  # One may be only an example.


def _by_values(short: Claim, long: Claim, context: Context) -> Relation | None:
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
    if not (is_only_values or are_stressed or context.intent.value > 0.5):
        return None
    mine, yours = _asked_for(short, context), _asked_for(long, context)
    lacking = [value for value in mine if not other.has_value(value)], [it for it in yours if not one.has_value(it)]
    if any(_leads(ours, mine) and _leads(theirs, yours) for ours, theirs in clashes.rival_values(*lacking)):
        is_said_later = long.prose.terms.has_value(mine[0]) or short.prose.terms.has_value(yours[0])
        return CONFLICT if one.negations == other.negations and not is_said_later else DIFFER
    if not _agree(mine, yours):
        # One has the other's figure further on, which is no answer unless neither stresses its own.
        return DIFFER if are_stressed or (all(lacking) and not long.prose.terms.has_value(mine[0])) else None
    # Equal values settle it, unless the words beside them are swapped too: "before 1990" and "after 1990".
    own_words = [
        Terms(ours.added.missing_from(theirs.terms).all).words for ours, theirs in ((short, long), (long, short))
    ]
    is_qualified = all(own_words) and (long.is_bare or clashes.frame_overlap(one, other) >= clashes.SAME_FRAME)
    return None if is_qualified or one.negations != other.negations else SAME


def _asked_for(claim: Claim, context: Context) -> list[Value]:
    """Its values of the sort that was asked for. Those in bold come first, and then quantities with a unit."""
    wants_date = context.intent.date > context.intent.amount
    values = [value for value in claim.added.values if value.is_date == wants_date] or list(claim.added.values)
    return sorted(values, key=lambda value: (value not in claim.bold.values, not (wants_date or value.unit.dimension)))


def _agree(mine: list[Value], yours: list[Value]) -> bool:
    """Whether the first value of each sort that both give is the same: "3 May 1999" agrees with "1999"."""
    firsts = [
        (ours, theirs)
        for ours, theirs in clashes.rival_values(mine, yours)
        if _leads(ours, mine) and _leads(theirs, yours)
    ]
    asked = firsts if mine[0].is_date else firsts[:1]
    return bool(asked) and all(ours.equals(theirs) for ours, theirs in asked)


def _leads(value: Value, values: list[Value]) -> bool:
    """Whether it is the first value of its sort."""
    return value is next(other for other in values if other.rivals(value))

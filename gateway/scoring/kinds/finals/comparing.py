"""Compares two final answers by their type. Each is the whole answer, so any word of it may matter."""

import re

from gateway.scoring.ballots import CONFLICT, DIFFER, SAME, Relation
from gateway.scoring.context import Context, plain_words
from gateway.scoring.kinds import prose
from gateway.scoring.kinds.exact import SEPARATOR, compare_formulas, compare_lists, same_values
from gateway.scoring.kinds.finals.labels import is_label
from gateway.scoring.kinds.finals.locating import Final
from gateway.text import clashes
from gateway.text.code.formulas import is_formula
from gateway.text.questions import polarity_of
from gateway.text.terms import Term, Terms, read_terms

_LETTER = re.compile(r"[^\W\d_]")
_BULLET = re.compile(r"^\s*(?:[-*•]|\d{1,2}[.)]) ")
_MEASURE = re.compile(r"(?P<number>-?[\d.,]+)(?:\\?[ ,]?\\(?:text|mathrm)\{ ?(?P<unit>[^{}]+)\}|\^\{?\\circ\}?)?")
"""Matches a number with its unit in LaTeX, which is compared as a value and not as a formula."""
_MAX_ITEM_WORDS = 5
_FEW_TERMS = 6
_SURELY_SAME = 0.9
_MAY_BE_A_LIST = 0.3


def compare_finals(one: Final, other: Final, context: Context) -> Relation:
    is_ranking = len(one.chosen) > 1 and one.chosen == other.chosen and context.asks_for_order
    if is_ranking:
        return SAME if _in_order(one) == _in_order(other) else CONFLICT if context.stated_order else DIFFER
    if one.chosen and other.chosen:
        return SAME if one.chosen == other.chosen else CONFLICT if one.is_marked and other.is_marked else DIFFER
    if one.is_marked and other.is_marked:
        found = context.once(_compare, *sorted((one.said.value, other.said.value)))
        if one.others or other.others:
            found = _compare_parts(one, other, found, context)
    else:
        found = _compare_results(one, other, context)
    return found.at_worst("differ") if one.chosen or other.chosen else found


def _in_order(final: Final) -> list[str]:
    words = plain_words(final.said.value)
    return sorted(final.chosen, key=lambda chosen: (words.find(plain_words(chosen)), chosen))


def _compare_parts(one: Final, other: Final, last: Relation, context: Context) -> Relation:
    """A reply may box the answer to each part of a problem. With fewer boxes, the parts cannot be lined up."""
    if len(one.others) != len(other.others):
        return last.at_worst("differ")
    if last.stance != "same":
        return last
    earlier = (context.once(_compare, *sorted(pair)) for pair in zip(one.others, other.others, strict=True))
    return next((found.at_worst("differ") for found in earlier if found.stance != "same"), last)


def _compare_results(one: Final, other: Final, context: Context) -> Relation:
    """A sentence of working holds other figures beside its result, and those that the request gave are not it."""
    ours, theirs = (_figures(final.said.value, context) for final in (one, other))
    mine, yours = ([_figures(text, context) for text in final.others] for final in (one, other))
    if ours in yours and theirs in mine:
        return SAME
    found = context.once(_compare, *sorted((ours, theirs)))
    shares_a_figure = {ours, *mine, *ours.split(", ")} & {theirs, *theirs.split(", ")} or ours in yours
    # Where a reply has several results, the two that were read may answer different parts.
    has_several = one.others or other.others or ", " in ours + theirs
    return found.at_worst("differ") if shares_a_figure or has_several else found


def _figures(text: str, context: Context) -> str:
    terms = read_terms(text, context.language)
    values = terms.without(context.ask.given).values or terms.values[-1:]
    is_plain = values and not is_formula(text) and context.intent.value > 0.5
    return ", ".join(dict.fromkeys(terms.term_of(value).written for value in values)) if is_plain else text


def _compare(one: str, other: str, context: Context) -> Relation:
    if _is_respelt(one, other):
        return SAME
    if all(measures := [_MEASURE.fullmatch(text) for text in (one, other)]):
        one, other = (f"{found['number']} {found['unit'] or ''}".strip() for found in filter(None, measures))
    if is_formula(one) or is_formula(other):
        found = compare_formulas(one, other, context)
        if found.stance != "differ" or not all(map(_is_plain, (one, other))):
            return found
    if None not in (polarities := {polarity_of(one), polarity_of(other)}):
        return SAME if len(polarities) == 1 else CONFLICT
    if is_label(one, context) and is_label(other, context):
        return SAME if plain_words(one) == plain_words(other) else CONFLICT
    ours, theirs = (read_terms(text, context.language) for text in (one, other))
    return (
        _by_values(one, other, ours, theirs, context)
        or _by_items(one, other, context)
        or _by_tokens(one, other)
        or _by_meaning(one, other, ours, theirs, context)
    )


def _is_plain(text: str) -> bool:
    """Whether a formula can be compared by its terms: it has no operator, and no command but a fraction's."""
    return not re.search(r"[\^+<>√π(|]|\\(?![dt]?frac|text|%|\$)|\w ?-|\d[a-z]\b", text)


def _is_respelt(one: str, other: str) -> bool:
    """Spacing does not count, nor letter case unless it is mixed, as in an identifier."""
    ours, theirs = (re.sub(r" ?([^\w\s]) ?", r"\1", " ".join(text.split())) for text in (one, other))
    is_mixed = any(re.search(r"[a-z][A-Z]", text) for text in (ours, theirs))
    return ours == theirs or (ours.casefold() == theirs.casefold() and not is_mixed)


def _by_values(one: str, other: str, ours: Terms, theirs: Terms, context: Context) -> Relation | None:
    if not (ours.values and theirs.values) or ours.negations != theirs.negations:
        return None
    if not same_values(ours.values, theirs.values):
        return CONFLICT if len(ours.values) == len(theirs.values) == 1 else None
    # Terms leave out leading zeros and operators, which tell a string of bits or an expression from another.
    if len({tuple(re.findall(r"[<>≤≥+*^]|(?<=\d) ?[-/] ?(?=\D)|^0+(?=\d+$)", text)) for text in (one, other)}) > 1:
        return CONFLICT
    own = [clashes.unmatched(*sides).without(context.ask.given).words for sides in ((ours, theirs), (theirs, ours))]
    is_paired_otherwise = len(ours.values) > 1 and not clashes.in_order(ours, theirs)
    return None if all(own) or is_paired_otherwise else SAME


def _by_items(one: str, other: str, context: Context) -> Relation | None:
    sides = [[part for part in SEPARATOR.split(text.strip("[]{}")) if part.strip()] for text in (one, other)]
    fewest, most = sorted(map(len, sides))
    if not fewest or most < 2 or any(len(part.split()) > _MAX_ITEM_WORDS for side in sides for part in side):
        return None
    is_words = bool(_LETTER.search(one) and _LETTER.search(other))
    if fewest < 2 and is_words and context.intent.several < _MAY_BE_A_LIST and not re.search(r" and |\n", one + other):
        return None  # "Paris, France" is one thing.
    ours, theirs = ([_item(part, context) for part in side] for side in sides)
    # Figures in brackets or in rows have an order of their own, and so has any list in which an item comes twice.
    is_array = not is_words and (one[0] in "([" or other[0] in "([" or "\n" in one + other)
    return compare_lists(ours, theirs, context, is_ordered=is_array or len({it.keys for it in ours}) < len(ours))


def _item(text: str, context: Context) -> Terms:
    """A function word or a symbol is an item too."""
    terms = read_terms(_BULLET.sub("", text), context.language)
    return terms if terms.all else Terms([Term(text.strip().casefold())])


def _by_tokens(one: str, other: str) -> Relation | None:
    """Symbols, figures and codes have no other wording, and nor has a change of order."""
    if not (_LETTER.search(one) and _LETTER.search(other)):
        return None if _LETTER.search(one + other) else CONFLICT
    ours, theirs = plain_words(one).split(), plain_words(other).split()
    both = one + other
    if both.isascii() and " " not in both:
        if not both.isalpha():
            return SAME if ours == theirs and re.fullmatch(r"[\w-]+", both) else CONFLICT
        if ours == theirs or both.isupper():  # An identifier in another letter case, or two codes.
            return CONFLICT
    return CONFLICT if ours != theirs and sorted(ours) == sorted(theirs) else None


def _by_meaning(one: str, other: str, ours: Terms, theirs: Terms, context: Context) -> Relation:
    found = prose.relate_texts(one, other, context)
    if found.stance == "free":
        return DIFFER if context.intent.closed > 0.5 or max(len(ours.all), len(theirs.all)) <= _FEW_TERMS else found
    is_one_word = len(ours.all) == len(theirs.all) == 1 and ours.keys != theirs.keys
    if found.stance == "differ" and is_one_word and found.entailment < 0.5:
        return CONFLICT
    mine, yours = ours.missing_from(theirs), theirs.missing_from(ours)
    if found.stance == "same" and mine.values and yours.values:
        return DIFFER
    is_swapped = mine.all and yours.all
    is_changed = is_swapped or (ours.values and theirs.values and not same_values(ours.values, theirs.values))
    return DIFFER if found.stance == "same" and is_changed and found.entailment < _SURELY_SAME else found

"""Compares short answers that have a type: values as values, formulas as formulas, and lists item by item."""

import re
from collections import Counter
from collections.abc import Sequence

from gateway.scoring.ballots import CONFLICT, DIFFER, SAME, Relation
from gateway.scoring.context import Context
from gateway.text import clashes
from gateway.text.code.formulas import is_formula, plain_formula
from gateway.text.cues import cue
from gateway.text.language import Language
from gateway.text.markdown import stressed
from gateway.text.prose import Prose
from gateway.text.terms import Terms, read_terms
from gateway.text.values import Value

SEPARATOR = cue(
    r"(?:,(?!\d{3}\b)|[;\n、\uff0c]| [>→](?= )| ->)\s*(?:(?:and|und|et|y|e) )?| (?:and|und|et|y|e|&) |[和と]", re.NOFLAG
)

_MAX_ITEM_TERMS = 4
_MAX_PAIRED_ITEMS = 30
"""Other spellings are looked for among this many unmatched items, since that takes every pair."""
_SIGNIFICANT = 0.005
"""A figure may be another one rounded, if it keeps three digits."""
_MARKED = re.compile(r"`([^`\n]{1,200})`|\$\$?([^$\n]{0,80}[\\^_][^$\n]{0,80})\$|\\[(\[](.{1,200}?)\\[)\]]")
_BARE = cue(
    r"""\bO\([^\n]{1,40}\)|\w{1,9} ?(?:[<>]=?|[=!]==?) ?\w{1,9}|[\w()]{0,19}(?:[\w)]\^|\\pi|π|√)[^\s,]{0,40}|[=!]==?
    |\b\d{0,4}[a-z] ?[-+] ?\d{1,4}\b(?![\w-])|\(-?\d{1,9}(?:, ?-?\d{1,9}){1,9}\)""",
    re.NOFLAG,
)
_NUMBER = re.compile(r"\W*(?:\\frac\{\d+\}\{)?[\d.,/]+\W*(?<!\))(?:\\text\W.*)?|.*10\^\W?-?\d+.*")
_ASIDE = re.compile(r"\([^()]*\)|(?<=\w)\** ?(?::| [-\u2013\u2014]) .*")


def formulas_in(text: str) -> frozenset[str]:
    """Find the formulas and inline code. A plain number in a formula's markup is left to be compared as a value."""
    marked = ["".join(groups) for groups in _MARKED.findall(text)]
    written = (plain_formula(found.rstrip(".*")) for found in marked or _BARE.findall(text))
    return frozenset(found for found in written if found and not _NUMBER.fullmatch(found))


def compare_formulas(one: str, other: str, context: Context) -> Relation:
    if plain_formula(one) == plain_formula(other):
        return SAME
    found = context.models.equivalent(one, other) if is_formula(one) or is_formula(other) else None
    return DIFFER if found is None else SAME if found else CONFLICT


def same_values(ours: Sequence[Value], theirs: Sequence[Value]) -> bool:
    """Compare the values in order, except that a date's parts may come in any order."""
    if any(value.unit.dimension == "month" for value in ours):
        ours, theirs = (sorted(values, key=lambda value: value.unit.dimension) for values in (ours, theirs))
    return len(ours) == len(theirs) and all(map(_is_same_value, ours, theirs))


def _is_same_value(one: Value, other: Value) -> bool:
    is_rounded = one.low % 1 and other.low % 1 and abs(one.base - other.base) < _SIGNIFICANT * abs(one.base)
    return one.equals_exactly(other) or bool(is_rounded and one.equals(other))


def items_of(prose: Prose, start: int, end: int, given: Terms) -> list[Terms]:
    """The things that a part of a text names: in bullets, in bold or in a row. Empty if it is no plain list."""
    sentences = [sentence for sentence in prose.sentences if start <= sentence.start < end]
    parts = [sentence.text for sentence in sentences if sentence.listed]
    if not parts and sentences:
        bold = [part[1] for part in stressed(sentences[0].text)]
        row = ", ".join(bold) or _ASIDE.sub("", sentences[0].text.rpartition(": ")[2])
        parts = SEPARATOR.split(row)
        if len(parts) == 2 and not bold and ", " in row and len(row.split()) > _MAX_ITEM_TERMS:
            return []  # A sentence with one comma is an answer and a remark.
    items = [_item(part, given, prose.language) for part in parts]
    items = [item for item in items if item.all]
    return items if all(len(item.all) <= _MAX_ITEM_TERMS and not item.negations for item in items) else []


def _item(text: str, given: Terms, language: Language) -> Terms:
    terms = read_terms(_ASIDE.sub("", text), language)
    added = terms.without(given)
    return added if added.all else terms if len(terms.all) <= _MAX_ITEM_TERMS else added


def compare_lists(
    ours: Sequence[Terms], theirs: Sequence[Terms], context: Context, *, is_ordered: bool = False
) -> Relation:
    """Order counts only if it was asked for, or with `is_ordered`."""
    if len(ours) == len(theirs) and all(map(is_same_item, ours, theirs)):
        return SAME
    counts = Counter(item.keys for item in ours), Counter(item.keys for item in theirs)
    extra = [
        [item for item in items if own[item.keys] > others[item.keys]]
        for items, own, others in ((ours, *counts), (theirs, *counts[::-1]))
    ]
    if len(extra[0]) * len(extra[1]) <= _MAX_PAIRED_ITEMS**2:
        for item in list(extra[0]):
            if twin := next((other for other in extra[1] if is_same_item(item, other)), None):
                extra[0].remove(item)
                extra[1].remove(twin)
    if not any(extra):
        return CONFLICT if is_ordered or context.asks_for_order else SAME
    shares = (1 - len(extra[0]) / len(ours), 1 - len(extra[1]) / len(theirs))
    # Words that nothing matched may be other names for the same things.
    may_be_aliases = len(extra[0]) == len(extra[1]) and not any(item.values for item in extra[0])
    return Relation("differ", *shares) if may_be_aliases and min(shares) > 0 else Relation("conflict", *shares, 0, 1)


def is_same_item(one: Terms, other: Terms) -> bool:
    """Whether two items are equal, or one is a shorter form of the other, as "Lennon" is of "John Lennon"."""
    if one.negations != other.negations or not same_values(one.values, other.values):
        return False
    fewer, more = sorted((one, other), key=lambda terms: len(terms.all))
    return bool(fewer.all) and not clashes.unmatched(fewer, more).all

"""Compares two values of one field."""

import re
from collections.abc import Hashable
from typing import Any

from gateway.scoring.ballots import CONFLICT, DIFFER, SAME, Relation
from gateway.scoring.context import Context
from gateway.scoring.kinds.exact import is_same_item
from gateway.scoring.kinds.prose.wording import compare_wording
from gateway.scoring.kinds.structured import roles
from gateway.scoring.kinds.structured.fields import ABSENT, Field
from gateway.text.documents import frozen
from gateway.text.terms import read_terms
from gateway.wire.codec import as_number

_PLAIN_VALUE = re.compile(r"(?!0\d*$)[\w\s.,:/%$€£°-]{1,100}")
_WORDS = re.compile(r"[^\W\d_]+(?:[ ,.'&-]+[^\W\d_]+)*\.?")
SCALES = (1, 5, 10, 100)
_NEAR = 0.2
"""Two estimates are the same within this share of their scale."""
_FEW_STEPS = 5
"""On so short a scale, each step is another answer."""
_MAX_PAIRED_TEXTS = 12
"""Items that are reworded are matched by meaning, pair by pair, up to this many."""


def is_empty(value: Any) -> bool:
    return value is ABSENT or value is None or value in ("", [], [""], {})


def identity(value: Any) -> Hashable:
    """A label's letter case does not count; a path's or an identifier's does."""
    if not isinstance(value, str):
        return frozen(value)
    label = " ".join(value.split())
    return label.casefold() if label.replace(" ", "").isalpha() else label


def compare_scalars(one: Any, other: Any, *, may_respell: bool) -> Relation:
    if identity(one) == identity(other):
        return SAME
    if not all(isinstance(it, str | int | float) and not isinstance(it, bool) for it in (one, other)):
        return CONFLICT
    if (isinstance(one, str) or isinstance(other, str)) and _is_one_value(str(one), str(other)):
        return SAME
    if may_respell and _WORDS.fullmatch(str(one)) and _WORDS.fullmatch(str(other)):
        ours, theirs = read_terms(one, "other"), read_terms(other, "other")
        if is_same_item(ours, theirs):  # "Acme" and "Acme Ltd." may be one company, or two.
            return SAME if len(ours.all) == len(theirs.all) else DIFFER
    return CONFLICT


def _is_one_value(one: str, other: str) -> bool:
    """ "1999-05-03" is "3 May 1999", and 1000 is "1,000". But "007" is not "7", nor is ">5" or "not 5" 5."""
    if not (_PLAIN_VALUE.fullmatch(one) and _PLAIN_VALUE.fullmatch(other)):
        return False
    ours, theirs = read_terms(one, "en"), read_terms(other, "en")
    if ours.words or ours.negations or theirs.negations or ours.keys != theirs.keys or ours.missing_from(theirs).all:
        return False
    return len(ours.keys) == 1 or any(value.unit.dimension == "month" for value in ours.values)


def compare_estimates(one: Any, other: Any, field: Field) -> Relation:
    ours, theirs = as_number(one), as_number(other)
    if ours is None or theirs is None:
        return compare_scalars(one, other, may_respell=False).at_worst("differ")
    largest = max(abs(as_number(value) or 0) for value in field.given)
    scale = as_number(field.schema.get("maximum")) or next((it for it in SCALES if largest <= it), largest)
    nearness = max(0.0, 1 - abs(ours - theirs) / abs(scale))
    is_step = scale <= _FEW_STEPS and scale > 1 and abs(ours - theirs) >= 1
    return Relation("same" if nearness >= 1 - _NEAR - 1e-9 and not is_step else "differ", nearness, nearness, nearness)


def compare_items(one: list[Any], other: list[Any], field: Field, context: Context, *, acts: bool) -> Relation:
    """A list of scalars is a set, unless it holds numbers or its order was asked for."""
    ours, theirs = ([identity(item) for item in items] for items in (one, other))
    if ours == theirs:
        return SAME
    is_tuple = all(as_number(item) is not None for item in (*one, *other)) and not re.search("(?i)ids$", field.name)
    is_ordered = is_tuple or roles.is_ordered(field.name) or context.asks_for_order
    if sorted(map(repr, ours)) == sorted(map(repr, theirs)):
        return (DIFFER if is_tuple else CONFLICT) if is_ordered else SAME
    extra = [
        [it for it in items if identity(it) not in known] for items, known in ((one, set(theirs)), (other, set(ours)))
    ]
    shares = (1 - len(extra[0]) / len(one), 1 - len(extra[1]) / len(other))
    if not any(extra):
        return Relation("differ", *shares)  # One repeats an item.
    if field.is_enum or not all(isinstance(item, str) for items in extra for item in items):
        return Relation("conflict", *shares, 0, 1)
    if roles.is_wording(field.name) or (
        any(" " in it.strip() and not context.mentions(it) for it in extra[0] + extra[1]) and not acts
    ):
        return _by_meaning(one, other, extra, context)
    may_pair = not acts and len(extra[0]) == len(extra[1]) <= _MAX_PAIRED_TEXTS
    twinned = (
        any(compare_scalars(it, twin, may_respell=True).stance == "same" for twin in extra[1]) for it in extra[0]
    )
    return SAME if may_pair and all(twinned) else Relation("conflict", *shares, 0, 1)


def _by_meaning(one: list[Any], other: list[Any], extra: list[list[str]], context: Context) -> Relation:
    """Phrases are split and worded in many ways, so the lists are read as two texts."""
    found = context.once(compare_wording, *sorted("\n".join(f"- {item}" for item in items) for items in (one, other)))
    is_longer = found.stance in ("same", "free") and not all(extra)
    return DIFFER if is_longer else found.at_worst("differ")

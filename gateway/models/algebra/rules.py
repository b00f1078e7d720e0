"""Decides whether two formulas are the same. Only the child process imports this.

math-verify's own `verify` is not used: it ignores case, rounds to six places and takes a pair for a set. Here True
needs a proof by its symbolic test, and False a difference in value or in shape.
"""

import re
from collections.abc import Iterable
from typing import Any

import sympy
from math_verify.grader import sympy_symbolic_eq
from sympy.core.relational import Relational

from gateway.models.algebra.reading import Item, read_items

_UNIT = re.compile(r"(?:\\text\{[^{}]*\}(?:\^\{\d\})?|\^\{\\circ\}|\\%)$")
_MIN_SIGNIFICANT_DIGITS = 3
_DIGITS = 30


def compare(one: str, other: str) -> bool | None:
    """Takes the results of `plain_formula`, and raises if either cannot be read."""
    if (unit := _UNIT.search(one)) and other.endswith(unit[0]):
        one, other = one.removesuffix(unit[0]), other.removesuffix(unit[0])
    (ours, our_joiners), (theirs, their_joiners) = read_items(one), read_items(other)
    has_conditions = any(_is_condition(item.value) for item in ours + theirs)
    if has_conditions and (our_joiners != their_joiners or len(ours) != len(theirs)):
        ours, theirs = _as_one(ours, our_joiners), _as_one(theirs, their_joiners)
    names = [{item.name for item in items} for items in (ours, theirs)]
    if names[0] != names[1] and max(map(len, names)) > 1:
        return None
    if len(ours) != len(theirs):
        return False
    # A bare list may be a sequence or a set of solutions, so another order settles nothing.
    is_bare = our_joiners == their_joiners == {","} and names == [{None}, {None}] and not has_conditions
    if is_bare and _all(map(_same_item, ours, theirs)):
        return True
    for item in ours:
        answers = [_same_item(item, candidate) for candidate in theirs]
        if True not in answers:
            return None if None in answers else False
        del theirs[answers.index(True)]
    return None if is_bare else True


def _all(answers: Iterable[bool | None]) -> bool | None:
    found = set(answers)
    return False if False in found else None if None in found else True


def _is_condition(value: Any) -> bool:
    return isinstance(value, Relational | sympy.And | sympy.Or)


def _as_one(items: list[Item], joiners: set[str]) -> list[Item]:
    if len(items) == 1:
        return items
    if joiners not in ({"or"}, {"and"}):
        raise ValueError("a comma between conditions may mean either")
    connective = sympy.Or if "or" in joiners else sympy.And
    return [Item(None, connective(*map(_as_condition, items)), {})]


def _as_condition(item: Item) -> Any:
    return item.value if item.name is None else sympy.Eq(item.name, item.value, evaluate=False)


def _same_item(one: Item, other: Item) -> bool | None:
    one, other = _without_steps(one), _without_steps(other)
    are_named_apart = None not in (one.name, other.name) and one.name != other.name
    if are_named_apart or _is_condition(one.value) or _is_condition(other.value):
        return _same_condition(one, other)
    return _same_value(one.value, other.value, one, other)


def _without_steps(item: Item) -> Item:
    """`p = 6/36 = 1/6` states its last value, provided that the step holds."""
    if item.name is None or not _is_condition(item.value):
        return item
    if not isinstance(item.value, sympy.Eq) or not _same_value(item.value.lhs, item.value.rhs, item, item):
        raise ValueError("a chain that states more than one thing")
    return Item(item.name, item.value.rhs, item.decimals)


def _same_condition(one: Item, other: Item) -> bool | None:
    a, b = (item.value if isinstance(item.value, sympy.Set) else _as_condition(item) for item in (one, other))
    if not all(_is_condition(side) or isinstance(side, sympy.Set) for side in (a, b)):
        return None
    variables = a.free_symbols | b.free_symbols | {one.name, other.name} - {None}
    if isinstance(a, sympy.Eq) and isinstance(b, sympy.Eq):
        ours, theirs = (a.lhs - a.rhs).doit(), (b.lhs - b.rhs).doit()
        if (ratio := sympy.simplify(ours / theirs)).is_number:
            return True if variables and ratio.is_finite and ratio.is_nonzero else None
        return False if all(v.is_Symbol for v in variables) and (ours * theirs).is_polynomial() else None
    if len(variables) == 1:
        solved = [side if isinstance(side, sympy.Set) else side.doit().as_set() for side in (a, b)]
        # Any two conditions that never hold would be equal.
        return None if sympy.EmptySet in solved else _same_value(solved[0], solved[1], one, other)
    if all(isinstance(side, Relational) and hasattr(side, "gts") for side in (a, b)):
        ratio = sympy.simplify(((a.gts - a.lts) / (b.gts - b.lts)).doit())
        if ratio.is_number and ratio.is_nonzero:
            return bool(ratio > 0) and ("=" in a.rel_op) == ("=" in b.rel_op)
    return True if a == b else None


def _same_value(a: Any, b: Any, one: Item, other: Item) -> bool | None:
    a, b = a.doit(), b.doit()
    if any(value.has(sympy.nan, sympy.zoo) for value in (a, b)):
        return None
    if a == b:
        return True
    if a.is_Matrix or b.is_Matrix:
        if not (a.is_Matrix and b.is_Matrix):
            return None
        return a.shape == b.shape and _all(_same_value(x, y, one, other) for x, y in zip(a, b, strict=True))
    if isinstance(a, sympy.Expr) and isinstance(b, sympy.Expr):
        return _is_rounded(a, b, one, other) or _is_rounded(b, a, other, one) or _same_expression(a, b)
    if isinstance(a, sympy.logic.boolalg.BooleanAtom):
        return False
    kinds = (sympy.Tuple, sympy.Interval, sympy.Union, sympy.FiniteSet, sympy.Expr, type(sympy.Reals))
    if not (isinstance(a, kinds) and isinstance(b, kinds)):
        return None
    if type(a) is not type(b) or len(a.args) != len(b.args):
        return False
    return _all(_same_value(x, y, one, other) for x, y in zip(a.args, b.args, strict=True))


def _is_rounded(decimal: Any, exact: Any, written: Item, other: Item) -> bool:
    if not (decimal.is_Rational and exact.is_number and exact.is_real) or abs(decimal) not in written.decimals:
        return False
    _, digits, exponent = written.decimals[abs(decimal)].as_tuple()
    if len(digits) < _MIN_SIGNIFICANT_DIGITS or abs(exact) in other.decimals:
        return False
    return bool(abs(decimal - exact).evalf(_DIGITS) <= sympy.Integer(10) ** int(exponent) / 2)


def _same_expression(a: Any, b: Any) -> bool | None:
    variables = sorted(a.free_symbols | b.free_symbols, key=str)
    if sympy.oo in (abs(a), abs(b)):
        return False
    for start in (0.37, 2.3, -1.9):
        point = {name: sympy.Float(start + 0.41 * place**1.5, _DIGITS) for place, name in enumerate(variables)}
        x, y = (value.xreplace(point).evalf(_DIGITS) for value in (a, b))
        if not all(value.is_number and value.is_finite for value in (x, y)):
            continue
        # Two forms may differ where neither is real, such as the root of a negative number.
        is_in_domain = (x.is_real and y.is_real) or not variables or a.has(sympy.I) or b.has(sympy.I)
        noise = max(abs(x), abs(y), 1 if variables else 0) * 1e-15
        if is_in_domain and abs(x - y) > noise:
            return not variables and bool(sympy_symbolic_eq(a, b))
    if sympy_symbolic_eq(a, b):
        return True
    return False if (a - b).is_nonzero else None

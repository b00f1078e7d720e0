"""Reads a formula with math-verify's parser, and refuses whatever that would misread. Only the child imports this."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import sympy
from latex2sympy2_extended.latex2sympy2 import ConversionConfig, _Latex2Sympy

from gateway.models.algebra.notation import FUNCTIONS

_GREEK = "alpha|beta|delta|Delta|epsilon|theta|lambda|mu|rho|sigma|tau|phi|omega"
_KNOWN = re.compile(
    rf"\\(?:{FUNCTIONS}|{_GREEK}|frac|binom|cdot|div|pi|infty|[lgn]e|cup|cap|setminus|emptyset|[lr](?:floor|ceil))"
    r"(?![a-zA-Z])|\\(?:begin|end)\{[pb]matrix\}|\\mathbb\{[RZQN]\}|\\[\\{}]"
)
_MISREAD = re.compile(
    r"[^\w\s+\-/^=<>()\[\]{}|,.!&]|[^\x00-\x7f]|!!|![=]|\^\{T\}|\^\{[^{}]*\}\^|\d_|[eE]_|\d[eE][-+]?\d|\d [\d.]"
    r"|\.\d+[.(]|,0\d|[fg]\("
)
"""The parser drops primes, transposes, bases and degrees, and takes `f(x+1)` and `1e5` for products."""
_NAME = re.compile(
    rf"(?P<symbol>(?:[a-df-zA-Z]|\\(?:{_GREEK}))(?:_\{{\w+\}})?)(?P<call>'*(?:\((?:[a-zA-Z]|\d+)(?:,[a-z])*\))?)"
    r"|\\frac\{d[a-z]\}\{d[a-z]\}|d[a-z]/d[a-z]"
)
_JOINER = re.compile(r",?\\text\{(?:or|and)\}|,|[(\[{]|[)\]}]")


@dataclass
class Item:
    """One of the values that an answer lists, with its name if it is written as `x = value`."""

    name: Any
    value: Any
    decimals: dict[Any, Decimal]


class _Parser(_Latex2Sympy):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(is_real=True, config=ConversionConfig(lowercase_symbols=False))
        self.decimals: dict[Any, Decimal] = {}

    def parse_number(self, text: str) -> Any:
        """Decimals stay exact, and how they were written is remembered."""
        number = sympy.Rational(*Decimal(text).as_integer_ratio())
        if "." in text:
            self.decimals[number] = Decimal(text)
        return number

    def convert_postfix_list(self, factors: list[Any], _: int = 0) -> Any:
        """The original reads `2(3)` as the mixed number 5."""
        first = factors[0].start
        if len(factors) > 1 and first.getInputStream().strdata[: first.start].rstrip("-").endswith("/"):
            raise ValueError("`1/2x` has two readings")
        values = [self.convert_postfix(factor) for factor in factors]
        if len(values) > 1 and any(value.is_Matrix for value in values):
            return sympy.prod(values)
        return sympy.Mul(*values, evaluate=False)

    def convert_interval(self, interval: Any) -> Any:
        if not isinstance(value := super().convert_interval(interval), sympy.Interval | sympy.Tuple):
            raise ValueError("the ends of the interval are lost")
        return value


def read_items(text: str) -> tuple[list[Item], set[str]]:
    """Return what an answer lists, and what joins the items: `,`, `or`, `and`, or `set` for braces and plus-minus."""
    text = re.sub(r"^\\approx|(?<=[\d})!])\\approx-?[\d.]+(?:\\%)?$", "", text)
    text = re.sub(r"\\in(?![a-zA-Z])", "=", text)
    joiners = set()
    if braced := re.fullmatch(r"([a-z]=)?\\?\{([^\\{}]*(?:(?:\\[a-z]|\{[^{}]*\})[^\\{}]*)*)\\?\}", text):
        text, joiners = (braced[1] or "") + braced[2], {"set"}
    pieces, depth, start = [], 0, 0
    for mark in _JOINER.finditer(text):
        depth += (mark[0] in "([{") - (mark[0] in ")]}")
        if depth == 0 and mark[0] not in "()[]{}":
            if not braced and re.match(r"\d,\d{3}", text[mark.start() - 1 :]):
                raise ValueError("a list, or one large number")
            pieces.append(text[start : mark.start()])
            joiners.add(re.sub(r",?\\text|[{}]", "", mark[0]))
            start = mark.end()
    items = []
    for piece in [*pieces, text[start:]]:
        signs = "+-" if r"\pm" in piece else "+"
        joiners |= {"set"} if len(signs) > 1 else set()
        items += [_read_item(piece.replace(r"\pm", sign, 1).strip()) for sign in signs]
    # In `x = 2, 3` the name holds for both.
    if all(item.name is None for item in items[1:]):
        items = [Item(items[0].name, item.value, item.decimals) for item in items]
    return items, joiners


def _read_item(text: str) -> Item:
    parser, name = _Parser(), None
    left, *right = re.split(r"=|\\approx", text, maxsplit=1)
    if right and (written := _NAME.fullmatch(left)):
        is_symbol = written["symbol"] and not written["call"]
        name = parser.parse(_prepare(left)) if is_symbol else sympy.Function(left)(sympy.Symbol("argument"))
        text = right[0]
    text = re.sub(r"(?<=.)\\approx-?[\d.]+$", "", text)
    value = parser.parse(_prepare(text))
    return Item(name, value.xreplace({sympy.Symbol("i", real=True): sympy.I}), parser.decimals)


def _prepare(text: str) -> str:
    bare = _KNOWN.sub("|", text)
    # Of two anagrams only one can be in alphabetical order, as a product such as `xyz` is.
    is_word = any(len(run) > 3 or list(run) != sorted(run) for run in re.findall("[a-zA-Z]{3,}", bare))
    is_phrase = re.search("[a-zA-Z]{2} [a-zA-Z]{2}", bare) or re.fullmatch("[a-zA-Z][a-zA-Z .!]+", bare.strip("()"))
    if is_word or is_phrase or _MISREAD.search(bare):
        raise ValueError("not a formula that can be read safely")
    text = re.sub(r"(?<![\d.])(\d+)(\\frac\{\d+\}\{\d+\})", r"(\1+\2)", text).replace(",", ", ")
    # To the parser `I` is the imaginary unit and `d` starts a differential, so they borrow letters that are not in use.
    borrowed = {"I": r"\iota ", "d": r"\kappa "}
    return re.sub(r"\\(?:begin|end)\{\w+\}|\\[a-zA-Z]+|[Id]", lambda found: borrowed.get(found[0], found[0]), text)

"""Tells a formula from other short answers."""

import re

from gateway.models.algebra.notation import MAX_FORMULA_CHARS, plain_formula
from gateway.text.cues import cue

__all__ = ["is_formula", "plain_formula"]

_TEXT = re.compile(r"\\(?:text[a-z]*|begin|end|mathbb)\{[^{}]*\}")
_WORD = re.compile(r"(?<![\\a-zA-Z])(?:[a-zA-Z]{4}|[a-zA-Z]{2,} [a-zA-Z]{2})|[^\x00-\x7f\u0370-\u03ff]|[\"@#?`]")
_OTHER_VALUE = cue(
    r"""(?:\\\$|\\approx|[-+<>])?[\d.,: ]*(?:e[-+]?\d+)?(?:\\%|\^\{\\circ\}[CF]?)?
    |[\d.,]+(?:[-/][\d.,]+){2,}(?:T.*)?|\+?[\d() ]+(?:-[\d ]+)+(?:\\%|[a-zA-Z]{1,3})?
    |-?[\d.,]+(?:[a-zA-Z]{2,3}|[mgsLNJWV])(?:\^\{[23]\})?(?:/[a-zA-Z]{1,3}(?:\^\{2\})?)?
    |[a-zA-Z]{2,}\d*(?:[-/][a-zA-Z\d.]+)+|[A-Z](?:-[a-zA-Z\d]+|/[A-Z])|[a-z]-[a-z]{3}|[A-Za-z]{1,2}[-+]{1,2}
    |\(\w\)[\w ]*|\w\)[\w ]*|[a-zA-Z]{2,}\(.*\)|/.*""",
    re.NOFLAG,
)
"""Matches what only looks like a formula: a number, date, range, quantity, name (`GPT-4`), call or path."""
_NOTATION = cue(
    r"""\\(?:frac|sqrt|pi|infty|pm|binom|cdot|[lgn]e|in|cup|emptyset|sum|int|lim|theta|ln|log|exp
    |(?:arc)?(?:sin|cos|tan|cot|sec|csc)h?)(?![a-zA-Z])|\^\{|[\w)}|!'][-+/=<>]-?[\w(\\|]|^-?\d+[a-z]$|^-[a-z]$|^\d+!$
    |^\\?[(\[{]-?[\w.]+(?:, ?-?[\w.]+)+\\?[)\]}]$|[\w)]\([\w+-]+\)|^\|\w+\|$|&.*\\\\|^\d+\\\\\d""",
    re.NOFLAG,
)


def is_formula(text: str) -> bool:
    """Whether a short answer is mathematical notation, and not only a number, date, quantity, word or identifier."""
    if len(text) > MAX_FORMULA_CHARS:
        return False
    plain = plain_formula(text)
    bare = _TEXT.sub("", re.sub(r"\\text\{[^{}]*\}\^\{[23]\}$", "", plain))
    if "matrix}" in plain or r"\mathbb{" in plain:
        return not _WORD.search(bare)
    # `2xy` and `2km` have one shape, so the usual names of variables decide.
    if re.fullmatch(r"-?\d+[abxyz]{2,3}(?:\^\{\d\})?", bare):
        return True
    return not _WORD.search(bare) and not _OTHER_VALUE.fullmatch(bare) and bool(_NOTATION.search(bare))

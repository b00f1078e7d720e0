"""Finds the formula or inline code in an answer. Its symbols and their order carry meaning that words do not."""

import re

_MARKED = re.compile(r"`([^`\n]{1,200})`|\$\$?([^$\n]{0,80}[\\^_][^$\n]{0,80})\$|\\[(\[](.{1,200}?)\\[)\]]")
_BARE = re.compile(
    r"\bO\([^\n]{1,40}\)|\w{1,9} ?(?:[<>]=?|[=!]==?) ?\w{1,9}|[\w)]{1,9}(?:\^|\\pi|π)[^\s,]{0,40}|√\S{1,20}|[=!]==?"
)
_DECORATION = re.compile(r"\\(?:left|right|boxed|cdot|times|[,!])|[\s{}*$]|\.$")
_NUMBER = re.compile(r"\W*(?:\\[dt]?frac)?[\d.,/]+\W*(?:\\text\w+.*)?|.*10\^\W?\d+.*")


def formulas_in(text: str) -> frozenset[str]:
    """A plain number in a formula's markup is no formula: it is compared as a value."""
    marked = ["".join(groups) for groups in _MARKED.findall(text)]
    written = (_DECORATION.sub("", found).replace("\\pi", "π") for found in marked or _BARE.findall(text))
    return frozenset(found for found in written if not _NUMBER.fullmatch(found))

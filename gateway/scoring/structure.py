"""Reads JSON answers and tool calls as fields, and compares the fields that are not free text."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import groupby
from typing import Any

from gateway.scoring.assessment import CONFLICT, DIFFER, SAME, Relation
from gateway.scoring.code import FENCE
from gateway.text.terms import overlap, read_terms
from gateway.wire import codec
from gateway.wire.types import ToolCall

_MAX_LABEL_WORDS = 3
"""A longer string is free text."""
_COMMENTARY = re.compile(
    r"reason|rationale|explan|justif|descri|summary|notes?$|comment|thought|analysis|title|message|evidence|why", re.I
)
_PLAIN_VALUE = re.compile(r"(?!0\d*$)[\w\s.,:/%$€£°-]{1,100}")

Fields = dict[str, Any]
"""By path. A value is a JSON scalar, or `Items`."""


@dataclass(frozen=True)
class Items:
    """A list of scalars, which votes as one field."""

    values: tuple[Any, ...]

    @cached_property
    def words(self) -> frozenset[str]:
        return read_terms(" ".join(map(str, self.values)), "en").keys


def parse_json(text: str) -> dict[str, Any] | list[Any] | None:
    """Return the document if the text is a JSON object or array, bare or in its only fenced block."""
    blocks = FENCE.findall(text) if "```" in text else []
    for source in (text, *(body for _, body in blocks if len(blocks) == 1)):
        if source.lstrip()[:1] in ("{", "["):
            try:
                document: dict[str, Any] | list[Any] = codec.loads(source)
            except ValueError:
                continue
            return document
    return None


def document_fields(document: Any, ignored: Sequence[str], root: str = "") -> Fields:
    return {path or "$": value for path, value in _leaves(document, root, "", ignored)}


def tool_fields(calls: Sequence[ToolCall], ignored: Sequence[str]) -> Fields:
    """Parallel calls have no order. Paths start with the tool's name, and a repeated tool's calls are numbered."""
    fields: Fields = {}
    for name, same_tool in groupby(sorted(calls, key=lambda call: call.name), key=lambda call: call.name):
        arguments = [_arguments(call) for call in same_tool]
        arguments.sort(key=lambda given: repr(sorted(document_fields(given, ignored, name).items())))
        fields[name] = len(arguments)
        for number, given in enumerate(arguments):
            if given != {}:
                root = f"{name}.{number}" if len(arguments) > 1 else name
                fields |= document_fields(given if isinstance(given, dict) else {"input": given}, ignored, root)
    return fields


def is_free_text(value: object) -> bool:
    return isinstance(value, str) and len(value.split(None, _MAX_LABEL_WORDS)) > _MAX_LABEL_WORDS


def is_commentary(path: str) -> bool:
    """Whether a field's name says that it holds wording, however short."""
    return bool(_COMMENTARY.search(path.rpartition(".")[2]))


def compare_values(one: Any, other: Any) -> Relation:
    if isinstance(one, Items) and isinstance(other, Items):
        return _compare_items(one, other)
    if _identity(one) == _identity(other):
        return SAME
    if isinstance(one, bool | Items | None) or isinstance(other, bool | Items | None):
        return CONFLICT
    return (
        SAME if (isinstance(one, str) or isinstance(other, str)) and _is_one_value(str(one), str(other)) else CONFLICT
    )


def _is_one_value(one: str, other: str) -> bool:
    """ "1999-05-03" is "3 May 1999", and 1000 is "1,000". But "007" is not "7", nor is ">5" or "not 5" 5."""
    if not (_PLAIN_VALUE.fullmatch(one) and _PLAIN_VALUE.fullmatch(other)):
        return False
    ours, theirs = read_terms(one, "en"), read_terms(other, "en")
    if ours.words or ours.negations or theirs.negations or ours.keys != theirs.keys or ours.missing_from(theirs).all:
        return False
    return len(ours.keys) == 1 or any(value.unit.dimension == "month" for value in ours.values)


def _compare_items(one: Items, other: Items) -> Relation:
    ours, theirs = ([_identity(value) for value in items.values] for items in (one, other))
    if ours == theirs:
        return SAME
    if any(map(is_free_text, (*one.values, *other.values))):
        shared = overlap(one.words, other.words)
        return DIFFER._replace(confirmed=shared, complete=shared)
    # Whether order counts is the application's business, so another order is no conflict.
    return Relation("differ", 1.0, 1.0, 1.0) if Counter(ours) == Counter(theirs) else CONFLICT


def _identity(value: Any) -> tuple[bool, Any]:
    """In Python, true equals 1. A label's letter case does not count; a path's or an identifier's does."""
    if isinstance(value, str):
        label = " ".join(value.split())
        return False, label.casefold() if label.replace(" ", "").isalpha() else label
    return isinstance(value, bool), value if value == value else "NaN"


def _arguments(call: ToolCall) -> Any:
    parsed = parse_json(call.arguments)
    return (call.arguments.strip() or {}) if parsed is None else parsed


def _leaves(value: Any, path: str, name: str, ignored: Sequence[str]) -> Iterator[tuple[str, Any]]:
    if path and any(pattern == name or fnmatchcase(path, pattern) for pattern in ignored):
        return
    if isinstance(value, list) and not any(isinstance(item, dict | list) for item in value):
        yield path, Items(tuple(value))
    elif value and isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(item, f"{path}.{key}" if path else str(key), str(key), ignored)
    else:
        yield path, "{}" if value == {} else value

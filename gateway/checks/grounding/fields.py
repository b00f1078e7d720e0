"""Finds JSON in a text and reads it as fields with offsets. Cut-off JSON and Python's notation are read too."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

_STRING = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'"""
_OPENING = re.compile(r"""(?:\[\s*+){0,8}\{(?=\s*+(?:"[^"\n]{0,200}"|'[^'\n]{0,200}')\s*+:)|^\[(?=\s*+")""", re.M)
_TOKEN = re.compile(
    rf"""[\s,]*+(?:(?P<open>[{{\[])|(?P<close>[}}\]])|(?P<key>{_STRING})\s*+:|(?P<string>{_STRING})
    |(?P<number>-?\d++(?:\.\d+)?(?:e[-+]?\d+)?)|(?P<word>true|false|null|none)\b)""",
    re.X | re.I,
)
_WORDS = {"true": True, "false": False, "null": None, "none": None}
_MAX_PATH_STEPS = 8
_MAX_KEY_CHARS = 80
_MAX_NAME_CHARS = 40
_NAMES_OF_A_RECORD = 2


@dataclass(eq=False)
class JsonRecord:
    """Stands for a JSON object or array."""

    path: tuple[str | int, ...]
    parent: "JsonRecord | None"
    is_array: bool
    names: list[str] = field(default_factory=list)
    """The record's first short values, which tell it from other records."""
    keys: list[str] = field(default_factory=list)
    size: int = 0

    def subject(self, depth: int = _MAX_PATH_STEPS) -> list[str]:
        """Return the names of the records around this one, and then its own."""
        outer = self.parent.subject(depth - 1) if self.parent and depth > 1 else []
        return outer + self.names


class JsonField(NamedTuple):
    start: int
    end: int
    path: tuple[str | int, ...]
    value: str | bool | None
    """A number is kept as it was written."""
    record: JsonRecord


class EmbeddedJson(NamedTuple):
    start: int
    end: int
    fields: list[JsonField]


def find_documents(text: str) -> Iterator[EmbeddedJson]:
    position = 0
    while opening := _OPENING.search(text, position):
        document = _read(text, opening.start())
        if document.fields:
            yield document
        position = max(document.end, opening.end())


def _read(text: str, start: int) -> EmbeddedJson:
    """Read up to the bracket that closes the first one, or to the first thing that is not JSON."""
    fields: list[JsonField] = []
    record: JsonRecord | None = None
    key: re.Match[str] | None = None
    end = start
    while token := _TOKEN.match(text, end):
        if record and not (record.is_array or key or token["key"] or token["close"]):
            break
        end = token.end()
        if token["key"]:
            key = token
            continue
        path = _next_path(record, key and _unquote(key["key"])[:_MAX_KEY_CHARS]) if record else ()
        if token["open"]:
            record = JsonRecord(path, record, token["open"] == "[")
        elif token["close"]:
            record = record and record.parent
        elif record:
            value = _WORDS[token["word"].lower()] if token["word"] else token["number"] or _unquote(token["string"])
            begins = key.start("key") if key else token.start(token.lastindex or 0)
            fields.append(JsonField(begins, end, path, value, record))
            if key and _is_name(value, is_number=bool(token["number"]), record=record):
                record.names.append(str(value))
        if record is None:
            break
        key = None
    return EmbeddedJson(start, end, fields)


def _next_path(record: JsonRecord, key: str | None) -> tuple[str | int, ...]:
    record.size += 1
    if key is not None:
        record.keys.append(key)
    return (*record.path, record.size - 1 if key is None else key)[-_MAX_PATH_STEPS:]


def _is_name(value: str | bool | None, *, is_number: bool, record: JsonRecord) -> bool:
    if not isinstance(value, str) or len(value) > _MAX_NAME_CHARS or len(record.names) == _NAMES_OF_A_RECORD:
        return False
    return not is_number or record.size == 1  # A number that comes first is likely an id.


def _unquote(written: str) -> str:
    inner = written[1:-1]
    if "\\" not in inner:
        return inner
    try:
        return str(json.loads(f'"{inner}"', strict=False))
    except ValueError:
        return inner.replace("\\n", "\n").replace("\\'", "'")

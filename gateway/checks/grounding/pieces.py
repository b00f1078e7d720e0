"""Cuts an answer or a context into sentences, JSON fields and table cells."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import chain, repeat, takewhile
from operator import ne
from typing import Literal, NamedTuple

from gateway.checks.grounding.fields import Document, Field, find_documents
from gateway.text.language import Language
from gateway.text.sentences import MAX_SENTENCE_CHARS, split_sentences

Flag = Literal["yes", "no", "unknown"]

_FLAGS: dict[str | bool | None, Flag] = {
    **dict.fromkeys((True, "true", "yes", "✓", "✔", "✅"), "yes"),
    **dict.fromkeys((False, "false", "no", "none", "✗", "❌"), "no"),
    **dict.fromkeys((None, "", "null", "n/a", "unknown"), "unknown"),
}
_TABLE = re.compile(
    r"^(?P<head>(?=[^\n]*\|)[^\n]++)\n(?=[^\n]*\|)[ |:]*+-[ |:\r-]*+(?P<rows>(?:\n(?=[^\n]*\|)[^\n]++)+)", re.M
)
_CELL = re.compile(r"[^|]+")
_HEADING = re.compile(r"^ {0,8}(?:#{1,6} [^\n]{1,100}|\*\*[^\n*.]{1,80}\*\*:?|[^\n]{1,200}:)[ \r]*$", re.M)
_WORD_BREAK = re.compile(r"_+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_UNPADDED_MINUTE = re.compile(r"(?<=\d:)(?=\d\b)")
_MAX_LABEL_CHARS = 80


class Piece(NamedTuple):
    start: int
    end: int
    text: str
    """A sentence, or a value."""
    shown: str
    """As it is quoted to a user."""
    subject: str = ""
    """What it is about and does not name: its heading, or the names in its record."""
    label: str = ""
    """A field's key or a cell's column, as words."""
    group: str = ""
    """The key above a field's own, as words."""
    flag: Flag | None = None
    listed: bool = False
    is_heading: bool = False

    def as_quote(self) -> str:
        """After what it takes to understand it alone."""
        setting = ", ".join(part for part in (self.subject, self.group, self.label) if part and part not in self.shown)
        return f"({setting}) {self.shown}" if setting else self.shown

    def as_sentence(self) -> str:
        label = f"{self.group} {self.label}".strip()
        if self.flag == "no":
            return f"There is no {label}."
        if self.flag:
            return f"There is {label}." if self.flag == "yes" else f"The {label} is unknown."
        return f"The {label} is {self.text.rstrip('.')}." if label else self.text


def cut(text: str, language: Language) -> Iterator[Piece]:
    position = 0
    for document in find_documents(text):
        yield from _markdown(text[position : document.start], position, language)
        yield from _fields(text, document, language)
        position = document.end
    yield from _markdown(text[position:], position, language)


def _markdown(text: str, offset: int, language: Language) -> Iterator[Piece]:
    position = 0
    for table in _TABLE.finditer(text):
        yield from _prose(text[position : table.start()], offset + position, language)
        yield from _cells(table, offset, language)
        position = table.end()
    yield from _prose(text[position:], offset + position, language)


def _prose(text: str, offset: int, language: Language) -> Iterator[Piece]:
    headings = {match.start() + len(match[0].rstrip()) for match in _HEADING.finditer(text)}
    heading = ""
    for start, end, listed in split_sentences(text, language):
        sentence, is_heading = text[start:end], end in headings
        subject = "" if is_heading else heading
        yield Piece(offset + start, offset + end, sentence, sentence, subject, listed=listed, is_heading=is_heading)
        heading = sentence if is_heading else heading


def _cells(table: re.Match[str], offset: int, language: Language) -> Iterator[Piece]:
    columns = [column.strip(" *\r")[:_MAX_LABEL_CHARS] for column in table["head"].strip().removeprefix("|").split("|")]
    for row in re.finditer(r"\S[^\n]*", table["rows"]):
        cells = list(_CELL.finditer(row[0]))
        for number, (cell, column) in enumerate(zip(cells, chain(columns, repeat("")), strict=False)):
            subject = cells[0][0][:_MAX_LABEL_CHARS].strip(" *") if number else ""
            at = offset + table.start("rows") + row.start() + cell.start()
            value = cell[0].strip()
            flag = _FLAGS.get(value.lower()) if value and column else None
            whole = [(cell[0].index(value), cell[0].index(value) + len(value), False)]
            for start, end, _ in whole if flag else split_sentences(cell[0], language):
                shown = row[0].rstrip() if len(row[0]) <= MAX_SENTENCE_CHARS else cell[0][start:end]
                yield Piece(at + start, at + end, cell[0][start:end], shown, subject, column, flag=flag, listed=True)


def _fields(text: str, document: Document, language: Language) -> Iterator[Piece]:
    records = {found.record for found in document.fields}
    prefixes = {record: _shared_prefixes(record.keys) for record in records}
    for found in document.fields:
        *_, group, label = ["", "", *(_words(step) for step in found.path if isinstance(step, str))]
        first, _, rest = label.partition(" ")
        label = rest if rest and first in prefixes[found.record] else label
        subject = ", ".join(takewhile(partial(ne, found.value), found.record.subject()))
        flag = _FLAGS.get(found.value.lower() if isinstance(found.value, str) else found.value)
        for start, end, value in _values(text, found, language, is_flag=bool(flag)):
            said = _UNPADDED_MINUTE.sub("0", value)
            shown = text[start:end] if end - start <= len(value) + 2 * _MAX_LABEL_CHARS else value
            yield Piece(start, end, said, shown, subject, label, group, flag if label else None, True)


def _values(text: str, found: Field, language: Language, *, is_flag: bool) -> Iterator[tuple[int, int, str]]:
    """A string of several sentences gives each one, with offsets of its own unless it is written with escapes."""
    if not isinstance(found.value, str):
        yield found.start, found.end, {True: "true", False: "false", None: "null"}[found.value]
        return
    spans = [] if is_flag or len(found.value) < _MAX_LABEL_CHARS else list(split_sentences(found.value, language))
    if not spans:
        yield found.start, found.end, found.value[:MAX_SENTENCE_CHARS]
    at = found.end - 1 - len(found.value)
    is_verbatim = text.startswith(found.value, at)
    for start, end, _ in spans:
        yield *((at + start, at + end) if is_verbatim else (found.start, found.end)), found.value[start:end]


def _shared_prefixes(keys: list[str]) -> set[str]:
    """A first word that three keys share is a namespace, which no sentence would repeat."""
    return {word for word, count in Counter(_words(key).partition(" ")[0] for key in keys).items() if count > 2}


@lru_cache(maxsize=4096)
def _words(key: str) -> str:
    return _WORD_BREAK.sub(" ", key).lower().strip()

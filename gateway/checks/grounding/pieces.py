"""Cuts an answer or a context into sentences, JSON fields and table cells."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import chain, islice, repeat, takewhile
from operator import ne
from typing import Literal, NamedTuple

from gateway.checks.grounding.fields import EmbeddedJson, JsonField, find_documents
from gateway.text.language import Language
from gateway.text.sentences import MAX_SENTENCE_CHARS, split_sentences
from gateway.text.tables import find_tables, with_decimal_points
from gateway.text.tables.delimited import FIGURE, YEAR, Cell, Table

Flag = Literal["yes", "no", "unknown"]

_FLAGS: dict[str | bool | None, Flag] = {
    **dict.fromkeys((True, "true", "yes", "✓", "✔", "✅"), "yes"),
    **dict.fromkeys((False, "false", "no", "none", "✗", "❌"), "no"),
    **dict.fromkeys((None, "", "null", "n/a", "unknown"), "unknown"),
}
_PADDING = re.compile(r'\ufeff|(?<![^\n\ufeff])(?:"?sep=."?|```\w+)(?=[,;]*+\r?$)|(?<![,;|])[,;|]++(?=\r?$)', re.M)
"""Matches what stands above a table only because of how the table was saved."""
_HEADING = re.compile(r"^ {0,8}(?:#{1,6} [^\n]{1,100}|\*\*[^\n*.]{1,80}\*\*:?|[^\n]{1,200}:)[ \r]*$", re.M)
_WORD_BREAK = re.compile(r"_+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_UNPADDED_MINUTE = re.compile(r"(?<=\d:)(?=\d\b)")
_MAX_LABEL_CHARS = 80
_MAX_NAME_CHARS = 40
_NAMES_OF_A_ROW = 4
_READ_DECIMAL_COMMAS = ("de", "es", "fr", "pt")


class Piece(NamedTuple):
    start: int
    end: int
    text: str
    """The sentence, or the value of a field or cell."""
    shown: str
    """The piece as it is quoted to a user."""
    subject: str = ""
    """What the piece is about and does not name: its heading, or the names in its record."""
    label: str = ""
    """A field's key or a cell's column, as words."""
    group: str = ""
    """The key above a field's own, as words."""
    flag: Flag | None = None
    listed: bool = False
    is_heading: bool = False
    row: int | None = None
    """For a cell, where its row starts."""

    def as_quote(self) -> str:
        """Quote the piece after its subject and label, so that it can be understood alone."""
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
    for table in find_tables(text):
        above = _PADDING.sub(lambda padding: " " * len(padding[0]), text[position : table.start])
        yield from _prose(above, offset + position, language)
        readable = table if language in _READ_DECIMAL_COMMAS else with_decimal_points(table)
        yield from _cells(text, readable, offset, language)
        position = table.end
    yield from _prose(text[position:], offset + position, language)


def _prose(text: str, offset: int, language: Language) -> Iterator[Piece]:
    headings = {match.start() + len(match[0].rstrip()) for match in _HEADING.finditer(text)}
    heading = ""
    for start, end, listed in split_sentences(text, language):
        sentence, is_heading = text[start:end], end in headings
        subject = "" if is_heading else heading
        yield Piece(offset + start, offset + end, sentence, sentence, subject, listed=listed, is_heading=is_heading)
        heading = sentence if is_heading else heading


def _cells(text: str, table: Table, offset: int, language: Language) -> Iterator[Piece]:
    columns = [_WORD_BREAK.sub(" ", column[:_MAX_LABEL_CHARS]).strip() for column in table.columns]
    for row in table.rows:
        filled = [pair for pair in zip(row.cells, chain(columns, repeat("")), strict=False) if pair[0].text]
        names = _names([cell for cell, _ in filled])
        for cell, column in filled:
            subject = ", ".join(name.text[:_MAX_LABEL_CHARS].strip(" *") for name in names if name is not cell)
            flag = _FLAGS.get(cell.text.lower()) if column else None
            is_verbatim = text.startswith(cell.text, cell.start)
            for start, end, _ in [(0, len(cell.text), False)] if flag else split_sentences(cell.text, language):
                value = cell.text[start:end]
                shown = text[row.start : row.end] if row.end - row.start <= MAX_SENTENCE_CHARS else value
                at, until = (cell.start + start, cell.start + end) if is_verbatim else (cell.start, cell.end)
                span = offset + at, offset + until
                yield Piece(*span, value, shown, subject, column, flag=flag, listed=True, row=offset + row.start)


def _names(cells: list[Cell]) -> list[Cell]:
    """Pick the cells that tell a row from the others: its first, which may be an id, then short texts and years."""
    short = (cell for cell in cells[1:] if len(cell.text) <= _MAX_NAME_CHARS and cell.text.lower() not in _FLAGS)
    named = (cell for cell in short if YEAR.fullmatch(cell.text) or not FIGURE.fullmatch(cell.text))
    return [*cells[:1], *islice(named, _NAMES_OF_A_ROW - 1)]


def _fields(text: str, document: EmbeddedJson, language: Language) -> Iterator[Piece]:
    records = {found.record for found in document.fields}
    prefixes = {record: _shared_prefixes(record.keys) for record in records}
    for found in document.fields:
        if isinstance(found.value, str) and "\n" in found.value and any(find_tables(found.value)):
            # A tool often returns a file as one string. Its line breaks are escaped, so offsets into it do not hold.
            yield from (one._replace(start=found.start, end=found.end) for one in _markdown(found.value, 0, language))
            continue
        *_, group, label = ["", "", *(_words(step) for step in found.path if isinstance(step, str))]
        first, _, rest = label.partition(" ")
        label = rest if rest and first in prefixes[found.record] else label
        subject = ", ".join(takewhile(partial(ne, found.value), found.record.subject()))
        flag = _FLAGS.get(found.value.lower() if isinstance(found.value, str) else found.value)
        for start, end, value in _values(text, found, language, is_flag=bool(flag)):
            said = _UNPADDED_MINUTE.sub("0", value)
            shown = text[start:end] if end - start <= len(value) + 2 * _MAX_LABEL_CHARS else value
            yield Piece(start, end, said, shown, subject, label, group, flag if label else None, True)


def _values(text: str, found: JsonField, language: Language, *, is_flag: bool) -> Iterator[tuple[int, int, str]]:
    """Yield a field's value, or each sentence of a long one. Those have their own offsets unless it has escapes."""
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

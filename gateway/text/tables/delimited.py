"""Finds the tables in a text whose cells are parted by tabs, semicolons or commas."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from propcache import cached_property

FIGURE = re.compile(r"[-+\u2212(]?[$€£¥]? ?-?\d[\d.,' \u00a0\u202f]{0,30}(?:[%$€£)]|(?<= )[^\W\d]{1,3})?")
YEAR = re.compile(r"(?:19|20)\d\d")

# A comma comes last, because the cells of the other two hold commas without quotes.
_DELIMITERS = "\t;,"
_DECLARED = re.compile(r'^\ufeff?"?sep=([^\w\s"])', re.M)
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_LIST_OR_CODE = re.compile(r"\s*(?:[-*+•]|>+|//|\d{1,3}[.)]|SELECT)\s|[^\n]*(?:[{}。]|\(\)| = |\w=\w|:\s*$)")
_SPLIT_NUMBER = re.compile(r"[ $€£]\d{1,3},\d{1,3}(?!\d)|(?<!\w)\d{1,3},\d{1,3}[ %.]")
_DECLARATION = re.compile(r"(?:import|from|global|var|let|const|int|use|del|return) ")
_BRACKETS = (("(", ")"), ("[", "]"))
_SENTENCE_END = (".", "!", "?", ":")
_MAX_NAME_WORDS = 3


class Cell(NamedTuple):
    start: int
    end: int
    text: str


class TableRow(NamedTuple):
    start: int
    end: int
    cells: list[Cell]


class Table(NamedTuple):
    start: int
    end: int
    columns: list[str]
    rows: list[TableRow]
    delimiter: str


@dataclass
class _CsvRecord:
    lines: range
    written: str
    values: list[str]
    is_spaced: bool
    """Whether a space follows a delimiter, as it does in prose."""

    @cached_property
    def filled(self) -> list[int]:
        return [at for at, value in enumerate(self.values) if value]

    @cached_property
    def figures(self) -> set[int]:
        """The positions of the values that are numbers. Years do not count, since they name columns too."""
        return {at for at, value in enumerate(self.values) if FIGURE.fullmatch(value) and not YEAR.fullmatch(value)}


def find_delimited(text: str) -> Iterator[Table]:
    lines = _LINE.findall(text.replace("\ufeff", " "))
    starts = [0, *accumulate(map(len, lines))]
    declared = _DECLARED.search(text)
    # No line is read twice with one delimiter, which keeps the time linear.
    unread = dict.fromkeys((declared[1] if declared else "") + _DELIMITERS, 0)
    for at, line in enumerate(lines):
        for delimiter in unread:
            if at < unread[delimiter] or delimiter not in line:
                continue
            records = _block(_records(lines, at, delimiter), delimiter)
            if records and _is_table(records):
                unread = dict.fromkeys(unread, records[-1].lines.stop)
                yield _table(records, starts, delimiter)
            elif records:
                unread[delimiter] = records[-1].lines.start


def _records(lines: list[str], first: int, delimiter: str) -> Iterator[_CsvRecord]:
    rest = (lines[at] for at in range(first, len(lines)))
    reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True)
    start = first
    try:
        for values in reader:
            stop = first + reader.line_num
            written = "".join(lines[start:stop]).rstrip("\r\n")
            if stop > start + 1 and written.count('"') % 2:
                return  # A quote that is never closed would swallow the text after it.
            is_spaced = delimiter != "\t" and any(f"{delimiter} " in part for part in written.rstrip().split('"')[::2])
            yield _CsvRecord(range(start, stop), written, [value.strip() for value in values], is_spaced)
            start = stop
    except csv.Error:
        return


def _block(records: Iterator[_CsvRecord], delimiter: str) -> list[_CsvRecord]:
    """Return the first record and those that continue it, or nothing if the first cannot open a table."""
    head = next(records, None)
    if not head or not _can_open(head, delimiter):
        return []
    block = [head]
    for record in records:
        if not record.filled:
            continue
        if not _goes_on(block, record):
            break
        block.append(record)
    return block


def _can_open(head: _CsvRecord, delimiter: str) -> bool:
    names = [head.values[at] for at in head.filled]
    is_corner_empty = len(head.values) == 2 and head.filled == [1] and delimiter != "\t"
    if (len(names) < 2 and not is_corner_empty) or len(head.figures) == len(names):
        return False
    if head.figures == {0} or (head.is_spaced and not head.values[-1]):  # A numbered line, or a line of arguments.
        return False
    if _LIST_OR_CODE.match(head.written) or (delimiter == "," and _SPLIT_NUMBER.search(head.written.split('"')[0])):
        return False
    return not any(
        name.endswith(":")
        or name.startswith("'")
        or ('"' in name and '""' not in head.written)  # A quotation in a sentence.
        or (name.endswith((".", "!")) and len(name.split()) > 2)
        or any(name.count(left) != name.count(right) for left, right in _BRACKETS)
        for name in names
    )


def _goes_on(block: list[_CsvRecord], record: _CsvRecord) -> bool:
    head, last = block[0], block[-1]
    is_apart = record.lines.start > last.lines.stop
    is_sentence = record.is_spaced and record.written.rstrip().endswith(_SENTENCE_END)
    if len(record.values) < 2 or (is_sentence and not record.figures - {0}):
        return False
    if is_apart and (len(record.values) != len(head.values) or record.is_spaced > (head.is_spaced or last.is_spaced)):
        return False
    if last is head:
        # What is narrower than the names below it is their title.
        is_title = record.filled[-1] > head.filled[-1] and not record.figures
        return not is_title and head.filled[-1] < len(record.values) and record.filled[-1] < len(head.values)
    # After an empty row, words in the place of numbers are the header of another table.
    return not (is_apart and last.figures and not record.figures and set(record.filled) >= last.figures)


def _is_table(records: list[_CsvRecord]) -> bool:
    head, *rows = records
    if not rows or (YEAR.fullmatch(head.values[0]) and not head.figures and YEAR.fullmatch(rows[0].values[0])):
        return False  # Lines that each open with a year are a list.
    has_figures = 2 * sum(bool(row.figures) for row in rows) >= len(rows)
    has_names = all(len(value.split()) <= _MAX_NAME_WORDS for value in head.values)
    if head.is_spaced:
        return has_figures and has_names and not head.figures
    is_program = bool(_DECLARATION.match(head.values[0]))
    has_columns = has_names or len(head.filled) > 2 or (len(rows) > 1 and not any(row.is_spaced for row in rows))
    return has_figures or (not is_program and not rows[0].is_spaced and has_columns)


def _table(records: list[_CsvRecord], starts: list[int], delimiter: str) -> Table:
    head, width = records[0], len(records[0].values)
    rows = [_row(record, starts[record.lines.start], width, delimiter) for record in records]
    if head.figures and head.figures <= records[1].figures:  # It has no header.
        return Table(rows[0].start, rows[-1].end, [f"column {at + 1}" for at in range(width)], rows, delimiter)
    return Table(rows[0].start, rows[-1].end, head.values, rows[1:], delimiter)


def _row(record: _CsvRecord, start: int, width: int, delimiter: str) -> TableRow:
    values = record.values
    if len(values) > width:  # The last cell holds a delimiter, and lacks its quotes.
        values = [*values[: width - 1], delimiter.join(values[width - 1 :]).rstrip(delimiter)]
    cells, position = [], 0
    for value in values:
        written = value if record.written.find(value, position) >= 0 else value.replace('"', '""')
        at = max(record.written.find(written, position), position)
        position = min(at + len(written), len(record.written))
        cells.append(Cell(start + at, start + position, value))
    return TableRow(start, start + len(record.written), cells)

"""The tables in a text, read alike whether they are Markdown or what a spreadsheet saved."""

import re
import unicodedata
from collections.abc import Iterator

from gateway.text.tables.delimited import FIGURE, Cell, Table, TableRow, find_delimited

_MARKDOWN = re.compile(
    r"^(?P<head>(?=[^\n]*\|)[^\n]++)\n(?=[^\n]*\|)[ |:]*+-[ |:\r-]*+(?P<rows>(?:\n(?=[^\n]*\|)[^\n]++)+)", re.M
)
_ROW = re.compile(r"[^\s\ufeff][^\r\n]*")
_CELL = re.compile(r"(?:\\\||[^|])*+")
_BREAK = re.compile(r"<br ?/?>|[\r\n]+")
_GROUPING_SPACE = re.compile(r"(?<=\d) (?=\d{3}(?!\d))")
_SPACED_NUMBER = re.compile(r"\D*\d{1,3}(?: \d{3})+(?:[.,]\d+)?\D*")
_DECIMAL_COMMA = re.compile(r",(?:\d{1,2}|\d{4,})(?![\d.,])|(?:(?<![\d.,])0|\d{4}|\.\d{3}),\d")
_DECIMAL_POINT = re.compile(r"(?<![\d.])\d+\.(?:\d{1,2}|\d{4,})(?![\d.,])|,\d{3}[.,]|(?<![\d.])0\.\d")
_COMMA_NUMBER = re.compile(r"(?<![\d.,])(?:\d{1,3}(?:\.\d{3})+|\d+)(?:,\d+)?(?![\d.,])")
_SWAPPED_MARKS = str.maketrans(",.", ".,")


def find_tables(text: str) -> Iterator[Table]:
    """Yield the tables in order. Each cell's text is put on one line, without quotes and escapes."""
    position = 0
    for match in _MARKDOWN.finditer(text):
        yield from (_tidied(table, position) for table in find_delimited(text[position : match.start()]))
        yield _tidied(_from_markdown(match), 0)
        position = match.end()
    yield from (_tidied(table, position) for table in find_delimited(text[position:]))


def with_decimal_points(table: Table) -> Table:
    """Rewrite decimal commas as points. `2,125` alone is unclear, so the other cells or the delimiter decide."""
    figures = "\n".join(cell.text for row in table.rows for cell in row.cells if FIGURE.fullmatch(cell.text))
    has_commas = _DECIMAL_COMMA.search(figures) or (table.delimiter == ";" and "," in figures)
    if not has_commas or _DECIMAL_POINT.search(figures):
        return table

    def swapped(cell: Cell) -> Cell:
        if not FIGURE.fullmatch(cell.text):
            return cell
        return cell._replace(text=_COMMA_NUMBER.sub(lambda number: number[0].translate(_SWAPPED_MARKS), cell.text))

    return table._replace(rows=[row._replace(cells=list(map(swapped, row.cells))) for row in table.rows])


def _from_markdown(match: re.Match[str]) -> Table:
    lines = _ROW.finditer(match.string, match.start(), match.end())
    head, _, *rows = map(_markdown_row, lines)
    # A sheet that was converted to Markdown has its title where the header belongs.
    rows = [head, *(row for row in rows if _filled(row))]
    header = next((at for at, row in enumerate(rows) if len(_filled(row)) > 1), 0)
    has_title = header and _filled(head) and _filled(head)[0] == _filled(rows[header])[0]
    if not has_title or header == len(rows) - 1:
        header = 0
    columns = [cell.text for cell in rows[header].cells]
    return Table(rows[header].start, match.end(), columns, rows[header + 1 :], "|")


def _markdown_row(line: re.Match[str]) -> TableRow:
    cells, end = [], line.start() + len(line[0].rstrip())
    position = line.start() + line[0].startswith("|")
    while position < end and (cell := _CELL.match(line.string, position, end)):
        start = cell.end() - len(cell[0].lstrip())
        cells.append(Cell(start, start + len(cell[0].strip()), cell[0].strip().replace("\\|", "|")))
        position = cell.end() + 1
    return TableRow(line.start(), end, cells)


def _filled(row: TableRow) -> list[int]:
    return [at for at, cell in enumerate(row.cells) if cell.text]


def _plain(text: str) -> str:
    """In a sentence `1 250` may be two numbers, but a cell holds one."""
    figure = unicodedata.normalize("NFKC", text)
    if not FIGURE.fullmatch(text.replace("\uff0e", ".")):
        return _BREAK.sub(" ", text)
    return _GROUPING_SPACE.sub("", figure) if _SPACED_NUMBER.fullmatch(figure) else figure


def _tidied(table: Table, offset: int) -> Table:
    def tidied(row: TableRow) -> TableRow:
        cells = [Cell(offset + cell.start, offset + cell.end, _plain(cell.text)) for cell in row.cells]
        return TableRow(offset + row.start, offset + row.end, cells)

    columns = [_BREAK.sub(" ", column).strip(" *") for column in table.columns]
    return Table(offset + table.start, offset + table.end, columns, list(map(tidied, table.rows)), table.delimiter)

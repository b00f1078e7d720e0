"""Holds each clause of a statement to the one cell that it names by row and column.

A model that reads several cells at once accepts any of their values in any place.
"""

import re
from collections.abc import Iterator

from gateway.checks.grounding.conflicts import Conflict
from gateway.checks.grounding.context import ContextIndex, Passage
from gateway.checks.grounding.labelled import LIKELY, fields_meant, is_short, leaves_out
from gateway.checks.grounding.retrieval import Retrieval
from gateway.scoring.model_cache import ModelCache
from gateway.text.terms import Terms, read_terms

_CLAUSE = re.compile(r",? (?:and|but|while|whereas) |[;,] ")
_MAX_ROW_CELLS = 50
_CLEAR_LEAD = 0.15


def wrong_cells(retrieval: Retrieval, models: ModelCache) -> Iterator[Conflict]:
    """Find clauses that lack the value of the cell that they name, and have one from another row or column."""
    statement = retrieval.statement
    cells = [passage for passage in retrieval.candidates if passage.piece.row is not None and is_short(passage)]
    if not cells or statement.kind != "sentence":
        return
    clauses = [read_terms(part, statement.language) for part in _CLAUSE.split(statement.text)]
    if len({cell.value.keys for cell in _held(cells, clauses[0])}) < 2:
        clauses = [statement.terms]  # Its "and" joins names or values, as in "A and B cost 1 and 2".
    named: frozenset[str] = frozenset()
    for clause in (clause for clause in clauses if not clause.negations):
        held = _held(cells, clause)
        # A clause that names no row goes on about the one before it.
        named = clause.keys if any(cell.about & clause.keys for cell in held) or len(held) > 1 else named
        for holder in held:
            keys = named - holder.terms.keys
            other = _row_meant(holder, keys, retrieval)
            if not other and holder.about & keys:
                other = _column_meant(holder, clause, retrieval, models)
            if other and leaves_out(clause, other):
                yield Conflict(LIKELY, other)


def names_absent_row(retrieval: Retrieval) -> bool:
    """Whether the statement rests on a cell, and has a name that the context lacks in place of that row's names."""
    statement, cell = retrieval.statement, retrieval.deciding
    if not cell or cell.piece.row is None:
        return False
    names = frozenset().union(*(other.about for other in _row_of(cell, retrieval.context)))
    has_other = any(term.is_name and not statement.text.startswith(term.written) for term in retrieval.missing)
    return has_other and bool(names) and not names & statement.keys


def _row_meant(holder: Passage, keys: frozenset[str], retrieval: Retrieval) -> Passage | None:
    """The cell of the holder's column that the keys name, if it is clearly another one."""
    if not (holder.label and keys):
        return None
    meant = fields_meant(holder.label, keys, retrieval)
    if len(meant) == 1:
        return meant[0] if (meant[0].about - holder.about) & keys else None
    # A name that stands in several rows, once as a manager, means the row that it opens.
    rows = {cell: _row_of(cell, retrieval.context) for cell in meant if cell.piece.row is not None}
    opened = [cell for cell, row in rows.items() if keys == row[0].value.keys]
    return opened[0] if len(opened) == 1 else None


def _column_meant(holder: Passage, clause: Terms, retrieval: Retrieval, models: ModelCache) -> Passage | None:
    """The cell of the holder's row that the clause is about, if it is clearly another one."""
    context = retrieval.context
    row = _row_of(holder, context)
    if not holder.label or clause.keys.intersection(holder.label.keys) or holder is row[0]:
        return None
    rivals = [cell for cell in row[1:] if cell.label and leaves_out(clause, cell) and _are_alike(cell, holder)]
    words = [term for term in clause.all if not any(cell.value.has(term) for cell in row)]
    if not rivals or not words:
        return None
    keys = {term.key for term in words} - set(row[0].label.keys if row[0].label else ())
    if named := [cell for cell in rivals if cell.label and keys == set(cell.label.keys)]:
        return named[0]
    # "costs" names the column "price". Only numbers are put to this test: a name may be there to tell the row.
    is_figure = holder.value.values and not holder.value.words and not holder.value.values[0].is_date
    if not is_figure or not retrieval.is_readable or any(term.key in context for term in words):
        return None
    vectors = models.embed([Terms(words).spelling(), *(cell.piece.label for cell in (holder, *rivals))])
    own, *others = (vectors[1:] @ vectors[0]).tolist()
    return rivals[others.index(max(others))] if max(others) > own + _CLEAR_LEAD else None


def _held(cells: list[Passage], clause: Terms) -> list[Passage]:
    return [cell for cell in cells if cell.value.share_in(clause) == 1]


def _are_alike(one: Passage, other: Passage) -> bool:
    ours, theirs = one.value.values, other.value.values
    return ours[0].rivals(theirs[0]) if ours and theirs else not (ours or theirs)


def _row_of(cell: Passage, context: ContextIndex) -> list[Passage]:
    near = context.passages[max(cell.at - _MAX_ROW_CELLS, 0) : cell.at + _MAX_ROW_CELLS]
    return [other for other in near if (other.piece.row, other.piece.shown) == (cell.piece.row, cell.piece.shown)]

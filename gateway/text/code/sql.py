"""Reads SQL as its clauses, so that two spellings of one query compare equal."""

import re

from gateway.text.cues import cue

_MAX_PARSED_CHARS = 10_000
_LEADING_COMMENTS = re.compile(r"(?:\s|--[^\n]*|/\*.*?\*/)*+", re.S)
_OPENING = cue(
    r"""[(\s]*+(?:select[\s*(]|with\s+(?:recursive\s+)?\S+\s*(?:\([^()]*\)\s*)?as\b|update\s.{1,300}?\sset\s
    |(?:insert|replace|merge)\s+(?:\w+\s+){0,2}into\s|delete\s+(?:\w+\s+)?from\s|truncate\s+(?:table\s|\S+;)
    |(?:create|alter|drop)\s+(?:(?:or|replace|unique|temp|temporary|materialized)\s+)*
    (?:table|view|index|schema|database|sequence|function|procedure|trigger|extension|type|user|role)\s
    |(?:grant|revoke)\s+(?:all|select|insert|update|delete|usage|execute)\b.{1,300}?\b(?:to|from)\s
    |explain\s+(?:\w+\s+){0,2}(?:select|with|update|delete)\s|(?:begin|start)(?:\s+transaction)?\s*;)""",
    re.I | re.S,
)
_QUOTED_OR_COMMENT = re.compile(r"""'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/""", re.S)
_ENGLISH = re.compile(r"(?<![\w.])(?:the|your|my|our|these|those|please|each(?! row))\s+\w|[a-z][.!?]\s*\Z", re.I)
_SQL_MARK = re.compile(r"[*=;(_<>]|\w\.\w")


def read_sql(text: str) -> dict[str, str] | None:
    """Return the statements' clauses in one spelling, or None if the text is not SQL.

    Two texts are the same query exactly when the results are equal. The keys of a second statement end in " (2)".
    """
    start = text[:_MAX_PARSED_CHARS]
    comments = _LEADING_COMMENTS.match(start)
    start = start[comments.end() if comments else 0 :]
    if not _OPENING.match(start):
        return None
    bare = _QUOTED_OR_COMMENT.sub("''", start).strip()
    # "Select one from the list" is valid SQL, so the parser alone cannot tell.
    if _ENGLISH.search(bare) or (bare.split()[0].istitle() and not _SQL_MARK.search(bare)):
        return None
    if len(text) <= _MAX_PARSED_CHARS:
        # sqlglot takes a tenth of a second to import, and most gateways never see SQL.
        from gateway.text.code.sql_clauses import read_clauses

        if (clauses := read_clauses(text)) is not None:
            return clauses or None
    # What no dialect reads is compared as it is written, provided that it is plainly meant as SQL.
    if _SQL_MARK.search(bare) and (bare.split()[0].isupper() or bare.endswith(";")):
        return {"statement": text.strip().rstrip(";")}
    return None

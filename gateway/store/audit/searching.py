"""Looks for a text in the details of records. There is no index, which would be a second copy of users' text."""

import json
import re
from collections.abc import Iterator, Sequence

import sqlalchemy as sa

from gateway.store.audit.tables import details
from gateway.wire.types import Json

_ROWS_IN_MEMORY = 50


def matching(connection: sa.Connection, ids: Sequence[str], text: str) -> list[str]:
    """Return the ids of those records whose question or samples hold the text, in the order given."""
    folded, found = text.casefold(), set[str]()
    word = max(re.findall("[a-z0-9]*", folded), key=len).encode()
    query = sa.select(details.c.id, details.c.detail).where(details.c.id.in_(ids), details.c.preview.is_not(None))
    for record_id, stored in connection.execute(query.execution_options(yield_per=_ROWS_IN_MEMORY)):
        # Most details need no parsing. An escaped letter may fold to plain ones, as a sharp s does.
        may_match = word in stored.lower() or b"\\u" in stored
        if may_match and any(folded in it.casefold() for it in _texts(json.loads(stored))):
            found.add(record_id)
    return [record_id for record_id in ids if record_id in found]


def _texts(detail: Json) -> Iterator[str]:
    yield detail.get("question") or ""
    for sample in detail.get("samples", ()):
        yield sample.get("text") or ""
        for call in sample.get("tool_calls", ()):
            yield from (call.get("name") or "", call.get("arguments") or "")

"""The formats with one row for each record: CSV and JSON Lines."""

import codecs
import csv
import re
from collections.abc import Callable, Iterable
from operator import itemgetter
from typing import BinaryIO

from gateway.reports import facts
from gateway.store.audit.tables import MONEY_COLUMNS, OUTCOME_COLUMNS
from gateway.wire import codec
from gateway.wire.types import Json

_MAX_CELL_CHARS = 32_000
"""Excel's cells hold 32,767 UTF-16 units, and it spills the rest into new rows."""
_FORMULA = re.compile(r"[\t\r\n]|[\s\ufeff]*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff]")

_COLUMNS: dict[str, Callable[[Json], object]] = {
    "id": itemgetter("id"),
    "time_utc": facts.time_of,
    **{name: itemgetter(name) for name in ("agent", "model", "client", "policy", "mode", "cache")},
    **{name: itemgetter(name) for name in ("verdict", "reason", "score")},
    "risk": lambda record: facts.report_of(record).get("risk"),
    "label": facts.label_of,
    "checks": lambda record: facts.joined(facts.checks_of(record)),
    "contract": lambda record: facts.joined(facts.commitments_of(record)),
    **{name: itemgetter(name) for name in ("calls", "prompt_tokens", "completion_tokens", "duration_ms")},
    "version": lambda record: record.get("version"),
    "scorer_version": itemgetter("scorer_version"),
    "question": lambda record: record.get("question"),
    "answer": facts.answer_of,
    "evidence": facts.evidence_of,
    **{name: itemgetter(name) for name in MONEY_COLUMNS},
    "spot_cost_usd": lambda record: facts.spot_check_of(record).get("usage", {}).get("cost_usd"),
    "loop": lambda record: record.get("loop"),
    **{name: itemgetter(name) for name in OUTCOME_COLUMNS},
}


def write_jsonl(records: Iterable[Json], out: BinaryIO) -> int:
    """Return how many were written."""
    count = 0
    for record in records:
        out.write(codec.dumps(record) + b"\n")
        count += 1
    return count


def write_csv(records: Iterable[Json], out: BinaryIO) -> int:
    """Return how many were written. Excel needs the byte order mark to read UTF-8."""
    writer = csv.writer(codecs.getwriter("utf-8-sig")(out), quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(_COLUMNS)
    count = 0
    for record in records:
        cells = (read(record) for read in _COLUMNS.values())
        writer.writerow(_as_text(cell) if isinstance(cell, str) else cell for cell in cells)
        count += 1
    return count


def _as_text(text: str) -> str:
    text = _CONTROL.sub(lambda found: f"[U+{ord(found[0]):04X}]", text)
    kept = text.encode("utf-16-le")[: 2 * _MAX_CELL_CHARS].decode("utf-16-le", errors="ignore")
    if more := len(text) - len(kept):
        kept += f"… [{more:,} more characters]"
    return f"'{kept}" if _FORMULA.match(kept) else kept

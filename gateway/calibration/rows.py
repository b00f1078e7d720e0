"""Takes labels from the rows of a file."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from gateway.calibration.labels import LabelSet, ScoredAnswer
from gateway.errors import QuorumError
from gateway.pipeline.standalone.score import ScoreResponse
from gateway.scoring import SCORER_VERSION
from gateway.settings.section import Keyword, Share
from gateway.store.audit import older
from gateway.store.audit.tables import RecordVerdict
from gateway.wire.report import Verdict
from gateway.wire.types import Json

M = TypeVar("M", bound=BaseModel)

_LABELS: TypeAdapter[list[bool | None]] = TypeAdapter(list[bool | None])


class _ScoredRun(BaseModel):
    support: Share


class _ScoredRow(BaseModel):
    """A row with a `score`, and optionally the other fields that `quorum score` writes."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    score: Share | None
    verdict: Annotated[Verdict, Keyword] | None = None
    reason: str | None = None
    scorer_version: str | None = None
    answer_index: Annotated[int, Field(ge=0)] | None = None
    runs: list[_ScoredRun] = []


class _AuditSample(BaseModel):
    number: int
    chosen: bool
    text: str | None = None
    support: Share | None = None


class _AuditRecord(BaseModel):
    id: str
    model: str
    policy: str
    mode: str
    cache: str
    verdict: RecordVerdict
    reason: str
    score: Share | None
    scorer_version: str
    correct: bool | None
    question: str | None
    samples: list[_AuditSample]
    answer_digest: str | None = None
    spot_result: str | None = None
    probed: bool = False
    source: str | None = None


def as_record(row: Json) -> Json | None:
    """Return the row as an audit record if `quorum report` wrote it, else None."""
    is_record = all(name in row for name, field in _AuditRecord.model_fields.items() if field.is_required())
    if not is_record:
        return None
    record = _read(_AuditRecord, row).model_dump()
    request_id = older.request_id(record["id"])
    return record if request_id == record["id"] else record | {"id": request_id, "probed": True}


def add_row(found: LabelSet, row: Json, score: Callable[[Json], ScoreResponse], flag_below: float) -> None:
    runs = row.get("samples") if row.get("runs") is None else row["runs"]
    if "correct" not in row or (runs is None and "score" not in row):
        raise QuorumError(f"a row needs `correct`, and `score` or `runs`; this one has {list(row)!r:.100}.")
    by_run = isinstance(row["correct"], list)
    labels = _read_labels(row["correct"] if by_run else [row["correct"]])
    if row.get("score") is None and runs is not None and "verdict" not in row:
        row = score({**row, "runs": runs}).model_dump()
    scored = _read(_ScoredRow, row if by_run else {**row, "runs": []})
    value, correct, is_chosen = _of_one_run(scored, labels) if by_run else (scored.score, labels[0], True)
    verdict = scored.verdict or ("flag" if (value or 0) < flag_below else "pass")
    version = scored.scorer_version or SCORER_VERSION
    sampling = f"{len(runs)} runs" if isinstance(runs, list) else None
    found.add(ScoredAnswer(value, correct, verdict, scored.reason, version, sampling, is_chosen))


def _of_one_run(scored: _ScoredRow, labels: list[bool | None]) -> tuple[float | None, bool | None, bool]:
    """Return one run's score, its label, and whether it was served.

    The served run is taken only if all runs have labels, else the first that has one. Keeping just the rows whose
    served run happens to have a label would favour those that agree.
    """
    if len(labels) != len(scored.runs):
        raise QuorumError(f"`correct` has {len(labels)} labels for {len(scored.runs)} runs; use null for no label.")
    labelled = [at for at, label in enumerate(labels) if label is not None]
    if not labelled:
        return scored.score, None, True
    served = scored.answer_index
    at = served if served is not None and served in labelled and len(labelled) == len(labels) else labelled[0]
    return None if scored.score is None else scored.runs[at].support, labels[at], at == served


def _read_labels(given: list[Any]) -> list[bool | None]:
    try:
        return _LABELS.validate_python(given)
    except ValidationError as error:
        raise QuorumError(f"`correct` should be true, false or null; got {error.errors()[0]['input']!r:.60}.") from None


def _read(shape: type[M], row: Json) -> M:
    try:
        return shape.model_validate(row)
    except ValidationError as error:
        problem = error.errors()[0]
        cause = problem["msg"].removeprefix("Value error, ")
        raise QuorumError(f"`{problem['loc'][0]}`: {cause}; got {problem['input']!r:.60}.") from None

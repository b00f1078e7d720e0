"""Keeps the results of `quorum eval`, as one JSON file for each run."""

import contextlib
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime
from math import comb
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_data_path
from pydantic import BaseModel, ValidationError

from gateway.wire import codec
from gateway.wire.types import Json

FORMAT = 1
MAX_RUNS = 200
MAX_BYTES = 128 * 2**20
_MAX_REASON_CHARS = 1000
_FILES = "run-????????T????????????Z-*.json"


class CaseSummary(NamedTuple):
    time: datetime
    eval: str
    target: str
    case: str
    score: float | None
    """See `trend_score`."""
    passed: bool
    reasons: list[str]
    """Why it did not pass."""


class _KeptCase(BaseModel):
    eval: str
    target: str
    case: str
    mean: float | None = None
    passed: bool
    failures: list[str] = []
    error: str | None = None
    runs: list[Json] = []

    def summary(self, time: datetime) -> CaseSummary:
        score = trend_score(self.mean, len(self.runs), sum(run.get("output") is None for run in self.runs))
        reasons = [reason[:_MAX_REASON_CHARS] for reason in (*self.failures, self.error) if reason]
        return CaseSummary(time, self.eval, self.target, self.case, score, self.passed, reasons)


class _KeptRun(BaseModel):
    time: datetime
    cases: list[_KeptCase]


def trend_score(mean: float | None, runs: int, failed: int) -> float | None:
    """The mean over all pairs, where a pair with a failed run counts as 0. Without those, a crash could raise a trend.

    It is None if there were outputs to compare, and they could not be compared.
    """
    if not failed:
        return mean
    if runs - failed < 2:
        return 0.0
    return None if mean is None else round(mean * comb(runs - failed, 2) / comb(runs, 2), 4)


def default_folder() -> Path:
    return user_data_path("quorum") / "evals"


def list_summaries(folder: Path, project: str | None = None) -> list[CaseSummary]:
    """Summarise each case of each kept run, oldest first. This reads files, so a server calls it in a thread."""
    runs = []
    for run in kept_runs(folder, project):
        with contextlib.suppress(ValidationError):
            kept = _KeptRun.model_validate(run)
            runs.append([case.summary(kept.time) for case in kept.cases])
    return [summary for run in reversed(runs) for summary in run]


def kept_runs(folder: Path, project: str | None = None) -> Iterator[Json]:
    """Yield the runs, newest first. A file that is damaged, or of another format or project, is passed over."""
    for file in _newest_first(folder):
        try:
            run = codec.load_object(file.read_bytes())
        except (OSError, ValueError):
            continue
        if run.get("format") == FORMAT and "cases" in run and (not project or run.get("project") in (None, project)):
            yield run


def keep(folder: Path, run: Json) -> None:
    """Add a run and drop the oldest beyond the bounds, except the last passing one, which is the baseline."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    outcome = "passed" if run["passed"] else "failed"
    file = folder / f"run-{datetime.now(UTC):%Y%m%dT%H%M%S%f}Z-{uuid.uuid4().hex[:8]}-{outcome}.json"
    unfinished = file.with_suffix(".part")
    unfinished.write_bytes(codec.dumps(run))
    unfinished.replace(file)
    files, size = _newest_first(folder), 0
    last_passing = next((each for each in files if each.stem.endswith("passed")), None)
    for count, each in enumerate(files, start=1):
        with contextlib.suppress(FileNotFoundError):  # Another run dropped it first.
            size += each.stat().st_size
            if (count > MAX_RUNS or size > MAX_BYTES) and each not in (file, last_passing):
                each.unlink()


def _newest_first(folder: Path) -> list[Path]:
    return sorted(folder.glob(_FILES), reverse=True)

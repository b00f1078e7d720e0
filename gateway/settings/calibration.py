"""The file that `quorum calibrate` writes and a policy names."""

import contextlib
import hashlib
from collections.abc import Iterator
from contextvars import ContextVar
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, ValidationError, model_validator

from gateway.scoring import SCORER_VERSION
from gateway.settings.section import Section, Share
from gateway.wire.types import Json

_MAX_BYTES = 2**20
_RISK_WITHOUT_LABELS = 0.5
_reads_files = ContextVar("reads_calibration_files", default=True)


class RiskStep(Section):
    score: Share
    """From this score up to the next step's."""
    risk: Annotated[float, Field(gt=0, le=1)]


class Calibration(Section):
    format: Literal[1]
    scorer_version: str
    threshold: Share
    max_error: Annotated[float, Field(gt=0, lt=1)]
    confidence: Annotated[float, Field(gt=0, lt=1)]
    labels: Annotated[int, Field(ge=1)]
    model_labels: Annotated[int, Field(ge=0)] | None = None
    """With `--spot-checks`, how many of the labels are a model's. The promise then covers only answers that pass."""
    coverage: Share
    """The share of the labelled answers that are served at the threshold."""
    risk: Annotated[tuple[RiskStep, ...], Field(min_length=1)]

    @model_validator(mode="after")
    def _is_monotone(self) -> Self:
        if any(low.score >= high.score or low.risk < high.risk for low, high in pairwise(self.risk)):
            raise ValueError("in `risk`, scores should rise and risks should not")
        return self

    def risk_at(self, score: float) -> float:
        if score < min(self.risk[0].score, self.threshold):
            return max(self.risk[0].risk, _RISK_WITHOUT_LABELS)
        return next((step for step in reversed(self.risk) if step.score <= score), self.risk[0]).risk

    def summary(self) -> Json:
        """Return a short form of the calibration, for cache keys and records."""
        digest = hashlib.sha256(self.model_dump_json(exclude_none=True).encode()).hexdigest()[:16]
        shown = {"threshold", "max_error", "confidence", "model_labels"}
        return {**self.model_dump(include=shown, exclude_none=True), "digest": digest}


@contextlib.contextmanager
def without_calibration_files() -> Iterator[None]:
    """Skip calibration files, for commands that must run while a policy's file is missing or out of date."""
    token = _reads_files.set(False)
    try:
        yield
    finally:
        _reads_files.reset(token)


def read_calibration(named: object) -> Calibration | None:
    """Read the file that a policy names. It raises `ValueError`, because pydantic calls it as a validator."""
    if named is None or isinstance(named, Calibration):
        return named
    if not (named and isinstance(named, str | Path)):
        raise ValueError("it should name a file that `quorum calibrate` wrote")
    if not _reads_files.get():
        return None
    try:
        with Path(named).expanduser().open(encoding="utf-8-sig") as opened:
            found = Calibration.model_validate_json(opened.read(_MAX_BYTES))
    except OSError as error:
        raise ValueError(f"the file cannot be read ({error.strerror}); `quorum calibrate` writes it") from None
    except UnicodeError:
        raise ValueError("the file is not UTF-8 text; save it as UTF-8") from None
    except ValidationError as error:
        problem = min(error.errors(), key=lambda it: it["loc"] != ("format",))
        where = "".join(f"{part}: " for part in problem["loc"])
        cause = problem["msg"].removeprefix("Value error, ")
        raise ValueError(f"it is not a file that this release's `quorum calibrate` writes ({where}{cause})") from None
    if found.scorer_version != SCORER_VERSION:
        raise ValueError(
            f"the file is for scorer version {found.scorer_version}, and this release has {SCORER_VERSION}: "
            "run `quorum calibrate` again"
        )
    return found

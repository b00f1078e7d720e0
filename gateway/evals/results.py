"""What a run of evals found. This is the JSON report, and the file that is kept."""

from datetime import datetime

from pydantic import BaseModel

from gateway.evals.schema import Method
from gateway.store.eval_history import FORMAT


class RunResult(BaseModel):
    number: int
    """From 1."""
    output: str | None = None
    error: str | None = None
    duration_ms: float = 0
    similarity: float | None = None
    """The mean against the other runs."""


class Statistics(BaseModel):
    """Of the similarities of all pairs of runs."""

    mean: float | None = None
    minimum: float | None = None
    stdev: float | None = None
    interval: tuple[float, float] | None = None
    """95%, for the mean."""


class Difference(BaseModel):
    runs: tuple[int, int]
    similarity: float
    conflict: str | None = None


class BaselineChange(BaseModel):
    baseline_mean: float
    change: float
    p_value: float
    """How often chance alone gives this case such a drop."""
    regressed: bool


class CaseResult(Statistics):
    eval: str
    target: str
    case: str
    min_similarity: float
    similarity: Method | None = None
    passed: bool = False
    failures: list[str] = []
    error: str | None = None
    """Why the outputs could not be compared."""
    outliers: list[int] = []
    differences: list[Difference] = []
    """The worst few pairs."""
    baseline: BaselineChange | None = None
    trend: list[float | None] = []
    """The means of the kept runs before this one, oldest first."""
    runs: list[RunResult]

    @property
    def key(self) -> tuple[str, str, str]:
        return self.eval, self.target, self.case

    @property
    def outputs(self) -> list[str]:
        return [run.output for run in self.runs if run.output is not None]

    @property
    def outcome(self) -> str:
        return "pass" if self.passed else "fail" if self.failures else "error"


class SuiteResult(BaseModel):
    format: int = FORMAT
    time: datetime
    passed: bool
    descriptions: dict[str, str] = {}
    """By eval."""
    cases: list[CaseResult]

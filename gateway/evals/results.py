"""The results of a run of evals. These models define the JSON report and the files of the history."""

from datetime import datetime

from pydantic import BaseModel

from gateway.evals.schema import Method
from gateway.store.eval_history import FORMAT, trend_score


class RunResult(BaseModel):
    number: int
    """Runs are numbered from 1."""
    output: str | None = None
    error: str | None = None
    duration_ms: float = 0
    similarity: float | None = None
    """This run's mean similarity to the other runs."""


class Statistics(BaseModel):
    """A summary of the similarities of all pairs of runs."""

    mean: float | None = None
    minimum: float | None = None
    stdev: float | None = None
    interval: tuple[float, float] | None = None
    """The 95% confidence interval of the mean."""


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
    ignore_fields: list[str] = []
    similarity: Method | None = None
    passed: bool = False
    failures: list[str] = []
    error: str | None = None
    """Why the outputs could not be compared."""
    outliers: list[int] = []
    differences: list[Difference] = []
    """The few pairs of runs that differ most."""
    baseline: BaselineChange | None = None
    trend: list[float | None] = []
    """The scores of the kept runs before this one, oldest first."""
    runs: list[RunResult]

    @property
    def key(self) -> tuple[str, str, str]:
        return self.eval, self.target, self.case

    @property
    def outputs(self) -> list[str]:
        return [run.output for run in self.runs if run.output is not None]

    @property
    def score(self) -> float | None:
        return trend_score(self.mean, len(self.runs), len(self.runs) - len(self.outputs))

    @property
    def outcome(self) -> str:
        return "pass" if self.passed else "fail" if self.failures else "error"


class SuiteResult(BaseModel):
    format: int = FORMAT
    time: datetime
    passed: bool
    descriptions: dict[str, str] = {}
    """Each eval's description, keyed by its name."""
    cases: list[CaseResult]

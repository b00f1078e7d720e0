"""An assessment is what the scorer concludes about a request's samples."""

from dataclasses import dataclass
from statistics import fmean
from typing import Literal, NamedTuple

from gateway.wire.report import Reason
from gateway.wire.types import Json

CRITICAL_CONTRADICTION = 0.7

Serve = Literal["best", "first_unless_beaten", "first"]
"""Says which sample to serve. The first is favoured where it is the client's own."""


class Dispute(NamedTuple):
    """A sentence that another sample contradicts."""

    start: int
    end: int
    theirs: str


class Evidence(NamedTuple):
    """A commitment of the served sample that another does not share."""

    field: str | None
    """A path in JSON or in a tool call, or `answer`. None for a detail of prose."""
    start: int | None
    end: int | None
    values: tuple[tuple[str, int], ...]
    """Each value that the samples give, with how many give it. The most common comes first."""

    def as_json(self, *, quote: bool = True) -> Json:
        values = [{"value": value if quote else None, "count": times} for value, times in self.values]
        return {"field": self.field, "start": self.start, "end": self.end, "values": values}


class Vote(NamedTuple):
    backing: int
    """How many samples share the commitment, or differ on it where that is no fault."""
    voters: int


class SentenceSupport(NamedTuple):
    start: int
    end: int
    support: float
    contradicted: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class Assessment:
    supports: tuple[float, ...]
    served: int
    groups: tuple[int, ...] = ()
    """For each sample, the number of the first sample that says the same. Empty if all say the same."""
    agreeing: int
    """How many samples say the same as the served one, itself included."""
    opposing: int = 0
    """How many samples conflict with the served one."""
    standing: Vote
    """The vote on the served sample's least backed commitment. Details of prose do not count here."""
    vote: Vote
    """Like `standing`, but disputed details count too. It decides whether more samples are drawn."""
    conflicted: bool = False
    """There is one right answer, and the served one surely has no majority."""
    refused: bool = False
    disputed: bool = False
    """A detail of the served sample is contradicted, and too few samples share it."""
    evidence: tuple[Evidence, ...] = ()
    weakest: Evidence | None = None
    """The strongest contradiction between any two samples, or the answer as a whole if there is none."""
    disputes: tuple[Dispute, ...] = ()
    fields: tuple[str, ...] = ()
    contradiction: float = 0.0
    contradicting: tuple[int, int] | None = None
    """The two samples with the strongest contradiction."""
    variance: float = 0.0
    open_ended: bool = False
    """Most samples differ from the served one, where that is no fault."""
    findings: tuple[tuple[str, ...], ...] = ()
    citations: tuple[tuple[str, ...], ...] = ()
    findings_variance: float | None = None
    citations_variance: float | None = None
    sentences: tuple[tuple[SentenceSupport, ...], ...] | None = None

    @property
    def score(self) -> float:
        return self.supports[self.served]

    def evidence_behind(self, reason: Reason) -> tuple[Evidence, ...]:
        """A setting can flag or block an answer that no sample disputes, and that too has to name something."""
        is_by_setting = reason in ("weak_support", "below_threshold", "contradiction")
        return self.evidence or ((self.weakest,) if self.weakest and is_by_setting else ())

    @property
    def has_critical_contradiction(self) -> bool:
        return self.contradiction > CRITICAL_CONTRADICTION

    @property
    def contested(self) -> bool:
        return self.vote.backing < self.vote.voters

    @property
    def count(self) -> int:
        return len(self.supports)


@dataclass(frozen=True)
class VarianceReport:
    answer_variance: float
    findings_variance: float | None
    citations_variance: float | None
    overall_reliability: float
    """One minus the mean of the variances that are present."""

    @classmethod
    def of(cls, found: Assessment) -> "VarianceReport":
        variances = (found.variance, found.findings_variance, found.citations_variance)
        return cls(*variances, round(1 - fmean(variance for variance in variances if variance is not None), 4))

"""The result of a wrapped agent's query, and the error for when every run fails."""

from dataclasses import dataclass, field
from typing import Any

from gateway.errors import QuorumError
from gateway.library.wrapping.runs import AgentRun
from gateway.scoring.assessment import VarianceReport
from gateway.scoring.remediation import RemediationReport
from gateway.wire.report import Confidence, Escalation, Reason, Verdict
from gateway.wire.types import Json

_SHOWN_CHARS = 500


class RunsFailed(QuorumError):
    """No run gave an answer."""

    def __init__(self, runs: list[AgentRun]) -> None:
        super().__init__(runs)  # Unpickling, as between processes, calls the class with these arguments.
        self.audit_trail = runs

    def __str__(self) -> str:
        causes = dict.fromkeys(run.error or "" for run in self.audit_trail)
        return f"All {len(self.audit_trail)} runs failed. {' '.join(causes)}"


@dataclass(frozen=True, repr=False, kw_only=True)
class ReliabilityResult:
    """With fewer than two answers the verdict is `unverified`, and the figures are None."""

    answer: str
    output: Any
    """The chosen run's return value, unchanged."""
    verdict: Verdict
    reason: Reason
    reliability: float | None = None
    confidence: Confidence | None = None
    runs_agreed: str | None = None
    variance_report: VarianceReport | None = None
    contradiction_score: float | None = None
    has_critical_contradiction: bool = False
    evidence: list[Json] = field(default_factory=list)
    """What the runs disagree on, as in the gateway's report."""
    escalation: Escalation | None = None
    """Why the query was sent on to the `escalate_to` agent, if it was."""
    remediation_report: RemediationReport
    audit_trail: list[AgentRun]
    metadata: Json

    def __repr__(self) -> str:
        scored = f": reliability {self.reliability}, {self.confidence}, {self.runs_agreed} runs agreed"
        shown = self.answer or repr(self.output)  # Tool calls have no text.
        lines = [
            f"{self.verdict} ({self.reason}){scored if self.runs_agreed else ''}",
            f"Answer: {shown[:_SHOWN_CHARS]}{' [...]' if len(shown) > _SHOWN_CHARS else ''}",
            *(f"Run {run.index} failed: {run.error}" for run in self.audit_trail if run.error),
            *(f"{it.severity}: {it.fix} {it.evidence}" for it in self.remediation_report.recommendations),
        ]
        return "\n".join(lines)

"""What the gateway tells a client about an answer: the `reliability` object and its headers."""

import os
import time
from dataclasses import asdict, dataclass, field
from typing import Literal, TypeVar
from urllib.parse import quote

from gateway.wire.codec import as_object
from gateway.wire.types import Headers, Json, Usage

T = TypeVar("T")

Verdict = Literal["pass", "open", "flag", "abstain", "block", "unverified"]
Confidence = Literal["HIGH", "MEDIUM", "LOW", "CRITICAL"]
Reason = Literal[
    "agreed",
    "escalated",
    "many_answers",
    "read_only",
    "weak_support",
    "differ",
    "conflict",
    "contradiction",
    "below_threshold",
    "refused",
    "checks_passed",
    "check_failed",
    "check_not_run",
    "loop",
    "too_few_samples",
    "scorer_failed",
    "overloaded",
    "not_sampled",
]

_IN_HEADERS = {
    name: f"X-Reliability-{name.title()}"
    for name in ("verdict", "reason", "score", "confidence", "agreed", "contradiction", "variance", "risk")
}


def new_id() -> str:
    """Return an id that sorts by the time when it was made."""
    return f"rel_{time.time_ns() // 1_000_000:012x}{os.urandom(8).hex()}"


def first_id_at(moment: float) -> str:
    """Ids made before that time sort below this, and the others above."""
    return f"rel_{max(0, int(moment * 1000)):012x}"


def moment_of(made_id: str) -> float:
    return int(made_id[4:16], 16) / 1000


Cause = Literal["differ", "abstained", "check_failed", "below_threshold"]


@dataclass(frozen=True)
class Escalation:
    """Why a request was sent on to the strong model."""

    cause: Cause
    model: str
    error: str | None = None
    """Why that model gave no answer. The request then went on without it."""


@dataclass(slots=True)
class Spend:
    """What all the calls of a request have used so far. A cost is None where a price or a usage is not known."""

    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost_usd: float | None = 0.0
    added_cost_usd: float | None = None
    """What verifying added to the cost of the client's own call. A cache hit saves that call, so it is negative."""
    strong_alone_usd: float | None = None
    """With `escalate_to`, an estimate of what one call to that model would have cost."""

    def add(self, usage: Usage, cost_usd: float | None) -> None:
        self.prompt_tokens += usage.prompt_tokens
        self.completion_tokens += usage.completion_tokens
        self.cost_usd = None if cost_usd is None or self.cost_usd is None else round(self.cost_usd + cost_usd, 10)


@dataclass(frozen=True, kw_only=True)
class Report:
    id: str
    verdict: Verdict
    reason: Reason
    score: float | None = None
    confidence: Confidence | None = None
    agreed: str | None = None
    contradiction: float | None = None
    variance: float | None = None
    risk: float | None = None
    """The estimated chance that the answer is wrong. Only under a policy with a calibration."""
    replaced: bool = False
    answered_by: str | None = None
    """The model whose answer was chosen. It is given only where the policy has `escalate_to`."""
    escalation: Escalation | None = None
    fields: list[str] = field(default_factory=list)
    evidence: list[Json] = field(default_factory=list)
    """What the samples disagree on: each item has `field`, `start`, `end` and `values`."""
    checks: Json = field(default_factory=dict)
    usage: Spend = field(default_factory=Spend)
    remediation: list[Json] = field(default_factory=list)
    scorer_version: str

    @classmethod
    def from_json(cls, given: Json) -> "Report":
        """Fields that another release added are left out."""
        escalation = given.get("escalation")
        parts = {
            "usage": _known(Spend, given.get("usage")),
            "escalation": escalation and _known(Escalation, escalation),
        }
        return _known(cls, {"id": "", "scorer_version": "", **given, **parts})

    def as_json(self) -> Json:
        spent = {name: getattr(self.usage, name) for name in Spend.__slots__}
        facts = {**vars(self), "usage": spent, "escalation": self.escalation and asdict(self.escalation)}
        for name in ("risk", "answered_by", "escalation"):
            if facts[name] is None:
                del facts[name]
        return facts

    def headers(self) -> Headers:
        facts = vars(self)
        sent = [(header, str(facts[name])) for name, header in _IN_HEADERS.items() if facts[name] is not None]
        if self.answered_by:
            sent.append(("X-Reliability-Answered-By", quote(self.answered_by[:200], safe="/:@", errors="replace")))
        return [*sent, ("X-Reliability-Escalation", self.escalation.cause)] if self.escalation else sent


def _known(kind: type[T], given: object) -> T:
    return kind(**{name: value for name, value in as_object(given).items() if name in kind.__annotations__})

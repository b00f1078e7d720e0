"""What the gateway tells a client about an answer: the `reliability` object and its headers."""

import os
import time
from dataclasses import asdict, dataclass, field
from typing import Literal

from gateway.wire.types import Headers, Json, Usage

Verdict = Literal["pass", "open", "flag", "abstain", "block", "unverified"]
Confidence = Literal["HIGH", "MEDIUM", "LOW", "CRITICAL"]
Reason = Literal[
    "agreed",
    "many_answers",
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

_IN_HEADERS = ("verdict", "reason", "score", "confidence", "agreed", "contradiction", "variance", "risk")


def new_id() -> str:
    """Return an id that sorts by the time when it was made."""
    return f"rel_{time.time_ns() // 1_000_000:012x}{os.urandom(8).hex()}"


def first_id_at(moment: float) -> str:
    """Ids made before that time sort below this, and the others above."""
    return f"rel_{max(0, int(moment * 1000)):012x}"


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
    fields: list[str] = field(default_factory=list)
    evidence: list[Json] = field(default_factory=list)
    """What the samples disagree on: each item has `field`, `start`, `end` and `values`."""
    checks: Json = field(default_factory=dict)
    usage: Usage = field(default_factory=Usage)
    remediation: list[Json] = field(default_factory=list)
    scorer_version: str

    def as_json(self) -> Json:
        facts = {**vars(self), "usage": asdict(self.usage)}
        if self.risk is None:
            del facts["risk"]
        return facts

    def headers(self) -> Headers:
        facts = vars(self)
        return [(f"X-Reliability-{name.title()}", str(facts[name])) for name in _IN_HEADERS if facts[name] is not None]

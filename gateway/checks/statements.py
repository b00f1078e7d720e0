"""The outcome for one statement, in the form that the sources and claims checks share."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from gateway.checks.llm_judge import Ruling

Standing = Literal["supported", "contradicted", "unsupported", "opinion"]

STANDINGS: dict[str, Standing] = {
    "true": "supported",
    "false": "contradicted",
    "unknown": "unsupported",
    "opinion": "opinion",
}
"""Maps each verdict of the judge to a claim's status."""
_UNKNOWN = 0.3


class Claim(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, frozen=True)

    text: str
    start: int
    """Where the sentence that makes the claim starts, in code points."""
    end: int
    status: Standing
    confidence: float
    flagged: bool
    checked_by: Literal["sources", "judge"]
    vss_score: float | None = None
    passage: str | None = None
    """The part of the context that decided it."""
    reason: str | None = None
    """The reason that the judge gave."""


def belief(ruling: Ruling) -> float:
    """How far a ruling says that the statement may be trusted."""
    if ruling.verdict == "unknown":
        return _UNKNOWN
    return 0.5 + ruling.certainty / 2 * (-1 if ruling.verdict == "false" else 1)

"""Gathers the labelled answers that calibration can use, and counts those that it cannot."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from gateway.calibration.threshold import LabelledScore
from gateway.scoring import SCORER_VERSION


class ScoredAnswer(NamedTuple):
    """An answer's score and label, read from an audit record or from a row of a file."""

    score: float | None
    correct: bool | None
    verdict: str
    reason: str | None
    scorer_version: str
    sampling: str | None
    """How the answer was sampled, in words for the summary, if that is known."""
    is_chosen: bool
    """This is False if the label is for a sample other than the one that the consensus chose."""
    is_model_label: bool = False


@dataclass
class LabelSet:
    with_spot_checks: bool = False
    """Spot checks sample only the passes that were not sent on, so only such answers are taken then.

    Mixed with the others, the many passes would hide the errors of the few flagged answers that have a label.
    """
    labels: list[LabelledScore] = field(default_factory=list)
    verdicts: set[str] = field(default_factory=set)
    samplings: Counter[str] = field(default_factory=Counter)
    not_chosen: int = 0
    model_labels: int = 0
    left_out: Counter[str] = field(default_factory=Counter)
    """How many answers were left out for each cause. The other fields describe only the answers in `labels`."""

    def add(self, answer: ScoredAnswer) -> None:
        if answer.correct is None:
            self.left_out["with no label"] += 1
        elif answer.score is None:
            self.left_out["with no score"] += 1
        elif answer.scorer_version != SCORER_VERSION:
            self.left_out["from another scorer version"] += 1
        elif answer.verdict == "abstain":
            self.left_out["that abstain"] += 1
        elif answer.verdict == "open":
            self.left_out["with many right answers"] += 1
        elif self.with_spot_checks and (answer.verdict != "pass" or answer.reason == "escalated"):
            self.left_out["that did not pass or were sent on"] += 1
        else:
            blocked = answer.verdict == "block" and answer.reason != "below_threshold"
            self.labels.append(LabelledScore(answer.score, answer.correct, blocked))
            self.verdicts.add(answer.verdict)
            self.not_chosen += not answer.is_chosen
            self.model_labels += answer.is_model_label
            if answer.sampling:
                self.samplings[answer.sampling] += 1

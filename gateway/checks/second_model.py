"""The second-model check: do other models say what the served answer says?"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gateway.checks.base import Finding, NotRun, Status
from gateway.scoring.assessment import Assessment
from gateway.wire.types import Answer, Json


class Opinion(NamedTuple):
    model: str
    answer: Answer | str
    """A text stands here when the model gave no answer, and names the cause."""


@dataclass(frozen=True)
class SecondModel:
    others: Sequence[Opinion]
    """The answers of every model but the one that gave the served answer."""
    assess_first: Callable[[Sequence[Answer]], Awaitable[Assessment]]
    """Scores the first answer by the rest."""
    facts: Json
    outvotes: bool = False
    """Whether the answer already won a vote of all the models' samples, which a dissent then cannot overturn."""

    async def __call__(self, answer: Answer) -> Finding:
        models, quoted, stances, contradiction = [], [], [], 0.0
        for model, theirs in self.others:
            if isinstance(theirs, str):
                models.append({"model": model, "stance": "unverified", "error": theirs})
                continue
            found = await self.assess_first([answer, theirs])
            is_backed = found.agreeing == 2 or (found.open_ended and not found.disputed)
            stances.append("conflict" if found.opposing else "same" if is_backed else "differ")
            models.append({"model": model, "stance": stances[-1]})
            quoted.append({"model": model, "text": theirs.text})
            contradiction = max(contradiction, found.contradiction)
        if not stances:
            raise NotRun(" ".join(f"{other.model}: {other.answer}" for other in self.others))
        same, conflicts = stances.count("same"), stances.count("conflict")
        status: Status = "pass" if same == len(models) else "warn"
        if conflicts and conflicts >= same and not self.outvotes:
            status = "fail"
        between = {"agreed": f"{same}/{len(stances)}", "contradiction": contradiction}
        return Finding(status, {**self.facts, "between_models": between, "models": models}, {"answers": quoted})

"""Pairs each case with each of its eval's targets, under a name that stays the same from run to run."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from gateway.evals.files import EvalFile
from gateway.evals.redaction import Redact
from gateway.evals.schema import Case
from gateway.settings.schema import ToolTarget


@dataclass(frozen=True)
class EvalJob:
    eval_name: str
    target_name: str
    case_name: str
    target: ToolTarget
    case: Case
    iterations: int
    embedding_model: str | None

    @property
    def key(self) -> tuple[str, str, str]:
        return self.eval_name, self.target_name, self.case_name


def plan(evals: Sequence[EvalFile], redact: Redact) -> list[EvalJob]:
    return [
        EvalJob(file.name, target_name, case_name, target, case, file.spec.iterations, file.spec.consistency.model)
        for file in evals
        for target_name, target in file.targets.items()
        for case_name, case in zip(_names(file.spec.cases, redact), file.spec.cases, strict=True)
    ]


def _names(cases: Sequence[Case], redact: Redact) -> list[str]:
    """A case is named by its input, not its position, so that adding a case does not break the others' trends."""
    names, seen = [], Counter[str]()
    for case in cases:
        context = case.context and json.dumps(case.context, ensure_ascii=False, sort_keys=True, default=str)
        name = redact(case.name or " ".join(part for part in (case.prompt, context) if part) or "(no input)")
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names

"""Compares samples pair by pair, groups them, and picks the one to serve."""

import re
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from gateway.errors import ModelError
from gateway.models.interfaces import CONTRADICTION, ENTAILMENT, Models
from gateway.scoring.assessment import DIFFERENT, SAME, Assessment, Relation
from gateway.scoring.variance import total_variance
from gateway.scoring.verdict import CRITICAL_CONTRADICTION
from gateway.settings.policy import Policy
from gateway.wire.types import Answer, Question


def is_empty(answer: Answer) -> bool:
    return not (answer.text.strip() or answer.tool_calls)


def needs_models(answers: Sequence[Answer]) -> bool:
    return len({_said(answer) for answer in answers}) > 1


def assess(answers: Sequence[Answer], question: Question, policy: Policy, models: Models) -> Assessment:
    """Score two or more answers, none empty. The first is served when it belongs to the best-supported group."""
    relations: dict[frozenset[str], Relation] = {}
    texts = [_said(answer) for answer in answers]
    variance = 0.0
    if needs_models(answers):
        variance = total_variance(models.embedder.embed(texts))
        for first, second in combinations(sorted(set(texts)), 2):
            relations[frozenset((first, second))] = _compare(first, second, question, models)
    rows = [
        [
            SAME
            if ours == theirs
            else DIFFERENT
            if one.tool_calls or other.tool_calls
            else relations[frozenset((ours, theirs))]
            for other, theirs in zip(answers, texts, strict=True)
        ]
        for one, ours in zip(answers, texts, strict=True)
    ]
    supports = [round(sum(relation.agreement for relation in row) / len(row), 4) for row in rows]
    groups = [sum(relation.same for relation in row) for row in rows]
    best = max(range(len(rows)), key=lambda index: (answers[index].complete, supports[index]))
    own = policy.serve == "original" or (rows[best][0].same and answers[0].complete >= answers[best].complete)
    served = 0 if own else best
    return Assessment(
        supports=tuple(supports),
        served=served,
        agreeing=groups[served],
        opposing=sum(relation.conflict for relation in rows[served]),
        largest_group=max(groups),
        refused=answers[served].refused,
        contradiction=round(max(relation.contradiction for row in rows for relation in row), 4),
        variance=round(variance, 4),
    )


def _said(answer: Answer) -> str:
    return " ".join([answer.text.strip(), *(f"{call.name}({call.arguments})" for call in answer.tool_calls)])


def _compare(first: str, second: str, question: Question, models: Models) -> Relation:
    both = models.nli.infer(
        [(f"{question.text[-300:]} {a}", f"{question.text[-300:]} {b}") for a, b in ((first, second), (second, first))]
    )
    if not np.isfinite(both).all():
        raise ModelError("The NLI model returned a value that is not a number.")
    numbers = [set(re.findall(r"\d+", text)) for text in (first, second)]
    contradiction = 1.0 if numbers[0] - numbers[1] and numbers[1] - numbers[0] else float(both[:, CONTRADICTION].min())
    if contradiction > CRITICAL_CONTRADICTION:
        return Relation(0.0, conflict=True, contradiction=contradiction)
    if both[:, ENTAILMENT].max() > 0.5:
        return Relation(1.0, same=True, contradiction=contradiction)
    return Relation(float(both[:, ENTAILMENT].max()), contradiction=contradiction)

"""What the words and the models show about each statement."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

from gateway.checks.grounding.cells import names_absent_row, wrong_cells
from gateway.checks.grounding.conflicts import (
    Conflict,
    borrowed_facts,
    flipped_bounds,
    flipped_negations,
    strongest,
    swapped_facts,
)
from gateway.checks.grounding.context import Context, Passage
from gateway.checks.grounding.evidence import Evidence, gather
from gateway.checks.grounding.labelled import (
    LIKELY,
    denied_values,
    is_disputed,
    other_records,
    wrong_flags,
    wrong_ranges,
)
from gateway.checks.grounding.statements import Statement
from gateway.models.interfaces import Models
from gateway.models.turns import checkpoint
from gateway.scoring.model_cache import ModelCache
from gateway.text.clashes import in_order

_SURE = 0.9
_RULED_OUT = 0.01
_SAME_SUBJECT = 0.45
_CLOSE_IN_MEANING = 0.7
_OWN_WORDS_ABOUT_FIELDS = 0.75
_SMOOTHING = 0.003


class Doubts(NamedTuple):
    """What is weighed against a statement."""

    not_entailed: float
    """The log-odds against entailment by the nearest passages."""
    uncovered: float
    """The share of its terms, rare ones counting more, that the best passage lacks."""
    about_fields: float
    """The same where that passage is a field: prose about fields needs words of its own."""
    absent_run: float
    """Grows with its longest run of terms that the context holds nowhere."""
    absent_figure: float
    absent_name: float
    wrong_field: float
    absent_in_answer: float
    """The mean share of absent terms in the answer's statements: one that strays is likely to stray again."""


@dataclass(frozen=True)
class Examined:
    evidence: Evidence
    doubts: Doubts
    conflict: Conflict | None
    """With a passage that says otherwise, or a field that is null."""
    is_invented: bool
    """Whether its point is absent from the context, and the model finds no paraphrase."""
    trained_support: float | None
    """From `models.grounding`, if there is one and it can read the texts."""


def examine(statements: Sequence[Statement], context: Context, models: Models) -> list[Examined]:
    cached = ModelCache(replace(models, nli=models.grounding or models.nli))
    evidence = [gather(statement, context, cached) for statement in statements]
    cached.infer_all([(one.premise, one.statement.text) for one in evidence if one.is_readable and not one.is_quoted])
    absent = sum(one.absent_share for one in evidence) / max(len(evidence), 1)
    return [_examine_one(one, absent, cached, models) for one in evidence]


def _examine_one(evidence: Evidence, absent_in_answer: float, cached: ModelCache, models: Models) -> Examined:
    checkpoint()
    if evidence.is_quoted:
        return Examined(evidence, _doubts(evidence, 1.0, None, absent_in_answer), None, False, None)
    if evidence.is_readable:
        entailed, contradicted = _infer(cached, evidence.premise, evidence.statement)
    else:
        entailed, contradicted = evidence.covered**3, 0.0
    field = strongest(
        wrong_flags(evidence), other_records(evidence), wrong_ranges(evidence), wrong_cells(evidence, cached)
    )
    if field and field.strength >= LIKELY:
        conflict: Conflict | None = field
    else:
        conflict = _conflict(evidence, entailed, contradicted, cached, models)
    trained = entailed if models.grounding and evidence.is_readable else None
    doubts = _doubts(evidence, entailed, field, absent_in_answer)
    return Examined(evidence, doubts, conflict, _is_invented(evidence, doubts, entailed), trained)


def _is_invented(evidence: Evidence, doubts: Doubts, entailed: float) -> bool:
    """The weights are fitted on long sentences, in which one new word means little. These cases need none."""
    statement = evidence.statement
    own_words = _OWN_WORDS_ABOUT_FIELDS if evidence.rests_on_a_field else 0
    adds_a_point = statement.is_short_assertion and evidence.absent_share > own_words
    is_pointed = doubts.absent_figure or doubts.absent_name or adds_a_point
    if (is_pointed and entailed < _RULED_OUT) or names_absent_row(evidence):
        return True
    is_close = evidence.rests_on_a_field or (evidence.similarity or 0) >= _CLOSE_IN_MEANING
    return evidence.absent_share >= 0.5 and entailed < 1 - _SURE and not (is_close and statement.kind == "sentence")


def _infer(cached: ModelCache, premise: str, statement: Statement) -> tuple[float, float]:
    entailed, contradicted = cached.infer(premise, statement.text)
    return (contradicted, entailed) if statement.kind == "no" else (entailed, contradicted)


def _conflict(
    evidence: Evidence, entailed: float, contradicted: float, cached: ModelCache, models: Models
) -> Conflict | None:
    """Words and the NLI model each raise many false alarms alone, so a conflict needs both."""

    def against(passage: Passage) -> float:
        premise = evidence.as_text(evidence.with_antecedent(passage))
        return _infer(ModelCache(models) if models.grounding else cached, premise, evidence.statement)[1]

    if not evidence.nearest:
        return None
    statement = evidence.statement
    # The model misses units, bounds and kinds, and misreads a bare answer.
    for suspect, needs_no_model_from in (
        (strongest(swapped_facts(evidence, values=True)), 0 if statement.topic.all else _SURE),
        (strongest(flipped_negations(evidence)), _SURE if statement.kind in ("yes", "no") else math.inf),
        (strongest(swapped_facts(evidence, values=False), denied_values(evidence)), math.inf),
        (strongest(flipped_bounds(evidence), borrowed_facts(evidence)), math.inf if statement.kind == "no" else 0),
    ):
        if suspect and (not evidence.is_readable or suspect.strength >= needs_no_model_from):
            return suspect
        if suspect and entailed < _SURE and against(suspect.passage) > 0.5:
            return suspect
    disputed = next((passage for passage in evidence.nearest[:2] if is_disputed(passage, statement)), None)
    best = disputed or evidence.nearest[0]
    differs = statement.terms.share_in(best.terms) < 1 or not in_order(statement.terms, best.terms)
    # New words mislead the model ("closes at 5" against "open until 5"), so with them it has to be surer.
    needed = _SURE if evidence.missing and not disputed else LIKELY
    if differs and (disputed or evidence.covered >= _SAME_SUBJECT) and contradicted > needed and against(best) > _SURE:
        return Conflict(evidence.covered, best)
    return None


def _doubts(evidence: Evidence, entailed: float, field: Conflict | None, absent_in_answer: float) -> Doubts:
    statement, missing = evidence.statement, evidence.missing
    absent = {term.key for term in missing}
    runs = [len(list(run)) for lacks, run in groupby(term.key in absent for term in statement.terms.all) if lacks]
    uncovered = 1 - evidence.covered
    return Doubts(
        not_entailed=math.log((1 - entailed + _SMOOTHING) / (entailed + _SMOOTHING)),
        uncovered=uncovered,
        about_fields=uncovered if evidence.rests_on_a_field else 0.0,
        absent_run=math.log1p(max(runs, default=0)),
        absent_figure=any(term.key in statement.figures for term in missing),
        absent_name=any(term.is_name and term is not statement.terms.all[0] for term in missing),
        wrong_field=field.strength if field else 0.0,
        absent_in_answer=absent_in_answer,
    )

"""What the words and the models show about each statement."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

from gateway.checks.grounding import conflicts, labelled
from gateway.checks.grounding.cells import names_absent_row, wrong_cells
from gateway.checks.grounding.conflicts import Conflict, strongest
from gateway.checks.grounding.context import ContextIndex, Passage
from gateway.checks.grounding.labelled import LIKELY, is_disputed
from gateway.checks.grounding.retrieval import Retrieval, gather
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


class StatementDoubts(NamedTuple):
    """Holds the reasons to doubt that a statement is supported. Each has a fitted weight."""

    not_entailed: float
    """The log-odds against entailment by the nearest passages."""
    uncovered: float
    """The share of the statement's terms that the best passage lacks. Rare terms count for more."""
    about_fields: float
    """Repeats `uncovered` where that passage is a field, since prose about fields needs words of its own."""
    absent_run: float
    """Grows with the statement's longest run of terms that the context holds nowhere."""
    absent_figure: float
    absent_name: float
    wrong_field: float
    absent_in_answer: float
    """The mean share of absent terms in the answer's statements: one that strays is likely to stray again."""


@dataclass(frozen=True)
class Examined:
    retrieval: Retrieval
    doubts: StatementDoubts
    conflict: Conflict | None
    """Points to a passage that says otherwise, or to a field that is null."""
    is_invented: bool
    """Whether the statement's point is absent from the context, and the model finds no paraphrase."""
    trained_support: float | None
    """The support according to `models.grounding`, if that model is set and can read the texts."""


def examine(statements: Sequence[Statement], context: ContextIndex, models: Models) -> list[Examined]:
    cached = ModelCache(replace(models, nli=models.grounding or models.nli))
    retrieval = [gather(statement, context, cached) for statement in statements]
    cached.infer_all([(one.premise, one.statement.text) for one in retrieval if one.is_readable and not one.is_quoted])
    absent = sum(one.absent_share for one in retrieval) / max(len(retrieval), 1)
    return [_examine_one(one, absent, cached, models) for one in retrieval]


def _examine_one(retrieval: Retrieval, absent_in_answer: float, cached: ModelCache, models: Models) -> Examined:
    checkpoint()
    if retrieval.is_quoted:
        return Examined(retrieval, _doubts(retrieval, 1.0, None, absent_in_answer), None, False, None)
    if retrieval.is_readable:
        entailed, contradicted = _infer(cached, retrieval.premise, retrieval.statement)
    else:
        entailed, contradicted = retrieval.covered**3, 0.0
    by_label = labelled.wrong_flags(retrieval), labelled.other_records(retrieval), labelled.wrong_ranges(retrieval)
    field = strongest(*by_label, wrong_cells(retrieval, cached))
    is_settled = field and field.strength >= LIKELY
    conflict = field if is_settled else _conflict(retrieval, entailed, contradicted, cached, models)
    trained = entailed if models.grounding and retrieval.is_readable else None
    doubts = _doubts(retrieval, entailed, field, absent_in_answer)
    return Examined(retrieval, doubts, conflict, _is_invented(retrieval, doubts, entailed), trained)


def _is_invented(retrieval: Retrieval, doubts: StatementDoubts, entailed: float) -> bool:
    """Catch plain inventions by rule, since the weights are fitted on long sentences, where a new word is normal."""
    statement = retrieval.statement
    own_words = _OWN_WORDS_ABOUT_FIELDS if retrieval.rests_on_a_field else 0
    adds_a_point = statement.is_short_assertion and retrieval.absent_share > own_words
    is_pointed = doubts.absent_figure or doubts.absent_name or adds_a_point
    if (is_pointed and entailed < _RULED_OUT) or names_absent_row(retrieval):
        return True
    is_close = retrieval.rests_on_a_field or (retrieval.similarity or 0) >= _CLOSE_IN_MEANING
    return retrieval.absent_share >= 0.5 and entailed < 1 - _SURE and not (is_close and statement.kind == "sentence")


def _infer(cached: ModelCache, premise: str, statement: Statement) -> tuple[float, float]:
    entailed, contradicted = cached.infer(premise, statement.text)
    return (contradicted, entailed) if statement.kind == "no" else (entailed, contradicted)


def _conflict(
    retrieval: Retrieval, entailed: float, contradicted: float, cached: ModelCache, models: Models
) -> Conflict | None:
    """Words and the NLI model each raise many false alarms alone, so a conflict needs both."""

    def against(passage: Passage) -> float:
        premise = retrieval.as_text(retrieval.with_antecedent(passage))
        return _infer(ModelCache(models) if models.grounding else cached, premise, retrieval.statement)[1]

    if not retrieval.nearest:
        return None
    statement, is_denial = retrieval.statement, retrieval.statement.kind == "no"
    # The model misses units, bounds and kinds, and misreads a bare answer.
    suspects = (
        ([conflicts.swapped_facts(retrieval, values=True)], 0 if statement.topic.all else _SURE),
        ([conflicts.flipped_negations(retrieval)], _SURE if statement.kind in ("yes", "no") else math.inf),
        ([conflicts.swapped_facts(retrieval, values=False), labelled.denied_values(retrieval)], math.inf),
        ([conflicts.flipped_bounds(retrieval), conflicts.borrowed_facts(retrieval)], math.inf if is_denial else 0),
    )
    for found, needs_no_model_from in suspects:
        suspect = strongest(*found)
        if suspect and (not retrieval.is_readable or suspect.strength >= needs_no_model_from):
            return suspect
        if suspect and entailed < _SURE and against(suspect.passage) > 0.5:
            return suspect
    disputed = next((passage for passage in retrieval.nearest[:2] if is_disputed(passage, statement)), None)
    best = disputed or retrieval.nearest[0]
    differs = statement.terms.share_in(best.terms) < 1 or not in_order(statement.terms, best.terms)
    # New words mislead the model ("closes at 5" against "open until 5"), so with them it has to be surer.
    needed = _SURE if retrieval.missing and not disputed else LIKELY
    if differs and (disputed or retrieval.covered >= _SAME_SUBJECT) and contradicted > needed and against(best) > _SURE:
        return Conflict(retrieval.covered, best)
    return None


def _doubts(retrieval: Retrieval, entailed: float, field: Conflict | None, absent_in_answer: float) -> StatementDoubts:
    statement, missing = retrieval.statement, retrieval.missing
    absent = {term.key for term in missing}
    runs = [len(list(run)) for lacks, run in groupby(term.key in absent for term in statement.terms.all) if lacks]
    uncovered = 1 - retrieval.covered
    return StatementDoubts(
        not_entailed=math.log((1 - entailed + _SMOOTHING) / (entailed + _SMOOTHING)),
        uncovered=uncovered,
        about_fields=uncovered if retrieval.rests_on_a_field else 0.0,
        absent_run=math.log1p(max(runs, default=0)),
        absent_figure=any(term.key in statement.figures for term in missing),
        absent_name=any(term.is_name and term is not statement.terms.all[0] for term in missing),
        wrong_field=field.strength if field else 0.0,
        absent_in_answer=absent_in_answer,
    )

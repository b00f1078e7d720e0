"""Checks each sentence of an answer against its sources, with the local models alone."""

from collections.abc import Sequence
from dataclasses import dataclass

from gateway.checks.grounding.confidence import WEIGHTS, of_sentence, of_text
from gateway.checks.grounding.context import read_context
from gateway.checks.grounding.examining import Examined, examine
from gateway.checks.grounding.statements import read_statements
from gateway.models.interfaces import Models
from gateway.text.questions import read_ask

_UNSURE = (0.1, 0.7)


@dataclass(frozen=True)
class Grounded:
    start: int
    end: int
    confidence: float
    """How likely it is that the context supports the sentence, from 0 to 1."""
    contradicted: bool
    passage: str | None
    """The part of the context that decided it. None if no part is about the same thing."""
    unsure: bool
    """Whether the local models are unsure enough for the sentence to be put to a judge."""
    evidence: list[str]
    """The passages that a judge should read."""


@dataclass(frozen=True)
class Grounding:
    sentences: list[Grounded]
    """Only the sentences that state something are listed, in order."""
    confidence: float | None
    """It is under 0.5 exactly when some sentence's confidence is, and None if nothing is stated."""


def ground(
    text: str, context: Sequence[str], question: str, models: Models, from_user: Sequence[str] = ()
) -> Grounding:
    """`question` may be empty. Raises `TooLongError` past a limit on the text or the context."""
    sentences = [_grounded(one) for one in find(text, context, question, models, from_user)]
    return Grounding(sentences, of_text([sentence.confidence for sentence in sentences]) if sentences else None)


def find(
    text: str, context: Sequence[str], question: str, models: Models, from_user: Sequence[str] = ()
) -> list[Examined]:
    """Examine each statement. This part does not depend on the fitted weights, so the fitting can reuse it."""
    source, ask = read_context(context, from_user), read_ask(question)
    return examine(read_statements(text, ask, ask.language if ask.text else source.language), source, models)


def _grounded(one: Examined) -> Grounded:
    confidence = of_sentence(one, WEIGHTS)
    passage = one.conflict.passage if one.conflict else one.retrieval.deciding
    return Grounded(
        one.retrieval.statement.start,
        one.retrieval.statement.end,
        confidence,
        contradicted=bool(one.conflict and one.conflict.passage.piece.flag != "unknown"),
        passage=passage.piece.shown if passage else None,
        unsure=_UNSURE[0] <= confidence < _UNSURE[1],
        evidence=one.retrieval.quotes(passage),
    )

"""Assesses equal samples, the most common case, without the models and without reading the question."""

from collections.abc import Sequence
from itertools import islice

from gateway.scoring.assessment import Assessment, Serve, Vote
from gateway.scoring.kinds.refusals import REFUSAL_SENTENCES
from gateway.text.language import language_of
from gateway.text.reasoning import without_reasoning
from gateway.text.refusals import declines
from gateway.text.sentences import MAX_SENTENCE_CHARS, split_sentences
from gateway.wire.types import Answer


def assess_unanimous(answers: Sequence[Answer], serve: Serve = "first_unless_beaten") -> Assessment | None:
    """Return what `assess` would, less its quotations, or None if the samples differ or may be refusals."""
    said = {
        (answer.text.strip(), answer.tool_calls, answer.refused, answer.findings, answer.citations)
        for answer in answers
    }
    if len(said) > 1 or _may_refuse(answers[0]):
        return None
    count = len(answers)
    served = 0 if serve == "first" else max(range(count), key=lambda sample: answers[sample].complete)
    vote = Vote(count, count)
    return Assessment(supports=(1.0,) * count, served=served, agreeing=count, standing=vote, vote=vote)


def _may_refuse(answer: Answer) -> bool:
    if answer.tool_calls:
        return False
    opening = without_reasoning(answer.text).strip()[: (REFUSAL_SENTENCES + 1) * MAX_SENTENCE_CHARS]
    spans = islice(split_sentences(opening, language_of(opening)), REFUSAL_SENTENCES)
    return (
        answer.refused
        or '"answer"' in answer.text  # A structured run is read by that field.
        or any(declines(opening[span.start : span.end], echoes_request=True) for span in spans)
    )

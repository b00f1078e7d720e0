"""Replies that decline, which vote as one group however they are worded."""

import re
from dataclasses import replace

from gateway.scoring.ballots import SAME, Ballot, ballot_of
from gateway.scoring.context import Context
from gateway.scoring.reading import Reading, Readings
from gateway.text import refusals
from gateway.text.courtesies import is_courtesy
from gateway.text.prose import Prose, Sentence
from gateway.text.terms import Terms

REFUSAL_SENTENCES = 2
"""A refusal is looked for in this many opening sentences."""
_DISCLAIMER = re.compile(r"as an? [^,]{1,40}, (?!i\b)(.+)", re.I)


def compare(readings: Readings, context: Context) -> list[Ballot]:
    said = {at: reading.said for at, reading in readings.items() if _refuses(reading, context)}
    return [replace(ballot_of(None, said, lambda *_: SAME), is_refusal=True)] if said else []


def answering(prose: Prose, context: Context) -> list[Sentence]:
    """Return the sentences that answer. After a refusal, one must bring a name or value, or follow a "but"."""
    if not any(_declines(sentence, context) for sentence in prose.sentences[:REFUSAL_SENTENCES]):
        return prose.sentences
    ask = context.ask
    kept: list[Sentence] = []
    for sentence in prose.sentences:
        turned = refusals.after_pivot(sentence.text)
        rest = replace(sentence, text=turned) if turned and _declines(sentence, context) else sentence
        if only_disclaims := _DISCLAIMER.match(rest.text):
            rest = replace(sentence, text=only_disclaims[1])
        if _declines(rest, context) or is_courtesy(rest.text) or rest.text.endswith("?"):
            continue
        added = Terms(rest.terms.all[1:]).without(ask.given)
        is_on_topic = turned or rest.terms.keys & ask.given.keys or not ask.text
        is_fact = (added.names or added.values) and is_on_topic
        if kept or is_fact or ((turned or only_disclaims) and not _wants_a_fact(context)):
            kept.append(rest)
    return kept


def _wants_a_fact(context: Context) -> bool:
    return context.intent.value + context.intent.thing > 0.5


def _refuses(reading: Reading, context: Context) -> bool:
    if reading.answer.refused:
        return True
    prose = reading.prose
    return bool(prose.sentences and not prose.code and not context.once(answering, prose))


def _declines(sentence: Sentence, context: Context) -> bool:
    if not refusals.declines(sentence.text, echoes_request=True):
        return False
    return refusals.declines(sentence.text, echoes_request=sentence.terms.share_in(context.ask.given) >= 0.5)

"""Splits a text into atomic claims. The judge does it, but cannot make a statement vanish."""

import asyncio
from typing import NamedTuple

from gateway.checks.base import NotRun
from gateway.checks.llm_judge import TEXT, LlmJudge, object_of
from gateway.text.language import Language, language_of
from gateway.text.sentences import SentenceSpan, split_sentences
from gateway.text.terms import joined, read_terms
from gateway.wire import codec
from gateway.wire.types import Json

_TASK = (
    'Split each of the numbered "sentences" into atomic claims. A claim states one fact, in the sentence\'s own words, '
    'and can be understood alone: replace pronouns, and complete a bare answer from the "question". Do not judge or '
    "correct anything. Your reply has each sentence's number as a key, and the list of its claims as the value."
)
_SENTENCES_PER_CLAIM = 2
_MAX_CLAIMS_IN_A_SENTENCE = 12
_MAX_CLAIM_CHARS = 1000
_FAITHFUL = 0.75
"""This share of a sentence's terms must be in its claims, and of a claim's in the text."""


class Draft(NamedTuple):
    text: str
    start: int
    end: int


async def split_claims(judge: LlmJudge, text: str, question: str, most: int) -> tuple[list[Draft], int]:
    """Return the first `most` claims, and at least how many more there are."""
    language = language_of(text)
    spans = await asyncio.to_thread(lambda: list(split_sentences(text, language)))
    read = {str(number): span for number, span in enumerate(spans[: _SENTENCES_PER_CLAIM * most], start=1)}
    if not read:
        return [], 0
    claims = {"type": "array", "items": TEXT, "maxItems": _MAX_CLAIMS_IN_A_SENTENCE}
    asked = {"question": question, "sentences": {key: text[span.start : span.end] for key, span in read.items()}}
    reply = await judge.ask(_TASK, asked, object_of(**dict.fromkeys(read, claims)))
    reply = codec.as_object(reply.get("sentences")) or reply
    if read.keys().isdisjoint(reply):
        raise NotRun("The judge did not split the text into claims.")
    drafts = await asyncio.to_thread(_faithful_drafts, reply, read, text, question, language)
    return drafts[:most], len(drafts[most:]) + len(spans) - len(read)


def _faithful_drafts(
    reply: Json, read: dict[str, SentenceSpan], text: str, question: str, language: Language
) -> list[Draft]:
    """An invented claim is dropped, and a sentence that its claims do not cover becomes a claim as it stands."""
    said = read_terms(f"{question}\n{text[: max(span.end for span in read.values())]}", language)
    drafts: dict[str, Draft] = {}
    for key, span in read.items():
        given = reply.get(key)
        listed = given[:_MAX_CLAIMS_IN_A_SENTENCE] if isinstance(given, list) else []
        proposed = (claim.strip() for claim in listed if isinstance(claim, str) and len(claim) <= _MAX_CLAIM_CHARS)
        terms = {claim: read_terms(claim, language) for claim in proposed}
        kept = [claim for claim, its in terms.items() if its.all and its.share_in(said) >= _FAITHFUL]
        sentence = text[span.start : span.end]
        whole, parts = read_terms(sentence, language), joined(terms[claim] for claim in kept)
        lost = whole.missing_from(parts)
        covered = whole.share_in(parts) >= _FAITHFUL and bool(whole.negations) == bool(parts.negations)
        if not (kept and covered) or lost.names or lost.values:
            kept = [sentence]
        for claim in kept:
            drafts.setdefault(claim, Draft(claim, span.start, span.end))
    return list(drafts.values())

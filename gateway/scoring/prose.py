"""Reads one text: its sentences, whether it declines, and the claim that is its short answer."""

import re
from dataclasses import dataclass
from functools import cached_property

from gateway.scoring import refusals
from gateway.scoring.asks import Ask
from gateway.scoring.results import announces, final_result
from gateway.scoring.text.language import Language, language_of
from gateway.scoring.text.sentences import MAX_SENTENCE_CHARS, Span, split_sentences
from gateway.scoring.text.terms import Terms, joined, read_terms

SHORT_SENTENCES = 2
_OPENING_SENTENCES = 3
"""A refusal, and the direct answer to a question, come this early."""

_YES = re.compile(
    r"\W*(?:yes|yeah|yep|true|correct|ja|sí|oui)(?:\W*$|\s*[,.!:;*\u2013\u2014-])|^[是对]的?[,\uff0c。]", re.I
)
_NO = re.compile(
    r"\W*(?:no|nope|false|incorrect|nein|non)(?:\W*$|\s*(?:[,!:;*\u2013\u2014]|[.-] (?!\d)))|^不[是对]?[,\uff0c。]",
    re.I,
)


@dataclass(frozen=True, eq=False)
class Sentence:
    text: str
    span: Span
    terms: Terms


@dataclass(frozen=True, eq=False)
class Claim:
    text: str
    terms: Terms
    added: Terms
    """The terms that the request does not contain."""
    polarity: bool | None
    """True if it opens with a yes, False with a no."""


@dataclass(frozen=True, eq=False)
class Prose:
    text: str
    language: Language
    sentences: list[Sentence]
    claim: Claim | None
    """None for a long answer that has no one answer at its head."""
    worked: bool = False
    refused: bool = False
    announces_result: bool = False

    @cached_property
    def terms(self) -> Terms:
        return joined(sentence.terms for sentence in self.sentences)

    @property
    def is_long(self) -> bool:
        return not self.worked and (self.claim is None or len(self.sentences) > SHORT_SENTENCES)


def read_prose(text: str, ask: Ask) -> Prose:
    language = language_of(text.strip(), ask.language)
    spans = split_sentences(text, language)
    sentences = [_sentence(text[span.start : span.end], span, language) for span in spans]

    def claim_of(words: str, terms: Terms | None = None) -> Claim:
        terms = terms or read_terms(words, language)
        polarity = True if _YES.match(words) else False if _NO.match(words) else None
        return Claim(words, Terms(terms.all, terms.negations - (polarity is False)), terms.without(ask.given), polarity)

    declined = any(refusals.declines(sentence.text) for sentence in sentences[: _OPENING_SENTENCES - 1])
    body = _despite_declining(sentences, ask, language) if declined else sentences
    if declined and not body:
        return Prose(text, language, sentences, None, refused=True)
    if result := final_result(text, [sentence.text for sentence in sentences], ask, language):
        return Prose(
            text, language, sentences, claim_of(result), worked=len(sentences) > 1, announces_result=announces(text)
        )
    claim = None
    if not body:
        claim = claim_of(text.strip()[:MAX_SENTENCE_CHARS])
    elif head := _head(body, ask):
        claim = claim_of(" ".join(sentence.text for sentence in head), joined(sentence.terms for sentence in head))
    return Prose(text, language, sentences, claim)


def _sentence(text: str, span: Span, language: Language) -> Sentence:
    return Sentence(text, span, read_terms(text, language))


def _despite_declining(sentences: list[Sentence], ask: Ask, language: Language) -> list[Sentence]:
    """The sentences that still answer: they bring a name or value, or follow a "but"."""
    kept: list[Sentence] = []
    for sentence in sentences:
        turned = refusals.after_pivot(sentence.text)
        rest = _sentence(turned, sentence.span, language) if turned and refusals.declines(sentence.text) else sentence
        only_disclaims = re.match(r"as an? [^,]{1,40}, (?!i\b)(.+)", rest.text, re.I)
        if only_disclaims:
            rest = _sentence(only_disclaims[1], sentence.span, language)
        if refusals.declines(rest.text) or refusals.is_courtesy(rest.text) or rest.text.endswith("?"):
            continue
        added = Terms(rest.terms.all[1:]).without(ask.given)
        if (
            kept
            or added.names
            or added.values
            or ((turned or only_disclaims) and ask.kind not in ("name", "date", "amount"))
        ):
            kept.append(rest)
    return kept


def _head(body: list[Sentence], ask: Ask) -> list[Sentence]:
    """The sentences that give the direct answer: all of a short text, or the first that brings what was asked for."""
    if len(body) <= SHORT_SENTENCES:
        return body
    for sentence in body[:_OPENING_SENTENCES]:
        added = sentence.terms.without(ask.given)
        if sentence.span.listed or sentence.text.endswith(":"):
            break
        if refusals.is_courtesy(sentence.text) and not added.values:
            continue
        answers = {
            "date": added.values,
            "amount": added.values,
            "name": added.names,
            "thing": added.names,
            "choice": added.all or sentence.terms.all,
        }
        if answers.get(ask.kind) or (ask.kind == "yes_no" and (_YES.match(sentence.text) or _NO.match(sentence.text))):
            return [sentence]
    return []

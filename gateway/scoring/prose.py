"""Reads one text: its sentences, whether it declines, and the claim that is its short answer."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from gateway.scoring.ask_cues import OFFERS
from gateway.scoring.asks import Ask
from gateway.scoring.formulas import formulas_in
from gateway.scoring.results import announces, final_result, stressed
from gateway.text import refusals
from gateway.text.language import Language, language_of
from gateway.text.sentences import MAX_SENTENCE_CHARS, Span, split_sentences
from gateway.text.terms import Terms, joined, read_terms

SHORT_SENTENCES = 2
REFUSAL_SENTENCES = 2
"""A refusal comes this early."""
_OPENING_SENTENCES = 3
"""The direct answer to a question comes this early."""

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

    @cached_property
    def formulas(self) -> frozenset[str]:
        return formulas_in(self.text)

    @cached_property
    def is_an_offer(self) -> bool:
        return bool(OFFERS.search(self.text.replace("\u2019", "'")))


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
        polarity = _polarity(words)
        return Claim(words, Terms(terms.all, terms.negations - (polarity is False)), terms.without(ask.given), polarity)

    declined = any(_declines(sentence, ask) for sentence in sentences[:REFUSAL_SENTENCES])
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


def _declines(sentence: Sentence, ask: Ask) -> bool:
    return refusals.declines(sentence.text, echoes_request=sentence.terms.share_in(ask.given) >= 0.5)


def _despite_declining(sentences: list[Sentence], ask: Ask, language: Language) -> list[Sentence]:
    """The sentences that still answer: they bring a name or value, or follow a "but"."""
    kept: list[Sentence] = []
    for sentence in sentences:
        turned = refusals.after_pivot(sentence.text)
        rest = _sentence(turned, sentence.span, language) if turned and _declines(sentence, ask) else sentence
        only_disclaims = re.match(r"as an? [^,]{1,40}, (?!i\b)(.+)", rest.text, re.I)
        if only_disclaims:
            rest = _sentence(only_disclaims[1], sentence.span, language)
        if _declines(rest, ask) or refusals.is_courtesy(rest.text) or rest.text.endswith("?"):
            continue
        added = Terms(rest.terms.all[1:]).without(ask.given)
        brings_a_fact = (added.names or added.values) and (
            kept or turned or rest.terms.keys & ask.given.keys or not ask.text
        )
        if kept or brings_a_fact or ((turned or only_disclaims) and ask.kind not in ("name", "date", "amount")):
            kept.append(rest)
    return kept


def _head(body: list[Sentence], ask: Ask) -> list[Sentence]:
    """The sentences that give the direct answer: all of a short text, or the one that brings what was asked for."""
    said = [sentence for sentence in body if not _is_small_talk(sentence)] or body
    opening = list(takewhile(lambda sentence: not sentence.span.listed, said[:_OPENING_SENTENCES]))
    answering = [sentence for sentence in opening if _answers(sentence, ask)]
    if bold := [sentence for sentence in answering if stressed(sentence.text)]:
        return bold[:1]
    if len(said) <= SHORT_SENTENCES:
        return said
    # An answer tends to repeat the question: "Many think of Sydney. The capital is Canberra."
    return [max(answering, key=lambda sentence: ask.given.share_in(sentence.terms) >= 0.5)] if answering else []


def _is_small_talk(sentence: Sentence) -> bool:
    """Openings and closings such as "Sure!", "Here's the answer:" and "Hope that helps"."""
    if _polarity(sentence.text) is not None or sentence.terms.values or stressed(sentence.text):
        return False
    return not sentence.terms.all or sentence.text.endswith((":", "?")) or refusals.is_courtesy(sentence.text)


def _answers(sentence: Sentence, ask: Ask) -> bool:
    added = sentence.terms.without(ask.given)
    restates = bool(added.all and ask.given.all) and ask.given.share_in(sentence.terms) >= 0.5
    match ask.kind:
        case "date" | "amount":
            return bool(added.values)
        case "name" | "thing":
            return bool(added.names) or restates or bool(stressed(sentence.text))
        case "choice":
            return bool(sentence.terms.all)
        case "yes_no":
            return _polarity(sentence.text) is not None
    return ask.kind == "other" and ask.is_question and restates


def _polarity(text: str) -> bool | None:
    return True if _YES.match(text) else False if _NO.match(text) else None

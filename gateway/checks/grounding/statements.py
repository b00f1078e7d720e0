"""Reads an answer as the statements that a source could bear out, leaving aside what states nothing."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from propcache import cached_property

from gateway.checks.grounding.chatter import stated_part
from gateway.checks.grounding.pieces import Piece, cut
from gateway.checks.grounding.replies import affirms, as_statement
from gateway.errors import TooLongError
from gateway.models.turns import expect
from gateway.text.courtesies import is_lead_in
from gateway.text.cues import cue
from gateway.text.language import Language, language_of
from gateway.text.markdown import FENCE
from gateway.text.negation import denied_keys
from gateway.text.questions import YES_OR_NO, Ask
from gateway.text.terms import Terms, read_terms

MAX_ANSWER_CHARS = 200_000
MAX_SENTENCES = 500
_BARE_TERMS = 4
_BARE_WORDS = 6
_SHORT_TERMS = 5
_SUBJECT_OPENERS = frozenset({"the", "a", "an", "our", "your", "its", "it", "he", "she", "they", "we", "there"})
_SMALL_COUNTS = frozenset(f"#{count}" for count in range(1, 11))
_CLAUSE = re.compile(r"; |, (?:and|but|while) ")
_DIGITS = re.compile(r"\d+")
_SCALE = re.compile(r"out of \d+")
"""The "10" of "8 out of 10" is not looked for, since a source seldom states its scale."""

_ECHO = cue(
    r"""^(?:it|they|he|she|you|we|i|there|that) (?:is|are|was|were|do|does|did|has|have|ca|can|wo|will)
    (?:n't| ?not)?\W*$"""
)
_VERB = cue(r"\b(?:is|are|was|were|has|have|had|can|will|must|does|do|did)\b|n't\b")
_PROSE_FENCES = frozenset({"", "json", "text", "txt", "plaintext", "markdown", "md", "csv", "tsv"})

StatementKind = Literal["sentence", "value", "yes", "no"]
"""A `value` is a bare answer, a field or a cell. `yes` and `no` affirm or deny the statement's text."""


@dataclass(frozen=True, eq=False)
class Statement:
    start: int
    end: int
    kind: StatementKind
    text: str
    """The statement as a model reads it, which for a bare answer includes the question."""
    language: Language
    terms: Terms
    """The terms that the source has to hold."""
    topic: Terms
    """For a bare value, the terms of its question or label. The source may put these in other words."""

    @cached_property
    def keys(self) -> frozenset[str]:
        return self.terms.keys | self.topic.keys

    @cached_property
    def figures(self) -> frozenset[str]:
        """The keys of the values, less small numbers in words, which may count what the source only lists."""
        in_words = _SMALL_COUNTS - {f"#{digits}" for digits in _DIGITS.findall(_SCALE.sub("", self.text))}
        return frozenset(value.key for value in self.terms.values) - in_words

    @property
    def is_short_assertion(self) -> bool:
        """Whether it is a short full sentence, as NLI models are trained on, and not a step or a title."""
        opens_with_subject = self.text.partition(" ")[0].lower() in _SUBJECT_OPENERS
        return self.kind == "sentence" and len(self.terms.keys) <= _SHORT_TERMS and opens_with_subject

    def around(self, key: str) -> frozenset[str]:
        """The keys of the clause that holds this one, if it can stand alone."""
        return next((keys for keys in self._clauses if key in keys and len(keys) >= _BARE_TERMS), self.keys)

    @cached_property
    def _clauses(self) -> list[frozenset[str]]:
        parts = _CLAUSE.split(self.text) if self.kind == "sentence" else []
        return [read_terms(part, self.language).keys for part in parts] if len(parts) > 1 else []

    @cached_property
    def denied(self) -> frozenset[str]:
        return self.terms.keys if self.kind == "no" else denied_keys(self.text, self.language)


def read_statements(text: str, ask: Ask, usual: Language) -> list[Statement]:
    """`usual` is the language of a text too short to show its own."""
    if (size := len(text.strip())) > MAX_ANSWER_CHARS:
        raise TooLongError(f"the answer has {size:,} characters, and the limit is {MAX_ANSWER_CHARS:,}")
    expect(size)
    text = FENCE.sub(_without_code, text) if "```" in text else text
    language = language_of(text.strip(), usual)
    pieces = list(islice(cut(text, language), MAX_SENTENCES + 1))
    if len(pieces) > MAX_SENTENCES:
        raise TooLongError(f"the answer has more than {MAX_SENTENCES} sentences and fields, the limit")
    statements: list[Statement] = []
    for piece in pieces:
        reader = _Reader(piece, ask, language_of(piece.text, language), is_first=not statements)
        statements += islice((found for found in reader.read() if found.terms.all), 1)
    if not statements and pieces and ask.is_yes_or_no and affirms(pieces[0].text, ask.text):
        reader = _Reader(pieces[0]._replace(text="Yes."), ask, language, is_first=True)
        return [found for found in islice(reader.read(), 1) if found.terms.all]
    return statements


def _without_code(block: re.Match[str]) -> str:
    """Blank out the fence, and its body if that is a program. Offsets stay."""
    body = block["body"] if block["label"].lower() in _PROSE_FENCES else ""
    return ("\n" * (block.start("body") - block.start()) + body).ljust(len(block[0]), "\n")


@dataclass(frozen=True)
class _Reader:
    piece: Piece
    ask: Ask
    language: Language
    is_first: bool

    def read(self) -> Iterator[Statement]:
        """Yield the possible readings, best first."""
        piece, ask = self.piece, self.ask
        label = f"{piece.subject} {piece.group} {piece.label}".strip()
        if piece.flag == "unknown":
            return
        if piece.flag:
            if self.is_first and ask.is_yes_or_no:
                yield self._statement(piece.flag, as_statement(ask.text))
            yield self._statement(piece.flag, piece._replace(flag="yes").as_sentence(), piece.label, label)
            return
        text = stated_part(piece.text, ask, self.language)
        if reply := YES_OR_NO.match(text):
            text = _ECHO.sub("", text[reply.end() :].replace("\u2019", "'"))
            if not text and self.is_first and ask.is_question:
                yield self._statement("yes" if reply["yes"] else "no", as_statement(ask.text))
        terms = read_terms(text, self.language)
        is_bare = len(terms.all) <= _BARE_TERMS and len(text.split()) <= _BARE_WORDS and not terms.negations
        if piece.is_heading:
            if not is_lead_in(piece.text):
                facts = Terms(term for term in terms.all[1:] if term.value or (term.is_name and not is_bare))
                yield Statement(piece.start, piece.end, "value", text, self.language, facts, Terms(()))
        elif piece.label and is_bare:
            said = f"{piece.subject}: {piece.as_sentence()}".removeprefix(": ")
            yield self._statement("value", said, text, label)
        elif is_bare and not piece.listed and self.is_first and ask.text and not self._stands_alone(text, terms):
            yield self._statement("value", f"{ask.text} {text}", text, ask.text)
        elif is_bare and (piece.listed or len(terms.all) == 1) and not _VERB.search(text):
            yield self._statement("value", text)
        else:
            yield self._statement("sentence", text)

    def _stands_alone(self, text: str, terms: Terms) -> bool:
        return bool(terms.keys & self.ask.given.keys and _VERB.search(text))

    def _statement(self, kind: StatementKind, text: str, claimed: str | None = None, topic: str = "") -> Statement:
        terms = read_terms(text if claimed is None else claimed, self.language)
        about = read_terms(topic, self.language).without(terms)
        return Statement(self.piece.start, self.piece.end, kind, text, self.language, terms, about)

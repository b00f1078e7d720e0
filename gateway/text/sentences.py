"""Sentences and list items, with their offsets."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import sentencex

from gateway.models.turns import checkpoint
from gateway.text.language import Language

MAX_SENTENCE_CHARS = 600
"""A longer sentence is read in parts, which keeps every comparison of two sentences small."""

_LINE = re.compile(r"^[ \t]*(?:(?P<bullet>[-*+•]|\d{1,3}[.)])[ \t]+|#{1,6}[ \t]+)?(?P<text>[^\n]+)", re.M)
_PART = re.compile(rf"\S(?:.{{0,{MAX_SENTENCE_CHARS - 2}}}\S)?(?!\S)|\S{{1,{MAX_SENTENCE_CHARS}}}", re.S)
# The splitter's time grows faster than its input, so a very long line reaches it in pieces that end with a sentence.
_PIECE = re.compile(r".{1,4000}$|.{2000,4000}\w{4}[.!?] |.{1,4000}", re.S)
_SURROGATE = re.compile("[\ud800-\udfff]")


class SentenceSpan(NamedTuple):
    start: int
    end: int
    listed: bool
    """Whether the sentence stands in a list item."""


def both_ends(text: str, chars: int, joint: str = "\n") -> str:
    """Cut the middle out of a long text, and keep `chars` characters at each end."""
    return text if len(text) <= 2 * chars else f"{text[:chars]}{joint}{text[-chars:]}"


def split_sentences(text: str, language: Language) -> Iterator[SentenceSpan]:
    rules = "en" if language == "other" else language
    for line in _LINE.finditer(_SURROGATE.sub("\ufffd", text)):
        for piece in _PIECE.finditer(line["text"]):
            checkpoint()
            for sentence in sentencex.get_sentence_boundaries(rules, piece[0]):
                offset = line.start("text") + piece.start() + sentence["start_index"]
                for part in _PART.finditer(sentence["text"]):
                    if any(map(str.isalnum, part[0])):
                        yield SentenceSpan(offset + part.start(), offset + part.end(), bool(line["bullet"]))

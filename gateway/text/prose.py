"""A reply as its sentences and its blocks of code."""

from collections.abc import Iterator
from dataclasses import dataclass

from propcache import cached_property

from gateway.models.turns import checkpoint
from gateway.text.citations import without_citations
from gateway.text.courtesies import is_lead_in
from gateway.text.language import UNSPACED, Language, language_of
from gateway.text.markdown import Block, read_blocks
from gateway.text.sentences import split_sentences
from gateway.text.terms import Terms, joined, read_terms

_CHARS_A_WORD = 2
"""Chinese and Japanese have no spaces, so their words are estimated from their characters."""


@dataclass(frozen=True, eq=False)
class Sentence:
    text: str
    """The sentence without its citation markers."""
    start: int
    end: int
    language: Language
    listed: bool = False
    """Whether the sentence stands in a list or a table."""
    is_heading: bool = False

    @property
    def leads_in(self) -> bool:
        return self.text.rstrip("*").endswith(":") and is_lead_in(self.text)

    @cached_property
    def terms(self) -> Terms:
        checkpoint()
        return read_terms(self.text, self.language)


@dataclass(frozen=True, eq=False)
class Prose:
    text: str
    """Citation markers are blanked."""
    language: Language
    sentences: list[Sentence]
    code: list[Block]

    @cached_property
    def terms(self) -> Terms:
        return joined(sentence.terms for sentence in self.sentences)

    @cached_property
    def length(self) -> int:
        """The number of words outside the code blocks."""
        return sum(count_words(sentence.text, self.language) for sentence in self.sentences)


def count_words(text: str, language: Language) -> int:
    words = len(text.split())
    return max(words, len(text) // _CHARS_A_WORD) if language in UNSPACED and not text.isascii() else words


def read_prose(text: str, usual: Language) -> Prose:
    """`usual` is the language of a text too short to show its own."""
    blocks = list(read_blocks(text))
    said = [block for block in blocks if block.kind != "code"]
    language = language_of(" ".join(text[block.start : block.end].strip() for block in said), usual)
    sentences: list[Sentence] = []
    parts, position = [], 0
    for block in said:
        words = without_citations(text[block.start : block.end], language)
        parts += [text[position : block.start], words]
        position = block.end
        sentences += _sentences(words, block, language)
    code = [block for block in blocks if block.kind == "code"]
    return Prose("".join([*parts, text[position:]]), language, sentences, code)


def _sentences(words: str, block: Block, language: Language) -> Iterator[Sentence]:
    is_heading = block.kind in ("heading", "columns")
    for start, end, listed in split_sentences(words, language):
        text = " ".join(words[start:end].split()).replace(" .", ".") if "  " in words else words[start:end]
        in_list = listed or block.kind in ("item", "row")
        yield Sentence(text, block.start + start, block.start + end, language, in_list, is_heading)

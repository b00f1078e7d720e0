"""A context as passages, indexed by their terms so that a model reads only the few that matter."""

import math
import re
import threading
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, TypeVar

import numpy as np
from cachetools import LRUCache, cached
from numpy.typing import NDArray
from propcache import cached_property

from gateway.checks.grounding.pieces import Piece, cut
from gateway.checks.grounding.replies import is_question, with_replies
from gateway.errors import TooLongError
from gateway.models.turns import checkpoint, expect
from gateway.text.language import Language, language_of
from gateway.text.negation import denied_keys
from gateway.text.terms import Terms, joined, read_terms

MAX_CONTEXT_CHARS = 2_000_000
MAX_PASSAGES = 100_000
_CACHED_PASSAGES = 30_000
_LONG_VALUE_WORDS = 8
_POINTS_BACK = frozenset({"it", "its", "he", "his", "she", "her", "they", "their", "this", "these", "that"})
_LINE_OF_WORDS = re.compile(r"\w[^\r\n]*")
_NOWHERE = np.empty(0, np.intp)
_Key = TypeVar("_Key")


class FieldLabel(NamedTuple):
    """A field's key or a cell's column, as the keys of its terms."""

    keys: tuple[str, ...]
    whole: str
    """The label's words run together, so that `takeOut` also matches "takeout"."""
    group: frozenset[str]


@dataclass(frozen=True, eq=False)
class Passage:
    at: int
    piece: Piece
    language: Language
    terms: Terms
    """The passage's terms, which for a field include those of its label."""
    value: Terms
    """The passage's terms without those of its label."""
    about: frozenset[str]
    """The keys of its subject, and of the sentence that its first word points back to."""
    points_back: bool
    label: FieldLabel | None

    @cached_property
    def denied(self) -> frozenset[str]:
        return denied_keys(self.said, self.language)

    @property
    def said(self) -> str:
        """The passage as a model reads it, which for a short field is a sentence made from its label and value."""
        return self.piece.text if len(self.piece.text.split()) > _LONG_VALUE_WORDS else self.piece.as_sentence()


class ContextIndex:
    """Indexes a context's passages. It never changes once it is built, so threads may share it."""

    def __init__(self, texts: Sequence[str], from_user: Sequence[str]) -> None:
        expect(sum(map(len, (*texts, *from_user))) // 10)  # Only a few of its passages reach a model.
        self.passages = _passages(texts, from_user)
        languages = Counter(passage.language for passage in self.passages)
        self.language: Language = max(languages, key=languages.__getitem__, default="en")
        self.columns = _postings([passage.label] if passage.label else [] for passage in self.passages)
        self.flags: dict[str, dict[FieldLabel, None]] = {}
        """The labels of yes-or-no fields, by each key that can stand for one."""
        self.by_key: dict[str, list[Passage]] = {}
        for passage in self.passages:
            if label := passage.label:
                self.by_key.setdefault(passage.piece.label.lower(), []).append(passage)
                for head in (label.whole, label.keys[-1]) if passage.piece.flag else ():
                    self.flags.setdefault(head, {})[label] = None
        self.compounds = frozenset(passage.label.whole for passage in self.passages if passage.label)
        self._holding = _postings(passage.terms.keys for passage in self.passages)
        self._about = _postings(passage.about - passage.terms.keys for passage in self.passages)

    def __contains__(self, key: str) -> bool:
        return key in self._holding

    def weight(self, key: str) -> float:
        """A rare term weighs more. One that the context lacks weighs as much as the rarest."""
        return math.log(2 + len(self.passages) / max(len(self._holding.get(key, ())), 1))

    def coverage(self, keys: Iterable[str], *, about: float = 0.7) -> NDArray[np.float64]:
        """For each passage, give the weighted share of the keys that it holds. One in its subject counts as `about`."""
        shares, total = np.zeros(len(self.passages)), 0.0
        for key in sorted(keys):
            total += (weight := self.weight(key))
            shares[self.holding(key)] += weight
            shares[self._about.get(key, _NOWHERE)] += about * weight
        return shares / (total or 1)

    def holding(self, key: str) -> NDArray[np.intp]:
        return self._holding.get(key, _NOWHERE)


def read_context(texts: Sequence[str], from_user: Sequence[str] = ()) -> ContextIndex:
    """Index a context, or take it from the cache. The questions in `from_user` are left out."""
    if (size := sum(map(len, (*texts, *from_user)))) > MAX_CONTEXT_CHARS:
        raise TooLongError(f"the context has {size:,} characters, and the limit is {MAX_CONTEXT_CHARS:,}")
    return _cached_context(tuple(texts), tuple(from_user))


def _size(context: ContextIndex) -> int:
    """Measure a context for the cache, in passages. A long passage counts as several."""
    return _CACHED_PASSAGES // 16 + sum(1 + len(passage.piece.text) // 100 for passage in context.passages)


_cached_context = cached(LRUCache(_CACHED_PASSAGES, _size), lock=threading.Lock())(ContextIndex)


def _passages(texts: Sequence[str], from_user: Sequence[str]) -> list[Passage]:
    too_many = TooLongError(f"the context has more than {MAX_PASSAGES:,} sentences and fields, the limit")
    # A table is read whole before its first cell is counted, so the lines are counted first.
    if sum(len(_LINE_OF_WORDS.findall(text)) for text in (*texts, *from_user)) > MAX_PASSAGES:
        raise too_many
    pieces: list[tuple[Piece, Language]] = []
    for number, text in enumerate((*texts, *from_user)):
        usual = language_of(text.strip())
        for piece in with_replies(cut(text, usual)):
            checkpoint()
            if number >= len(texts) and not piece.label and is_question(piece.text):
                continue
            pieces.append((piece, usual))
            if len(pieces) > MAX_PASSAGES:
                raise too_many
    read = cache(read_terms)
    passages: list[Passage] = []
    for at, (piece, usual) in enumerate(pieces):
        checkpoint()
        language = language_of(piece.text, usual)
        value = read("" if piece.flag else piece.text, language)
        terms = joined([read(piece.group, language), read(piece.label, language), value]) if piece.label else value
        points_back = bool(passages) and piece.text.partition(" ")[0].lower() in _POINTS_BACK
        about = read(piece.subject, language).keys
        if points_back:
            about |= passages[-1].terms.keys
        keys = tuple(term.key for term in read(piece.label, language).all)
        whole = min(read(piece.label.replace(" ", ""), language).keys, default="")
        label = FieldLabel(keys, whole, read(piece.group, language).keys) if keys else None
        passages.append(Passage(at, piece, language, terms, value, about, points_back, label))
    return passages


def _postings(keys_by_passage: Iterable[Iterable[_Key]]) -> dict[_Key, NDArray[np.intp]]:
    found = defaultdict(list)
    for at, keys in enumerate(keys_by_passage):
        for key in keys:
            found[key].append(at)
    return {key: np.array(places, np.intp) for key, places in found.items()}

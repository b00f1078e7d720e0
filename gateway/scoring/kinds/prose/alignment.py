"""Sets each sentence of one text beside its nearest in another. Every sentence is read, however many there are."""

import zlib
from statistics import fmean
from typing import NamedTuple

import numpy as np

from gateway.models.interfaces import Matrix, unit
from gateway.models.turns import checkpoint
from gateway.scoring.context import Context
from gateway.text.prose import Prose, Sentence
from gateway.text.terms import Term

_BAG_WIDTH = 1024
_UNRELATED, _PARAPHRASE = 0.4, 0.9
"""The embedding similarities between which a match is graded."""
_COPIES = 0.8


class Match(NamedTuple):
    """Says how well another text bears out one sentence."""

    agreement: float
    rival: Sentence | None = None
    """The other text's sentence that is likeliest to contradict this one."""
    similarity: float = 0.0
    """How close in meaning the sentence is to its `rival`."""


class Clash(NamedTuple):
    """Two sentences that state one thing differently."""

    sentence: Sentence
    theirs: Sentence
    terms: tuple[Term, Term] | None = None
    """Our term and theirs, where one figure or name stands in place of another."""
    strength: float = 1.0
    is_sure: bool = True
    """A clash that is not sure calls for more samples, but raises no warning by itself."""


_VERBATIM = Match(1.0)


def align(one: Prose, other: Prose, context: Context) -> list[Match]:
    """Return a match for each sentence of `one`."""
    our_texts, their_texts = ({sentence.text for sentence in prose.sentences} for prose in (one, other))
    unmatched = list({it.text: it for it in one.sentences if it.text not in their_texts}.values())
    matches = dict.fromkeys((sentence.text for sentence in unmatched), Match(0.0))
    if unmatched and other.sentences:
        meaning = meaning_of(unmatched, other.sentences, (one, other), context)
        nearness = meaning + _term_vectors(unmatched) @ _term_vectors(other.sentences).T
        # A sentence that both texts hold is spoken for: "Room 2 has 9 chairs" does not contradict "Room 1 has 4".
        is_free = np.array([sentence.text not in our_texts for sentence in other.sentences])
        found = zip(nearness.argmax(1).tolist(), np.where(is_free, nearness, -np.inf).argmax(1).tolist(), strict=True)
        for row, (nearest, rival) in enumerate(found):
            checkpoint()
            sentence = unmatched[row]
            confirmed = sentence.terms.share_in(other.sentences[nearest].terms)
            graded = min(1.0, max(0.0, (float(meaning[row, nearest]) - _UNRELATED) / (_PARAPHRASE - _UNRELATED)))
            has_rival = is_free[rival] and (rival == nearest or confirmed < 1)
            theirs = other.sentences[rival] if has_rival else None
            matches[sentence.text] = Match((confirmed + graded) / 2, theirs, float(meaning[row, rival]))
    return [matches.get(sentence.text, _VERBATIM) for sentence in one.sentences]


def agreement(one: Prose, other: Prose, context: Context) -> float:
    """Return the share of `one` that is found in the other text."""
    return fmean([match.agreement for match in context.lasting(align, one, other)] or [0])


def may_vary(one: Prose, other: Prose, context: Context) -> bool:
    """Whether the request lets two texts differ. It never does for near copies, which speak of one thing."""
    is_long = min(len(one.sentences), len(other.sentences)) > 2
    are_copies = is_long and min(agreement(one, other, context), agreement(other, one, context)) >= _COPIES
    return context.intent.is_open and not are_copies


def meaning_of(ours: list[Sentence], theirs: list[Sentence], texts: tuple[Prose, Prose], context: Context) -> Matrix:
    """The similarity of each pair: by their embeddings, or by their words where no model reads the language."""
    if not context.models.embedder_for(context.language):
        return _term_vectors(ours) @ _term_vectors(theirs).T
    vectors = context.vectors([it.text for it in (*ours, *theirs)], (prose.text for prose in texts))
    return vectors[: len(ours)] @ vectors[len(ours) :].T


def _term_vectors(sentences: list[Sentence]) -> Matrix:
    """Hash each sentence's terms into a unit vector, so that products measure shared words in any language."""
    bags = np.zeros((len(sentences), _BAG_WIDTH), np.float32)
    keys = [sentence.terms.keys for sentence in sentences]
    rows = np.repeat(np.arange(len(keys)), list(map(len, keys)))
    bags[rows, [zlib.crc32(key.encode()) % _BAG_WIDTH for held in keys for key in held]] = 1
    return unit(bags)

"""Compares long answers sentence by sentence. Every sentence is read, however many there are."""

import zlib
from typing import NamedTuple

import numpy as np

from gateway.models.interfaces import Matrix
from gateway.scoring.assessment import CRITICAL_CONTRADICTION
from gateway.scoring.judge import Judge
from gateway.scoring.prose import Prose, Sentence
from gateway.text import clashes
from gateway.text.terms import overlap

_BAG_WIDTH = 1024
_UNRELATED, _PARAPHRASE = 0.4, 0.9
"""The embedding similarities between which a match is graded."""
_SAME_SUBJECT = 0.75
_MAX_SWAPPED_WORDS = 3
"""A contradiction changes few words. Sentences that differ in more are not worth the NLI model's time."""


class Match(NamedTuple):
    """How one sentence fares in another answer."""

    agreement: float
    contradiction: float = 0.0
    theirs: str = ""


_VERBATIM = Match(1.0)


class _Rivals(NamedTuple):
    one: Sentence
    other: Sentence
    similarity: float


def align(one: Prose, other: Prose, judge: Judge | None) -> list[Match]:
    """Return a match for each sentence of `one`. `judge` is None where the models cannot read the language."""
    our_texts, their_texts = ({sentence.text for sentence in prose.sentences} for prose in (one, other))
    open_ones = list(
        {sentence.text: sentence for sentence in one.sentences if sentence.text not in their_texts}.values()
    )
    matches = dict.fromkeys((sentence.text for sentence in open_ones), Match(0.0))
    if open_ones and other.sentences:
        nearness = meaning = _bags(open_ones) @ _bags(other.sentences).T
        if judge:
            ours, theirs = (judge.embed([sentence.text for sentence in side]) for side in (open_ones, other.sentences))
            meaning = ours @ theirs.T
            nearness = nearness + meaning
        # A sentence that both answers hold is spoken for: "Room 2 has 9 chairs" does not contradict "Room 1 has 4".
        is_free = np.array([sentence.text not in our_texts for sentence in other.sentences])
        rivals = []
        for row, sentence in enumerate(open_ones):
            nearest, rival = int(nearness[row].argmax()), int(np.where(is_free, nearness[row], -np.inf).argmax())
            confirmed = sentence.terms.share_in(other.sentences[nearest].terms)
            graded = min(1.0, max(0.0, (float(meaning[row, nearest]) - _UNRELATED) / (_PARAPHRASE - _UNRELATED)))
            matches[sentence.text] = Match((confirmed + graded) / 2)
            if is_free[rival] and (rival == nearest or confirmed < 1):
                rivals.append(_Rivals(sentence, other.sentences[rival], float(meaning[row, rival])))
        for (sentence, against, _), strength in zip(rivals, _contradictions(rivals, judge), strict=True):
            if strength > CRITICAL_CONTRADICTION:
                matches[sentence.text] = Match(0.0, strength, against.text)
    return [matches.get(sentence.text, _VERBATIM) for sentence in one.sentences]


def _contradictions(rivals: list[_Rivals], judge: Judge | None) -> list[float]:
    """What the words leave open goes to the NLI model in one batch, and counts only if it holds both ways."""
    found = [_by_words(*pair) for pair in rivals]
    if judge:
        texts = {at: (one.text, other.text) for at, (one, other, _) in enumerate(rivals) if found[at] is None}
        for order in (min, max):
            pairs = [order(pair, pair[::-1]) for pair in texts.values()]
            for at, (_, strength) in zip(list(texts), judge.infer_all(pairs), strict=True):
                found[at] = min(found[at] or 1.0, strength)
                if strength <= CRITICAL_CONTRADICTION:
                    del texts[at]
    return [strength or 0.0 for strength in found]


def _by_words(one: Sentence, other: Sentence, similarity: float) -> float | None:
    ours, theirs = one.terms, other.terms
    if similarity < _SAME_SUBJECT and overlap(ours.keys, theirs.keys) < 0.5:
        return 0.0
    negated_alike = ours.negations == theirs.negations
    if clashes.flips_negation(ours, theirs) or (negated_alike and clashes.swaps_a_value(ours, theirs)):
        return 1.0
    # A sentence's first word has a capital whether or not it is a name.
    opening = frozenset(
        term.key for side in (one, other) for term in side.terms.all[:1] if side.text.startswith(term.written)
    )
    if negated_alike and clashes.swaps_a_name(ours, theirs, ignored=opening):
        return 1.0
    swapped = (len(ours.words - theirs.words), len(theirs.words - ours.words))
    reordered = ours.keys == theirs.keys and not clashes.in_order(ours, theirs)
    if negated_alike and not reordered and not (min(swapped) and max(swapped) <= _MAX_SWAPPED_WORDS):
        return 0.0
    return None


def _bags(sentences: list[Sentence]) -> Matrix:
    """Unit vectors of hashed terms, whose products measure shared words in any language."""
    bags = np.zeros((len(sentences), _BAG_WIDTH), np.float32)
    for row, sentence in enumerate(sentences):
        columns = list({zlib.crc32(key.encode()) % _BAG_WIDTH for key in sentence.terms.keys})
        bags[row, columns] = max(len(columns), 1) ** -0.5
    return bags

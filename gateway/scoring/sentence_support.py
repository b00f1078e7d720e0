"""The support for each sentence of an answer."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from gateway.models.turns import checkpoint
from gateway.scoring.assessment import SentenceSupport
from gateway.scoring.context import Context
from gateway.scoring.kinds.prose.alignment import align
from gateway.scoring.kinds.prose.specifics import find_clashes
from gateway.scoring.weights import SENTENCE_WEIGHTS
from gateway.text.prose import Prose
from gateway.text.terms import overlap

_DOUBT_SCALE = 0.55
"""This scale leaves a reworded sentence near 0.8, and an invented one near 0.2. It changes no ranking."""


class SentenceDoubts(NamedTuple):
    """Reasons to doubt a sentence. All are 0 when every other sample has it word for word."""

    unmatched: float
    """How little the nearest sentences of the other samples resemble it."""
    unique_facts: float
    """The logarithm of how many of its names and values no other sample has."""
    unconfirmed_values: float
    """The logarithm of how many of its values another sample lacks, on average."""
    contradicted: float
    """The share of the other samples that contradict it."""
    record_so_far: float
    """The share of values (or words) unconfirmed up to here: a model that has started to invent goes on."""
    unlike_answers: float
    """How few words the whole answer shares with the others."""


def doubts_about(prose: Prose, others: Sequence[Prose], context: Context) -> Iterator[SentenceDoubts]:
    by_other = [context.lasting(align, prose, other) for other in others]
    clashing = Counter(it.sentence for other in others for it in context.once(find_clashes, prose, other) if it.is_sure)
    their_keys = [other.terms.keys for other in others]
    anywhere = frozenset().union(*their_keys)
    unlike = 1 - fmean(overlap(prose.terms.keys, keys) for keys in their_keys)
    missed_so_far = 0.0
    for index, sentence in enumerate(prose.sentences):
        checkpoint()
        matches = [matches[index] for matches in by_other]
        facts = {term.key for term in sentence.terms.all if term.is_name or term.value}
        values = {value.key for value in sentence.terms.values}
        checkable = values or sentence.terms.keys
        missed_so_far += fmean(len(checkable - keys) / max(len(checkable), 1) for keys in their_keys)
        reworded = fmean(match.agreement < 1 for match in matches)
        yield (
            SentenceDoubts(
                unmatched=1 - fmean(match.agreement for match in matches),
                unique_facts=math.log1p(len(facts - anywhere)),
                unconfirmed_values=fmean(math.log1p(len(values - keys)) for keys in their_keys),
                contradicted=clashing[sentence] / len(others),
                record_so_far=reworded * missed_so_far / (index + 1),
                unlike_answers=reworded * unlike,
            )
        )


def sentence_support(doubts: SentenceDoubts, samples: int, weights: SentenceDoubts) -> float:
    """The support is never above the share of samples that do not contradict the sentence."""
    unopposed = 1 - doubts.contradicted * (samples - 1) / samples
    doubt = fmean(doubts, weights)
    return unopposed * math.exp(-((doubt / _DOUBT_SCALE) ** 2))


def sentence_supports(prose: Prose, others: Sequence[Prose], context: Context) -> Iterator[SentenceSupport]:
    for sentence, doubts in zip(prose.sentences, doubts_about(prose, others, context), strict=True):
        support = sentence_support(doubts, len(others) + 1, SentenceDoubts(**SENTENCE_WEIGHTS))
        yield SentenceSupport(sentence.start, sentence.end, round(support, 4), doubts.contradicted > 0)

"""Decides on two claims that no rule settles, from the signs of their likeness."""

from gateway.scoring.ballots import Relation
from gateway.scoring.context import Context
from gateway.scoring.kinds.prose.claims import ProseClaim
from gateway.scoring.kinds.prose.likeness import Signs, chance_of_same, signs_of
from gateway.text import clashes
from gateway.text.language import UNSPACED
from gateway.text.prose import count_words

_SAME_FROM, _CONFLICT_UNDER = 0.7, 0.12
"""Between these two chances of being the same, a pair is unsettled."""
_OUTWEIGHED = 0.4
_COMPATIBLE, _CONTRADICTED, _SURELY_CONTRADICTED, _SURELY_ENTAILED = -2.0, 1.0, 5.0, 3.0
"""These are thresholds on the NLI model's log odds."""
_LEAST_CONTRADICTION = 0.75
_SURELY_CLOSED = 0.8
_MAY_BE_SEVERAL = 0.25
_ALIASES = 0.7
"""Names whose embeddings are less alike than this are two things, whatever the NLI model says."""
_PHRASE_WORDS = 4


def weigh(short: ProseClaim, long: ProseClaim, context: Context) -> Relation:
    signs = signs_of(short, long, context)
    chance = chance_of_same(signs)
    if _is_outweighed(short, long, signs):
        chance = min(chance, _OUTWEIGHED)
    elif chance >= _SAME_FROM or (signs.is_entailed and not (signs.other_values or signs.reordered or signs.denied)):
        return Relation("same", entailment=chance)
    if _surely_conflict(short, long, signs, chance, context):
        return Relation("conflict", contradiction=max(1 - chance, _LEAST_CONTRADICTION))
    # Two explanations mostly tell different parts of one truth, so only a sign of contradiction sets them apart.
    is_swapped = _is_swapped(short, long, signs) and context.intent.rewrite < 0.5
    is_opposed = signs.is_contradicted or is_swapped or (short.bold.values and long.bold.values)
    is_free = context.intent.closed < 0.5 and not (is_opposed or _is_phrase(short) or _is_phrase(long))
    return Relation("free" if is_free else "differ", entailment=chance)


def _is_outweighed(short: ProseClaim, long: ProseClaim, signs: Signs) -> bool:
    """Whether there is a sign of difference that no likeness of wording can make up for."""
    return any(
        (
            short.added.values and not short.added.words and not signs.all_found,
            signs.other_values and not (signs.shared_name or signs.shared_value),
            _names_another(signs),
            _is_swapped(short, long, signs),
            long.is_bare and not signs.all_found and clashes.look_alike(short.added, long.added),
            signs.aside and (signs.entailment < _SURELY_ENTAILED if long.opens_with_answer else not _leans_same(signs)),
            signs.contradiction > _CONTRADICTED and not signs.in_lead,
            (signs.same_polarity < -0.7 or _answers_otherwise(short, long)) and not signs.is_entailed,
        )
    )


def _answers_otherwise(one: ProseClaim, other: ProseClaim) -> bool:
    """Whether one claim says yes, and the other opens with a denial."""
    return any(
        ours.polarity and theirs.polarity is None and any(terms.negations for _, terms in theirs.clauses[:2])
        for ours, theirs in ((one, other), (other, one))
    )


def _names_another(signs: Signs) -> bool:
    may_be_alias = signs.similarity >= _ALIASES or (signs.entailment > 1 and _leans_same(signs))
    return bool(signs.other_names and signs.none_found) and not may_be_alias


def _leans_same(signs: Signs) -> bool:
    return signs.entailment - signs.contradiction > _SURELY_ENTAILED


def _is_swapped(short: ProseClaim, long: ProseClaim, signs: Signs) -> bool:
    """In sentences that are otherwise reworded, the NLI model can clear a swap. In near copies it is often fooled."""
    is_copy = signs.reordered or clashes.replaces_a_term(short.terms, long.terms)
    return not signs.is_entailed and bool(is_copy or (signs.swapped_neighbour and signs.contradiction > _COMPATIBLE))


def _is_phrase(claim: ProseClaim) -> bool:
    """Whether a claim is a few words, and not a sentence that explains something."""
    return count_words(claim.text, claim.prose.language) <= _PHRASE_WORDS


def _surely_conflict(short: ProseClaim, long: ProseClaim, signs: Signs, chance: float, context: Context) -> bool:
    """Two claims conflict if one has a word in place of its opposite, or if they surely name different things."""
    if signs.is_contradicted and (signs.swapped_word or signs.reordered):
        return True
    intent, language = context.intent, short.prose.language
    are_bare_phrases = not context.ask.text and len(f"{short.text} {long.text}".split()) <= _PHRASE_WORDS
    if not (intent.closed > _SURELY_CLOSED or are_bare_phrases) or intent.several > _MAY_BE_SEVERAL:
        return False
    if not signs.has_nli and short.added.share_in(long.added) > 0.5:
        return False
    if chance < _CONFLICT_UNDER or (_is_phrase(long) and signs.swapped_word and signs.contradiction > 0):
        return True
    ours, theirs = clashes.unmatched(short.added, long.prose.terms), clashes.unmatched(long.added, short.prose.terms)
    are_named = all(any(term.is_specific for term in terms.all) for terms in (ours, theirs))
    is_all_apart = long.is_bare and bool(signs.none_found)
    if signs.has_nli:
        is_contradicted = signs.contradiction > 0 and (is_all_apart or bool(signs.swapped_word))
        is_another = is_all_apart and _names_another(signs) and signs.contradiction > -0.5
        is_plain_conflict = is_all_apart and signs.contradiction > _SURELY_CONTRADICTED
        return (are_named and (is_contradicted or is_another)) or is_plain_conflict
    # Chinese and Japanese have no capitals, and in German every noun has one.
    is_one_word = max(len(ours.all), len(theirs.all)) == 1
    are_named = intent.thing > 0.5 if language in UNSPACED else are_named and (language != "de" or is_one_word)
    return is_all_apart and are_named

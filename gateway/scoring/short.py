"""Compares two short answers on what they add to the question.

The words decide where they can: values and a yes or no override the NLI model, and answers that add the same terms
need no model. The rest goes to the models.
"""

from typing import NamedTuple

from gateway.scoring.asks import Ask
from gateway.scoring.assessment import CRITICAL_CONTRADICTION, Stance
from gateway.scoring.claim_pair import BARE_TERMS, ClaimPair
from gateway.scoring.judge import Judge
from gateway.scoring.prose import Claim
from gateway.text import clashes
from gateway.text.terms import overlap
from gateway.text.values import Value

_ENTAILED = 0.5
_SURELY_ENTAILED = 0.9
"""The bar for things with no word in common, which the NLI model often takes for one another."""
_SURELY_CONTRADICTED = 0.97
"""The bar for two descriptions with few words in common, which mostly tell different parts of one truth."""
_ALIASES = 0.7
"""Names whose embeddings are less alike than this are two things, whatever the NLI model would say."""
_MAX_CONTEXT_CHARS = 200
_MUCH_MORE = 3


class Finding(NamedTuple):
    stance: Stance
    entailment: float = 0.0
    contradiction: float = 0.0


_SAME = Finding("same", 1.0)
_DIFFER = Finding("differ")
_DISPUTED = Finding("disputed", 1.0, 1.0)
_CONFLICT = Finding("conflict", 0.0, 1.0)


def compare_claims(one: Claim, other: Claim, ask: Ask, judge: Judge | None) -> Finding:
    """`judge` is None where the models cannot read the language. The result does not depend on the order."""
    one, other = sorted((one, other), key=lambda claim: (-len(claim.terms.all), claim.text))
    pair = ClaimPair(one, other, ask)
    has_one_answer = ask.kind not in ("open", "retelling")
    if not has_one_answer and overlap(one.terms.keys, other.terms.keys) < 0.5:
        return _DIFFER
    stated = _by_polarity(pair) or _by_values(pair)
    found = stated or _by_words(pair) or (_by_models(pair, judge) if judge else _without_models(pair))
    if pair.has_other_formulas() and (found.stance == "same" or not stated):
        return _DIFFER  # They may be equivalent, and nothing here can tell.
    if not stated and found.stance == "conflict" and not pair.is_settled_by_facts():
        return _DIFFER
    if has_one_answer or found.stance == "same":
        return found
    swapped = one.terms.words == other.terms.words and len(one.terms.words) > 1
    return found if ask.kind == "retelling" and swapped else _DIFFER


def _by_polarity(pair: ClaimPair) -> Finding | None:
    ours, theirs = pair.polarity(pair.one), pair.polarity(pair.other)
    if ours is None or theirs is None:
        return None
    if ours != theirs:
        return _CONFLICT
    if pair.ask.kind != "yes_no" and pair.one.added.all and pair.other.added.all:
        return None
    return _same_unless_a_value_is_swapped(pair)


def _by_values(pair: ClaimPair) -> Finding | None:
    if not (pair.ours.values and pair.theirs.values and pair.negated_alike):
        return None
    one, other = pair.one.terms, pair.other.terms
    mine, yours = pair.asked_for(pair.ours), pair.asked_for(pair.theirs)
    if _quantities_clash(mine, yours) and pair.ask.kind == "amount":
        return _CONFLICT
    rivals = clashes.rival_values(
        [value for value in mine if not other.has_value(value)],
        [value for value in yours if not one.has_value(value)],
    )
    same_frame = clashes.frame_overlap(one, other) >= clashes.SAME_FRAME
    is_the_answer = pair.ask.kind in ("date", "amount") or not (pair.ours.words and pair.theirs.words)
    if is_the_answer and rivals and not (pair.ours.words or pair.theirs.words) and len(mine) == len(yours):
        return _CONFLICT
    if is_the_answer and any(_leads(ours, mine) and _leads(theirs, yours) for ours, theirs in rivals):
        return _CONFLICT
    # Where a name was asked for, a value is a detail, unless it is all that differs.
    is_a_detail = pair.ask.kind == "name" and one.words != other.words
    if same_frame and not is_a_detail and clashes.swaps_a_value(one, other):
        return _CONFLICT
    # Equal values settle it, unless the words beside them are swapped too: "before 1990" and "after 1990".
    own_words = all(terms.without(pair.ask.given).words for terms in (pair.only_ours, pair.only_theirs))
    qualified = own_words and (same_frame or len(one.all) <= BARE_TERMS)
    if is_the_answer and not qualified and (other.has_value(mine[0]) or one.has_value(yours[0])):
        return _same_unless_a_value_is_swapped(pair)
    return None


def _by_words(pair: ClaimPair) -> Finding | None:
    one, other = pair.one, pair.other
    if not one.terms.all and one.text.casefold().strip(" .!") == other.text.casefold().strip(" .!"):
        return _SAME
    if not any(map(str.isalnum, one.text + other.text)):
        return _CONFLICT  # Two different symbols, which the models read as the same unknown one.
    if clashes.flips_negation(one.terms, other.terms):
        return _CONFLICT
    if not pair.negated_alike or one.polarity != other.polarity or not other.terms.all:
        return None
    if not (pair.only_ours.all or pair.only_theirs.all) and clashes.in_order(one.terms, other.terms):
        return _SAME
    if pair.picks_from_question and pair.ask.kind == "choice" and len(pair.ours.all) <= BARE_TERMS:
        return _CONFLICT
    # Under a negation, or among the question's own options, the rest of the sentence can turn the meaning.
    if one.terms.negations or pair.ask.kind in ("yes_no", "choice") or not other.added.all:
        return None
    fewer, more = sorted((pair.ours, pair.theirs), key=lambda terms: len(terms.keys))
    if not (fewer.names or fewer.values) or not clashes.in_order(fewer, more):
        return None
    if not fewer.missing_from(more).all:
        return _SAME if fewer.keys == more.keys or set(fewer.names[:1]) & set(more.names[:3]) else None
    if pair.ask.kind == "name" and fewer.names and more.names and not all(pair.unmatched_names()):
        return _same_unless_a_value_is_swapped(pair) if fewer.names[0] in more.names[:3] else None
    return None


def _by_models(pair: ClaimPair, judge: Judge) -> Finding:
    one, other = pair.one.terms, pair.other.terms
    ours, theirs = pair.unmatched_names()
    if (
        pair.are_only_names()
        and not (ours and theirs)
        and pair.ask.kind != "choice"
        and not pair.ours.keys & pair.theirs.keys
    ):
        return _SAME  # One is the other's initials, or another spelling.
    swapped_name = bool(ours and theirs) and clashes.swaps_a_name(one, other)
    other_name = bool(ours and theirs) and pair.negated_alike and (swapped_name or pair.names_share_nothing())
    if other_name and judge.similarity(pair.ours.spelling(ours), pair.theirs.spelling(theirs)) < _ALIASES:
        return _CONFLICT

    context = "" if pair.restates_the_question() else pair.ask.text[-_MAX_CONTEXT_CHARS:]
    longer, shorter = (f"{context} {claim.text}".strip() for claim in (pair.one, pair.other))
    bar = _SURELY_ENTAILED if other_name or pair.are_distinct_things() else _ENTAILED
    entailment, contradiction = judge.infer(longer, shorter)
    # The other way round, the shorter cannot entail what adds much to it, and a mean could not become critical.
    is_moot = (
        len(pair.only_ours.all) >= len(pair.only_theirs.all) + _MUCH_MORE
        and contradiction < 2 * CRITICAL_CONTRADICTION - 1
    )
    if entailment < bar and not is_moot and not (other_name and contradiction > CRITICAL_CONTRADICTION):
        back = judge.infer(shorter, longer)
        entailment, contradiction = max(entailment, back[0]), (contradiction + back[1]) / 2
    if entailment >= bar:
        return (
            _DISPUTED
            if clashes.swaps_a_value(one, other)
            else Finding("same", entailment, min(contradiction, 1 - entailment))
        )
    if other_name:
        return _CONFLICT
    # NLI models call unrelated statements contradictory, so the two must answer one question or share words.
    if not (pair.ask.is_question or len(one.all) <= 2 or overlap(one.keys, other.keys) >= 0.4):
        return Finding("differ", entailment)
    if pair.ask.kind == "name" and pair.shares_the_name_asked_for():
        return Finding("differ", entailment)
    if pair.ask.kind == "description" and overlap(one.keys, other.keys) < 0.4 and contradiction < _SURELY_CONTRADICTED:
        return Finding("differ", entailment)
    one_word_swapped = len(pair.only_ours.all) == len(pair.only_theirs.all) == 1 and len(one.all) > 1
    if one_word_swapped and 0.5 < contradiction <= CRITICAL_CONTRADICTION:
        return _CONFLICT
    return Finding("conflict" if contradiction > CRITICAL_CONTRADICTION else "differ", entailment, contradiction)


def _without_models(pair: ClaimPair) -> Finding:
    if pair.ask.kind not in ("name", "thing", "choice") or not pair.negated_alike or not pair.theirs.all:
        return _DIFFER
    is_bare = max(len(pair.ours.all), len(pair.theirs.all)) <= BARE_TERMS
    shares_a_name = set(pair.ours.names) & pair.theirs.keys and not all(pair.unmatched_names())
    each_has_its_own = pair.ours.keys - pair.other.terms.keys and pair.theirs.keys - pair.one.terms.keys
    if is_bare and each_has_its_own and not shares_a_name:
        return _CONFLICT
    contained = not pair.theirs.missing_from(pair.ours).all
    same = contained or (shares_a_name and is_bare and pair.ask.kind == "name")
    return _SAME if same and pair.ask.kind != "choice" and clashes.in_order(pair.ours, pair.theirs) else _DIFFER


def _same_unless_a_value_is_swapped(pair: ClaimPair) -> Finding:
    return _DISPUTED if clashes.swaps_a_value(pair.one.terms, pair.other.terms) else _SAME


def _quantities_clash(mine: list[Value], yours: list[Value]) -> bool:
    """Where both give a quantity with a unit, a count beside it ("two pipes", "2 hours") does not reconcile them."""
    ours, theirs = ([value for value in values if value.unit.dimension] for values in (mine, yours))
    rivals = clashes.rival_values(ours, theirs)
    return bool(rivals) and not any(one.equals(other) for one in ours for other in theirs)


def _leads(value: Value, values: list[Value]) -> bool:
    """Whether it is the first value of its sort. A range leads only in want of a point."""
    return value is min((other for other in values if other.rivals(value)), key=lambda other: other.low != other.high)

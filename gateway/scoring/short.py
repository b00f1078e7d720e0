"""Compares two short answers on what they add to the question.

The words decide where they can: values and a yes or no override the NLI model, and answers that add the same terms
need no model. The rest goes to the models.
"""

from typing import NamedTuple

from gateway.scoring import clashes
from gateway.scoring.asks import Ask
from gateway.scoring.assessment import CRITICAL_CONTRADICTION, Stance
from gateway.scoring.judge import Judge
from gateway.scoring.prose import Claim
from gateway.scoring.text.terms import Terms, overlap
from gateway.scoring.text.values import Value

_BARE_TERMS = 4
"""An answer that adds no more than this is a thing, not a statement."""
_ENTAILED = 0.5
_SURELY_ENTAILED = 0.9
"""The bar for things with no word in common, which the NLI model often takes for one another."""
_SURELY_CONTRADICTED = 0.97
"""The bar for two descriptions with few words in common, which mostly tell different parts of one truth."""
_ALIASES = 0.7
"""Names whose embeddings are less alike than this are two things, whatever the NLI model would say."""
_MAX_CONTEXT_CHARS = 200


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
    pair = _Pair(one, other, ask)
    has_one_answer = ask.kind not in ("open", "retelling")
    if not has_one_answer and overlap(one.terms.keys, other.terms.keys) < 0.5:
        return _DIFFER
    stated = pair.by_polarity() or pair.by_values()
    found = stated or pair.by_words() or (pair.by_models(judge) if judge else pair.without_models())
    if pair.has_other_formulas() and (found.stance == "same" or not stated):
        return _DIFFER  # They may be equivalent, and nothing here can tell.
    if not stated and found.stance == "conflict" and not pair.is_settled_by_facts():
        return _DIFFER
    if has_one_answer or found.stance == "same":
        return found
    swapped = one.terms.words == other.terms.words and len(one.terms.words) > 1
    return found if ask.kind == "retelling" and swapped else _DIFFER


class _Pair:
    def __init__(self, one: Claim, other: Claim, ask: Ask) -> None:
        self.one, self.other, self.ask = one, other, ask
        self.only_ours, self.only_theirs = one.terms.missing_from(other.terms), other.terms.missing_from(one.terms)
        self.negated_alike = one.terms.negations == other.terms.negations
        adds_a_fact = any(claim.added.names or claim.added.values for claim in (one, other))
        only = (self.only_ours, self.only_theirs)
        self.picks_from_question = not adds_a_fact and all(terms.all and terms.keys <= ask.given.keys for terms in only)
        if self.picks_from_question:
            self.ours, self.theirs = only
        elif one.added.all and other.added.all:
            self.ours, self.theirs = one.added, other.added
        else:
            self.ours, self.theirs = one.terms, other.terms

    def has_other_formulas(self) -> bool:
        ours, theirs = self.one.formulas, self.other.formulas
        if ours and theirs:
            return not (ours <= theirs or theirs <= ours)
        return any("π" in formula or "√" in formula for formula in ours | theirs)

    def is_settled_by_facts(self) -> bool:
        """Whether different things can be in conflict here, as opposed to being different offers."""
        if self.one.is_an_offer or self.other.is_an_offer:
            return False
        # A remark or a fragment is not a request for one thing, so only a statement's own parts can clash.
        is_unclear = self.ask.kind in ("other", "description") and self.ask.text and not self.ask.is_question
        return not is_unclear or overlap(self.one.terms.keys, self.other.terms.keys) >= 0.4

    def by_polarity(self) -> Finding | None:
        ours, theirs = self._polarity(self.one), self._polarity(self.other)
        if ours is None or theirs is None:
            return None
        if ours != theirs:
            return _CONFLICT
        if self.ask.kind != "yes_no" and self.one.added.all and self.other.added.all:
            return None
        return self._same_unless_a_value_is_swapped()

    def by_values(self) -> Finding | None:
        if not (self.ours.values and self.theirs.values and self.negated_alike):
            return None
        one, other = self.one.terms, self.other.terms
        mine, yours = self._asked_for(self.ours), self._asked_for(self.theirs)
        rivals = clashes.rival_values(
            [value for value in mine if not other.has_value(value)],
            [value for value in yours if not one.has_value(value)],
        )
        same_frame = clashes.frame_overlap(one, other) >= clashes.SAME_FRAME
        is_the_answer = self.ask.kind in ("date", "amount") or not (self.ours.words and self.theirs.words)
        if is_the_answer and rivals and not (self.ours.words or self.theirs.words) and len(mine) == len(yours):
            return _CONFLICT
        if is_the_answer and any(_leads(ours, mine) and _leads(theirs, yours) for ours, theirs in rivals):
            return _CONFLICT
        # Where a name was asked for, a value is a detail, unless it is all that differs.
        is_a_detail = self.ask.kind == "name" and one.words != other.words
        if same_frame and not is_a_detail and clashes.swaps_a_value(one, other):
            return _CONFLICT
        # Equal values settle it, unless the words beside them are swapped too: "before 1990" and "after 1990".
        own_words = all(terms.without(self.ask.given).words for terms in (self.only_ours, self.only_theirs))
        qualified = own_words and (same_frame or len(one.all) <= _BARE_TERMS)
        if is_the_answer and not qualified and (other.has_value(mine[0]) or one.has_value(yours[0])):
            return self._same_unless_a_value_is_swapped()
        return None

    def by_words(self) -> Finding | None:
        one, other = self.one, self.other
        if not one.terms.all and one.text.casefold().strip(" .!") == other.text.casefold().strip(" .!"):
            return _SAME
        if not any(map(str.isalnum, one.text + other.text)):
            return _CONFLICT  # Two different symbols, which the models read as the same unknown one.
        if clashes.flips_negation(one.terms, other.terms):
            return _CONFLICT
        if not self.negated_alike or one.polarity != other.polarity or not other.terms.all:
            return None
        if not (self.only_ours.all or self.only_theirs.all) and clashes.in_order(one.terms, other.terms):
            return _SAME
        if self.picks_from_question and self.ask.kind == "choice" and len(self.ours.all) <= _BARE_TERMS:
            return _CONFLICT
        # Under a negation, or among the question's own options, the rest of the sentence can turn the meaning.
        if one.terms.negations or self.ask.kind in ("yes_no", "choice") or not other.added.all:
            return None
        fewer, more = sorted((self.ours, self.theirs), key=lambda terms: len(terms.keys))
        if not (fewer.names or fewer.values) or not clashes.in_order(fewer, more):
            return None
        if not fewer.missing_from(more).all:
            return _SAME if fewer.keys == more.keys or set(fewer.names[:1]) & set(more.names[:3]) else None
        if self.ask.kind == "name" and fewer.names and more.names and not all(self._unmatched_names()):
            return self._same_unless_a_value_is_swapped() if fewer.names[0] in more.names[:3] else None
        return None

    def by_models(self, judge: Judge) -> Finding:
        one, other = self.one.terms, self.other.terms
        ours, theirs = self._unmatched_names()
        if (
            self._are_only_names()
            and not (ours and theirs)
            and self.ask.kind != "choice"
            and not self.ours.keys & self.theirs.keys
        ):
            return _SAME  # One is the other's initials, or another spelling.
        swapped_name = bool(ours and theirs) and clashes.swaps_a_name(one, other)
        other_name = bool(ours and theirs) and self.negated_alike and (swapped_name or self._names_share_nothing())
        if other_name and judge.similarity(self.ours.spelling(ours), self.theirs.spelling(theirs)) < _ALIASES:
            return _CONFLICT

        context = self.ask.text[-_MAX_CONTEXT_CHARS:]
        longer, shorter = (f"{context} {claim.text}".strip() for claim in (self.one, self.other))
        bar = _SURELY_ENTAILED if other_name or self._are_distinct_things() else _ENTAILED
        entailment, contradiction = judge.infer(longer, shorter)
        if entailment < bar and not (other_name and contradiction > CRITICAL_CONTRADICTION):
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
        if not (self.ask.is_question or len(one.all) <= 2 or overlap(one.keys, other.keys) >= 0.4):
            return Finding("differ", entailment)
        if (
            self.ask.kind == "description"
            and overlap(one.keys, other.keys) < 0.4
            and contradiction < _SURELY_CONTRADICTED
        ):
            return Finding("differ", entailment)
        one_word_swapped = len(self.only_ours.all) == len(self.only_theirs.all) == 1 and len(one.all) > 1
        if one_word_swapped and 0.5 < contradiction <= CRITICAL_CONTRADICTION:
            return _CONFLICT
        return Finding("conflict" if contradiction > CRITICAL_CONTRADICTION else "differ", entailment, contradiction)

    def without_models(self) -> Finding:
        if self.ask.kind not in ("name", "thing", "choice") or not self.negated_alike or not self.theirs.all:
            return _DIFFER
        is_bare = max(len(self.ours.all), len(self.theirs.all)) <= _BARE_TERMS
        shares_a_name = set(self.ours.names) & self.theirs.keys and not all(self._unmatched_names())
        each_has_its_own = self.ours.keys - self.other.terms.keys and self.theirs.keys - self.one.terms.keys
        if is_bare and each_has_its_own and not shares_a_name:
            return _CONFLICT
        contained = not self.theirs.missing_from(self.ours).all
        same = contained or (shares_a_name and is_bare and self.ask.kind == "name")
        return _SAME if same and self.ask.kind != "choice" and clashes.in_order(self.ours, self.theirs) else _DIFFER

    def _polarity(self, claim: Claim) -> bool | None:
        """A yes-or-no question is also answered by repeating it, with or without a "not"."""
        given = self.ask.given
        repeats = self.ask.kind == "yes_no" and claim.terms.keys == given.keys and clashes.in_order(claim.terms, given)
        if claim.polarity is None and repeats and not given.negations:
            return claim.terms.negations % 2 == 0
        return claim.polarity

    def _asked_for(self, terms: Terms) -> list[Value]:
        kind = self.ask.kind
        wanted = [value for value in terms.values if kind in ("date", "amount") and value.is_date == (kind == "date")]
        return wanted or list(terms.values)

    def _same_unless_a_value_is_swapped(self) -> Finding:
        return _DISPUTED if clashes.swaps_a_value(self.one.terms, self.other.terms) else _SAME

    def _unmatched_names(self) -> tuple[set[str], set[str]]:
        return clashes.unmatched_names(self.ours, self.other.terms), clashes.unmatched_names(
            self.theirs, self.one.terms
        )

    def _are_only_names(self) -> bool:
        sides = (self.ours, self.theirs)
        return self.negated_alike and all(terms.all and len(terms.names) == len(terms.all) for terms in sides)

    def _names_share_nothing(self) -> bool:
        asks_for_one = self.ask.kind in ("name", "thing", "choice") or self._are_only_names()
        shared = set(self.ours.names) & self.theirs.keys or set(self.theirs.names) & self.ours.keys
        return asks_for_one and self.ask.kind != "yes_no" and not shared

    def _are_distinct_things(self) -> bool:
        bare = all(0 < len(terms.all) <= _BARE_TERMS for terms in (self.ours, self.theirs))
        return bare and self.negated_alike and self.ask.kind != "yes_no" and not self.ours.keys & self.theirs.keys


def _leads(value: Value, values: list[Value]) -> bool:
    """Whether it is the first value of its sort. A range leads only in want of a point."""
    return value is min((other for other in values if other.rivals(value)), key=lambda other: other.low != other.high)

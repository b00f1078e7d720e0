"""Two short answers side by side: what each adds to the question, and what sets them apart."""

from itertools import dropwhile, takewhile

from gateway.scoring.asks import Ask
from gateway.scoring.prose import Claim
from gateway.text import clashes
from gateway.text.terms import Terms, overlap
from gateway.text.values import Value

BARE_TERMS = 4
"""An answer that adds no more than this is a thing, not a statement."""


class ClaimPair:
    """`one` is the claim with more terms. `ours` and `theirs` are the terms on which the two are compared."""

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

    def restates_the_question(self) -> bool:
        """Whether each names what the question names and repeats half of it, so that it can be understood alone."""
        given = self.ask.given
        return bool(given.names) and all(
            claim.terms.keys.issuperset(given.names) and given.share_in(claim.terms) >= 0.5
            for claim in (self.one, self.other)
        )

    def polarity(self, claim: Claim) -> bool | None:
        """A yes-or-no question is also answered by repeating it, with or without a "not"."""
        given = self.ask.given
        repeats = self.ask.kind == "yes_no" and claim.terms.keys == given.keys and clashes.in_order(claim.terms, given)
        if claim.polarity is None and repeats and not given.negations:
            return claim.terms.negations % 2 == 0
        return claim.polarity

    def asked_for(self, terms: Terms) -> list[Value]:
        kind = self.ask.kind
        wanted = [value for value in terms.values if kind in ("date", "amount") and value.is_date == (kind == "date")]
        return wanted or list(terms.values)

    def unmatched_names(self) -> tuple[set[str], set[str]]:
        return clashes.unmatched_names(self.ours, self.other.terms), clashes.unmatched_names(
            self.theirs, self.one.terms
        )

    def shares_the_name_asked_for(self) -> bool:
        """Whether one's first name, whole, is in the other. NLI takes their different details for a contradiction."""
        for ours, theirs in ((self.ours, self.theirs), (self.theirs, self.ours)):
            first = list(takewhile(lambda term: term.is_name, dropwhile(lambda term: not term.is_name, ours.all)))
            if self.negated_alike and first and all(map(theirs.has, first)):
                return ours.keys != theirs.keys
        return False

    def are_only_names(self) -> bool:
        sides = (self.ours, self.theirs)
        return self.negated_alike and all(terms.all and len(terms.names) == len(terms.all) for terms in sides)

    def names_share_nothing(self) -> bool:
        asks_for_one = self.ask.kind in ("name", "thing", "choice") or self.are_only_names()
        shared = set(self.ours.names) & self.theirs.keys or set(self.theirs.names) & self.ours.keys
        return asks_for_one and self.ask.kind != "yes_no" and not shared

    def are_distinct_things(self) -> bool:
        bare = all(0 < len(terms.all) <= BARE_TERMS for terms in (self.ours, self.theirs))
        return bare and self.negated_alike and self.ask.kind != "yes_no" and not self.ours.keys & self.theirs.keys

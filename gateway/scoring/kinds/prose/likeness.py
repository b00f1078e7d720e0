"""The chance that two claims give the same answer, from their words and the models.

`python -m benchmarks.quality.fit_pairs` fits the weights: one set with the NLI model, and one for the languages that
it cannot read.
"""

import math
from typing import NamedTuple

from gateway.scoring.context import Context
from gateway.scoring.kinds.prose.claims import ProseClaim
from gateway.scoring.weights import PAIR_WEIGHTS
from gateway.text import clashes
from gateway.text.negation import denied_keys
from gateway.text.terms import Terms

_MAX_CONTEXT_CHARS = 200
_MUCH_MORE = 3
_FEW_WORDS = 2
_ENTAILED = 0.9
_LEAST_CHANCE = 1e-3


class Signs(NamedTuple):
    """Signs that a shorter and a longer claim give the same answer. Each is 0 where it does not apply."""

    all_found: float
    """The longer claim's reply has all that the shorter claim adds to the request."""
    in_lead: float
    """The longer claim has all of that in its `lead`."""
    focus_found: float
    """The share of the longer claim's `focus` that the shorter one has."""
    shared_name: float
    shared_value: float
    similarity: float
    """How close in meaning their new terms are. It is measured only where they share none of those."""
    same_polarity: float
    """For a yes-or-no request, 1 if both or neither deny, and -1 otherwise."""
    none_found: float
    denied: float
    """The longer has the shorter's answer under a negation, or stresses another."""
    aside: float
    """What they share is a side remark of one, whose main clause gives another answer."""
    other_names: float
    """Each has a name that the other lacks, and they share none."""
    other_values: float
    swapped_word: float
    """They are one statement, but for a word or two on each side."""
    swapped_neighbour: float
    reordered: float
    bare: float
    entailment: float = 0.0
    """This and `contradiction` are the NLI model's log odds."""
    contradiction: float = 0.0
    has_nli: bool = False

    @property
    def is_entailed(self) -> bool:
        return self.entailment > _log_odds(_ENTAILED)

    @property
    def is_contradicted(self) -> bool:
        return self.contradiction > _log_odds(_ENTAILED)


def chance_of_same(signs: Signs) -> float:
    weights = PAIR_WEIGHTS["with_nli" if signs.has_nli else "without_nli"]
    values = {**signs._asdict(), "bias": 1}
    return 1 / (1 + math.exp(-sum(weight * values[name] for name, weight in weights.items())))


def signs_of(short: ProseClaim, long: ProseClaim, context: Context) -> Signs:
    one, other = short.terms, long.terms
    ours, theirs = short.added, long.added
    only_ours, only_theirs = clashes.unmatched(one, other), clashes.unmatched(other, one)
    if not (ours.all and theirs.all):  # The answer is among the request's own words, as with "Ann or Bo?".
        ours, theirs = (only_ours, only_theirs) if only_ours.all and only_theirs.all else (one, other)
    found, language = _share(ours, long.prose.terms), context.language
    denied = denied_keys(long.text, long.prose.language) - denied_keys(short.text, short.prose.language)
    denies = [claim.polarity is False or (not claim.polarity and claim.terms.negations > 0) for claim in (short, long)]
    fewer, more = sorted((len(only_ours.keys), len(only_theirs.keys)))
    shared_name = bool(set(ours.names) & theirs.keys or set(theirs.names) & ours.keys)
    spelt = [terms.spelling() or claim.text for terms, claim in ((ours, short), (theirs, long))]
    is_embedded = not _share(ours, other) and context.models.embedder_for(language)
    signs = Signs(
        all_found=found == 1,
        in_lead=_share(ours, long.lead) == 1,
        focus_found=_share(long.focus, one),
        shared_name=shared_name,
        shared_value=any(map(other.has_value, ours.values)),
        similarity=context.models.similarity(spelt[0], spelt[1], language) if is_embedded else 0,
        same_polarity=context.intent.yes_no * (1 if denies[0] == denies[1] else -1),
        none_found=found == 0,
        denied=bool(short.focus.keys & denied or (found and long.bold.all and not _share(long.bold, one))),
        aside=_is_aside(short, long) or _is_aside(long, short),
        other_names=bool(only_ours.without(short.given).names and only_theirs.without(long.given).names) > shared_name,
        other_values=bool(clashes.rival_values(only_ours.values, only_theirs.values)),
        swapped_word=fewer > 0 and more <= _FEW_WORDS and bool(one.keys & other.keys) and clashes.in_order(one, other),
        swapped_neighbour=clashes.swaps_a_neighbour(ours, theirs) or clashes.replaces_a_term(one, other),
        reordered=not more and not clashes.in_order(one, other),
        bare=long.is_bare,
    )
    return _with_nli(signs, short, long, context) if context.models.reads(language) else signs


def _is_aside(one: ProseClaim, other: ProseClaim) -> bool:
    answer = other.main if other.main.all else other.focus
    is_elsewhere = answer.all and _share(answer, one.terms) == 1 and clashes.unmatched(answer, one.main).all
    return bool(is_elsewhere and one.main.all and clashes.unmatched(one.main, answer).all)


def _with_nli(signs: Signs, short: ProseClaim, long: ProseClaim, context: Context) -> Signs:
    given = context.ask.given
    stand_alone = given.names and all(
        claim.terms.keys.issuperset(given.names) and given.share_in(claim.terms) >= 0.5 for claim in (short, long)
    )
    asked = "" if stand_alone else context.ask.text[-_MAX_CONTEXT_CHARS:]
    shorter, longer = (f"{asked} {claim.text.replace('**', '')}".strip() for claim in (short, long))
    forth = context.models.infer(longer, shorter)
    # The shorter cannot entail what adds much to it.
    is_swapped = signs.swapped_neighbour or signs.reordered
    adds_much = len(long.added.all) >= len(short.added.all) + _MUCH_MORE
    is_moot = adds_much or (forth[0] > _ENTAILED and not is_swapped)
    back = forth if is_moot else context.models.infer(shorter, longer)
    # A word that has taken another's place is a synonym only if each sentence follows from the other.
    entailment = (min if is_swapped else max)(forth[0], back[0])
    contradiction = (forth[1] + back[1]) / 2
    return signs._replace(has_nli=True, entailment=_log_odds(entailment), contradiction=_log_odds(contradiction))


def _log_odds(chance: float) -> float:
    return math.log((chance + _LEAST_CHANCE) / (1 - chance + _LEAST_CHANCE))


def _share(terms: Terms, other: Terms) -> float:
    return 1 - len(clashes.unmatched(terms, other).all) / len(terms.all) if terms.all else 0.5

"""Compares prose by its direct answer, where the request has one, and by the specifics that it states."""

from itertools import permutations

from gateway.scoring.ballots import DIFFER, SAME, Ballot, Relation, Said, ballot_of
from gateway.scoring.context import Context
from gateway.scoring.kinds.prose.alignment import agreement, may_vary
from gateway.scoring.kinds.prose.claims import claim_of
from gateway.scoring.kinds.prose.details import detail_ballots
from gateway.scoring.kinds.prose.short import compare_claims
from gateway.scoring.reading import Readings
from gateway.text import clashes
from gateway.text.prose import Prose, read_prose

_SAME_STORY = 0.7
"""Two texts say the same when this much of each is found in the other."""
_CLOSE_CALL = 0.45
_SURE = 0.8
"""How likely it must be that the request has one right answer, for long replies to be held to their openings."""


def compare(readings: Readings, context: Context) -> list[Ballot]:
    texts = {at: reading.prose for at, reading in readings.items()}
    claims = {at: context.once(claim_of, prose) for at, prose in texts.items()}
    is_direct = all(claim.is_whole for claim in claims.values()) or context.intent.closed > 0.5
    said = {at: Said(it.text, it.start, it.end) if is_direct else readings[at].said for at, it in claims.items()}
    answer = _bridged(ballot_of(None, said, lambda i, j: context.once(relate, texts[i], texts[j])))
    alike = [(i, j) for i, j in permutations(texts, 2) if answer.rows[i][j].stance in ("same", "free")]
    return [answer, *detail_ballots(texts, alike, context)]


def relate(one: Prose, other: Prose, context: Context) -> Relation:
    if one.text.split() == other.text.split():
        return SAME
    ours, theirs = context.once(claim_of, one), context.once(claim_of, other)
    is_brief = (ours.is_whole and theirs.is_whole) or any(it.is_whole and it.is_bare for it in (ours, theirs))
    if not (is_brief or context.intent.closed > 0.5):
        return _by_sentences(one, other, context)
    is_one_sentence = min(len(one.sentences), len(other.sentences)) == 1 or ours.is_bare or theirs.is_bare
    are_long = ours.is_of_long_reply and theirs.is_of_long_reply
    if are_long and not is_one_sentence and context.intent.closed < _SURE:
        return _by_sentences(one, other, context)
    found = compare_claims(ours, theirs, context)
    # Two explanations may open alike and then part.
    if found.stance == "same" and not is_one_sentence and context.intent.closed < _SURE:
        return _by_sentences(one, other, context)
    if not (ours.is_direct and theirs.is_direct):
        found = DIFFER if found.stance == "same" and _end_apart(one, other, context) else found.at_worst("differ")
    if found.stance != "same":
        found = context.intent.excuse(found)
        if found.stance == "free" or (are_long and context.intent.closed < _SURE):
            return _by_sentences(one, other, context, may_be_same=are_long)
    mine, yours = (prose.terms.without(context.ask.given) for prose in (one, other))
    if not (mine.all and yours.all):
        mine, yours = one.terms, other.terms
    return found._replace(confirmed=mine.share_in(yours), complete=yours.share_in(mine))


def relate_texts(one: str, other: str, context: Context) -> Relation:
    """Compare two texts that are only parts of their replies, such as a slot or a field."""
    return relate(read_prose(one, context.language), read_prose(other, context.language), context)


def _end_apart(one: Prose, other: Prose, context: Context) -> bool:
    """Whether two replies to a request for a figure close on different ones."""
    ours, theirs = one.sentences[-1].terms, other.sentences[-1].terms
    own = ours.missing_from(other.terms).values, theirs.missing_from(one.terms).values
    return context.intent.value > 0.5 and bool(clashes.rival_values(*own))


def _bridged(ballot: Ballot) -> Ballot:
    """Two wordings that may be the same are taken to be, where a third sample is the same as both."""
    alike = {at: {other for other, it in row.items() if it.stance == "same"} for at, row in ballot.rows.items()}

    def settled(found: Relation, i: int, j: int) -> Relation:
        is_close = found.stance == "differ" and found.entailment >= _CLOSE_CALL
        return found._replace(stance="same") if is_close and alike[i] & alike[j] else found

    return ballot_of(None, ballot.said, lambda i, j: settled(ballot.rows[i][j], i, j))


def _by_sentences(one: Prose, other: Prose, context: Context, *, may_be_same: bool = True) -> Relation:
    """Wording grades the score, and can never raise a warning."""
    confirmed, complete = agreement(one, other, context), agreement(other, one, context)
    shared = min(confirmed, complete)
    is_same = may_be_same and shared >= _SAME_STORY and not context.once(may_vary, one, other)
    return Relation("same" if is_same else "free", confirmed, complete, shared)

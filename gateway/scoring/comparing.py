"""Relates every sample to every other, each pair by the kind of answer that they are."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

from gateway.scoring.asks import Ask
from gateway.scoring.assessment import CONFLICT, DIFFER, SAME, Dispute, Relation
from gateway.scoring.judge import Judge
from gateway.scoring.long import Match, align
from gateway.scoring.prose import Claim, Prose, read_prose
from gateway.scoring.reading import Reading
from gateway.scoring.short import Finding, compare_claims
from gateway.scoring.structure import Items, compare_values, is_commentary, is_free_text
from gateway.settings.policy import Policy
from gateway.text.terms import overlap

_SAME_STORY = 0.7
"""Long answers say the same when this much of each is found in the other."""
_ROUTE_WEIGHT = 0.25
"""Between equal results, the route only breaks ties."""
_ABSENT = object()


class Ballot(NamedTuple):
    """One thing that the samples vote on: the whole answer, or one field."""

    field: str | None
    binding: bool
    """False for free text beside other fields, which can lower the score but not decide the groups."""
    rows: list[list[Relation]]
    """`rows[i][j]` is how sample i stands to sample j."""


class Comparer:
    def __init__(self, ask: Ask, policy: Policy, judge: Judge) -> None:
        self._ask = ask
        self._policy = policy
        self._judge = judge
        self._stand_ins: dict[Claim, Claim] = {}
        self._findings: dict[frozenset[Claim], Finding] = {}
        self.matches = cache(self._matches)
        self._read = cache(lambda text: read_prose(text, ask))

    def ballots(self, readings: Sequence[Reading]) -> list[Ballot]:
        paths = sorted({path for reading in readings for path in reading.fields or ()})
        if not paths:
            self._find_stand_ins([reading.prose for reading in readings if reading.prose and not reading.refused])
            rows = [[self._whole(one, other) for other in readings] for one in readings]
            return [Ballot(None, True, [_taking_no_side(row, rows) for row in rows])]
        ballots = [self._field_ballot(path, readings) for path in paths]
        has_binding = any(ballot.binding for ballot in ballots)
        return [
            _as_detail(ballot) if has_binding and not ballot.binding else ballot._replace(binding=True)
            for ballot in ballots
        ]

    def _whole(self, one: Reading, other: Reading) -> Relation:
        if one.refused or other.refused:
            return SAME if one.refused and other.refused else DIFFER
        if one is other or (one.fields is not None and one.fields == other.fields):
            return SAME
        has_code = one.code or other.code
        if has_code and one.prose and other.prose:
            stated = self._prose(one.prose, other.prose)
            if stated.stance == "conflict" or not (one.code and other.code):
                return stated
        if one.code and other.code:
            shared = overlap(*(frozenset(pairwise(code)) for code in (one.code, other.code)))
            return SAME if one.code == other.code else Relation("differ", shared, shared)
        return self._prose(one.prose, other.prose) if one.prose and other.prose else DIFFER

    def _field_ballot(self, path: str, readings: Sequence[Reading]) -> Ballot:
        values = [(reading.fields or {}).get(path, _ABSENT) for reading in readings]
        is_text = any(map(is_free_text, values)) or (is_commentary(path) and any(isinstance(v, str) for v in values))
        required = any(fnmatchcase(path.partition(".")[0], tool) for tool in self._policy.require_agreement)

        def relate(ours: int, theirs: int) -> Relation:
            one, other = readings[ours], readings[theirs]
            if one.fields is None and other.fields is None:
                return self._whole(one, other)
            is_tool = one.calls_tools or other.calls_tools
            relation = self._values(values[ours], values[theirs], is_text, strict=is_tool and required)
            is_free = self._ask.kind == "open" or (self._ask.kind == "retelling" and isinstance(values[ours], Items))
            may_conflict = required if is_tool else not is_free
            if may_conflict or relation.stance in ("same", "differ"):
                return relation
            return relation._replace(stance="differ", contradiction=0.0)

        places = range(len(readings))
        rows = [[relate(ours, theirs) for theirs in places] for ours in places]
        # Text outside a commentary field may be the decision itself, so a conflict in it counts.
        decides = not is_commentary(path) and any(cell.stance == "conflict" for row in rows for cell in row)
        return Ballot(
            path, not is_text or decides or path == "answer" or any(one.calls_tools for one in readings), rows
        )

    def _values(self, one: Any, other: Any, is_text: bool, *, strict: bool) -> Relation:
        if one is other or (type(one) is type(other) is str and one == other):
            return SAME
        if one is _ABSENT or other is _ABSENT:
            return CONFLICT if strict else DIFFER
        if is_text and isinstance(one, str) and isinstance(other, str):
            return self._prose(self._read(one), self._read(other))._replace(disputes=())
        return compare_values(one, other)

    def _prose(self, one: Prose, other: Prose) -> Relation:
        if not (one.claim and other.claim):
            return self._by_sentences(one, other)
        found = self._claims(one.claim, other.claim, self._judge_for(one, other))
        if found.stance == "same" and one.is_long and other.is_long:
            details = self._by_sentences(one, other)
            return details._replace(stance="disputed" if details.disputes else "same", entailment=found.entailment)
        if found.stance == "differ" and one.is_long and other.is_long:
            return self._by_sentences(one, other)
        ours, theirs = (prose.terms.without(self._ask.given) for prose in (one, other))
        if not (ours.all and theirs.all):
            ours, theirs = one.terms, other.terms
        shares = ours.share_in(theirs), theirs.share_in(ours)
        if one.worked and other.worked:
            # Words say little about a route; the values reached on the way say more.
            steps = overlap(*(frozenset(value.key for value in terms.values) for terms in (ours, theirs)))
            shares = (steps, steps)
        if found.stance == "same" and (one.worked or other.worked):
            shares = (1 - _ROUTE_WEIGHT * (1 - shares[0]), 1 - _ROUTE_WEIGHT * (1 - shares[1]))
        return Relation(found.stance, *shares, found.entailment, found.contradiction)

    def _by_sentences(self, one: Prose, other: Prose) -> Relation:
        forth, back = self.matches(one, other), self.matches(other, one)
        confirmed, complete = (sum(match.agreement for match in side) / max(len(side), 1) for side in (forth, back))
        disputes = tuple(
            Dispute(sentence.span.start, sentence.span.end, match.theirs)
            for sentence, match in zip(one.sentences, forth, strict=True)
            if match.contradiction
        )
        contradiction = max((match.contradiction for match in (*forth, *back)), default=0.0)
        shared = min(confirmed, complete)
        relation = Relation("same" if shared >= _SAME_STORY else "differ", confirmed, complete, shared)
        return (
            relation._replace(stance="disputed", contradiction=contradiction, disputes=disputes)
            if contradiction
            else relation
        )

    def _matches(self, one: Prose, other: Prose) -> list[Match]:
        return align(one, other, self._judge_for(one, other))

    def _claims(self, one: Claim, other: Claim, judge: Judge | None) -> Finding:
        one, other = self._stand_ins.get(one, one), self._stand_ins.get(other, other)
        if one is other:
            return Finding("same", 1.0)
        pair = frozenset((one, other))
        if pair not in self._findings:
            self._findings[pair] = compare_claims(one, other, self._ask, judge)
        return self._findings[pair]

    def _find_stand_ins(self, texts: list[Prose]) -> None:
        """Claims that add the same words are judged once, through the fullest of them."""
        claims = sorted(
            {prose.claim for prose in texts if prose.claim}, key=lambda claim: (-len(claim.text), claim.text)
        )
        chosen: list[Claim] = []
        for claim in claims:
            twins = (other for other in chosen if other.added.all and other.added.keys == claim.added.keys)
            twin = next(
                (other for other in twins if compare_claims(claim, other, self._ask, None).stance == "same"), None
            )
            self._stand_ins[claim] = twin or claim
            if twin is None:
                chosen.append(claim)

    def _judge_for(self, one: Prose, other: Prose) -> Judge | None:
        return self._judge if self._judge.reads(one.language, other.language) else None


def _taking_no_side(row: list[Relation], rows: list[list[Relation]]) -> list[Relation]:
    """A vague answer ("the 1980s") fits rivals (1981, 1987), but only a side that outnumbers the others can back it."""
    fitting = [index for index, relation in enumerate(row) if relation.stance == "same"]

    def side(index: int) -> int:
        return sum(rows[index][other].stance == "same" for other in fitting)

    beaten = {
        one
        for one in fitting
        for other in fitting
        if rows[one][other].stance == "conflict" and side(one) <= side(other)
    }
    return [relation._replace(stance="differ") if index in beaten else relation for index, relation in enumerate(row)]


def _as_detail(ballot: Ballot) -> Ballot:
    rows = [
        [cell._replace(stance="disputed") if cell.stance == "conflict" else cell for cell in row] for row in ballot.rows
    ]
    return ballot._replace(rows=rows)

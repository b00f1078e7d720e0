"""A ballot holds one commitment, what each sample says on it, and how each stands to the others."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from gateway.models.turns import checkpoint

Stance = Literal["same", "free", "differ", "disputed", "conflict"]
"""How two samples stand on a commitment.

- `free`: they differ, and both may be right.
- `differ`: they would be acted on differently, or it could not be settled. This never blocks.
- `disputed`: a detail of one contradicts the other.
- `conflict`: there is one right answer, and they give two.
"""
AGAINST: tuple[Stance, ...] = ("differ", "disputed", "conflict")


class Relation(NamedTuple):
    """The stance decides the verdict. The figures grade the score."""

    stance: Stance
    confirmed: float = 0.0
    """The share of this sample's content that the other has too."""
    complete: float = 0.0
    """The share of the other's content that this sample has too."""
    entailment: float = 0.0
    contradiction: float = 0.0

    def at_worst(self, stance: Literal["free", "differ"]) -> "Relation":
        return self._replace(stance=stance, contradiction=0.0) if self.stance in AGAINST else self


SAME = Relation("same", 1.0, 1.0, 1.0)
FREE = Relation("free")
DIFFER = Relation("differ")
CONFLICT = Relation("conflict", contradiction=1.0)

Row = dict[int, Relation]
"""How one sample stands to each sample on a ballot, itself included."""


class Said(NamedTuple):
    """A sample's value on a ballot, and where its text has it."""

    value: str
    start: int | None = None
    end: int | None = None


@dataclass(frozen=True)
class Ballot:
    field: str | None
    """A path in JSON or in a tool call. None for the answer as a whole, and for a detail of prose."""
    said: Mapping[int, Said]
    rows: Mapping[int, Row]
    is_detail: bool = False
    """A sample need not mention a detail, so only those that do have a say. It can flag but not block."""
    is_refusal: bool = False
    flawed: frozenset[int] = frozenset()
    """Samples that had to be repaired to be read. A sound one that says the same is served in their place."""


def ballot_of(field: str | None, said: Mapping[int, Said], relate: Callable[[int, int], Relation]) -> Ballot:
    checkpoint()
    return Ballot(field, said, {i: {j: SAME if i == j else relate(i, j) for j in said} for i in said})


def count(row: Row, *stances: Stance) -> int:
    return sum(relation.stance in stances for relation in row.values())

"""What the scorer finds."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Relation:
    """How one sample stands to another."""

    agreement: float
    """The other sample's graded vote for this one, from 0 to 1."""
    same: bool = False
    conflict: bool = False
    """They cannot both be true. Samples that are neither the same nor in conflict merely differ."""
    contradiction: float = 0.0
    fields: tuple[str, ...] = ()


SAME = Relation(1.0, same=True)
DIFFERENT = Relation(0.0)


@dataclass(frozen=True, slots=True)
class Assessment:
    supports: tuple[float, ...]
    served: int
    agreeing: int
    """Samples that say the same as the served one, itself included."""
    opposing: int
    """Samples that conflict with the served one."""
    largest_group: int
    refused: bool
    contradiction: float
    variance: float
    fields: tuple[str, ...] = ()

    @property
    def score(self) -> float:
        return self.supports[self.served]

    @property
    def count(self) -> int:
        return len(self.supports)

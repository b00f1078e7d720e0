"""What all checks share. Each is made for one request, takes an answer, and returns a `Finding` or raises `NotRun`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, Protocol, TypeVar

from gateway.errors import QuorumError
from gateway.wire.types import Json

T = TypeVar("T")

Status = Literal["pass", "skipped", "warn", "unverified", "fail"]
"""`skipped`: there was nothing to check. `warn` never blocks. `unverified`: the check could not run."""


class NotRun(QuorumError):
    """A check could not run. The message names the cause, and quotes no sample."""


@dataclass(frozen=True, slots=True)
class Finding:
    status: Status
    facts: Json = field(default_factory=dict)
    quotes: Json = field(default_factory=dict)
    """Whatever may hold a sample's text goes here and not in `facts`, because a blocked client must not get it."""

    @property
    def is_fault(self) -> bool:
        return self.status in ("fail", "unverified")


class OffLoop(Protocol):
    async def __call__(self, job: Callable[[], T]) -> T:
        """Run a job on the scoring threads. May raise `NotRun`."""

"""What the steps give back: a finished reply, or a stream whose verdict comes at its end."""

from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field, replace

from gateway.pipeline.deliberation import Deliberation
from gateway.pipeline.exchange import CacheResult, Exchange
from gateway.wire.report import Report
from gateway.wire.sse import Event
from gateway.wire.types import Headers, Json


@dataclass(frozen=True)
class Finished:
    report: Report
    completion: Json | None
    """None when the answer is withheld and the client gets an error."""
    headers: Headers = field(default_factory=list)
    raw: bytes = b""
    """The completion as the upstream wrote it, if that is at hand."""
    events: list[Event] | None = None
    """The upstream's own stream, where it was held back until the verdict."""
    cache: CacheResult = "bypass"
    deliberation: Deliberation | None = None
    """How the verdict came about. A cache hit has none."""


Listener = Callable[[Finished], Awaitable[None]]


@dataclass(frozen=True)
class Relay:
    """The client's own sample, passed on as it arrives. Its closing events carry the report."""

    events: AsyncIterator[Event]
    headers: Headers
    listeners: list[Listener]
    """They are told the verdict before the closing events leave."""
    report: Report | None = None
    """The verdict, if it is known before the stream starts."""
    cache: CacheResult = "bypass"

    async def held(self) -> Finished:
        """Read the stream to its end without passing anything on."""
        heard: list[Finished] = []

        async def keep(finished: Finished) -> None:
            heard.append(finished)

        self.listeners.append(keep)
        events = [event async for event in self.events]
        if heard[0].completion is None and heard[0].report.verdict == "unverified":
            return replace(heard[0], cache=self.cache)  # Nothing has left yet, so it can still be refused outright.
        return replace(heard[0], events=events, headers=self.headers, cache=self.cache)


Outcome = Finished | Relay
Handler = Callable[[Exchange], Awaitable[Outcome]]


async def when_finished(outcome: Outcome, listener: Listener) -> Outcome:
    """Call the listener now, or for a relay when its stream ends."""
    if isinstance(outcome, Relay):
        outcome.listeners.append(listener)
    else:
        await listener(outcome)
    return outcome

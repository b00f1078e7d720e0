"""One request on its way through the steps, and the forms that its outcome takes."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, Protocol

from gateway.checks.loops.acting import Watched
from gateway.scoring.assessment import Assessment
from gateway.settings.policy import Policy
from gateway.settings.schema import ClientKey
from gateway.upstream.base import Call, Upstream
from gateway.wire.apis.base import Api
from gateway.wire.codec import as_text
from gateway.wire.content import BYTES_PER_TOKEN, estimate_tokens
from gateway.wire.failures import Failure
from gateway.wire.paths import Target
from gateway.wire.report import Report
from gateway.wire.sse import Event
from gateway.wire.types import Answer, Headers, Json, Question, Sample, Usage

Purpose = Literal["sample", "judge", "second_model"]

_MAX_CONTEXT_TOKENS = 1_000_000


@dataclass(frozen=True, slots=True)
class Decision:
    report: Report
    completion: Json | None
    """None when the answer is withheld and the client gets an error."""
    headers: Headers = field(default_factory=list)
    """The upstream's, for the served sample."""
    raw: bytes = b""
    """The completion's text, if it is at hand."""
    cause: str = ""
    """Why a withheld request could not be sampled, in words."""


@dataclass(frozen=True, slots=True)
class Relay:
    """The client's own sample, passed on as it arrives. Its closing events carry the report."""

    events: AsyncIterator[Event]
    headers: Headers
    report: Report | None
    """The verdict, if it is known before the stream starts."""


Outcome = Decision | Relay


@dataclass(slots=True)
class Trail:
    """How a decision came about, for the audit."""

    samples: Mapping[int, Sample]
    failures: Mapping[int, Failure]
    chosen: int
    found: Assessment | None
    answers: Sequence[Answer]
    """Those that the assessment's positions refer to."""
    quotes: Mapping[str, Json]
    """By check."""
    evidence: Sequence[Json] = ()
    """The report's, with the values that a blocked client does not get."""


@dataclass(frozen=True, slots=True)
class Stored:
    """A sample that the provider keeps, with what it takes to delete it."""

    id: str
    upstream: Upstream
    target: Target
    headers: Headers
    is_certain: bool
    """False where only the API's default says so; many servers store nothing."""


@dataclass(kw_only=True)
class Exchange:
    id: str
    api: Api
    call: Call
    """The client's request, less what was meant for the gateway."""
    body: Json
    model: str
    policy_name: str
    policy: Policy
    upstream: Upstream
    client: ClientKey | None = None
    agent: str = ""
    cache_control: frozenset[str] = frozenset()
    context: tuple[str, ...] | None = None
    """The sources that the request gave for its checks."""
    purpose: Purpose = "sample"
    watched: Watched | None = None
    client_body: Json | None = None
    """Set where the loop watch has changed `body`."""

    started: float = field(default_factory=lambda: asyncio.get_running_loop().time())
    """On the event loop's clock."""
    spent: Usage = field(default_factory=Usage)
    cache: Literal["hit", "miss", "bypass"] = "bypass"
    report: Report | None = None
    """Set once the request has its verdict."""
    trail: Trail | None = None
    stored: dict[str, Stored] = field(default_factory=dict)
    """By id: the stored samples that the client has not been given."""
    is_recorded: bool = False
    on_relayed: list[Callable[[Decision], Awaitable[None]]] = field(default_factory=list)
    """Called when a relay reaches its decision, which is after the steps have returned."""
    cleanup: AsyncExitStack = field(default_factory=AsyncExitStack)
    """What a relay holds open. The server closes it when the reply ends, however it ends."""

    @property
    def streamed(self) -> bool:
        return self.body.get("stream") is True

    @property
    def is_live(self) -> bool:
        """A relayed stream cannot be withheld, so a request that offers a guarded tool is held."""
        policy = self.policy
        if not (self.streamed and policy.stream == "live"):
            return False
        sees_all_tools = self.api.holds_history(self.body) and not self.api.why_once(self.body)
        return not policy.guards_tools or (sees_all_tools and not policy.needs_agreement(self.question.tools))

    def hand_over(self, completion: Json | None) -> None:
        """The client gets this completion, and may refer to it later."""
        self.stored.pop(as_text((completion or {}).get("id")), None)

    @property
    def asked(self) -> Json:
        """The request as the client wrote it, which is what an answer is scored and checked by."""
        return self.client_body or self.body

    @cached_property
    def question(self) -> Question:
        return self.api.question(self.asked)

    @cached_property
    def prompt_tokens(self) -> int:
        """An estimate. Far above the policy's limit, counting stops and the body's size stands in."""
        counted = estimate_tokens(self.body, stop_above=self.policy.max_prompt_tokens)
        return (
            counted
            if counted <= self.policy.max_prompt_tokens
            else max(counted, min(len(self.call.body) // BYTES_PER_TOKEN, _MAX_CONTEXT_TOKENS))
        )

    @property
    def deadline(self) -> float:
        return self.started + self.policy.deadline_s


Handler = Callable[[Exchange], Awaitable[Outcome]]


class Step(Protocol):
    async def __call__(self, exchange: Exchange, proceed: Handler) -> Outcome: ...

"""A client's request as the steps and stages see it. A step that changes something passes on a copy."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from propcache import cached_property

from gateway.checks.loops.acting import Watched
from gateway.pipeline.deliberation import Attempt, Deliberation, Origin, Sample, SentOnce
from gateway.recording.metrics import Labels
from gateway.settings.policy import Policy
from gateway.settings.schema import ClientKey
from gateway.upstream.base import Upstream
from gateway.wire import codec
from gateway.wire.apis.base import Api
from gateway.wire.content import BYTES_PER_TOKEN, estimate_tokens, tools_of
from gateway.wire.paths import Target
from gateway.wire.report import Spend
from gateway.wire.types import Headers, Json, Question
from gateway.wire.written.calls import Tools

CacheResult = Literal["hit", "miss", "bypass"]
ErrorStatus = Callable[[int, bool], Awaitable[int]]
"""Takes an error's status, and whether a retry is pointless. Returns the HTTP status that this client will get."""

_STREAM_FIELDS = ("stream", "stream_options")
_LONG_PROMPT_TOKENS = 3_000
"""Providers cache prompts from 512 to 4,096 tokens up, by model. Below this, waiting would save next to nothing."""
_MAX_COUNTED_TOKENS = 32_000
_MAX_CONTEXT_TOKENS = 1_000_000


@dataclass(frozen=True)
class Route:
    """Where a model is reached, in which API, and with whose credentials."""

    model: str
    api: Api
    upstream: Upstream
    target: Target
    headers: Headers
    is_strong: bool = False
    """It leads to the policy's `escalate_to`, whose spend has a cap of its own."""

    def is_at(self, other: "Route") -> bool:
        """Whether both lead to one provider, so that its keys, ids and signatures hold for both."""
        own, theirs = self.upstream.settings, other.upstream.settings
        return (own.url, own.provider) == (theirs.url, theirs.provider)


@dataclass(frozen=True)
class ModelRequest:
    """A request for one call to a model: the client's own, a probe, or a question to the judge."""

    route: Route
    origin: Origin
    body: Json
    given_raw: bytes = b""
    """The body as the client wrote it, for as long as nothing has changed it."""
    stream_fields: Json = field(default_factory=dict)
    """What `unstreamed` took out of the body, in case the upstream insists on a stream."""

    @cached_property
    def raw(self) -> bytes:
        return self.given_raw or codec.dumps(self.body)

    @cached_property
    def prompt_tokens(self) -> int:
        """An estimate. Counting a very long prompt would hold the event loop, so there the body's size stands in."""
        counted = estimate_tokens(self.body, stop_above=_MAX_COUNTED_TOKENS)
        if counted <= _MAX_COUNTED_TOKENS:
            return counted
        return max(counted, min(len(self.raw) // BYTES_PER_TOKEN, _MAX_CONTEXT_TOKENS))

    @cached_property
    def tools(self) -> Tools:
        return tools_of(self.body, self.route.api.messages(self.body))

    def with_body(self, body: Json) -> "ModelRequest":
        return replace(self, body=body, given_raw=self.raw if body == self.body else b"")

    def unstreamed(self) -> "ModelRequest":
        if not (self.body.get("stream") or "stream_options" in self.body):
            return self
        taken = {name: self.body[name] for name in _STREAM_FIELDS if name in self.body}
        body = {name: value for name, value in self.body.items() if name not in taken}
        return replace(self, body=body, given_raw=b"", stream_fields=taken if taken.get("stream") else {})


@dataclass(frozen=True)
class StoredSample:
    id: str
    route: Route
    is_certain: bool
    """False where only the API's default says that it is stored; many servers store nothing."""


@dataclass(frozen=True)
class Account:
    """Who the calls of a request are charged to, and what they have run up. Calls add to the last four fields."""

    policy_name: str
    client: ClientKey | None = None
    agent: str = ""
    caps_escalation: bool = False
    spent: Spend = field(default_factory=Spend)
    attempts: list[Attempt] = field(default_factory=list)
    """Each call as it stands now, for the record of a request that fails."""
    stored: dict[str, StoredSample] = field(default_factory=dict)
    """By id, the samples that the provider keeps and that the client has not been given."""
    stragglers: list[asyncio.Future[Sample]] = field(default_factory=list)
    """Calls that are no longer awaited, but whose samples will be stored. Only their end tells the ids to delete."""

    def labels(self, model: str) -> Labels:
        return Labels(self.policy_name, model, self.agent)

    def hand_over(self, completion: Json | None) -> None:
        """The client gets this completion and may refer to it later, so it must stay stored."""
        self.stored.pop(codec.as_text((completion or {}).get("id")), None)


@dataclass
class Trail:
    """What the steps note for the record. An outcome could not carry it, because a request that fails has none."""

    cache: CacheResult = "bypass"
    source: str | None = None
    """For a cache hit, the id of the request that drew the samples."""
    flight: asyncio.Future[Any] | None = None
    """The sampling that this request began, and that goes on without it for as long as an equal one waits."""
    deliberation: Deliberation | None = None
    """It is set once the stages have run."""
    ending: Literal["verdict", "failure"] | None = None
    """It is set once the request has its record."""


@dataclass(frozen=True, kw_only=True)
class Exchange:
    id: str
    asked: Json
    """The body as the client wrote it, which is what an answer is scored and checked by."""
    request: ModelRequest
    """What goes upstream. Its history differs from `asked` where the loop watch has changed it."""
    policy: Policy
    account: Account
    error_status: ErrorStatus
    trail: Trail = field(default_factory=Trail)
    cache_control: frozenset[str] = frozenset()
    context: tuple[str, ...] | None = None
    """The sources that the request gave for its checks."""
    started: float = field(default_factory=lambda: asyncio.get_running_loop().time())
    """The time on the event loop's clock."""
    cleanup: AsyncExitStack = field(default_factory=AsyncExitStack)
    """It is closed once the client has its reply or has left, which for a stream is after the steps have returned."""

    # Each of these is set by one step, for those below it.
    loop: Watched | None = None
    sent_once: SentOnce | None = None
    own: asyncio.Future[Attempt] | None = None
    """The client's own sample, where a step has asked for it already."""
    own_began: asyncio.Future[None] | None = None
    """It is done once the model has begun to write that sample. Only a relayed stream shows this."""

    @property
    def api(self) -> Api:
        return self.request.route.api

    @property
    def labels(self) -> Labels:
        return self.account.labels(self.request.route.model)

    @property
    def deadline(self) -> float:
        return self.started + self.policy.deadline_s

    @property
    def streamed(self) -> bool:
        return self.asked.get("stream") is True

    @property
    def is_long(self) -> bool:
        return len(self.request.raw) >= _LONG_PROMPT_TOKENS and self.request.prompt_tokens >= _LONG_PROMPT_TOKENS

    @property
    def is_live(self) -> bool:
        """A relayed stream cannot be withheld, so a request that may call a guarded tool is not live."""
        return self.streamed and self.policy.stream == "live" and not self.may_call_guarded_tool

    @property
    def may_call_guarded_tool(self) -> bool:
        policy = self.policy
        return policy.guards_tools and (policy.needs_agreement(self.question.tools) or self.api.hides_tools(self.asked))

    @cached_property
    def question(self) -> Question:
        return self.api.question(self.asked)

    @property
    def strong_model(self) -> str:
        return (self.policy.escalate_to and self.policy.escalate_to.model) or self.request.route.model

    def afterwards(self) -> "Exchange":
        """A copy for work that begins once the client has its reply, with a clock and a spend of its own."""
        account = replace(self.account, spent=Spend(), attempts=[], stored={}, stragglers=[])
        return replace(self, account=account, trail=Trail(), started=asyncio.get_running_loop().time())

    def deliberation(self) -> Deliberation:
        """Return the deliberation that the stages start from, which has no sample yet."""
        serves_own = self.policy.serve == "original" or (self.policy.is_enforced and self.is_live)
        strong, route = self.policy.escalate_to, self.request.route
        is_strong_already = route.is_strong or bool(strong and strong.model == route.model and not strong.upstream)
        return Deliberation(
            question=self.question,
            policy=self.policy,
            serves_own=serves_own,
            escalates=bool(strong) and not (self.sent_once or is_strong_already),
            sent_once=self.sent_once,
            loop=self.loop,
        )

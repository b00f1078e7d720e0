"""Makes the checks of one request, and runs each so that it always gives a finding."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TypeVar

from gateway import tracing
from gateway.checks.base import Check, Finding, NotRun
from gateway.checks.claims import Claims
from gateway.checks.contracts import Contracted
from gateway.checks.contracts.commitments import Results
from gateway.checks.contracts.observers import span_attributes
from gateway.checks.contracts.verifiers import commitment_of
from gateway.checks.sources import Sources
from gateway.pipeline.exchange import Exchange
from gateway.pipeline.resources.scoring_pool import NotScored, ScoringPool
from gateway.pipeline.resources.user_code import ObserverQueue, VerifierPool
from gateway.pipeline.sampling.side_calls import SideCalls
from gateway.recording.metrics import Metrics
from gateway.settings.checks import Checks
from gateway.wire.content import text_of
from gateway.wire.types import Answer, Json

log = logging.getLogger(__name__)

T = TypeVar("T")

Findings = dict[str, Finding]
"""By the check's name."""


@dataclass(frozen=True)
class Means:
    """What checks run on."""

    scoring: ScoringPool
    side_calls: SideCalls
    verifiers: VerifierPool
    observers: ObserverQueue
    metrics: Metrics


async def with_models(scoring: ScoringPool, deadline: float, job: Callable[[], T]) -> T:
    try:
        return await scoring.run(job, deadline)
    except NotScored as error:
        raise NotRun(str(error)) from error.__cause__


async def find(name: str, run: Callable[[], Awaitable[Finding]]) -> Finding:
    with tracing.step(f"check {name}") as span:
        try:
            finding = await run()
        except (NotRun, NotScored) as error:
            finding = Finding("unverified", {"error": str(error)})
        except Exception:
            log.exception("The check %s failed", name)
            finding = Finding("unverified", {"error": "The check failed; the gateway's log has the cause."})
        span.note({"quorum.check.status": finding.status})
        return finding


class Checker:
    """One request's checks of an answer by itself."""

    def __init__(self, means: Means, exchange: Exchange, checks: Checks) -> None:
        self._means = means
        self._exchange = exchange
        self._checks = checks
        self._commitments = list(map(commitment_of, checks.contract.commitments if checks.contract else ()))
        self._drawn = [commitment.is_drawn() for commitment in self._commitments]

    def deadline(self) -> float:
        return min(self._exchange.deadline, asyncio.get_running_loop().time() + self._checks.timeout_s)

    async def screen(self, answer: Answer) -> Findings:
        """The checks that choose among samples."""
        makers = {"sources": self._sources, "contract": self._contract}
        names = [name for name in makers if getattr(self._checks, name)]
        found = await asyncio.gather(*(self._run(name, makers[name], answer) for name in names))
        return dict(zip(names, found, strict=True))

    async def claims(self, answer: Answer) -> Finding:
        return await self._run("claims", self._claims, answer)

    async def _run(self, name: str, make: Callable[[float], Check], answer: Answer) -> Finding:
        return await find(name, lambda: make(self.deadline())(answer))

    def _sources(self, deadline: float) -> Check:
        exchange, scoring, settings = self._exchange, self._means.scoring, self._checks.sources
        assert settings
        context = exchange.context
        from_user: tuple[str, ...] = ()
        if context is None:
            if not exchange.api.holds_history(exchange.body):
                raise NotRun("The upstream holds the earlier turns, so the request needs a `context`.")
            roles = {*settings.messages, *(["developer"] if "system" in settings.messages else [])}
            roles |= {"function"} if "tool" in roles else set()
            chosen = [message for message in self._conversation if message["role"] in roles]
            context = tuple(message["content"] for message in chosen if message["role"] != "user")
            from_user = tuple(message["content"] for message in chosen if message["role"] == "user")
        judge = self._means.side_calls.judge(exchange, deadline) if settings.ask_judge else None
        off_loop = partial(with_models, scoring, deadline)
        threshold = settings.confidence_threshold
        return Sources(context, exchange.question.text, threshold, scoring.models, off_loop, judge, from_user)

    def _claims(self, deadline: float) -> Check:
        exchange, settings = self._exchange, self._checks.claims
        assert settings
        known = (message["content"] for message in self._conversation if message["role"] not in ("user", "assistant"))
        context = tuple(filter(None, known)) if exchange.context is None else exchange.context
        return Claims(self._means.side_calls.judge(exchange, deadline), settings, exchange.question.text, context)

    def _contract(self, deadline: float) -> Check:
        exchange = self._exchange
        return Contracted(
            name=exchange.policy_name,
            commitments=self._commitments,
            drawn=self._drawn,
            request=exchange.asked,
            context=[*self._conversation, *(exchange.context or ())],
            judge=self._means.side_calls.judge(exchange, deadline),
            off_loop=partial(self._means.verifiers.run, policy=exchange.policy_name, deadline=deadline),
            observe=self._observe,
        )

    def _observe(self, results: Results) -> None:
        self._means.metrics.commitments.observe(results)
        tracing.current().note(span_attributes(results))
        self._means.observers.put(results)

    @cached_property
    def _conversation(self) -> list[Json]:
        """The request's messages, with text for content."""
        return [
            {"role": message["role"], "content": text_of(message.get("content"))}
            | ({"tool_calls": message["tool_calls"]} if message.get("tool_calls") else {})
            for message in self._exchange.api.messages(self._exchange.asked)
            if isinstance(message.get("role"), str)
        ]

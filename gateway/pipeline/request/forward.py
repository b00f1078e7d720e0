"""The steps that forward a request once, with no probes beside it."""

import asyncio
import hashlib
import logging
import math
import random
from dataclasses import replace

from gateway.pipeline.exchange import Decision, Exchange, Handler, Outcome, Relay
from gateway.pipeline.request.relay import held, open_own, relay_events
from gateway.pipeline.resources.backoff import Backoff
from gateway.pipeline.stages.checks import Inspection
from gateway.pipeline.stages.decide import unscored_report, unverified
from gateway.pipeline.stages.sample import Verifier
from gateway.recording.auditor import Auditor
from gateway.recording.metrics import Metrics
from gateway.settings.checks import Checks
from gateway.settings.policy import Policy
from gateway.store.audit.writing import SHADOW_SUFFIX
from gateway.store.cache import Cache
from gateway.tasks import cancel_all
from gateway.wire.codec import as_text
from gateway.wire.report import Reason
from gateway.wire.types import Sample, Usage

log = logging.getLogger(__name__)

_MAX_SHADOW_JOBS = 64
_STORED_FOR_S = 30 * 86_400


class ForwardOnce:
    def __init__(
        self, verifier: Verifier, backoff: Backoff, cache: Cache, metrics: Metrics, auditor: Auditor | None
    ) -> None:
        self._auditor = auditor
        self._verifier = verifier
        self._backoff = backoff
        self._cache = cache
        self._metrics = metrics
        self._shadow_jobs: set[asyncio.Task[None]] = set()

    async def unless_sampled(self, exchange: Exchange, proceed: Handler) -> Outcome:
        """Modes `off` and `shadow`, and whatever must not be sent twice."""
        policy = exchange.policy
        if not policy.is_enforced:
            return await self._forward(exchange, "not_sampled")
        if cause := await self._why_once(exchange):
            return await self._forward(exchange, "not_sampled", cause)
        if policy.max_samples == 1 and not policy.checks:
            return await self._forward(exchange, "too_few_samples")
        return await proceed(exchange)

    async def while_backing_off(self, exchange: Exchange, proceed: Handler) -> Outcome:
        """An upstream that asked for a pause gets only what it would get without the gateway."""
        if not self._backoff.wait_s(exchange):
            return await proceed(exchange)
        return await self._forward(exchange, "overloaded", "the upstream asked for a pause")

    async def _forward(self, exchange: Exchange, reason: Reason, cause: str = "") -> Outcome:
        report = unscored_report(exchange, reason)
        if exchange.policy.withholds_unverified:
            # The answer would be withheld, so the call is not made: it may have side effects, and it costs.
            wait_s = math.ceil(self._backoff.wait_s(exchange))
            return Decision(report, None, [("retry-after", str(wait_s))] if wait_s else [], cause=cause)

        policy = _with_checks_that_run(exchange.policy)
        concluded: list[tuple[Sample, Decision]] = []

        async def conclude(sample: Sample) -> Decision:
            await self._remember_tools(exchange, sample)
            await self._maybe_shadow(exchange, sample)
            if policy.checks:
                inspection = Inspection(self._verifier.means, exchange, policy, sampled=False)
                decision = await inspection.of_forwarded(sample, reason)
            else:
                decision = unverified(exchange, sample, reason)
            concluded.append((sample, decision := replace(decision, cause=cause)))
            return decision

        drawer = self._verifier.drawer(exchange)
        opened = await open_own(exchange, drawer)
        if isinstance(opened, Sample):
            return await conclude(opened)
        events = relay_events(exchange, drawer, opened, conclude)
        if exchange.is_live or not (policy.checks or policy.guards_tools):
            return Relay(events, opened.headers, None if policy.checks else report)
        # The upstream's own events are held: a stream rebuilt from the completion could lack audio or a tool's steps.
        relay = await held(Relay(events, opened.headers, None))
        ((sample, decision),) = concluded
        if decision.completion is not sample.body:
            drawer.note_if_stored(sample, exchange.body)
            return decision
        return replace(relay, report=decision.report)

    async def aclose(self) -> None:
        await cancel_all(self._shadow_jobs)

    async def _why_once(self, exchange: Exchange) -> str | None:
        limit = exchange.policy.max_prompt_tokens
        # The estimate is never above the body's size in bytes, apart from media, so small requests skip it.
        if len(exchange.call.body) > limit and exchange.prompt_tokens > limit:
            return f"its prompt is longer than max_prompt_tokens ({limit:,})"
        if await self._inherits_tools(exchange):
            return "an earlier turn added a tool that the provider may run"
        return exchange.api.why_once(exchange.body)

    async def _inherits_tools(self, exchange: Exchange) -> bool:
        earlier = exchange.api.continues(exchange.body)
        return bool(earlier and await self._cache.get(_tools_key(earlier)))

    async def _remember_tools(self, exchange: Exchange, sample: Sample) -> None:
        """Tools that an input item adds stay in the provider's history, where the next turn does not show them."""
        if exchange.api.leaves_provider_tools(exchange.body) or await self._inherits_tools(exchange):
            await self._cache.set(_tools_key(as_text(sample.body.get("id"))), b"1", _STORED_FOR_S)

    async def _maybe_shadow(self, exchange: Exchange, sample: Sample) -> None:
        policy = exchange.policy
        chosen = policy.sampling == "shadow" and random.random() < policy.shadow_rate
        has_room = len(self._shadow_jobs) < _MAX_SHADOW_JOBS and not self._backoff.wait_s(exchange)
        if chosen and has_room and not await self._why_once(exchange):
            later = replace(
                exchange, id=exchange.id + SHADOW_SUFFIX, spent=Usage(), started=asyncio.get_running_loop().time()
            )
            job = asyncio.create_task(self._shadow(later, sample))
            self._shadow_jobs.add(job)
            job.add_done_callback(self._shadow_jobs.discard)

    async def _shadow(self, exchange: Exchange, sample: Sample) -> None:
        own: asyncio.Future[Sample] = asyncio.get_running_loop().create_future()
        own.set_result(sample)
        report = exchange.report = (await self._verifier.verify(exchange, exchange.policy, own)).report
        if self._auditor:
            self._auditor.record(exchange)
        self._metrics.shadow(exchange, report)
        facts = {"verdict": report.verdict, "reason": report.reason, "score": report.score, "agreed": report.agreed}
        log.info("shadow", extra={"facts": facts})


def _with_checks_that_run(policy: Policy) -> Policy:
    """Opting out of sampling does not opt out of a blocking check. `shadow` checks only the share that it probes."""
    if not policy.checks or policy.is_enforced:
        return policy
    kept = policy.checks.blocking if policy.sampling == "off" else []
    checks = Checks(timeout_s=policy.checks.timeout_s, **{name: getattr(policy.checks, name) for name in kept})
    return policy.model_copy(update={"checks": checks})


def _tools_key(completion_id: str) -> str:
    return "tools:" + hashlib.sha256(completion_id.encode(errors="replace")).hexdigest()

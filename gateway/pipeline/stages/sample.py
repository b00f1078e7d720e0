"""The last step: sample, score, check and decide."""

import asyncio
import contextlib
from collections.abc import Awaitable, Sequence

from gateway import tracing
from gateway.pipeline.exchange import Decision, Exchange, Outcome, Relay
from gateway.pipeline.request.relay import open_own, relay_events
from gateway.pipeline.resources.ledger import Ledger
from gateway.pipeline.sampling.rounds import Drawn, Sampler
from gateway.pipeline.sampling.source import Drawer
from gateway.pipeline.stages.checks import Inspection
from gateway.pipeline.stages.decide import choose, decide, unverified
from gateway.pipeline.stages.running import Means
from gateway.scoring.assessment import Assessment
from gateway.scoring.model_cache import ModelCache
from gateway.settings.policy import Policy
from gateway.settings.schema import Limits
from gateway.tasks import cancel_all
from gateway.wire.failures import Failure
from gateway.wire.types import Answer, Sample


class Verifier:
    def __init__(self, means: Means, ledger: Ledger, limits: Limits) -> None:
        self.means = means
        self._scoring = means.scoring
        self._metrics = means.metrics
        self._ledger = ledger
        self._limits = limits

    def drawer(self, exchange: Exchange) -> Drawer:
        return Drawer(exchange, self._ledger, self._limits.max_reply_bytes)

    async def __call__(self, exchange: Exchange) -> Outcome:
        return await (self._live(exchange) if exchange.is_live else self.verify(exchange, exchange.policy))

    async def verify(self, exchange: Exchange, policy: Policy, own: asyncio.Future[Sample] | None = None) -> Decision:
        """With `own`, the client's sample comes from there and only probes are drawn."""
        drawer = self.drawer(exchange)
        if drawer.rewords_probes:  # They answer another request, so they vote but are never served.
            policy = policy.model_copy(update={"serve": "original"})
        if not policy.checks:
            drawn = await self._draw(exchange, policy, drawer, own)
            return decide(exchange, choose(drawn, policy), policy, drawn=drawn)
        async with contextlib.aclosing(Inspection(self.means, exchange, policy, sampled=True)) as inspection:
            return await inspection.of_drawn(await self._draw(exchange, policy, drawer, own))

    async def _draw(
        self, exchange: Exchange, policy: Policy, drawer: Drawer, own: asyncio.Future[Sample] | None
    ) -> Drawn:
        question, judge = exchange.question, ModelCache(self._scoring.models)
        clock = asyncio.get_running_loop().time
        scoring_s = 0.0

        def draw(numbers: range) -> list[Awaitable[Sample]]:
            return [own, *drawer.draw(numbers[1:])] if own and 0 in numbers else drawer.draw(numbers)

        async def assess(answers: Sequence[Answer]) -> Assessment:
            nonlocal scoring_s
            began = clock()
            try:
                with tracing.step("check agreement") as span:
                    found = await self._scoring.assess(answers, question, policy, exchange.deadline, judge)
                    span.note({"quorum.samples": len(answers), "quorum.score": found.score})
                    return found
            finally:
                scoring_s += clock() - began

        started = clock()
        try:
            drawn = await Sampler(draw, assess, policy, exchange.deadline).run()
        finally:
            await drawer.aclose()
        self._metrics.stage("sample", clock() - started - scoring_s)
        if 0 in drawn.failures and drawer.blames_changed_field(drawn.failures[0]):
            raise drawn.failures[0]  # The probes' success would hide that the client's request is wrong.
        can_stand_in = drawn.voters or any(sample.answer.has_media for sample in drawn.samples.values())
        if 0 not in drawn.samples and (drawer.rewords_probes or not can_stand_in):
            raise drawer.error_for_client(drawn.failures)
        return drawn

    async def _live(self, exchange: Exchange) -> Outcome:
        """Relay the client's own sample while the probes run. If it never starts, a probe is served in its place."""
        own: asyncio.Future[Sample] = asyncio.get_running_loop().create_future()
        verifying = asyncio.ensure_future(
            self.verify(exchange, exchange.policy.model_copy(update={"serve": "original"}), own)
        )
        exchange.cleanup.push_async_callback(cancel_all, [verifying])

        async def conclude(sample: Sample) -> Decision:
            if own.done():  # The sampler stopped waiting for it as the deadline came near.
                return unverified(exchange, sample, "too_few_samples")
            own.set_result(sample)
            return await verifying

        drawer = self.drawer(exchange)
        try:
            opened = await open_own(exchange, drawer)
        except Failure as failure:
            if not own.done():
                own.set_exception(failure)
            return await verifying
        if isinstance(opened, Sample):
            return await conclude(opened)
        return Relay(relay_events(exchange, drawer, opened, conclude), opened.headers, None)

"""The loop watch step: it may change the history that the upstream gets, or stop the request before any call."""

import asyncio
from dataclasses import replace
from functools import partial

from gateway import tracing
from gateway.checks.loops.acting import Watched, unseen, watch
from gateway.pipeline.exchange import Exchange, Handler, Outcome
from gateway.pipeline.stages.decide import stopped
from gateway.recording.metrics import Metrics
from gateway.settings.checks import LoopWatch
from gateway.wire import codec
from gateway.wire.types import Json

_ON_THE_SPOT_BYTES = 2**13


async def watch_loops(metrics: Metrics, exchange: Exchange, proceed: Handler) -> Outcome:
    settings, api = exchange.policy.loop, exchange.api
    if settings.action == "off":
        return await proceed(exchange)
    if exchange.policy.sampling == "shadow":
        settings = settings.model_copy(update={"action": "warn"})
    messages = api.messages(exchange.body)
    roles = [message.get("role") for message in messages]
    if not api.holds_history(exchange.body):
        exchange.watched = unseen(settings, mid_task="tool" in roles and roles[-1] != "user")
    elif "tool" in roles or "function" in roles:
        with tracing.step("check loop") as span:
            is_small = len(exchange.call.body) <= _ON_THE_SPOT_BYTES
            job = partial(_watch, exchange, messages, settings)
            exchange.watched = job() if is_small else await asyncio.to_thread(job)
            span.note({"quorum.check.status": exchange.watched.facts["status"]})
    if watched := exchange.watched:
        if watched.loop and watched.action:
            metrics.loop(exchange, watched.loop.kind, watched.action)
        if watched.action == "block" and exchange.policy.on_block != "serve":
            return stopped(exchange)
    return await proceed(exchange)


def _watch(exchange: Exchange, messages: list[Json], settings: LoopWatch) -> Watched:
    watched = watch(messages, settings)
    if watched.history is not None:
        exchange.client_body = exchange.body
        exchange.body = exchange.api.with_history(exchange.body, watched.history)
        exchange.call = replace(exchange.call, body=codec.dumps(exchange.body))
    return watched

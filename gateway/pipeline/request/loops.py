"""The loop watch: it may change the history that the upstream gets, or stop the request before any call."""

import asyncio
from dataclasses import replace
from functools import partial

from gateway import tracing
from gateway.checks.loops.acting import Watched, unseen, watch
from gateway.pipeline.exchange import Exchange, ModelRequest
from gateway.pipeline.outcome import Handler, Outcome
from gateway.pipeline.request.finish import without_a_sample
from gateway.pipeline.shared import Shared
from gateway.settings.checks import LoopWatch
from gateway.wire import codec
from gateway.wire.types import Json
from gateway.wire.written.calls import Tools

_ON_THE_SPOT_BYTES = 2**13


async def watch_loops(exchange: Exchange, *, shared: Shared, proceed: Handler) -> Outcome:
    settings, request = exchange.policy.loop, exchange.request
    if settings.action == "off":
        return await proceed(exchange)
    if exchange.policy.sampling == "shadow":
        settings = settings.model_copy(update={"action": "warn"})
    messages = exchange.api.messages(exchange.asked)
    roles = [message.get("role") for message in messages]
    if not exchange.api.holds_history(exchange.asked):
        watched = unseen(settings, mid_task="tool" in roles and roles[-1] != "user")
    elif "tool" in roles or "function" in roles or ("assistant" in roles and _acts_in_text(exchange)):
        with tracing.step("check loop") as span:
            job = partial(_watch, request, messages, settings, exchange.question.tools)
            watched, request = job() if len(request.raw) <= _ON_THE_SPOT_BYTES else await asyncio.to_thread(job)
            span.note({"quorum.check.status": watched.facts["status"]})
    else:
        return await proceed(exchange)
    if watched.loop and watched.action:
        shared.metrics.loop(exchange.labels, watched.loop.kind, watched.action)
    exchange = replace(exchange, request=request, loop=watched)
    is_stopped = watched.action == "block" and exchange.policy.on_block != "serve"
    outcome = without_a_sample(exchange) if is_stopped else await proceed(exchange)
    if watched.loop:
        return replace(outcome, headers=[*outcome.headers, ("X-Reliability-Loop", watched.loop.kind)])
    return outcome


def _acts_in_text(exchange: Exchange) -> bool:
    """The question's turns have a tool's role for each user message that brings a result."""
    return any(turn.role == "tool" for turn in (*exchange.question.earlier, *exchange.question.later))


def _watch(
    request: ModelRequest, messages: list[Json], settings: LoopWatch, tools: Tools
) -> tuple[Watched, ModelRequest]:
    watched = watch(messages, settings, tools)
    if watched.history is None:
        return watched, request
    body = request.route.api.with_history(request.body, watched.history)
    return watched, replace(request, body=body, given_raw=codec.dumps(body))

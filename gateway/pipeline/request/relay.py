"""Passes the client's own sample on as it arrives."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable

from gateway.pipeline.exchange import Decision, Exchange, Relay
from gateway.pipeline.sampling.source import Drawer
from gateway.upstream.base import Reply
from gateway.wire.content import BYTES_PER_TOKEN
from gateway.wire.failures import Failure, timed_out
from gateway.wire.sse import Event
from gateway.wire.types import Sample

_EVENT_OVERHEAD_BYTES = 300


@contextlib.asynccontextmanager
async def within_deadline(exchange: Exchange, drawer: Drawer) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout_at(exchange.deadline):
            yield
    except TimeoutError as error:
        raise drawer.note(timed_out(exchange.policy.deadline_s)) from error


async def open_own(exchange: Exchange, drawer: Drawer) -> Reply | Sample:
    """Send the client's request as it is. A stream stays open until the exchange ends; anything else is read."""
    async with within_deadline(exchange, drawer), contextlib.AsyncExitStack() as stack:
        reply = await stack.enter_async_context(drawer.open(exchange.call))
        if not (exchange.streamed and reply.is_stream):
            return drawer.note_if_stored(await drawer.read(reply), exchange.body)
        exchange.cleanup.push_async_callback(stack.pop_all().aclose)
        return reply


async def relay_events(
    exchange: Exchange, drawer: Drawer, reply: Reply, conclude: Callable[[Sample], Awaitable[Decision]]
) -> AsyncIterator[Event]:
    """Only the closing events wait for `conclude`, because they carry its report."""
    reader = exchange.api.stream_reader()
    events = reply.events(drawer.max_reply_bytes)
    closing: list[Event] = []
    unreported = 0
    exchange.cleanup.callback(lambda: drawer.abandon(unreported))
    try:
        while not reader.ended:
            async with asyncio.timeout_at(exchange.deadline):
                event = await anext(events, None)
            if event is None:
                break
            closing.append(event)
            unreported += max(1, (len(event.data) - _EVENT_OVERHEAD_BYTES) // BYTES_PER_TOKEN)
            if not reader.feed(event):
                for held in closing:
                    yield held
                closing.clear()
        sample = drawer.sample_of(reader.completion(), reply)
        unreported = 0
    except TimeoutError as error:
        raise drawer.note(timed_out(exchange.policy.deadline_s)) from error
    except Failure as failure:
        drawer.note(failure)
        raise
    decision = await conclude(sample)
    exchange.report = decision.report
    for callback in exchange.on_relayed:
        await callback(decision)
    for event in reader.close_with(closing, decision.report.as_json()):
        yield event


async def held(relay: Relay) -> Relay:
    """The same relay, once all its events have come."""
    events = [event async for event in relay.events]

    async def replayed() -> AsyncIterator[Event]:
        for event in events:
            yield event

    return Relay(replayed(), relay.headers, relay.report)

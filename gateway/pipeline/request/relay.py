"""The step that passes the client's own stream on as it arrives, while the stages wait for its end."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import replace

from gateway.pipeline.deliberation import Attempt, FailedSample, Sample, SentOnce
from gateway.pipeline.exchange import Exchange
from gateway.pipeline.outcome import Finished, Handler, Listener, Outcome, Relay
from gateway.pipeline.request.finish import finish, without_a_sample
from gateway.pipeline.request.withheld import error_body
from gateway.pipeline.sampling.calls import OpenCall
from gateway.pipeline.shared import Shared
from gateway.pipeline.stages.decide import decide
from gateway.pipeline.stages.running import checks_to_run
from gateway.pipeline.stages.sample import alone
from gateway.tasks import cancel_all
from gateway.wire.content import BYTES_PER_TOKEN
from gateway.wire.failures import Failure
from gateway.wire.headers import about_the_account
from gateway.wire.sse import Event

_EVENT_OVERHEAD_BYTES = 300


async def relay_stream(exchange: Exchange, *, shared: Shared, proceed: Handler) -> Outcome:
    if not (exchange.is_live or (exchange.streamed and exchange.sent_once)):
        return await proceed(exchange)
    own: asyncio.Future[Attempt] = asyncio.get_running_loop().create_future()
    began: asyncio.Future[None] = asyncio.get_running_loop().create_future()
    verifying = asyncio.ensure_future(proceed(replace(exchange, own=own, own_began=began)))
    exchange.cleanup.push_async_callback(cancel_all, [verifying])

    async def conclude(attempt: Attempt) -> Finished:
        if not own.done():
            own.set_result(attempt)
        elif isinstance(attempt, Sample):  # The stages stopped waiting for it as the deadline came near.
            return finish(exchange, decide(alone(exchange.deliberation(), attempt, SentOnce("too_few_samples"))))
        finished = await verifying
        assert isinstance(finished, Finished), "no step below this one relays"
        return finished

    try:
        call = await _open(exchange, shared)
    except Failure as failure:  # A probe may still be served in its place.
        return await conclude(FailedSample("own", exchange.request.route.model, failure))
    if isinstance(call, Sample):
        return await conclude(call)
    has_checks, listeners = bool(checks_to_run(exchange)), list[Listener]()
    must_hold = not exchange.is_live and (has_checks or exchange.policy.guards_tools)

    async def on_end(sample: Sample) -> Finished:
        if not must_hold:
            exchange.account.hand_over(sample.body)
        finished = await conclude(sample)
        for listener in listeners:
            await listener(finished)
        return finished

    known = without_a_sample(exchange).report if exchange.sent_once and not has_checks else None
    relay = Relay(_events(exchange, call, began, on_end), call.reply.headers, listeners, known)
    if not must_hold:
        return relay
    # The upstream's own events are held: a stream rebuilt from the completion could lack audio or a tool's steps.
    held = await relay.held()
    is_served = held.deliberation and held.completion is held.deliberation.chosen.sample.body
    return held if is_served else replace(held, events=None, headers=about_the_account(held.headers))


async def _open(exchange: Exchange, shared: Shared) -> OpenCall | Sample:
    """A stream stays open until the exchange ends. An upstream that does not stream after all is read at once."""
    async with shared.calls.within_deadline(exchange), contextlib.AsyncExitStack() as stack:
        call = await stack.enter_async_context(shared.calls.open(exchange.request, exchange.account))
        if not call.reply.is_stream:
            return await call.read()
        exchange.cleanup.push_async_callback(stack.pop_all().aclose)
        return call


async def _events(
    exchange: Exchange, call: OpenCall, began: asyncio.Future[None], on_end: Callable[[Sample], Awaitable[Finished]]
) -> AsyncIterator[Event]:
    """Only the closing events wait for the verdict, because they carry its report."""
    reader, events, ledger = exchange.api.stream_reader(), call.events(), call.calls.ledger
    closing: list[Event] = []
    unreported = 0
    exchange.cleanup.callback(lambda: ledger.abandoned(exchange.request.route, exchange.account, unreported))
    try:
        while not reader.ended:
            async with asyncio.timeout_at(exchange.deadline):
                event = await anext(events, None)
            if event is None:
                break
            # Every API sends the model's words as a `delta`. Earlier events may come before the prompt has been read.
            if not began.done() and b'"delta"' in event.data:
                began.set_result(None)
            closing.append(event)
            unreported += max(1, (len(event.data) - _EVENT_OVERHEAD_BYTES) // BYTES_PER_TOKEN)
            if not reader.feed(event):
                for earlier in closing:
                    yield earlier
                closing.clear()
        sample = await call.sample_of(reader.completion())
        unreported = 0
    except TimeoutError as error:
        raise call.calls.timed_out(exchange) from error
    except Failure as failure:
        ledger.failed(exchange.request, exchange.account, failure)
        exchange.account.attempts[call.number] = FailedSample("own", exchange.request.route.model, failure)
        raise
    finished = await on_end(sample)
    if finished.completion is None and finished.report.verdict == "unverified":
        # The text has left, but the client must not take it for an answer.
        yield exchange.api.error_event(error_body(finished)[1])
        return
    for event in reader.close_with(closing, finished.report.as_json()):
        yield event

"""The verified routes: hands a request to the pipeline, and writes its outcome to the client."""

import asyncio
import contextlib
from functools import partial

from aiohttp import web

from gateway.pipeline import steps
from gateway.pipeline.exchange import Exchange
from gateway.pipeline.outcome import Finished, Handler, Outcome, Relay, when_finished
from gateway.pipeline.request import withheld
from gateway.pipeline.request.parsing import Incoming
from gateway.server import coding_agents
from gateway.server.access import admit
from gateway.server.delivery import Delivery
from gateway.server.edge import as_failure, failure_of
from gateway.server.event_stream import EventStream
from gateway.server.replies import error_reply, read_body
from gateway.server.state import FACTS, REQUEST_ID, STATE
from gateway.wire import codec
from gateway.wire.apis.base import Api
from gateway.wire.failures import JSON_HEADER, NO_RETRY_HEADER
from gateway.wire.headers import with_content_type
from gateway.wire.paths import Target
from gateway.wire.types import Headers

_SLOW_READER_GRACE_S = 30


async def handle_verified(request: web.Request, target: Target, api: Api) -> web.StreamResponse:
    state, delivery = request.app[STATE], Delivery(request, api)
    try:
        caller = await admit(request)
        delivery.is_admitted = True
        incoming = Incoming(
            id=request[REQUEST_ID],
            api=api,
            target=target,
            headers=request.headers,
            upstream_headers=caller.headers,
            body=await read_body(request),
            client=caller.client,
            policies=state.settings.policies,
            error_status=delivery.error_status,
        )
        return await steps.handle(incoming, state.shared, partial(_respond, request, delivery))
    except (ConnectionError, asyncio.CancelledError):
        delivery.broke_off()
        raise
    except Exception as error:
        failure = failure_of(request, error)
        await delivery.failed(failure)
    raise failure


async def _respond(
    request: web.Request, delivery: Delivery, exchange: Exchange, handler: Handler
) -> web.StreamResponse:
    delivery.exchange = exchange
    facts, account = request[FACTS], exchange.account
    facts |= {"policy": account.policy_name, "mode": exchange.policy.sampling}
    facts |= {"agent": account.agent} if account.agent else {}

    async def note_verdict(finished: Finished) -> None:
        report = finished.report
        facts.update(model=exchange.labels.model, verdict=report.verdict, reason=report.reason, score=report.score)
        facts.update({"answered_by": report.answered_by} if report.answered_by else {})
        facts.update({"escalation": report.escalation.cause} if report.escalation else {})
        facts.update({} if report.usage.cost_usd is None else {"cost_usd": report.usage.cost_usd})

    async def run(exchange: Exchange) -> Outcome:
        outcome = await handler(exchange)
        facts["cache"] = outcome.cache
        return await when_finished(outcome, note_verdict)

    try:
        if exchange.streamed:
            return await _stream(request, delivery, exchange, run)
        finished = await run(exchange)
        assert isinstance(finished, Finished), "only a streamed request is relayed"
        return _whole(request, finished)
    finally:
        facts["calls"] = account.spent.calls


def _whole(request: web.Request, finished: Finished) -> web.Response:
    report = finished.report
    if finished.completion is not None:
        written = codec.with_field(finished.completion, finished.raw, "reliability", report.as_json())
        return web.Response(body=written, headers=with_content_type(_headers(finished), JSON_HEADER[1]))
    status, body = withheld.error_body(finished)
    if not withheld.is_final(finished):
        return error_reply(request, body, status, _headers(finished))
    return error_reply(
        request, body, coding_agents.final_status(request, status), [*_headers(finished), NO_RETRY_HEADER]
    )


async def _stream(request: web.Request, delivery: Delivery, exchange: Exchange, run: Handler) -> web.StreamResponse:
    keepalive_s = request.app[STATE].settings.keepalive_s
    ping = coding_agents.CODEX_KEEP_ALIVE if coding_agents.is_codex(request) else exchange.api.keep_alive
    async with contextlib.aclosing(EventStream(request, ping, keepalive_s)) as stream:
        delivery.stream = stream
        try:
            outcome = await run(exchange)
            if isinstance(outcome, Relay):
                return await _relay(exchange, outcome, stream)
            if outcome.events is not None:
                events = outcome.events
            elif outcome.completion is not None:
                events = exchange.api.events(exchange.asked, outcome.completion, outcome.report.as_json())
            elif coding_agents.is_codex(request) and withheld.is_final(outcome):
                events = [coding_agents.final_event_for_codex(withheld.error_body(outcome)[1])]
            elif stream.response is None:
                return _whole(request, outcome)
            else:
                events = [exchange.api.error_event(withheld.error_body(outcome)[1])]
            response = await stream.start(_headers(outcome))
        except Exception as error:
            if stream.response is None or isinstance(error, ConnectionError):
                raise
            response, failure = stream.response, as_failure(request, error)
            await delivery.failed(failure)
            events = [exchange.api.error_event(failure.as_json())]
        await stream.send(events)
        return response


async def _relay(exchange: Exchange, relay: Relay, stream: EventStream) -> web.StreamResponse:
    response = await stream.start(_headers(relay))
    try:
        async with asyncio.timeout_at(exchange.deadline + _SLOW_READER_GRACE_S):
            async for event in relay.events:
                await stream.send([event])
    except TimeoutError as error:
        raise ConnectionError("the client stopped reading") from error
    return response


def _headers(outcome: Outcome) -> Headers:
    of_report = outcome.report.headers() if outcome.report else []
    return [*outcome.headers, *of_report, ("X-Reliability-Cache", outcome.cache)]

"""The verified routes: parse the request, run the pipeline, render its outcome."""

import asyncio
import contextlib
import re

from aiohttp import web

from gateway.checks.sources import as_texts
from gateway.errors import RequestError
from gateway.pipeline.exchange import Decision, Exchange, Relay
from gateway.pipeline.request.policies import choose_policy, read_options
from gateway.pipeline.request.relay import held
from gateway.server.access import admit
from gateway.server.edge import as_failure
from gateway.server.event_stream import EventStream
from gateway.server.replies import json_reply, own_content_type, read_body
from gateway.server.state import FACTS, REQUEST_ID, STATE
from gateway.tasks import off_loop_if_large
from gateway.upstream.base import Call
from gateway.wire import codec
from gateway.wire.apis.base import Api
from gateway.wire.failures import JSON_HEADER, NO_RETRY_HEADER, envelope
from gateway.wire.paths import Target
from gateway.wire.report import Report
from gateway.wire.types import Headers, Json

_MAX_MODEL_CHARS = 2048
_SLOW_READER_GRACE_S = 30


async def handle_verified(request: web.Request, target: Target, api: Api) -> web.StreamResponse:
    pipeline = request.app[STATE].pipeline
    exchange = await _parse(request, target, api)
    try:
        async with exchange.cleanup:
            if exchange.streamed:
                return await _stream(request, exchange)
            decision = await pipeline.handle(exchange)
            assert isinstance(decision, Decision), "only a streamed request is relayed"
            await _settle(request, exchange, decision)
            return _whole(exchange, decision)
    finally:
        if pipeline.auditor:
            pipeline.auditor.record(exchange)  # A relay's, which has its verdict only as it ends.
        pipeline.discarder.sweep(exchange)
        pipeline.metrics.request(exchange)
        pipeline.metrics.stage("total", asyncio.get_running_loop().time() - exchange.started)
        request[FACTS].update(_facts(exchange))


async def _settle(request: web.Request, exchange: Exchange, decision: Decision) -> None:
    exchange.report = decision.report
    if auditor := request.app[STATE].pipeline.auditor:
        if auditor.settings.required:
            await auditor.commit(exchange, decision)
        else:
            auditor.record(exchange, decision)
    exchange.hand_over(decision.completion)


async def _parse(request: web.Request, target: Target, api: Api) -> Exchange:
    state = request.app[STATE]
    caller = await admit(request)
    raw = await read_body(request)
    given = await off_loop_if_large(len(raw), codec.load_request, raw)
    body = api.accept(given)
    named = body.get("model") or ""
    if not isinstance(named, str) or len(named) > _MAX_MODEL_CHARS:
        raise RequestError(400, "invalid_request", "`model` must be a model's name.", param="model")
    if not isinstance(body.get("stream"), bool | None):
        raise RequestError(400, "invalid_request", "`stream` must be true or false.", param="stream")
    options = read_options(request.headers, body.get("reliability"))
    if "reliability" in body or body is not given:
        body.pop("reliability", None)
        raw = codec.dumps(body)
    model, upstream = state.pipeline.upstreams.route(target.deployment, named)
    policy_name, policy = choose_policy(
        state.settings.policies, options, model=model, in_path=target.policy, bound=caller.policy
    )
    sent = own_content_type(caller.headers, JSON_HEADER[1])
    return Exchange(
        id=request[REQUEST_ID],
        api=api,
        call=Call("POST", target, sent, raw),
        body=body,
        model=model,
        policy_name=policy_name,
        policy=policy,
        upstream=upstream,
        client=caller.client,
        agent=options.agent or "",
        context=None if options.context is None else as_texts(options.context),
        cache_control=frozenset(re.findall(r"[\w-]+", ",".join(request.headers.getall("Cache-Control", ())).lower())),
    )


def _whole(exchange: Exchange, decision: Decision) -> web.Response:
    report = decision.report
    if decision.completion is not None:
        written = codec.with_field(decision.completion, decision.raw, "reliability", report.as_json())
        return web.Response(
            body=written, headers=own_content_type(decision.headers + _headers(exchange, report), JSON_HEADER[1])
        )
    status, body = _withheld(decision)
    # Sending these again would only give the same verdict.
    final = report.verdict == "block" or report.reason == "not_sampled"
    return json_reply(
        body, status, decision.headers + _headers(exchange, report) + ([NO_RETRY_HEADER] if final else [])
    )


async def _stream(request: web.Request, exchange: Exchange) -> web.StreamResponse:
    state = request.app[STATE]
    async with contextlib.aclosing(EventStream(request, state.settings.keepalive_s)) as stream:
        try:
            outcome = await state.pipeline.handle(exchange)
            if isinstance(outcome, Relay):
                if state.pipeline.auditor and state.pipeline.auditor.settings.required:
                    outcome = await held(outcome)
                    await state.pipeline.auditor.commit(exchange)
                return await _relay(exchange, outcome, stream)
            await _settle(request, exchange, outcome)
            if outcome.completion is not None:
                events = exchange.api.events(exchange.body, outcome.completion, outcome.report.as_json())
            elif stream.response is None:
                return _whole(exchange, outcome)
            else:
                body = _withheld(outcome)[1]
                body["error"]["reliability"] = body[
                    "reliability"
                ]  # Of an event, an SDK's exception keeps only `error`.
                events = [exchange.api.error_event(body)]
            response = await stream.start(outcome.headers + _headers(exchange, outcome.report))
        except Exception as error:
            if stream.response is None or isinstance(error, ConnectionError):
                raise
            response = stream.response
            events = [exchange.api.error_event(as_failure(request, error).as_json())]
        await stream.send(events)
        return response


async def _relay(exchange: Exchange, relay: Relay, stream: EventStream) -> web.StreamResponse:
    response = await stream.start(relay.headers + _headers(exchange, relay.report))
    try:
        async with asyncio.timeout_at(exchange.deadline + _SLOW_READER_GRACE_S):
            async for event in relay.events:
                await stream.send([event])
    except TimeoutError as error:
        raise ConnectionError("the client stopped reading") from error
    return response


def _withheld(decision: Decision) -> tuple[int, Json]:
    report = decision.report
    if report.verdict == "block":
        status, code = 422, "reliability_blocked"
        cause = _failed_checks(report) if report.reason.startswith("check") else f"{report.agreed} samples agreed"
        message = f"The answer was withheld as unreliable ({report.reason}: {cause})."
        if report.reason == "loop":
            message = (
                f"The agent was stopped in a loop: {report.checks['loop']['evidence']} A user message starts anew."
            )
    else:
        status, code = 503, "reliability_unverified"
        cause = ": ".join(filter(None, (report.reason, decision.cause)))
        message = f"The answer could not be verified ({cause}), and the policy withholds it; see `on_unverified`."
    return status, {**envelope(status, code, message), "reliability": report.as_json()}


def _failed_checks(report: Report) -> str:
    causes = []
    for name, found in report.checks.items():
        if found["action"] == "block" and found["status"] in ("fail", "unverified"):
            unmet = [it["commitment"] for it in found.get("results", ()) if it["status"] not in ("pass", "skipped")]
            causes.append(", ".join([name, *unmet, *([found["error"].rstrip(".")] if "error" in found else [])]))
    return "; ".join(causes)


def _headers(exchange: Exchange, report: Report | None) -> Headers:
    looping = [("X-Reliability-Loop", loop.kind)] if (loop := exchange.watched and exchange.watched.loop) else []
    return [*(report.headers() if report else []), ("X-Reliability-Cache", exchange.cache), *looping]


def _facts(exchange: Exchange) -> Json:
    facts: Json = {"policy": exchange.policy_name, "mode": exchange.policy.sampling, "cache": exchange.cache}
    if exchange.agent:
        facts["agent"] = exchange.agent
    if report := exchange.report:
        facts |= {"model": exchange.model, "verdict": report.verdict, "reason": report.reason, "score": report.score}
    return {**facts, "calls": exchange.spent.calls}

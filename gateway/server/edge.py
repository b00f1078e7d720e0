"""Gives each request an id, a span, a log line and its secrets to redact, and turns errors into replies."""

import asyncio
import logging
import math
import time

from aiohttp import web
from aiohttp.typedefs import Handler

from gateway import logs, redaction
from gateway.errors import RequestError
from gateway.server.replies import error_reply
from gateway.server.state import FACTS, REQUEST_ID, ROUTE, STATE
from gateway.tracing import TraceSpan
from gateway.wire.failures import NO_RETRY_HEADER, Failure
from gateway.wire.headers import CREDENTIALS
from gateway.wire.report import new_id

log = logging.getLogger(__name__)

_PROBES = frozenset({"/health", "/ready", "/metrics"})
_SECRET_HEADERS = (*CREDENTIALS, "x-reliability-key")
CLIENT_LEFT = 499


@web.middleware
async def edge(request: web.Request, handler: Handler) -> web.StreamResponse:
    state, headers = request.app[STATE], request.headers
    request_id = request[REQUEST_ID] = new_id()
    # Only a header's first value is redacted, since each secret costs a pass over the record and takes a word from it.
    sent = [(name, headers[name]) for name in _SECRET_HEADERS if name in headers]
    if request.rel_url.raw_query_string:
        sent.append(("key", request.query.get("key", "")))
    redaction.of_request.set(state.redactor.also(redaction.secrets_among(sent)))
    if request.path in _PROBES and request.match_info.http_exception is None:
        return await handler(request)
    logs.request_id.set(request_id)
    facts = request[FACTS] = {}
    task = asyncio.current_task()
    assert task
    metrics = state.shared.metrics
    started, status = time.perf_counter(), CLIENT_LEFT
    state.in_flight.add(task)
    metrics.api_requests.inc()
    metrics.in_flight.inc()
    span = state.tracing.request(request.method, headers)
    try:
        try:
            with span.as_current():
                response = await handler(request)
        except ConnectionError:
            if request.transport:
                request.transport.abort()
            return web.Response(status=CLIENT_LEFT)
        except Exception as error:
            failure = as_failure(request, error)
            if failure.kind:
                response = error_reply(request, failure.as_json(), failure.status, failure.headers)
            else:
                response = web.Response(body=failure.body, status=failure.status, headers=failure.headers)
            if failure.kind in ("invalid_body", "body_timeout"):
                response.force_close()  # Where the next request starts is no longer known.
        status = response.status
        return response
    finally:
        state.in_flight.discard(task)
        metrics.in_flight.dec()
        if span.recording:
            _end_span(span, request, status)
        if log.isEnabledFor(logging.INFO):
            # The query is left out: some providers take the key there.
            facts |= {"method": request.method, "path": request.path[:200], "status": status}
            facts["ms"] = round(1000 * (time.perf_counter() - started), 1)
            log.info("request", extra={"facts": facts})


def _end_span(span: TraceSpan, request: web.Request, status: int) -> None:
    facts = request[FACTS]
    resource = request.match_info.route.resource
    route = request.get(ROUTE) or (resource and resource.canonical)
    if route:
        span.rename(f"{request.method} {route}")
    http = {"http.request.method": request.method, "http.route": route, "http.response.status_code": status}
    span.note({**http, "url.path": request.path, "url.scheme": request.scheme, "quorum.id": request[REQUEST_ID]})
    span.note({f"quorum.{name}": value for name, value in facts.items()})
    # An error after a 200 came inside a stream. A 4xx, a block included, is no fault of the server's.
    if status >= 500 or (status < 400 and "error" in facts):
        span.fail(str(facts.get("error", status)))
    span.end()


def as_failure(request: web.Request, error: Exception) -> Failure:
    """Turn any error into a reply, and count it."""
    failure = failure_of(request, error)
    request[FACTS]["error"] = failure.kind or "upstream"
    request.app[STATE].shared.metrics.errors(failure.status).inc()
    return failure


def failure_of(request: web.Request, error: Exception) -> Failure:
    if isinstance(error, Failure):
        failure = error
    elif isinstance(error, RequestError):
        failure = Failure.of(error.status, error.code, str(error), error.param)
        if error.retry_after_s is not None:
            failure.headers.append(("retry-after", str(math.ceil(error.retry_after_s))))
        if error.final:
            failure.headers.append(NO_RETRY_HEADER)
    elif isinstance(error, web.HTTPException):
        hint = " A client's base URL ends in /v1." if error.status == 404 else ""
        message = f"{error.reason}: {request.method} {request.path[:200]}.{hint}"
        failure = Failure.of(error.status, error.reason.lower().replace(" ", "_"), message)
        failure.headers += [("allow", allowed) for allowed in error.headers.getall("Allow", [])]
    else:
        log.error("The request failed inside the gateway", exc_info=error)
        message = f"The gateway failed; its log has the cause under {request[REQUEST_ID]}."
        failure = Failure.of(500, "internal_error", message)
    return failure


async def finish_headers(request: web.Request, response: web.StreamResponse) -> None:
    if request.app[STATE].draining:
        response.force_close()
        response.headers["Connection"] = "close"
    if request_id := request.get(REQUEST_ID):
        response.headers["X-Reliability-Id"] = request_id
        response.headers.setdefault("X-Request-Id", request_id)

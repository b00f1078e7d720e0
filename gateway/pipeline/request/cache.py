"""The cache step: stored verdicts with their answers, and one sampling for equal requests in flight."""

import asyncio
import hashlib
import logging
from dataclasses import replace
from functools import lru_cache, partial

from gateway.pipeline.exchange import Exchange
from gateway.pipeline.outcome import Finished, Handler, Outcome, when_finished
from gateway.pipeline.shared import Shared
from gateway.settings.policy import Policy
from gateway.settings.schema import UpstreamSettings
from gateway.tasks import off_loop_if_large
from gateway.text.written_calls import with_written_calls
from gateway.wire import codec
from gateway.wire.report import Report, Spend

log = logging.getLogger(__name__)

_MAX_ENTRY_BYTES = 2**20

# Any other header may be a credential or change the answer, so it is part of the key.
_HEADERS_WITHOUT_EFFECT = (
    *("accept", "baggage", "cache-control", "content-type", "idempotency-key", "pragma", "sec-", "sentry-trace"),
    *("traceparent", "tracestate", "user-agent", "via", "x-amzn-trace-id", "x-b3-", "x-client-request-id"),
    *("x-cloud-trace-context", "x-correlation-id", "x-datadog-", "x-envoy-", "x-real-ip", "x-request-id"),
    "x-stainless-",
)


async def use_cache(exchange: Exchange, *, shared: Shared, proceed: Handler) -> Outcome:
    is_bypassed = exchange.sent_once or "no-store" in exchange.cache_control or exchange.api.is_stored(exchange.asked)
    trail = exchange.trail
    trail.cache = "bypass" if is_bypassed or "no-cache" in exchange.cache_control else "miss"
    try:
        return await (proceed(exchange) if is_bypassed else _look_up(exchange, shared, proceed))
    finally:
        shared.metrics.cache_requests(trail.cache).inc()


async def _look_up(exchange: Exchange, shared: Shared, proceed: Handler) -> Outcome:
    size = len(exchange.request.raw) + sum(map(len, exchange.context or ()))
    key = await off_loop_if_large(size, partial(_key, shared.scorer_identity), exchange)

    async def fill() -> Outcome:
        return await when_finished(await proceed(exchange), partial(_write, key, exchange, shared))

    def lead() -> asyncio.Future[Outcome]:
        exchange.trail.flight = asyncio.ensure_future(fill())
        return exchange.trail.flight

    if "no-cache" in exchange.cache_control:
        return await fill()
    if (stored := await _read(key, shared)) and _ttl_s(exchange, stored, shared):
        return _as_hit(exchange, stored)
    # A turn that offers tools mostly ends in a call, which cannot be shared, so waiting would only add time.
    is_off = not (shared.cache_settings.pass_ttl_s or shared.cache_settings.block_ttl_s)
    if is_off or exchange.is_live or exchange.asked.get("tools"):
        return replace(await fill(), cache="miss")
    outcome, took_s = await shared.flights.join(key, lead)
    if took_s is None:
        return replace(outcome, cache="miss")
    if isinstance(outcome, Finished):  # Otherwise the upstream asked for a pause, and the other's stream was relayed.
        no_time_to_sample = took_s > exchange.deadline - asyncio.get_running_loop().time()
        if _ttl_s(exchange, outcome, shared) or (no_time_to_sample and not _calls_tools(exchange, outcome)):
            return _as_hit(exchange, outcome)
    return replace(await fill(), cache="miss")


def _ttl_s(exchange: Exchange, finished: Finished, shared: Shared) -> float:
    verdict, settings = finished.report.verdict, shared.cache_settings
    if _calls_tools(exchange, finished) or finished.report.reason == "check_not_run":
        return 0
    if finished.report.escalation and finished.report.escalation.error:  # The strong model may answer next time.
        return 0
    # A live stream is never withheld, so it neither gives nor takes a block. It may also have come without usage.
    if exchange.is_live and (verdict == "block" or not (finished.completion or {}).get("usage")):
        return 0
    return {"pass": settings.pass_ttl_s, "block": settings.block_ttl_s}.get(verdict, 0)


async def _write(key: str, exchange: Exchange, shared: Shared, finished: Finished) -> None:
    if len(finished.raw) <= _MAX_ENTRY_BYTES and (ttl_s := _ttl_s(exchange, finished, shared)):
        entry = codec.dumps({"report": finished.report.as_json(), "completion": finished.completion})
        if len(entry) <= _MAX_ENTRY_BYTES:
            await shared.cache.set(key, _checksum(key, entry) + entry, ttl_s)


async def _read(key: str, shared: Shared) -> Finished | None:
    clock = asyncio.get_running_loop().time
    started = clock()
    stored = await shared.cache.get(key)
    shared.metrics.stages("cache").observe(clock() - started)
    if stored is None:
        return None
    checksum, entry = stored[:32], stored[32:]
    if checksum != _checksum(key, entry):
        log.warning("A cache entry is corrupt and will be replaced")
        return None
    fields = codec.load_object(entry)
    return Finished(Report.from_json(fields["report"]), fields["completion"])


def _as_hit(exchange: Exchange, finished: Finished) -> Finished:
    exchange.trail.cache, exchange.trail.source = "hit", finished.report.id or None
    paid = finished.report.usage
    spent = Spend(cost_usd=None, strong_alone_usd=paid.strong_alone_usd)
    if paid.cost_usd is not None and paid.added_cost_usd is not None:
        spent.cost_usd, spent.added_cost_usd = 0.0, round(paid.added_cost_usd - paid.cost_usd, 10)
    return Finished(replace(finished.report, id=exchange.id, usage=spent), finished.completion, cache="hit")


def _calls_tools(exchange: Exchange, finished: Finished) -> bool:
    answer = finished.completion and exchange.api.answer(finished.completion)
    return bool(answer and with_written_calls(answer, lambda: exchange.question.tools).tool_calls)


def _checksum(key: str, entry: bytes) -> bytes:
    return hashlib.sha256(key.encode() + entry).digest()


def _key(scorer_identity: str, exchange: Exchange) -> str:
    request, route, client = exchange.request, exchange.request.route, exchange.account.client
    if len(request.raw) > _MAX_ENTRY_BYTES:
        body: object = hashlib.sha256(request.raw).hexdigest()  # Hashing lets the event loop run; encoding does not.
    else:  # Order inside a value counts: a model follows the order of a schema's fields.
        body = sorted(item for item in request.body.items() if item[0] not in ("stream", "stream_options"))
    covered = (
        scorer_identity,
        _policy_identity(exchange.policy),
        _upstream_identity(route.upstream.settings),
        client and client.name,
        route.target.path,
        route.target.query,
        sorted(header for header in route.headers if not header[0].startswith(_HEADERS_WITHOUT_EFFECT)),
        body,
        exchange.context,
        exchange.asked is not request.body and hashlib.sha256(codec.dumps(exchange.asked)).hexdigest(),
    )
    return hashlib.sha256(codec.dumps(covered)).hexdigest()


@lru_cache(maxsize=256)
def _policy_identity(policy: Policy) -> str:
    return policy.model_dump_json()


def _upstream_identity(upstream: UpstreamSettings) -> list[object]:
    secrets = {**upstream.headers, **upstream.provider_options, "": upstream.api_key}
    return [upstream.url, upstream.provider, {name: it and it.get_secret_value() for name, it in secrets.items()}]

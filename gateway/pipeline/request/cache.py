"""The cache step: stored decisions, and one sampling for equal requests in flight."""

import asyncio
import hashlib
import logging
from dataclasses import dataclass, replace
from functools import lru_cache, partial

from gateway.pipeline.exchange import Decision, Exchange, Handler, Outcome, Relay
from gateway.pipeline.sampling.source import STREAM_FIELDS
from gateway.recording.metrics import Metrics
from gateway.settings.policy import Policy
from gateway.settings.schema import CacheSettings, UpstreamSettings
from gateway.store.cache import Cache
from gateway.tasks import cancel_all, off_loop_if_large
from gateway.wire import codec
from gateway.wire.report import Report
from gateway.wire.types import Usage

log = logging.getLogger(__name__)

_MAX_ENTRY_BYTES = 2**20

# Any other header may be a credential or change the answer, so it is part of the key.
_HEADERS_WITHOUT_EFFECT = (
    *("accept", "baggage", "cache-control", "content-type", "idempotency-key", "pragma", "sec-", "sentry-trace"),
    *("traceparent", "tracestate", "user-agent", "via", "x-amzn-trace-id", "x-b3-", "x-client-request-id"),
    *("x-cloud-trace-context", "x-correlation-id", "x-datadog-", "x-envoy-", "x-real-ip", "x-request-id"),
    "x-stainless-",
)


@dataclass(slots=True)
class _Flight:
    task: asyncio.Future[Outcome]
    started: float
    waiters: int = 0


class Caching:
    def __init__(self, cache: Cache, settings: CacheSettings, scorer_identity: str, metrics: Metrics) -> None:
        self._cache = cache
        self._ttl_s = {"pass": settings.pass_ttl_s, "block": settings.block_ttl_s}
        self._scorer_identity = scorer_identity
        self._metrics = metrics
        self._flights: dict[str, _Flight] = {}

    async def __call__(self, exchange: Exchange, proceed: Handler) -> Outcome:
        if "no-store" in exchange.cache_control or exchange.api.is_stored(exchange.body):
            return await proceed(exchange)
        key = await off_loop_if_large(
            len(exchange.call.body) + sum(map(len, exchange.context or ())), self._key, exchange
        )
        if "no-cache" in exchange.cache_control:
            return await self._fill(key, exchange, proceed)
        exchange.cache = "miss"
        stored = await self._read(key, exchange)
        if stored and self._ttl_of(exchange, stored):
            return _as_hit(exchange, stored)
        # A turn that offers tools mostly ends in a call, which cannot be shared, so waiting would only add time.
        if exchange.is_live or exchange.body.get("tools") or not any(self._ttl_s.values()):
            return await self._fill(key, exchange, proceed)
        return await self._share(key, exchange, proceed)

    async def _share(self, key: str, exchange: Exchange, proceed: Handler) -> Outcome:
        flight = self._flights.get(key)
        leads = flight is None or flight.task.done()
        if flight is None or leads:
            flight = self._flights[key] = _Flight(
                asyncio.ensure_future(self._fill(key, exchange, proceed)), exchange.started
            )
        flight.waiters += 1
        try:
            outcome = await asyncio.shield(flight.task)
        finally:
            flight.waiters -= 1
            if not flight.waiters:
                if self._flights.get(key) is flight:
                    del self._flights[key]
                if not flight.task.done():
                    await cancel_all([flight.task])
        if leads:
            return outcome
        if isinstance(outcome, Relay):  # The upstream asked for a pause, so the leader's stream was forwarded.
            return await self._fill(key, exchange, proceed)
        now = asyncio.get_running_loop().time()
        no_time_to_sample = now - flight.started > exchange.deadline - now
        if self._ttl_of(exchange, outcome) or (no_time_to_sample and not _calls_tools(exchange, outcome)):
            return _as_hit(exchange, outcome)
        return await self._fill(key, exchange, proceed)

    async def _fill(self, key: str, exchange: Exchange, proceed: Handler) -> Outcome:
        outcome = await proceed(exchange)
        if isinstance(outcome, Relay):
            exchange.on_relayed.append(partial(self._write, key, exchange))
        else:
            await self._write(key, exchange, outcome)
        return outcome

    def _key(self, exchange: Exchange) -> str:
        target = exchange.call.target
        covered = (
            self._scorer_identity,
            _policy_identity(exchange.policy),
            _upstream_identity(exchange.upstream.settings),
            exchange.client and exchange.client.name,
            target.path,
            target.query,
            sorted(header for header in exchange.call.headers if not header[0].startswith(_HEADERS_WITHOUT_EFFECT)),
            _body_identity(exchange),
            exchange.context,
            exchange.client_body and hashlib.sha256(codec.dumps(exchange.client_body)).hexdigest(),
        )
        return hashlib.sha256(codec.dumps(covered)).hexdigest()

    def _ttl_of(self, exchange: Exchange, decision: Decision) -> float:
        if _calls_tools(exchange, decision) or decision.report.reason == "check_not_run":
            return 0
        # A live stream is never withheld, so it neither gives nor takes a block. It may also have come without usage.
        if exchange.is_live and (decision.report.verdict == "block" or not (decision.completion or {}).get("usage")):
            return 0
        return self._ttl_s.get(decision.report.verdict, 0)

    async def _write(self, key: str, exchange: Exchange, decision: Decision) -> None:
        if len(decision.raw) <= _MAX_ENTRY_BYTES and (ttl_s := self._ttl_of(exchange, decision)):
            entry = codec.dumps({"report": decision.report.as_json(), "completion": decision.completion})
            if len(entry) <= _MAX_ENTRY_BYTES:
                await self._cache.set(key, _checksum(key, entry) + entry, ttl_s)

    async def _read(self, key: str, exchange: Exchange) -> Decision | None:
        clock = asyncio.get_running_loop().time
        started = clock()
        stored = await self._cache.get(key)
        self._metrics.stage("cache", clock() - started)
        if stored is None:
            return None
        checksum, entry = stored[:32], stored[32:]
        if checksum != _checksum(key, entry):
            log.warning("A cache entry is corrupt and will be replaced")
            return None
        fields = codec.load_object(entry)
        return Decision(Report(**{**fields["report"], "usage": Usage()}), fields["completion"])


def _body_identity(exchange: Exchange) -> object:
    if len(exchange.call.body) > _MAX_ENTRY_BYTES:
        return hashlib.sha256(exchange.call.body).hexdigest()  # Hashing lets the event loop run; encoding does not.
    # Order inside a value counts: a model follows the order of a schema's fields.
    return [(name, exchange.body[name]) for name in sorted(exchange.body) if name not in STREAM_FIELDS]


def _as_hit(exchange: Exchange, decision: Decision) -> Decision:
    exchange.cache = "hit"
    return Decision(replace(decision.report, id=exchange.id, usage=Usage()), decision.completion)


def _calls_tools(exchange: Exchange, decision: Decision) -> bool:
    return bool(decision.completion and exchange.api.answer(decision.completion).tool_calls)


def _checksum(key: str, entry: bytes) -> bytes:
    return hashlib.sha256(key.encode() + entry).digest()


@lru_cache(maxsize=256)
def _policy_identity(policy: Policy) -> str:
    return policy.model_dump_json()


def _upstream_identity(upstream: UpstreamSettings) -> list[object]:
    secrets = {**upstream.headers, **upstream.provider_options, "": upstream.api_key}
    return [
        upstream.url,
        upstream.provider,
        {name: secret and secret.get_secret_value() for name, secret in secrets.items()},
    ]

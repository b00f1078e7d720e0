"""What all the requests of one gateway share, and the two kinds of function that use it."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from typing import Protocol

from gateway._version import __version__
from gateway.models.interfaces import Models
from gateway.pipeline.deliberation import Deliberation
from gateway.pipeline.exchange import Exchange
from gateway.pipeline.outcome import Handler, Outcome
from gateway.pipeline.resources.background import Background
from gateway.pipeline.resources.deletions import Deletions
from gateway.pipeline.resources.flights import Flights
from gateway.pipeline.resources.ledger import Ledger
from gateway.pipeline.resources.pauses import Pauses
from gateway.pipeline.resources.quotas import Quotas
from gateway.pipeline.resources.scoring_pool import ScoringPool
from gateway.pipeline.resources.user_code import ObserverQueue, VerifierPool
from gateway.pipeline.sampling.calls import ModelCalls
from gateway.pipeline.sampling.side_calls import SideCalls
from gateway.recording.auditor import Auditor
from gateway.recording.metrics import Metrics
from gateway.recording.webhook import announcing
from gateway.scoring import SCORER_VERSION
from gateway.settings.schema import CacheSettings, Settings
from gateway.store.audit.database import Database
from gateway.store.cache import Cache, MemoryCache
from gateway.store.counters import Counters
from gateway.store.redis import RedisCache, RedisLink
from gateway.upstream.prices import Prices
from gateway.upstream.routing import Upstreams

_MAX_BACKGROUND_JOBS = 64


@dataclass(frozen=True, kw_only=True)
class Shared:
    metrics: Metrics
    auditor: Auditor | None
    upstreams: Upstreams
    calls: ModelCalls
    side_calls: SideCalls
    prices: Prices
    quotas: Quotas
    pauses: Pauses
    deletions: Deletions
    scoring: ScoringPool
    verifiers: VerifierPool
    observers: ObserverQueue
    background: Background
    """Shadow probing and spot checks run here."""
    redis: RedisLink | None
    cache: Cache
    cache_settings: CacheSettings
    flights: Flights[Outcome]
    scorer_identity: str
    """It changes with anything of the gateway's own that could change a verdict, and is part of every cache key."""


class Step(Protocol):
    async def __call__(self, exchange: Exchange, *, shared: Shared, proceed: Handler) -> Outcome:
        """Answer the request, or have `proceed` run the steps below."""


Stage = Callable[[Deliberation, Exchange, Shared], Awaitable[Deliberation]]


@contextlib.asynccontextmanager
async def open_shared(settings: Settings, models: Models, metrics: Metrics) -> AsyncIterator[Shared]:
    """Things close in the reverse order, so background work ends while what it uses is still open."""
    async with contextlib.AsyncExitStack() as stack:
        opened, closing = stack.enter_async_context, contextlib.aclosing
        upstreams = await opened(closing(Upstreams(settings.upstreams)))
        scoring = await opened(closing(ScoringPool(models, settings.limits, metrics)))
        redis, auditor = None, None
        if settings.cache.url:
            redis = await opened(closing(RedisLink(settings.cache, on_state=lambda up: metrics.redis_down.set(not up))))
            await redis.start()
        if settings.audit.enabled:
            database = await asyncio.to_thread(Database, settings.audit)
            auditor = await opened(Auditor(database, settings, models, metrics).running())
            if settings.audit.webhook:
                await opened(announcing(auditor, settings.audit.webhook))
        quotas, pauses = Quotas(Counters(redis)), Pauses(metrics)
        prices = await asyncio.to_thread(Prices, settings.prices)
        calls = ModelCalls(Ledger(metrics, quotas, pauses, prices), settings.limits.max_reply_bytes)
        digests = (info.digest for info in models.info.values())
        yield Shared(
            metrics=metrics,
            auditor=auditor,
            upstreams=upstreams,
            calls=calls,
            side_calls=SideCalls(calls, upstreams, settings.judge),
            prices=prices,
            quotas=quotas,
            pauses=pauses,
            deletions=await opened(closing(Deletions(metrics))),
            scoring=scoring,
            verifiers=await opened(closing(VerifierPool())),
            observers=await opened(closing(await asyncio.to_thread(ObserverQueue, settings.observers))),
            background=await opened(closing(Background(_MAX_BACKGROUND_JOBS))),
            redis=redis,
            cache=RedisCache(redis) if redis else MemoryCache(settings.cache.max_bytes // settings.workers),
            cache_settings=settings.cache,
            flights=Flights(),
            # The release is part of it, so that replicas in a rolling upgrade never read each other's entries.
            scorer_identity=" ".join([__version__, SCORER_VERSION, settings.judge.model_dump_json(), *digests]),
        )

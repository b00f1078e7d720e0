"""Builds the pipeline, and opens and closes what it holds."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass
from functools import partial

from gateway._version import __version__
from gateway.models.interfaces import Models
from gateway.pipeline.exchange import Handler, Step
from gateway.pipeline.request.cache import Caching
from gateway.pipeline.request.forward import ForwardOnce
from gateway.pipeline.request.loops import watch_loops
from gateway.pipeline.resources.backoff import Backoff
from gateway.pipeline.resources.deletions import Discarder
from gateway.pipeline.resources.ledger import Ledger
from gateway.pipeline.resources.quotas import Quotas
from gateway.pipeline.resources.scoring_pool import ScoringPool
from gateway.pipeline.resources.user_code import ObserverQueue, VerifierPool
from gateway.pipeline.sampling.side_calls import SideCalls
from gateway.pipeline.stages.running import Means
from gateway.pipeline.stages.sample import Verifier
from gateway.recording.auditor import Auditor
from gateway.recording.metrics import Metrics
from gateway.recording.webhook import announcing
from gateway.scoring import SCORER_VERSION
from gateway.settings.schema import Settings
from gateway.store.audit.database import Database
from gateway.store.cache import Cache, MemoryCache
from gateway.store.counters import Counters
from gateway.store.redis import RedisCache, RedisLink
from gateway.upstream.routing import Upstreams


@dataclass(frozen=True)
class Pipeline:
    handle: Handler
    upstreams: Upstreams
    side_calls: SideCalls
    scoring: ScoringPool
    metrics: Metrics
    quotas: Quotas
    redis: RedisLink | None
    auditor: Auditor | None
    backoff: Backoff
    discarder: Discarder


@contextlib.asynccontextmanager
async def open_pipeline(settings: Settings, models: Models, metrics: Metrics) -> AsyncIterator[Pipeline]:
    async with contextlib.AsyncExitStack() as stack:
        upstreams = await stack.enter_async_context(contextlib.aclosing(Upstreams(settings.upstreams)))
        scoring = await stack.enter_async_context(contextlib.aclosing(ScoringPool(models, settings.limits, metrics)))
        cache: Cache = MemoryCache(settings.cache.max_bytes // settings.workers)
        link = None
        if settings.cache.url:
            link = RedisLink(settings.cache, on_state=lambda up: metrics.redis_down.set(not up))
            await (await stack.enter_async_context(contextlib.aclosing(link))).start()
            cache = RedisCache(link)
        auditor = None
        if settings.audit.enabled:
            database = await asyncio.to_thread(Database, settings.audit)
            auditor = await stack.enter_async_context(Auditor(database, settings, models, metrics).running())
            if settings.audit.webhook:
                await stack.enter_async_context(announcing(auditor, settings.audit.webhook))
        quotas, backoff = Quotas(Counters(link)), Backoff(metrics)
        discarder = await stack.enter_async_context(contextlib.aclosing(Discarder(metrics)))
        ledger = Ledger(metrics, quotas, backoff)
        side_calls = SideCalls(upstreams, ledger, settings)
        verifiers = await stack.enter_async_context(contextlib.aclosing(VerifierPool()))
        observers = await asyncio.to_thread(ObserverQueue, settings.observers)
        stack.push_async_callback(observers.aclose)
        verifier = Verifier(Means(scoring, side_calls, verifiers, observers, metrics), ledger, settings.limits)
        forward_once = await stack.enter_async_context(
            contextlib.aclosing(ForwardOnce(verifier, backoff, cache, metrics, auditor))
        )
        # The release is part of the identity, so replicas in a rolling upgrade never read each other's entries.
        digests = (info.digest for info in models.info.values())
        scorer_identity = " ".join([__version__, SCORER_VERSION, settings.judge.model_dump_json(), *digests])

        # A request meets the steps in this order. Each answers it or hands it on; the verifier comes last.
        steps: list[Step] = [
            partial(watch_loops, metrics),
            forward_once.unless_sampled,
            Caching(cache, settings.cache, scorer_identity, metrics),
            forward_once.while_backing_off,
        ]

        handle: Handler = verifier
        for step in reversed(steps):
            handle = partial(step, proceed=handle)
        yield Pipeline(handle, upstreams, side_calls, scoring, metrics, quotas, link, auditor, backoff, discarder)

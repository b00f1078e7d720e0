"""`/health`, `/ready` and `/metrics`, the routes for operators."""

import asyncio
from datetime import UTC, datetime
from typing import Literal

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel

from gateway._version import __version__
from gateway.scoring import SCORER_VERSION
from gateway.server.replies import json_reply
from gateway.server.state import STATE


class ModelHealth(BaseModel):
    name: str
    precision: str


class CacheHealth(BaseModel):
    backend: Literal["memory", "redis"]
    up: bool


class Health(BaseModel):
    status: Literal["ok", "degraded"]
    version: str = __version__
    timestamp: str
    scorer_version: str = SCORER_VERSION
    models: dict[str, ModelHealth]
    cache: CacheHealth
    audit: Literal["up", "down", "off"]
    sampling_pauses: int
    """Callers who are not being sampled just now, because an upstream told them to slow down."""


class Readiness(BaseModel):
    status: Literal["ready", "draining"]


async def health(request: web.Request) -> web.Response:
    """The status is always 200 while the process serves, since a restart would not bring Redis back."""
    shared = request.app[STATE].shared
    cache = CacheHealth(backend="redis" if shared.redis else "memory", up=not shared.redis or bool(shared.redis.up))
    models = shared.scoring.models.info
    auditor, pauses = shared.auditor, shared.pauses.count
    found = Health(
        status="ok" if cache.up and (not auditor or auditor.is_up) and not pauses else "degraded",
        sampling_pauses=pauses,
        audit="off" if not auditor else "up" if auditor.is_up else "down",
        timestamp=datetime.now(UTC).isoformat(timespec="seconds"),
        models={role: ModelHealth(name=info.name, precision=info.precision) for role, info in models.items()},
        cache=cache,
    )
    return json_reply(found.model_dump())


async def ready(request: web.Request) -> web.Response:
    draining = request.app[STATE].draining
    return json_reply(Readiness(status="draining" if draining else "ready").model_dump(), 503 if draining else 200)


async def metrics(request: web.Request) -> web.Response:
    body = await asyncio.to_thread(request.app[STATE].shared.metrics.render)
    return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})

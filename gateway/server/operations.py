"""The routes for operators."""

import asyncio
from datetime import UTC, datetime

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST

from gateway._version import __version__
from gateway.scoring import SCORER_VERSION
from gateway.server.replies import json_reply
from gateway.server.state import STATE


async def health(request: web.Request) -> web.Response:
    """Always 200 while the process serves: a restart would not bring Redis back."""
    pipeline = request.app[STATE].pipeline
    redis_down = pipeline.redis is not None and not pipeline.redis.up
    models = pipeline.scoring.models.info
    return json_reply(
        {
            "status": "degraded" if redis_down else "ok",
            "version": __version__,
            "timestamp": datetime.now(UTC).isoformat(timespec="seconds"),
            "scorer_version": SCORER_VERSION,
            "models": {role: {"name": info.name, "precision": info.precision} for role, info in models.items()},
            "cache": {"backend": "redis" if pipeline.redis else "memory", "up": not redis_down},
        }
    )


async def ready(request: web.Request) -> web.Response:
    draining = request.app[STATE].draining
    return json_reply({"status": "draining" if draining else "ready"}, 503 if draining else 200)


async def metrics(request: web.Request) -> web.Response:
    body = await asyncio.to_thread(request.app[STATE].pipeline.metrics.render)
    return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})

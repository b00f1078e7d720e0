"""Serves the JSON that the dashboard reads. Its shapes are not a public interface."""

import time
from collections.abc import Callable
from functools import partial
from typing import Literal

from aiohttp import web

from gateway._version import __version__
from gateway.advice.applications import advise
from gateway.advice.costs import Costs
from gateway.server.admin import auditor_of
from gateway.server.replies import json_reply
from gateway.server.routes.audit import Text, read_query
from gateway.server.state import STATE
from gateway.settings.section import Section
from gateway.store.audit import overview, reading
from gateway.store.audit.database import Database
from gateway.wire.types import Json

_HOUR_S = 3600
_RANGES_S = {
    "1h": (_HOUR_S, 300),
    "24h": (24 * _HOUR_S, 1800),
    "7d": (7 * 24 * _HOUR_S, 3 * _HOUR_S),
    "30d": (30 * 24 * _HOUR_S, 12 * _HOUR_S),
}
"""Each range has its whole length, then the length of one step."""
_MAX_ADVISED_REQUESTS = 10_000


class TrendQuery(Section):
    range: Literal["1h", "24h", "7d", "30d"] = "24h"
    model: Text | None = None
    agent: Text | None = None


class ContractQuery(Section):
    policy: Text | None = None


async def setup(request: web.Request) -> web.Response:
    settings = request.app[STATE].settings
    found = {"version": __version__, "policies": list(settings.policies), "has_client_keys": bool(settings.keys)}
    return json_reply(found | {"judge": settings.judge.model})


async def trend(request: web.Request) -> web.Response:
    asked = read_query(TrendQuery, request)
    read = partial(overview.trend, agent=asked.agent, model=asked.model)
    return await from_store(lambda store: read(store, time.time(), *_RANGES_S[asked.range]), request)


async def contracts(request: web.Request) -> web.Response:
    return await from_store(partial(overview.contracts, policy=read_query(ContractQuery, request).policy), request)


async def advice(request: web.Request) -> web.Response:
    asked, state = read_query(TrendQuery, request), request.app[STATE]
    wanted = reading.Filter(agent=asked.agent, model=asked.model, since=time.time() - _RANGES_S[asked.range][0])
    costs, limit = Costs(state.settings, state.shared.prices), _MAX_ADVISED_REQUESTS

    def read(store: Database) -> Json:
        return advise(reading.every(store, wanted, in_full=True), costs, limit=limit) | {"limit": limit}

    return await from_store(read, request)


async def from_store(job: Callable[[Database], Json], request: web.Request) -> web.Response:
    return await (await auditor_of(request)).use(lambda store: json_reply(job(store)))

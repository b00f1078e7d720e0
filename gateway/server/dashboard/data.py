"""Serves the JSON that the dashboard reads. Its shapes are not a public interface."""

import time
from collections.abc import Callable
from functools import partial
from typing import Literal

from aiohttp import web

from gateway._version import __version__
from gateway.advice.applications import advise
from gateway.advice.costs import Costs
from gateway.advice.disputes import Disputes
from gateway.server.admin import auditor_of
from gateway.server.replies import json_reply
from gateway.server.routes.audit import Text, Time, read_query
from gateway.server.state import STATE
from gateway.settings.section import Section
from gateway.store.audit import contract_counts, overview, reading
from gateway.store.audit.database import Database
from gateway.wire.types import Json

_HOUR_S = 3600
_Range = Literal["1h", "24h", "7d", "30d"]
_RANGES_S = {
    "1h": (_HOUR_S, 300),
    "24h": (24 * _HOUR_S, 1800),
    "7d": (7 * 24 * _HOUR_S, 3 * _HOUR_S),
    "30d": (30 * 24 * _HOUR_S, 12 * _HOUR_S),
}
"""Each range has its whole length, then the length of one step."""
_MAX_ADVISED_REQUESTS = 10_000
_PAGE = 50


class TrendQuery(Section):
    range: _Range = "24h"
    model: Text | None = None
    agent: Text | None = None


class ContractQuery(Section):
    range: _Range = "30d"
    policy: Text | None = None


class DisputeQuery(Section):
    agent: Text
    since: Time
    until: Time
    field: Text | None = None
    tool: Text | None = None
    cursor: Text | None = None


async def setup(request: web.Request) -> web.Response:
    settings = request.app[STATE].settings
    found = {"version": __version__, "policies": list(settings.policies), "has_client_keys": bool(settings.keys)}
    return json_reply(found | {"judge": settings.judge.model})


async def trend(request: web.Request) -> web.Response:
    asked = read_query(TrendQuery, request)
    read = partial(overview.trend, agent=asked.agent, model=asked.model)
    return await from_store(lambda store: read(store, time.time(), *_RANGES_S[asked.range]), request)


async def contracts(request: web.Request) -> web.Response:
    asked = read_query(ContractQuery, request)
    times = overview.steps_of(time.time(), *_RANGES_S[asked.range])
    return await from_store(lambda store: contract_counts.count(store, times.start, times.stop, asked.policy), request)


async def advice(request: web.Request) -> web.Response:
    asked, state, now = read_query(TrendQuery, request), request.app[STATE], time.time()
    since = int(now) - _RANGES_S[asked.range][0]
    in_range = reading.Filter(agent=asked.agent, model=asked.model, since=since, until=int(now) + 1)
    costs = Costs(state.settings, state.shared.prices)

    def read(store: Database) -> Json:
        wanted = overview.latest(store, in_range, _MAX_ADVISED_REQUESTS)
        found = advise(reading.every(store, wanted, in_full=True), costs)
        recorded = overview.verdicts(store, wanted)
        applications = [{**it, "recorded": recorded.get(it["agent"], {})} for it in found["applications"]]
        shown = {"since": wanted.since, "until": wanted.until, "is_cut": wanted != in_range}
        return found | shown | {"applications": applications}

    return await from_store(read, request)


async def disputes(request: web.Request) -> web.Response:
    """List the records in which one field or tool was in dispute. No filter of the store can tell."""
    asked = read_query(DisputeQuery, request)
    wanted = reading.Filter(**asked.model_dump(exclude={"field", "tool"}))

    def read(store: Database) -> Json:
        found, cursor = list[Json](), None
        for count, record in enumerate(reading.every(store, wanted, in_full=True)):
            if len(found) == _PAGE or count == _MAX_ADVISED_REQUESTS:
                return {"records": found, "next": cursor}
            (disputed := Disputes()).add(record)
            if it := disputed.tools.get(asked.tool or "") or disputed.fields.get(asked.field or ""):
                found.append({name: record[name] for name in ("time", "preview", "verdict")} | it.examples[0])
            cursor = record["id"]
        return {"records": found, "next": None}

    return await from_store(read, request)


async def from_store(job: Callable[[Database], Json], request: web.Request) -> web.Response:
    return await (await auditor_of(request)).use(lambda store: json_reply(job(store)))

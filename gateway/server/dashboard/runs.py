"""Serves the list of agents' runs, and one run."""

from functools import partial

from aiohttp import web

from gateway.server.dashboard.data import from_store
from gateway.server.routes.audit import Text, Time, read_query
from gateway.settings.section import Section
from gateway.store.audit import runs


class RunsQuery(Section):
    agent: Text | None = None
    model: Text | None = None
    since: Time | None = None
    until: Time | None = None
    looped: bool | None = None
    cursor: Text | None = None


class RunQuery(Section):
    turn: Text | None = None
    only: runs.Only | None = None


async def listing(request: web.Request) -> web.Response:
    wanted = runs.Wanted(**read_query(RunsQuery, request).model_dump())
    return await from_store(partial(runs.page, wanted=wanted), request)


async def one(request: web.Request) -> web.Response:
    asked = read_query(RunQuery, request)
    read = partial(runs.one, run_id=request.match_info["run"], turn=asked.turn, only=asked.only)
    return await from_store(read, request)

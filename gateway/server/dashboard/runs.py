"""Serves the list of agents' runs, and one run."""

from functools import partial

from aiohttp import web

from gateway.server.dashboard.data import from_store
from gateway.store.audit import runs


async def listing(request: web.Request) -> web.Response:
    return await from_store(runs.runs, request)


async def one(request: web.Request) -> web.Response:
    return await from_store(partial(runs.run, run_id=request.match_info["run"]), request)

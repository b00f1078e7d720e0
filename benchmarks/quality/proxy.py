"""Sends recorded requests through a running gateway, whose upstream hands out the recorded samples in order."""

import asyncio
import contextlib
import tempfile
from collections.abc import AsyncIterator, Sequence
from typing import NamedTuple

import aiohttp
from aiohttp import web
from aiohttp.typedefs import Handler

from gateway.models.interfaces import Models
from gateway.server.app import run_server
from gateway.settings.policy import Policy
from gateway.settings.schema import Settings
from gateway.wire.types import Json

STRONG = "strong"
"""The name under which the upstream gives a case's strong answer."""
_CAP = Policy().max_samples


class Case(NamedTuple):
    request: Json
    samples: Sequence[str | Json]
    """Texts or messages. The first is the client's own."""
    strong: str | None = None


class Outcome(NamedTuple):
    verdict: str
    served: int | None
    """None if the answer was withheld. The strong answer counts as the one after the last sample."""
    calls: int
    report: Json


def asking(prompt: str, samples: Sequence[str | Json]) -> Case:
    return Case({"messages": [{"role": "user", "content": prompt}]}, samples)


def replay(cases: Sequence[Case], models: Models, policy: Json | None = None) -> list[Outcome]:
    """With no policy, at default settings, except that `adaptive` may draw no more samples than were recorded."""
    return asyncio.run(_replay(cases, models, policy or {}))


async def _replay(cases: Sequence[Case], models: Models, policy: Json) -> list[Outcome]:
    probes = [0] * len(cases)

    async def complete(request: web.Request) -> web.Response:
        at, body = int(request.headers["X-Case"]), await request.json()
        if body["model"] == STRONG:
            number, sample = len(cases[at].samples), cases[at].strong
        else:
            # Probes drop the seed, which tells them from the client's own call whichever arrives first.
            probes[at] += "seed" not in body
            number = 0 if "seed" in body else probes[at]
            sample = cases[at].samples[number]
        message = {"role": "assistant", "content": sample} if isinstance(sample, str) else sample
        return web.json_response({"id": str(number), "choices": [{"message": message, "finish_reason": "stop"}]})

    async def ask(at: int, case: Case) -> Outcome:
        is_capped = not policy and len(case.samples) < _CAP
        cap = {"reliability": {"mode": "adaptive", "runs": len(case.samples)}} if is_capped else {}
        body = {"model": "recorded", **case.request, "seed": 0, **cap}
        async with client.post("/v1/chat/completions", json=body, headers={"X-Case": str(at)}) as reply:
            said = await reply.json()
        report = said["reliability"]
        return Outcome(report["verdict"], int(said["id"]) if "id" in said else None, report["usage"]["calls"], report)

    with tempfile.TemporaryDirectory() as folder:
        async with _upstream(complete) as url:
            audit = {"url": f"sqlite:///{folder}/audit.db"}
            settings = Settings(port=0, upstreams=[{"url": url}], audit=audit, policies={"default": policy})
            async with run_server(settings, models) as gateway, aiohttp.ClientSession(gateway.url) as client:
                return [await ask(at, case) for at, case in enumerate(cases)]


@contextlib.asynccontextmanager
async def _upstream(complete: Handler) -> AsyncIterator[str]:
    app = web.Application(client_max_size=2**26)
    app.router.add_post("/v1/chat/completions", complete)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    try:
        yield f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
    finally:
        await runner.cleanup()

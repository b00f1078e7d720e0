"""Puts the routes together, and runs the server."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass

from aiohttp import web

from gateway.models.interfaces import Models
from gateway.pipeline.shared import open_shared
from gateway.recording.metrics import Metrics
from gateway.redaction import Redactor
from gateway.server import dashboard
from gateway.server.edge import edge, finish_headers
from gateway.server.listening import BACKLOG, host_to_bind, naming_the_address, url_of
from gateway.server.routes import api_docs, audit, operations, standalone
from gateway.server.routes.forwarded import handle_forwarded
from gateway.server.routes.verified import handle_verified
from gateway.server.state import ROUTE, STATE, TARGET, State
from gateway.settings.schema import Settings
from gateway.settings.secrets import secrets_of
from gateway.tasks import cancel_all
from gateway.tracing import open_tracing
from gateway.wire.apis import BY_ROUTE
from gateway.wire.paths import parse_target

_MAX_HEADER_BYTES = 2**15
"""aiohttp's default is too small for a Microsoft Entra token that lists many groups."""


@dataclass(frozen=True)
class Server:
    state: State
    site: web.BaseSite
    url: str = ""
    """It is empty in a worker, because the supervisor listens for it."""

    async def drain(self) -> None:
        """Make `/ready` fail, wait for the requests in flight, stop listening, and wait for any that came meanwhile."""
        self.state.draining = True
        await asyncio.sleep(self.state.settings.drain_delay_s)
        in_flight = self.state.in_flight
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(self.state.settings.drain_s):
                if in_flight:
                    await asyncio.wait(in_flight)
                await self.site.stop()
                while in_flight:
                    await asyncio.wait(in_flight)
        await cancel_all(in_flight)

    async def reload(self, fresh: Settings) -> None:
        """Requests in flight keep their settings. A removed key stays redacted, since it may still open a replica."""
        known, self.state.settings = self.state.settings, self.state.settings.reloaded(fresh)
        self.state.redactor = self.state.redactor.also(set(secrets_of(self.state.settings)) - set(secrets_of(known)))


def create_app(state: State) -> web.Application:
    app = web.Application(middlewares=[edge], client_max_size=state.settings.limits.max_body_bytes)
    app[STATE] = state
    app.on_response_prepare.append(finish_headers)
    for prefix in ("/v1", "/openai", "/p/{policy}/v1", "/p/{policy}/openai"):
        app.router.add_route("*", prefix + "/{rest:.*}", _dispatch)
    app.router.add_post("/score", standalone.score)
    app.router.add_post("/check", standalone.check)
    app.router.add_get("/health", operations.health)
    app.router.add_get("/ready", operations.ready)
    app.router.add_get("/metrics", operations.metrics)
    app.add_routes([*audit.routes(), *dashboard.routes(), *api_docs.routes()])
    return app


@contextlib.asynccontextmanager
async def run_server(settings: Settings, models: Models) -> AsyncIterator[Server]:
    """Listen until the block ends; requests in flight then get time to finish."""
    async with open_runner(settings, models, Metrics()) as runner:
        site = web.TCPSite(runner, host_to_bind(settings), settings.port, backlog=BACKLOG)
        with naming_the_address(settings):
            await site.start()
        yield Server(runner.app[STATE], site, url_of(settings, runner.addresses))


@contextlib.asynccontextmanager
async def open_runner(settings: Settings, models: Models, metrics: Metrics) -> AsyncIterator[web.AppRunner]:
    """Start the whole gateway without listening. The caller adds a site that brings it connections."""
    async with open_tracing() as tracing, open_shared(settings, models, metrics) as shared:
        state = State(settings, shared, tracing, Redactor(secrets_of(settings)))
        runner = web.AppRunner(
            create_app(state),
            handler_cancellation=True,
            access_log=None,
            shutdown_timeout=settings.drain_s,
            max_field_size=_MAX_HEADER_BYTES,
        )
        await runner.setup()
        try:
            yield runner
        finally:
            await runner.cleanup()


async def _dispatch(request: web.Request) -> web.StreamResponse:
    url = request.rel_url
    target = request[TARGET] = parse_target(url.raw_path, url.raw_query_string, "anthropic-version" in request.headers)
    if request.method == "POST" and target.route in BY_ROUTE:
        request[ROUTE] = f"/v1/{target.route}"
        return await handle_verified(request, target, BY_ROUTE[target.route])
    return await handle_forwarded(request, target)

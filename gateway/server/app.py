"""The routes, and a server that runs them."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass

from aiohttp import web

from gateway.models.interfaces import Models
from gateway.pipeline.shared import open_shared
from gateway.recording.metrics import Metrics
from gateway.server import dashboard
from gateway.server.access import new_hop
from gateway.server.edge import edge, finish_headers
from gateway.server.listening import BACKLOG, host_to_bind, naming_the_address, url_of
from gateway.server.redacting import redacting
from gateway.server.routes import api_docs, audit, operations
from gateway.server.routes.check import check
from gateway.server.routes.forwarded import handle_forwarded
from gateway.server.routes.score import score
from gateway.server.routes.verified import handle_verified
from gateway.server.state import ROUTE, STATE, State
from gateway.settings.schema import Settings
from gateway.tasks import cancel_all
from gateway.tracing import open_tracing
from gateway.wire.apis import BY_ROUTE
from gateway.wire.paths import parse_target

_MAX_HEADER_BYTES = 2**15
"""Above aiohttp's default, which an Entra token with many groups can pass."""


@dataclass(frozen=True)
class Server:
    state: State
    site: web.BaseSite
    url: str = ""
    """A worker has none of its own."""

    async def drain(self) -> None:
        """Fail readiness, and listen on until the requests in flight have finished; then finish later ones."""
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
        """Requests in flight keep the settings that they have."""
        self.state.settings = self.state.settings.reloaded(fresh)


def create_app(state: State) -> web.Application:
    app = web.Application(middlewares=[redacting(state), edge], client_max_size=state.settings.limits.max_body_bytes)
    app[STATE] = state
    app.on_response_prepare.append(finish_headers)
    app.add_routes(
        [
            *(
                web.route("*", f"{prefix}/{root}/{{rest:.*}}", _dispatch)
                for prefix in ("", "/p/{policy}")
                for root in ("v1", "openai")
            ),
            web.post("/score", score),
            web.post("/check", check),
            web.get("/health", operations.health),
            web.get("/ready", operations.ready),
            web.get("/metrics", operations.metrics),
            *audit.routes(),
            *dashboard.routes(),
            *api_docs.routes(),
        ]
    )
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
    """The whole gateway, short of a site that brings it connections."""
    async with open_tracing() as tracing, open_shared(settings, models, metrics) as shared:
        state = State(settings, shared, new_hop(), tracing)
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
    target = parse_target(request.rel_url.raw_path, request.rel_url.raw_query_string)
    if request.method == "POST" and target.route in BY_ROUTE:
        request[ROUTE] = f"/v1/{target.route}"
        return await handle_verified(request, target, BY_ROUTE[target.route])
    return await handle_forwarded(request, target)

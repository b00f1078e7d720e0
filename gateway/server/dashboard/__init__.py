"""`/dashboard`: a static page, and the JSON that it reads."""

from functools import partial

from aiohttp import web
from aiohttp.typedefs import Handler

from gateway.server.admin import for_admins
from gateway.server.dashboard import data, evals, files, runs
from gateway.store.audit import overview


def routes() -> list[web.RouteDef]:
    handlers: dict[str, Handler] = {
        "/dashboard": files.asset,
        "/dashboard/": files.to_page,
        r"/dashboard/static/{name:(?:views/)?[a-z]+\.(?:js|css|svg)}": files.asset,
        "/dashboard/api/setup": data.setup,
        "/dashboard/api/names": partial(data.from_store, overview.names),
        "/dashboard/api/trend": data.trend,
        "/dashboard/api/runs": runs.listing,
        r"/dashboard/api/runs/{run:\w{1,64}}": runs.one,
        "/dashboard/api/contracts": data.contracts,
        "/dashboard/api/advice": data.advice,
        "/dashboard/api/disputes": data.disputes,
        "/dashboard/api/evals": evals.listing,
    }
    return [web.get(path, for_admins(handler)) for path, handler in handlers.items()]

"""Every other API route: forwarded once, with the reply passed on as it arrives."""

import asyncio
import contextlib

from aiohttp import web

from gateway.pipeline.policies import NO_OPTIONS, choose_policy
from gateway.server.edge import as_failure
from gateway.server.replies import read_body
from gateway.server.state import STATE
from gateway.upstream.base import Call
from gateway.wire import codec, headers
from gateway.wire.failures import Failure, timed_out
from gateway.wire.paths import Target


async def handle_forwarded(request: web.Request, target: Target) -> web.StreamResponse:
    state = request.app[STATE]
    body = await read_body(request)
    model = target.deployment or _named_model(request, body)
    _, policy = choose_policy(state.settings.policies, NO_OPTIONS, model=model, in_path=target.policy)
    upstream = state.pipeline.upstreams.for_model(model)
    call = Call(request.method, target, headers.to_upstream(request.headers.items()), body)
    response = None
    try:
        async with asyncio.timeout(policy.deadline_s), upstream.open(call) as reply:
            response = web.StreamResponse(status=reply.status, headers=reply.headers)
            await response.prepare(request)
            async for chunk in reply.chunks:
                await response.write(chunk)
            return response
    except (Failure, TimeoutError) as error:
        failure = error if isinstance(error, Failure) else timed_out(policy.deadline_s)
        state.pipeline.metrics.upstream_error(upstream.name, failure)
        if response is None:
            raise failure from error
        # The status has left. Dropping the connection is the only way to show that the body is not whole.
        as_failure(request, failure)
        if request.transport:
            request.transport.abort()
        return response


def _named_model(request: web.Request, body: bytes) -> str:
    if request.content_type == "application/json":
        # A body that cannot be read names no model, and is the upstream's to refuse.
        with contextlib.suppress(ValueError):
            return codec.as_text(codec.load_object(body).get("model"))[:2048]
    return ""

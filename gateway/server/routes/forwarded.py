"""Forwards a request to any API route that is not verified, and passes the reply on as it arrives."""

import asyncio
import re
from functools import partial

from aiohttp import web

from gateway import tracing
from gateway.errors import RequestError
from gateway.pipeline.request.policies import NO_OPTIONS, choose_policy, read_options, with_its_defaults
from gateway.pipeline.resources.ledger import unpriced
from gateway.server.access import admit
from gateway.server.edge import as_failure
from gateway.server.replies import read_body
from gateway.server.state import STATE
from gateway.settings.policy import Policy
from gateway.tasks import off_loop_if_large
from gateway.upstream.base import UpstreamCall
from gateway.upstream.routing import matches
from gateway.wire import codec
from gateway.wire.apis import BY_ROUTE
from gateway.wire.content import BYTES_PER_TOKEN
from gateway.wire.failures import Failure, timed_out
from gateway.wire.paths import Target
from gateway.wire.types import Usage

_TOTAL_TOKENS = re.compile(rb'"total_tokens": ?(\d{1,12})')
_WRITTEN_TOKENS = re.compile(rb'"(?:completion|output)_tokens": ?(\d{1,12})')
_TAIL_BYTES = 4096
_MODEL_FIELD = re.compile(rb'; name="model"\r\n(?:[^\r\n]{1,200}\r\n){0,4}\r\n([^\r\n]{1,200})\r\n')


async def handle_forwarded(request: web.Request, target: Target) -> web.StreamResponse:
    state, caller = request.app[STATE], await admit(request)
    if request.headers.get("Upgrade", "").lower() == "websocket":
        message = "The gateway does not carry WebSockets; connect to the provider."
        # Codex tries a WebSocket first, and turns to HTTP at once only on this status.
        raise RequestError(426, "websocket_unsupported", message)
    body = await read_body(request)
    named = await off_loop_if_large(len(body), partial(_named_model, request.content_type), body)
    model, upstream = state.shared.upstreams.route(target.deployment, named, is_anthropics=target.is_anthropics)
    generates = target.may_generate_text(request.method, body)
    options = read_options(request.headers, None) if generates else NO_OPTIONS
    policies, allowed = state.settings.policies, state.settings.forward_routes
    name, policy = choose_policy(policies, options, model=model, in_path=target.policy, bound=caller.policy)
    if generates:
        _refuse_if_enforced(name, policy, target)
    if generates and not (model or caller.policy):  # A batch, for one, names its models where we cannot read them.
        for other, its_policy in policies.items():
            if its_policy.locked and its_policy.models:
                _refuse_if_enforced(other, with_its_defaults(its_policy, is_binding=True), target)
    if upstream.settings.holds_secret and not _may_use_held_key(request.method, target.route, allowed):
        message = f"The gateway's key is not used for {request.method} on `{target.route[:200]}`; see `forward_routes`."
        raise RequestError(403, "route_not_forwarded", message)
    may_cost = request.method == "POST" and not target.only_counts_tokens
    is_counted = caller.client and caller.client.usd_per_day and may_cost and (model or generates)
    if is_counted and state.shared.prices.cost_usd(upstream.settings, model, Usage()) is None:
        raise unpriced(model)
    call = UpstreamCall(request.method, target, tracing.current().carried_by(caller.headers), body)
    state.shared.metrics.upstream_calls(upstream.name).inc()
    response, tail = None, b""
    try:
        async with asyncio.timeout(policy.deadline_s), upstream.open(call) as reply:
            response = web.StreamResponse(status=reply.status, headers=reply.headers)
            await response.prepare(request)
            async for chunk in reply.chunks:
                tail = (tail + chunk[-_TAIL_BYTES:])[-_TAIL_BYTES:]
                await response.write(chunk)
            return response
    except (Failure, TimeoutError) as error:
        failure = error if isinstance(error, Failure) else timed_out(policy.deadline_s)
        state.shared.metrics.upstream_error(upstream, failure)
        if response is None:
            raise failure from error
        # The status is already sent, so only dropping the connection shows that the body is not whole.
        as_failure(request, failure)
        if request.transport:
            request.transport.abort()
        return response
    finally:
        if response is not None and may_cost:
            # The reply is not parsed, but its usage is near its end. Without one, the request's size is charged.
            estimate = len(body) // BYTES_PER_TOKEN if request.content_type == "application/json" else 0
            tokens = max(map(int, _TOTAL_TOKENS.findall(tail)), default=estimate)
            written = min(tokens, max(map(int, _WRITTEN_TOKENS.findall(tail)), default=0))
            usd = state.shared.prices.cost_usd(upstream.settings, model, Usage(tokens - written, written))
            state.shared.quotas.charge(caller.client, tokens, usd or 0)


def _refuse_if_enforced(name: str, policy: Policy, target: Target) -> None:
    has_blocking_checks = policy.checks.blocking and policy.sampling != "shadow" and policy.on_block != "serve"
    if policy.withholds_unverified or policy.guards_tools or has_blocking_checks:
        message = (
            f"The policy `{name}` cannot be enforced on `{target.route[:200]}`, which may generate text and is not "
            f"verified. Use /v1/{' or /v1/'.join(BY_ROUTE)}."
        )
        raise RequestError(403, "route_not_verified", message)


def _may_use_held_key(method: str, route: str, allowed: tuple[str, ...]) -> bool:
    if method == "DELETE" and route.startswith("models"):
        return False  # `models` is listed so that clients can list them, not delete a fine-tuned one.
    names = (name.lower().strip("/").removeprefix("v1/") for name in allowed)
    return matches(route, [pattern for name in names for pattern in (name, f"{name}/*")])


def _named_model(content_type: str, body: bytes) -> str:
    if content_type == "multipart/form-data":
        field = _MODEL_FIELD.search(body)
        return field[1].decode(errors="replace") if field else ""
    try:
        return codec.as_text(codec.load_request(body).get("model"))[:2048] if body else ""
    except RequestError:
        # JSON that cannot be read may name a model, and must not go to another's upstream.
        if content_type == "application/json":
            raise
        return ""

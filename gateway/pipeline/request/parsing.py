"""Reads a client's request, and picks its upstream and policy."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from multidict import CIMultiDictProxy

from gateway.checks.sources import as_texts
from gateway.errors import RequestError
from gateway.pipeline.exchange import Account, ErrorStatus, Exchange, ModelRequest, Route
from gateway.pipeline.request.policies import choose_policy, read_options
from gateway.settings.policy import Policy
from gateway.settings.schema import ClientKey
from gateway.tasks import off_loop_if_large
from gateway.upstream.routing import Upstreams
from gateway.wire import codec
from gateway.wire.apis.base import Api
from gateway.wire.failures import JSON_HEADER
from gateway.wire.headers import with_content_type
from gateway.wire.paths import Target
from gateway.wire.types import Headers

_MAX_MODEL_CHARS = 2048


@dataclass(frozen=True, kw_only=True)
class Incoming:
    """A request that the server has admitted and read."""

    id: str
    api: Api
    target: Target
    headers: CIMultiDictProxy[str]
    upstream_headers: Headers
    """The headers that go on, without those meant for the gateway."""
    body: bytes
    client: ClientKey | None
    policies: Mapping[str, Policy]
    error_status: ErrorStatus


async def parse(incoming: Incoming, upstreams: Upstreams) -> Exchange:
    raw, target, client = incoming.body, incoming.target, incoming.client
    given = await off_loop_if_large(len(raw), codec.load_request, raw)
    body = incoming.api.accept(given)
    named = body.get("model") or ""
    if not isinstance(named, str) or len(named) > _MAX_MODEL_CHARS:
        raise RequestError(400, "invalid_request", "`model` must be a model's name.", param="model")
    if not isinstance(body.get("stream"), bool | None):
        raise RequestError(400, "invalid_request", "`stream` must be true or false.", param="stream")
    is_unchanged = body is given and "reliability" not in body
    options = read_options(incoming.headers, body.pop("reliability", None))
    model, upstream = upstreams.route(target.deployment, named, is_anthropics=target.is_anthropics)
    bound = client.policy if client else None
    name, policy = choose_policy(incoming.policies, options, model=model, in_path=target.policy, bound=bound)
    route = Route(model, incoming.api, upstream, target, with_content_type(incoming.upstream_headers, JSON_HEADER[1]))
    return Exchange(
        id=incoming.id,
        asked=body,
        request=ModelRequest(route, "own", body, raw if is_unchanged else b""),
        policy=policy,
        account=Account(name, client, options.agent or "", policy.escalate_usd_per_day is not None),
        context=None if options.context is None else as_texts(options.context),
        cache_control=cache_control(incoming.headers),
        error_status=incoming.error_status,
    )


def cache_control(headers: CIMultiDictProxy[str]) -> frozenset[str]:
    return frozenset(re.findall(r"[\w-]+", ",".join(headers.getall("Cache-Control", ())).lower()))

"""Calls beside the sampling, which checks make on a request's account: to the judge, and to a second model."""

import asyncio
from dataclasses import replace
from urllib.parse import quote

from gateway.checks.base import NotRun
from gateway.checks.llm_judge import LlmJudge
from gateway.errors import RequestError
from gateway.pipeline.deliberation import Origin, Sample
from gateway.pipeline.exchange import Account, ModelRequest, Route
from gateway.pipeline.sampling.calls import ModelCalls
from gateway.settings.checks import OtherModel
from gateway.upstream.base import Upstream
from gateway.upstream.routing import Upstreams
from gateway.wire.apis.base import Api
from gateway.wire.apis.chat import CHAT
from gateway.wire.failures import JSON_HEADER, Failure
from gateway.wire.headers import with_content_type
from gateway.wire.paths import Target
from gateway.wire.probes import probe_headers, without_refused_tuning
from gateway.wire.ties import without_credentials
from gateway.wire.types import Headers, Json

_JUDGE_CALLS_AT_ONCE = 8
_FOR_ANY_UPSTREAM = ("content-type", "via", "traceparent", "tracestate", "anthropic-version", "anthropic-beta")
_THE_ASKED_MODEL = OtherModel()


class SideCalls:
    """In each method, `usual` is the route of the client's own request. Its key goes to no other address."""

    def __init__(self, calls: ModelCalls, upstreams: Upstreams, judge: OtherModel) -> None:
        self._calls = calls
        self._upstreams = upstreams
        self._judge = judge

    def judge(self, usual: Route, account: Account, deadline: float, other: OtherModel | None = None) -> LlmJudge:
        other = other or self._judge
        slots, takes_schema = asyncio.Semaphore(_JUDGE_CALLS_AT_ONCE), True

        async def ask(instructions: str, text: str, schema: Json | None) -> str:
            route = self.route_to(other, usual)
            # The asked model may speak only the API that it was asked in. Every other provider speaks chat.
            if other != _THE_ASKED_MODEL and not (usual.target.is_anthropics and route.is_at(usual)):
                route = self.route_to(other, usual, CHAT)
            request = ModelRequest(route, "judge", route.api.judge_request(route.model, instructions, text, schema))
            return (await self._fetch(request, account, deadline)).answer.text

        async def complete(instructions: str, text: str, schema: Json) -> str:
            nonlocal takes_schema
            async with slots:
                if takes_schema:
                    try:
                        return await ask(instructions, text, schema)
                    except NotRun as error:
                        if not (isinstance(error.__cause__, Failure) and error.__cause__.status in (400, 422)):
                            raise
                takes_schema = False
                return await ask(instructions, text, None)

        return LlmJudge(complete)

    def named_judge(self, model: str, headers: Headers, account: Account, deadline: float) -> LlmJudge:
        """The judge for a text that came with a model's name and the caller's headers, but with no request."""
        other = self._judge if self._judge.model in (None, model) else _THE_ASKED_MODEL
        # The caller's key is for the model that it names, or else for the usual upstream: not for our judge.
        _, upstream = self._upstreams.route(None, model if other == _THE_ASKED_MODEL else "")
        sent = with_content_type(headers, JSON_HEADER[1])
        return self.judge(Route(model, CHAT, upstream, _plain_target(CHAT), sent), account, deadline, other)

    def route_to(self, other: OtherModel, usual: Route, api: Api | None = None, *, is_strong: bool = False) -> Route:
        """Raises `NotRun` if no upstream serves the model."""
        try:
            upstream = self._upstream_of(usual, other)
        except RequestError as error:
            raise NotRun(str(error)) from error
        model, api, asked = other.model or usual.model, api or usual.api, usual.target
        route = Route(model, api, upstream, _plain_target(api), probe_headers(usual.headers), is_strong)
        if not route.is_at(usual):
            return replace(route, headers=[header for header in route.headers if header[0] in _FOR_ANY_UPSTREAM])
        if asked.deployment:
            path = f"/openai/deployments/{quote(model, safe='')}/{api.route}"
            return replace(route, target=Target(path, asked.query, api.route, deployment=model))
        if api is usual.api:
            return replace(route, target=asked)
        is_azure = asked.path.startswith("/openai")
        return replace(route, target=Target(f"/openai/v1/{api.route}", "", api.route)) if is_azure else route

    async def ask(self, route: Route, own: ModelRequest, origin: Origin, account: Account, deadline: float) -> Sample:
        """Put the client's request to another model, without the tuning that this model refuses. Raises `NotRun`."""
        request = replace(own.unstreamed(), route=route, origin=origin)
        given = request.body if route.is_at(own.route) else without_credentials(request.body)
        body = {**given, "model": route.model}
        while True:  # Each turn takes a field out, so it ends.
            try:
                return await self._fetch(request.with_body(body), account, deadline)
            except NotRun as error:
                failure = error.__cause__
                if not (isinstance(failure, Failure) and (fewer := without_refused_tuning(body, failure))):
                    raise
                body = fewer

    async def _fetch(self, request: ModelRequest, account: Account, deadline: float) -> Sample:
        limit = "in time" if request.origin == "escalation" else "within checks.timeout_s"
        who = "The judge" if request.origin == "judge" else "The model"
        try:
            async with asyncio.timeout_at(deadline):
                return await self._calls.fetch(request, account)
        except RequestError as error:
            raise NotRun(str(error)) from error
        except TimeoutError as error:
            raise NotRun(f"{who} did not answer {limit}.") from error
        except Failure as failure:
            # An upstream's own message may quote the text that it was sent.
            cause = failure.as_json()["error"]["message"] if failure.kind else f"It answered HTTP {failure.status}."
            raise NotRun(f"{who} could not be asked. {cause}") from failure

    def _upstream_of(self, usual: Route, other: OtherModel) -> Upstream:
        if other.upstream:
            return self._upstreams.named(other.upstream)
        if other.model:
            return self._upstreams.route(None, other.model, is_anthropics=usual.target.is_anthropics)[1]
        return usual.upstream


def _plain_target(api: Api) -> Target:
    return Target(f"/v1/{api.route}", "", api.route)

"""Calls beside the sampling, which checks make on a request's account: to the judge, and to a second model."""

import asyncio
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
from gateway.wire.probes import probe_headers
from gateway.wire.types import Headers, Json

_JUDGE_CALLS_AT_ONCE = 8
_FOR_ANY_UPSTREAM = ("content-type", "via", "traceparent", "tracestate")
_THE_ASKED_MODEL = OtherModel()


class SideCalls:
    """In each method, `usual` is the route of the client's own request. Its key goes to no other address."""

    def __init__(self, calls: ModelCalls, upstreams: Upstreams, judge: OtherModel) -> None:
        self._calls = calls
        self._upstreams = upstreams
        self._judge = judge

    def judge(self, usual: Route, account: Account, deadline: float, other: OtherModel | None = None) -> LlmJudge:
        other = other or self._judge
        # The asked model may speak only the API that it was asked in. Every provider speaks chat.
        api = usual.api if other == _THE_ASKED_MODEL else CHAT
        slots, takes_schema = asyncio.Semaphore(_JUDGE_CALLS_AT_ONCE), True

        async def ask(instructions: str, text: str, schema: Json | None) -> str:
            body = api.judge_request(other.model or usual.model, instructions, text, schema)
            return (await self._fetch(usual, other, api, "judge", body, account, deadline)).answer.text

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

    async def second_model(self, own: ModelRequest, other: OtherModel, account: Account, deadline: float) -> Sample:
        """Put the client's request to another model. Raises `NotRun`."""
        body = {**own.unstreamed().body, "model": other.model or own.route.model}
        return await self._fetch(own.route, other, own.route.api, "second_model", body, account, deadline)

    async def _fetch(
        self, usual: Route, other: OtherModel, api: Api, origin: Origin, body: Json, account: Account, deadline: float
    ) -> Sample:
        who = "The judge" if origin == "judge" else "The model"
        try:
            route = _route_to(body["model"], api, self._upstream_of(usual, other), usual)
            async with asyncio.timeout_at(deadline):
                return await self._calls.fetch(ModelRequest(route, origin, body), account)
        except RequestError as error:
            raise NotRun(str(error)) from error
        except TimeoutError as error:
            raise NotRun(f"{who} did not answer within checks.timeout_s.") from error
        except Failure as failure:
            # An upstream's own message may quote the text that it was sent.
            cause = failure.as_json()["error"]["message"] if failure.kind else f"It answered HTTP {failure.status}."
            raise NotRun(f"{who} could not be asked. {cause}") from failure

    def _upstream_of(self, usual: Route, other: OtherModel) -> Upstream:
        if other.upstream:
            return self._upstreams.named(other.upstream)
        return self._upstreams.route(None, other.model)[1] if other.model else usual.upstream


def _route_to(model: str, api: Api, upstream: Upstream, usual: Route) -> Route:
    own, theirs = usual.upstream.settings, upstream.settings
    is_same = (own.url, own.provider) == (theirs.url, theirs.provider)
    headers = [header for header in probe_headers(usual.headers) if is_same or header[0] in _FOR_ANY_UPSTREAM]
    asked, target = usual.target, _plain_target(api)
    if is_same and asked.deployment:
        path = f"/openai/deployments/{quote(model, safe='')}/{api.route}"
        target = Target(path, asked.query, api.route, deployment=model)
    elif is_same and api is usual.api:
        target = asked
    elif is_same and asked.path.startswith("/openai"):
        target = Target(f"/openai/v1/{api.route}", "", api.route)
    return Route(model, api, upstream, target, headers)


def _plain_target(api: Api) -> Target:
    return Target(f"/v1/{api.route}", "", api.route)

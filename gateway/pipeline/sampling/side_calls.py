"""Calls that the checks make on a request's account: to the judge, and to a second model."""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import replace
from urllib.parse import quote

from gateway.checks.base import NotRun
from gateway.checks.llm_judge import LlmJudge
from gateway.errors import RequestError
from gateway.pipeline.exchange import Exchange, Purpose
from gateway.pipeline.resources.ledger import Ledger
from gateway.pipeline.sampling.source import STREAM_FIELDS, Drawer
from gateway.settings.checks import OtherModel
from gateway.settings.policy import Policy
from gateway.settings.schema import Settings
from gateway.upstream.base import Call, Upstream
from gateway.upstream.routing import Upstreams
from gateway.wire import codec
from gateway.wire.apis.base import Api
from gateway.wire.apis.chat import CHAT
from gateway.wire.failures import JSON_HEADER, Failure
from gateway.wire.paths import Target
from gateway.wire.probes import probe_headers
from gateway.wire.report import new_id
from gateway.wire.types import Headers, Json, Sample, Usage

_JUDGE_CALLS_AT_ONCE = 8
_FOR_ANY_UPSTREAM = ("content-type", "via", "traceparent", "tracestate")


class SideCalls:
    def __init__(self, upstreams: Upstreams, ledger: Ledger, settings: Settings) -> None:
        self._upstreams = upstreams
        self._default_judge = settings.judge
        self._ledger = ledger
        self._max_reply_bytes = settings.limits.max_reply_bytes

    def judge(self, exchange: Exchange, deadline: float, other: OtherModel | None = None) -> LlmJudge:
        other = other or self._default_judge
        # The asked model may speak only the API that it was asked in. Every provider speaks chat.
        api = exchange.api if other == OtherModel() else CHAT
        slots, takes_schema = asyncio.Semaphore(_JUDGE_CALLS_AT_ONCE), True

        async def ask(instructions: str, text: str, schema: Json | None) -> str:
            body = api.judge_request(other.model or exchange.model, instructions, text, schema)
            return (await self._fetch(exchange, other, api, body, "judge", deadline)).answer.text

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

    def lone_judge(self, model: str, headers: Headers, spent: Usage, deadline: float, account: Json) -> LlmJudge:
        """For a text that came with no request to a model. `account` has the `Exchange` fields that say who pays."""
        other = self._default_judge if self._default_judge.model in (None, model) else OtherModel()
        sent = [*(header for header in headers if header[0] != JSON_HEADER[0]), JSON_HEADER]
        exchange = Exchange(
            id=new_id(),
            api=CHAT,
            call=Call("POST", Target("/v1/chat/completions", "", "chat/completions"), sent, b""),
            body={},
            model=model,
            policy=Policy(),
            # The client's key is for the model that it names, or else for the usual upstream: not for our judge.
            upstream=self._upstreams.route(None, model if other == OtherModel() else "")[1],
            spent=spent,
            **account,
        )
        return self.judge(exchange, deadline, other)

    async def sample(self, exchange: Exchange, other: OtherModel, deadline: float) -> Sample:
        """The client's request, put to another model. Raises `NotRun`."""
        body = {key: value for key, value in exchange.body.items() if key not in STREAM_FIELDS}
        body["model"] = other.model or exchange.model
        return await self._fetch(exchange, other, exchange.api, body, "second_model", deadline)

    async def _fetch(
        self, exchange: Exchange, other: OtherModel, api: Api, body: Json, purpose: Purpose, deadline: float
    ) -> Sample:
        who = "The judge" if purpose == "judge" else "The model"
        try:
            upstream = self._upstream_of(exchange, other)
            call = _call_to(upstream, exchange, api, body)
            changed: Json = {"api": api, "call": call, "body": body, "model": body["model"], "upstream": upstream}
            # It shares the request's `spent`, so the report counts this call.
            derived = replace(exchange, **changed, purpose=purpose, cleanup=AsyncExitStack())
            async with asyncio.timeout_at(deadline):
                return await Drawer(derived, self._ledger, self._max_reply_bytes).fetch(call, body)
        except RequestError as error:
            raise NotRun(str(error)) from error
        except TimeoutError as error:
            raise NotRun(f"{who} did not answer within checks.timeout_s.") from error
        except Failure as failure:
            # An upstream's own message may quote the text that it was sent.
            cause = failure.as_json()["error"]["message"] if failure.kind else f"It answered HTTP {failure.status}."
            raise NotRun(f"{who} could not be asked. {cause}") from failure

    def _upstream_of(self, exchange: Exchange, other: OtherModel) -> Upstream:
        if other.upstream:
            return self._upstreams.named(other.upstream)
        return self._upstreams.route(None, other.model)[1] if other.model else exchange.upstream


def _call_to(upstream: Upstream, exchange: Exchange, api: Api, body: Json) -> Call:
    """The client's key goes only to the address that the client sent it to."""
    own, theirs = exchange.upstream.settings, upstream.settings
    is_same = (own.url, own.provider) == (theirs.url, theirs.provider)
    headers = [header for header in probe_headers(exchange.call.headers) if is_same or header[0] in _FOR_ANY_UPSTREAM]
    asked = exchange.call.target
    rest = asked.rest if api is exchange.api else "chat/completions"
    target = Target(f"/v1/{rest}", "", rest)
    if is_same and asked.deployment:
        path = f"/openai/deployments/{quote(body['model'], safe='')}/{rest}"
        target = Target(path, asked.query, rest, deployment=body["model"])
    elif is_same and api is exchange.api:
        target = asked
    elif is_same and asked.path.startswith("/openai"):
        target = Target(f"/openai/v1/{rest}", "", rest)
    return Call("POST", target, headers, codec.dumps(body))

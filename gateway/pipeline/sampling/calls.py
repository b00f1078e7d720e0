"""Makes one call to a model: traced, booked in the ledger, and read as a sample."""

import asyncio
import contextlib
import re
from collections.abc import AsyncIterator
from dataclasses import dataclass
from functools import partial

from gateway import tracing
from gateway.pipeline.deliberation import FailedSample, Sample
from gateway.pipeline.exchange import Account, Exchange, ModelRequest, StoredSample
from gateway.pipeline.resources.ledger import Ledger
from gateway.tasks import off_loop_if_large
from gateway.upstream.base import Reply, UpstreamCall
from gateway.wire import codec
from gateway.wire.failures import Failure, invalid_reply, timed_out
from gateway.wire.sse import Event
from gateway.wire.types import Json

_ABOUT_STREAMING = re.compile(rb"(?<!up)stream", re.I)
_ON_THE_SPOT_CHARS = 2**13
"""A new sample searches its text for tool calls, so a longer one is made off the event loop."""


@dataclass(frozen=True)
class ModelCalls:
    ledger: Ledger
    max_reply_bytes: int

    async def fetch(self, request: ModelRequest, account: Account) -> Sample:
        """Raises `Failure`."""
        try:
            async with self.open(request, account) as call:
                return await call.read()
        except Failure as failure:
            if not (request.stream_fields and failure.status in (400, 422) and _ABOUT_STREAMING.search(failure.body)):
                raise
        # Some models answer only as a stream, which is what the client asked for.
        async with self.open(request.with_body(request.body | request.stream_fields), account) as call:
            return await call.read()

    @contextlib.asynccontextmanager
    async def within_deadline(self, exchange: Exchange) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout_at(exchange.deadline):
                yield
        except TimeoutError as error:
            raise self.timed_out(exchange) from error

    def timed_out(self, exchange: Exchange) -> Failure:
        return self.ledger.failed(exchange.request, exchange.account, timed_out(exchange.policy.deadline_s))

    @contextlib.asynccontextmanager
    async def open(self, request: ModelRequest, account: Account) -> AsyncIterator["OpenCall"]:
        self.ledger.started(request, account)
        route, span, call, error = request.route, _start_span(request), None, None
        number = len(account.attempts)
        account.attempts.append(FailedSample(request.origin, route.model))
        try:
            async with route.upstream.open(
                UpstreamCall("POST", route.target, span.carried_by(route.headers), request.raw)
            ) as reply:
                yield (call := OpenCall(self, request, account, reply, span, number))
        except BaseException as raised:
            error = raised
            if isinstance(raised, Failure):
                if was_refused := call is None and raised.kind != "upstream_timeout":
                    self.ledger.refused(request, account)
                account.attempts[number] = FailedSample(request.origin, route.model, raised, was_refused=was_refused)
                self.ledger.failed(request, account, raised)
            raise
        finally:
            (call.span if call else span).end(error)


@dataclass
class OpenCall:
    """A call whose reply has begun."""

    calls: ModelCalls
    request: ModelRequest
    account: Account
    reply: Reply
    span: tracing.TraceSpan
    number: int
    """Its place among the account's attempts."""

    def events(self) -> AsyncIterator[Event]:
        return self.reply.events(self.calls.max_reply_bytes)

    async def read(self) -> Sample:
        if self.reply.is_stream:
            reader = self.request.route.api.stream_reader()
            async for event in self.events():
                reader.feed(event)
                if reader.ended:
                    break
            return await self.sample_of(reader.completion())
        data = await self.reply.read(self.calls.max_reply_bytes)
        try:
            completion = await off_loop_if_large(len(data), codec.load_object, data)
        except ValueError as error:
            raise invalid_reply(f"it is not JSON ({error})") from error
        if completion.get("error") and not completion.get("choices") and "output" not in completion:
            raise Failure(502, data, self.reply.headers)
        return await self.sample_of(completion, data)

    async def sample_of(self, completion: Json, raw: bytes = b"") -> Sample:
        request, route = self.request, self.request.route
        answer = route.api.answer(completion)
        cost_usd = self.calls.ledger.finished(request, self.account, completion, answer)
        self._note_if_stored(completion)
        # The span ends here, since a relayed reply stays open until its verdict has been sent.
        span, self.span = self.span, tracing.NO_SPAN
        if span.recording:
            used = route.api.usage(completion)
            span.note({"gen_ai.response.model": completion.get("model"), "gen_ai.response.id": completion.get("id")})
            span.note({"gen_ai.usage.input_tokens": used.prompt_tokens})
            span.note({"gen_ai.usage.output_tokens": used.completion_tokens})
        span.end()
        tools, headers = lambda: request.tools, self.reply.headers
        make = partial(
            Sample, answer, request.origin, route.model, route.api, completion, headers, raw, cost_usd, tools
        )
        sample = make() if len(answer.text) <= _ON_THE_SPOT_CHARS else await asyncio.to_thread(make)
        self.account.attempts[self.number] = sample
        return sample

    def _note_if_stored(self, completion: Json) -> None:
        route, asked, name = self.request.route, self.request.body, codec.as_text(completion.get("id"))
        is_stored = route.api.is_stored(asked) and completion.get("store") is not False
        if is_stored and name.strip(".") and not route.upstream.settings.provider:
            self.account.stored[name] = StoredSample(name, route, bool(completion.get("store") or asked.get("store")))


def _start_span(request: ModelRequest) -> tracing.TraceSpan:
    route = request.route
    span = tracing.current().child(f"chat {route.model}", outgoing=True)
    if span.recording:
        maker = "anthropic" if route.target.is_anthropics else "openai"
        span.note({"gen_ai.operation.name": "chat", "gen_ai.request.model": route.model})
        span.note({"gen_ai.provider.name": route.upstream.settings.provider or maker})
        span.note({"quorum.upstream": route.upstream.name, "quorum.sample": request.origin})
    return span

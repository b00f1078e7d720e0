"""Draws one request's samples from its upstream: the client's own, and the probes."""

import asyncio
import contextlib
import re
from collections.abc import AsyncIterator, Awaitable
from dataclasses import replace
from functools import cached_property
from typing import Any

from gateway import tracing
from gateway.pipeline.exchange import Exchange, Stored
from gateway.pipeline.resources.ledger import Ledger
from gateway.pipeline.sampling import stabilisers
from gateway.tasks import cancel_all, off_loop_if_large
from gateway.text.reasoning import without_reasoning
from gateway.upstream.base import Call, Reply
from gateway.wire import codec
from gateway.wire.apis.chat import CHAT, split_choices
from gateway.wire.failures import Failure, invalid_reply, timed_out
from gateway.wire.probes import probe_body, probe_headers
from gateway.wire.types import Json, Sample

STREAM_FIELDS = ("stream", "stream_options")
_ABOUT_STREAMING = re.compile(rb"(?<!up)stream", re.I)


class Drawer:
    def __init__(self, exchange: Exchange, ledger: Ledger, max_reply_bytes: int) -> None:
        self.max_reply_bytes = max_reply_bytes
        self._exchange = exchange
        self._ledger = ledger
        self._shared: list[asyncio.Future[Any]] = []
        self._spans: dict[int, tracing.Span] = {}
        self.rewords_probes = stabilisers.rewords_probes(exchange.policy, exchange.body, exchange.question)
        self._own_body = exchange.body
        if exchange.streamed or "stream_options" in exchange.body:
            self._own_body = {key: value for key, value in exchange.body.items() if key not in STREAM_FIELDS}

    def draw(self, numbers: range) -> list[Awaitable[Sample]]:
        own: list[Awaitable[Sample]] = [self.fetch(self._own_call, self._own_body)] if 0 in numbers else []
        probes = len(numbers) - len(own)
        if self.rewords_probes:
            return [*own, *(self._fetch_reworded(number) for number in numbers if number)]
        if probes > 1 and self._exchange.upstream.settings.honours_n and self._exchange.api is CHAT:
            batch = asyncio.ensure_future(self._fetch_batch(probes))
            self._shared.append(batch)
            return [*own, *(self._from_batch(batch, position) for position in range(probes))]
        return [*own, *(self.fetch(self._probe_call, self._probe_body) for _ in range(probes))]

    async def aclose(self) -> None:
        await cancel_all(self._shared)

    def error_for_client(self, failures: dict[int, Failure]) -> Failure:
        """When every sample failed: an error that stops retries, else the upstream's own word, else ours."""

        def rank(number: int) -> tuple[bool, bool, bool, int]:
            failure = failures[number]
            ours_to_blame = number > 0 and self.blames_changed_field(failure)
            return (not ours_to_blame, failure.is_final, failure.kind is None, -number)

        return failures[max(failures, key=rank)] if failures else self.note(timed_out(self._exchange.policy.deadline_s))

    def blames_changed_field(self, failure: Failure) -> bool:
        """Whether a call was refused over a field in which the probes differ from the client's request."""
        changed = [key for key, value in self._own_body.items() if self._probe_body.get(key) != value]
        return failure.status in (400, 422) and any(key.encode() in failure.body for key in changed)

    async def fetch(self, call: Call, body: Json) -> Sample:
        return self.note_if_stored(await self._fetch(call), body)

    async def _fetch(self, call: Call) -> Sample:
        try:
            async with self.open(call) as reply:
                return await self.read(reply)
        except Failure as failure:
            if not (self._exchange.streamed and failure.status in (400, 422) and _ABOUT_STREAMING.search(failure.body)):
                raise
        # Some models answer only as a stream, which is what the client asked for.
        asked = {name: self._exchange.body[name] for name in STREAM_FIELDS if name in self._exchange.body}
        async with self.open(replace(call, body=call.body[:-1] + b"," + codec.dumps(asked)[1:])) as reply:
            return await self.read(reply)

    @contextlib.asynccontextmanager
    async def open(self, call: Call) -> AsyncIterator[Reply]:
        self._ledger.started(self._exchange)
        span, reply, error = self._start_span(call), None, None
        if span is not tracing.NO_SPAN:
            call = replace(call, headers=span.carried_by(call.headers))
        try:
            async with self._exchange.upstream.open(call) as reply:
                self._spans[id(reply)] = span
                yield reply
        except BaseException as raised:
            error = raised
            if isinstance(raised, Failure):
                if reply is None and raised.kind != "upstream_timeout":
                    self._ledger.refused(self._exchange)
                self.note(raised)
            raise
        finally:
            if self._spans.pop(id(reply), None) or reply is None:
                span.end(error)

    def _start_span(self, call: Call) -> tracing.Span:
        exchange = self._exchange
        span = tracing.current().child(f"chat {exchange.model}", outgoing=True)
        if span.recording:
            own = call is exchange.call or call is self._own_call
            asked = {"gen_ai.operation.name": "chat", "gen_ai.request.model": exchange.model}
            asked["gen_ai.provider.name"] = exchange.upstream.settings.provider or "openai"
            kind = exchange.purpose if exchange.purpose != "sample" else "own" if own else "probe"
            span.note({**asked, "quorum.upstream": exchange.upstream.name, "quorum.sample": kind})
        return span

    async def read(self, reply: Reply) -> Sample:
        if reply.is_stream:
            reader = self._exchange.api.stream_reader()
            async for event in reply.events(self.max_reply_bytes):
                reader.feed(event)
                if reader.ended:
                    break
            return self.sample_of(reader.completion(), reply)
        data = await reply.read(self.max_reply_bytes)
        try:
            completion = await off_loop_if_large(len(data), codec.load_object, data)
        except ValueError as error:
            raise invalid_reply(f"it is not JSON ({error})") from error
        if completion.get("error") and not completion.get("choices") and "output" not in completion:
            raise Failure(502, data, reply.headers)
        return self.sample_of(completion, reply, data)

    def sample_of(self, completion: Json, reply: Reply, raw: bytes = b"") -> Sample:
        sample = Sample(completion, self._exchange.api.answer(completion), reply.headers, raw)
        self._ledger.finished(self._exchange, sample)
        # The span ends here, since a relayed reply stays open until its verdict has been sent.
        span = self._spans.pop(id(reply), tracing.NO_SPAN)
        if span.recording:
            used = self._exchange.api.usage(completion)
            span.note({"gen_ai.response.model": completion.get("model"), "gen_ai.response.id": completion.get("id")})
            span.note(
                {"gen_ai.usage.input_tokens": used.prompt_tokens, "gen_ai.usage.output_tokens": used.completion_tokens}
            )
        span.end()
        return sample

    def note_if_stored(self, sample: Sample, asked: Json) -> Sample:
        """It is deleted when the request ends, unless it is handed over to the client."""
        exchange, name = self._exchange, codec.as_text(sample.body.get("id"))
        is_stored = exchange.api.is_stored(asked) and sample.body.get("store") is not False
        if is_stored and name.strip(".") and not exchange.upstream.settings.provider:
            is_certain, call = bool(sample.body.get("store") or asked.get("store")), exchange.call
            exchange.stored[name] = Stored(name, exchange.upstream, call.target, call.headers, is_certain)
        return sample

    def abandon(self, tokens: int) -> None:
        self._ledger.abandoned(self._exchange, tokens)

    def note(self, failure: Failure) -> Failure:
        return self._ledger.failed(self._exchange, failure)

    @cached_property
    def _own_call(self) -> Call:
        call = self._exchange.call
        return call if self._own_body is self._exchange.body else replace(call, body=codec.dumps(self._own_body))

    @cached_property
    def _probe_body(self) -> Json:
        exchange = self._exchange
        body = probe_body(self._own_body, exchange.policy.probe_temperature)
        is_never_served = self.rewords_probes or exchange.policy.sampling == "shadow"
        return {**body, "store": False} if is_never_served and exchange.api.is_stored(body) else body

    @cached_property
    def _probe_call(self) -> Call:
        own = self._own_call
        body = own.body if self._probe_body == self._own_body else codec.dumps(self._probe_body)
        return replace(own, headers=probe_headers(own.headers), body=body)

    async def _fetch_reworded(self, number: int) -> Sample:
        exchange, text = self._exchange, self._exchange.question.text
        if exchange.policy.paraphrase_probes and len(text) <= stabilisers.MAX_QUESTION_CHARS:
            wordings = await asyncio.shield(self._paraphrases) or [text]
            text = wordings[(number - 1) % len(wordings)]
        if exchange.policy.structured_runs:
            text += stabilisers.STRUCTURE_REQUEST
        return await self._fetch_probe(exchange.api.with_question(self._probe_body, text))

    @cached_property
    def _paraphrases(self) -> asyncio.Future[list[str]]:
        """Empty if the call fails; the probes then ask the question as it is."""
        exchange, question = self._exchange, self._exchange.question.text

        async def fetch() -> list[str]:
            asked = stabilisers.paraphrase_request(question, exchange.policy.max_samples - 1)
            try:
                reply = await self._fetch_probe(exchange.api.side_request(exchange.body, asked))
            except Failure as failure:
                if failure.is_overload:
                    raise
                return []
            return stabilisers.read_paraphrases(without_reasoning(reply.answer.text), question)

        self._shared.append(task := asyncio.ensure_future(fetch()))
        return task

    async def _fetch_probe(self, body: Json) -> Sample:
        return await self.fetch(replace(self._probe_call, body=codec.dumps(body)), body)

    async def _fetch_batch(self, count: int) -> list[Sample]:
        try:
            whole = await self._fetch_probe({**self._probe_body, "n": count})
        except Failure as failure:
            if failure.status in (400, 422):
                return []
            raise
        return [Sample(part, CHAT.answer(part), whole.headers) for part in split_choices(whole.body)]

    async def _from_batch(self, batch: asyncio.Future[list[Sample]], position: int) -> Sample:
        """An upstream that ignores or refuses `n` after all gets separate calls."""
        samples = await asyncio.shield(batch)
        return samples[position] if position < len(samples) else await self.fetch(self._probe_call, self._probe_body)

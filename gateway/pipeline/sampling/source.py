"""Asks one request's model for samples: the client's own, and the probes."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from propcache import cached_property

from gateway.pipeline.deliberation import Attempt, FailedSample, Sample
from gateway.pipeline.exchange import Exchange, ModelRequest
from gateway.pipeline.sampling import stabilisers
from gateway.pipeline.sampling.calls import ModelCalls
from gateway.tasks import cancel_all
from gateway.text.reasoning import without_reasoning
from gateway.wire.apis.chat import CHAT, split_choices
from gateway.wire.failures import Failure
from gateway.wire.probes import probe_body, probe_headers
from gateway.wire.types import Json

_HEAD_START_SHARE = 1 / 3
"""How much of the time left the own sample gets by itself. Two rounds of probes that are as slow then still fit."""


class SampleSource:
    def __init__(self, exchange: Exchange, calls: ModelCalls) -> None:
        # Rewording changes the prompt and drops its cache marks, so each probe of a long one would be paid in full.
        self.rewords_probes = not exchange.is_long and stabilisers.rewords_probes(
            exchange.policy, exchange.asked, exchange.question
        )
        self._exchange = exchange
        self._calls = calls
        self._own = exchange.request.unstreamed()
        self._own_attempt = exchange.own
        self._probes_started = 0
        self._tasks: list[asyncio.Future[Any]] = []
        self._stored_calls: list[asyncio.Future[Sample]] = []

    def own(self) -> asyncio.Future[Attempt]:
        if self._own_attempt is None:
            self._own_attempt = asyncio.ensure_future(self._attempt(self._own, partial(self._fetch, self._own)))
            self._tasks.append(self._own_attempt)
        return self._own_attempt

    async def own_first(self) -> Attempt | None:
        """Wait until the provider's prompt cache can serve the probes, and return the own sample if it has come.

        Anthropic documents that an entry can be read only once the reply that writes it has begun, so calls that
        start together each pay for the whole prompt. A turn that offers tools is awaited to its end: it may only read.
        """
        exchange, own = self._exchange, self.own()
        signs: list[asyncio.Future[Any]] = [own]
        if exchange.own_began and not exchange.question.tools:
            signs.append(exchange.own_began)
        left_s = exchange.deadline - asyncio.get_running_loop().time()
        await asyncio.wait(signs, timeout=left_s * _HEAD_START_SHARE, return_when=asyncio.FIRST_COMPLETED)
        return own.result() if own.done() else None

    def probes(self, count: int) -> list[Awaitable[Attempt]]:
        route, before = self._own.route, self._probes_started
        self._probes_started += count
        if self.rewords_probes:
            fetches = [partial(self._fetch_reworded, before + at) for at in range(count)]
        elif count > 1 and route.upstream.settings.honours_n and route.api is CHAT:
            self._tasks.append(batch := asyncio.ensure_future(self._fetch_batch(count)))
            fetches = [partial(self._from_batch, batch, at) for at in range(count)]
        else:
            fetches = [partial(self._fetch, self._probe) for _ in range(count)]
        return [self._attempt(self._probe, fetch) for fetch in fetches]

    async def aclose(self) -> None:
        await cancel_all([*self._tasks, *self._stored_calls])

    def leave_stragglers(self) -> None:
        """Call it when the sampling has ended in good order. A client that hangs up has all its calls cancelled."""
        self._exchange.account.stragglers.extend(call for call in self._stored_calls if not call.done())
        self._stored_calls.clear()

    def error_for_client(self, attempts: Sequence[Attempt]) -> Failure | None:
        """The error to answer with, if no sample can stand in for the client's own."""
        samples = [it for it in attempts if isinstance(it, Sample)]
        failed = [(it.origin, it.failure) for it in attempts if isinstance(it, FailedSample) and it.failure]
        if failed and failed[0][0] == "own" and self._blames_changed_field(failed[0][1]):
            return failed[0][1]  # The probes' success would hide that the client's request is wrong.
        if any(
            it.origin == "own" or (not self.rewords_probes and (it.has_vote or it.answer.is_one_off)) for it in samples
        ):
            return None
        if not failed:
            return self._calls.timed_out(self._exchange)

        def rank(origin: str, failure: Failure) -> tuple[bool, bool, bool]:
            """An error that stops retries comes first, then the upstream's own word, and then ours."""
            return origin == "own" or not self._blames_changed_field(failure), failure.is_final, failure.kind is None

        return max(failed, key=lambda it: rank(*it))[1]

    def _blames_changed_field(self, failure: Failure) -> bool:
        """Whether a call was refused over a field in which the probes differ from the client's request."""
        changed = [key for key, value in self._own.body.items() if self._probe.body.get(key) != value]
        return failure.status in (400, 422) and any(key.encode() in failure.body for key in changed)

    @cached_property
    def _probe(self) -> ModelRequest:
        own, policy = self._own, self._exchange.policy
        body = probe_body(own.body, min(policy.probe_temperature, own.route.api.max_temperature))
        if (self.rewords_probes or policy.sampling == "shadow") and own.route.api.is_stored(body):
            body["store"] = False  # The client can never be served such a probe.
        headers = probe_headers(own.route.headers)
        route = own.route if headers == own.route.headers else replace(own.route, headers=headers)
        return ModelRequest(route, "probe", body, own.raw if body == own.body else b"", own.stream_fields)

    async def _attempt(self, request: ModelRequest, fetch: Callable[[], Awaitable[Sample]]) -> Attempt:
        try:
            return await fetch()
        except Failure as failure:
            return FailedSample(request.origin, request.route.model, failure)

    async def _fetch(self, request: ModelRequest) -> Sample:
        fetch = self._calls.fetch(request, self._exchange.account)
        if not request.route.api.is_stored(request.body):
            return await fetch
        self._stored_calls.append(call := asyncio.ensure_future(fetch))
        return await asyncio.shield(call)

    async def _fetch_probe(self, body: Json) -> Sample:
        return await self._fetch(self._probe.with_body(body))

    async def _fetch_reworded(self, turn: int) -> Sample:
        exchange, text = self._exchange, self._exchange.question.text
        if exchange.policy.paraphrase_probes and len(text) <= stabilisers.MAX_QUESTION_CHARS:
            wordings = await asyncio.shield(self._paraphrases) or [text]
            text = wordings[turn % len(wordings)]
        if exchange.policy.structured_runs:
            text += stabilisers.STRUCTURE_REQUEST
        return await self._fetch_probe(exchange.api.with_question(self._probe.body, text))

    @cached_property
    def _paraphrases(self) -> asyncio.Future[list[str]]:
        """The list is empty if the call fails, and the probes then ask the question as it is."""
        exchange, question = self._exchange, self._exchange.question.text

        async def fetch() -> list[str]:
            asked = stabilisers.paraphrase_request(question, exchange.policy.max_samples - 1)
            try:
                reply = await self._fetch_probe(exchange.api.side_request(self._own.body, asked))
            except Failure as failure:
                if failure.is_overload:
                    raise
                return []
            return stabilisers.read_paraphrases(without_reasoning(reply.answer.text), question)

        self._tasks.append(task := asyncio.ensure_future(fetch()))
        return task

    async def _fetch_batch(self, count: int) -> list[Sample]:
        try:
            whole = await self._fetch_probe({**self._probe.body, "n": count})
        except Failure as failure:
            if failure.status in (400, 422):
                return []
            raise
        return [replace(whole, answer=CHAT.answer(part), body=part, raw=b"") for part in split_choices(whole.body)]

    async def _from_batch(self, batch: asyncio.Future[list[Sample]], position: int) -> Sample:
        """An upstream that ignores or refuses `n` after all gets separate calls."""
        samples = await asyncio.shield(batch)
        return samples[position] if position < len(samples) else await self._fetch(self._probe)

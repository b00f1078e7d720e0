"""An upstream whose calls litellm translates."""

import contextlib
import functools
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from typing import Any

from gateway.settings.schema import UpstreamSettings
from gateway.upstream.base import Reply, UpstreamCall, cannot_speak_anthropic
from gateway.upstream.providers import faults, fields, loading, model_names, rendering, silent_changes
from gateway.upstream.providers.raw_reply import RawReply
from gateway.upstream.providers.transport import CallTraffic, Connections, carried_by
from gateway.wire import codec, sse
from gateway.wire.failures import JSON_HEADER, Failure
from gateway.wire.types import Json

_STREAM_HEADER = ("content-type", sse.CONTENT_TYPE)


class LitellmUpstream:
    def __init__(self, settings: UpstreamSettings) -> None:
        assert settings.provider, "routing gives an upstream with no provider to HttpUpstream"
        self.settings = settings
        self.name = settings.provider
        self._connections = Connections(settings)
        self._controls: Json = {name: value.get_secret_value() for name, value in settings.provider_options.items()}
        self._controls |= {"custom_llm_provider": self.name, "timeout": settings.timeout_s, "max_retries": 0}
        if settings.api_key:
            self._controls["api_key"] = settings.api_key.get_secret_value()
        if settings.has_own_url:
            self._controls["api_base"] = settings.url.rstrip("/")

    @contextlib.asynccontextmanager
    async def open(self, call: UpstreamCall) -> AsyncIterator[Reply]:
        route, body = self._read(call)
        arguments = fields.admit(route, body)
        litellm = await loading.load()
        arguments["model"] = model_names.qualified(litellm, self.name, call.target.deployment or body.get("model"))
        if route != fields.EMBEDDINGS and arguments.keys() & fields.HINTS:
            model = arguments["model"].removeprefix(f"{self.name}/")
            arguments = fields.with_hints_for(litellm.get_supported_openai_params(model, self.name) or (), arguments)
        arguments = silent_changes.prepared(self.name, arguments)
        vet = functools.partial(silent_changes.refuse_if_changed, self.name, arguments)
        via = [value for name, value in call.headers if name == "via"]
        traffic = CallTraffic(self._connections, via, vet if route != fields.EMBEDDINGS else None)
        answer = _ask(litellm, route, arguments | self._controls, traffic.raw)
        async with contextlib.aclosing(traffic), contextlib.aclosing(answer):
            # Some streams connect only when first read, and an error status must come before our 200.
            with self._as_failure(traffic), carried_by(traffic.send):
                first = await anext(answer)
            async with contextlib.aclosing(self._chunks(first, answer, traffic)) as chunks:
                yield Reply(200, [_STREAM_HEADER if arguments.get("stream") else JSON_HEADER, *traffic.headers], chunks)

    async def aclose(self) -> None:
        await self._connections.aclose()

    def _read(self, call: UpstreamCall) -> tuple[str, Json]:
        if call.target.is_anthropics:
            raise cannot_speak_anthropic(self.name, "Only OpenAI's API is translated for it.")
        if call.method != "POST" or call.target.route not in fields.FIELDS:
            served = ", ".join(f"/v1/{route}" for route in fields.FIELDS)
            raise Failure.of(404, "unsupported_route", f"The provider {self.name} is served only for POST {served}.")
        try:
            return call.target.route, codec.load_object(call.body)
        except ValueError as error:
            raise Failure.of(400, "invalid_json", f"The request body cannot be read as JSON: {error}.") from error

    async def _chunks(self, first: bytes, rest: AsyncIterator[bytes], traffic: CallTraffic) -> AsyncGenerator[bytes]:
        yield first
        with self._as_failure(traffic):
            async for chunk in rest:
                if traffic.failure:
                    raise traffic.failure
                yield chunk

    @contextlib.contextmanager
    def _as_failure(self, traffic: CallTraffic) -> Iterator[None]:
        """The cause is left off, since litellm's errors quote requests and keys."""
        try:
            yield
        except Exception as error:  # litellm lets any type through.
            own = error if isinstance(error, Failure) else None
            failure = traffic.failure or own or faults.from_litellm(error, was_sent=traffic.began)
            failure.headers = list(dict([*traffic.headers, *failure.headers]).items())
            raise failure.redact([*self.settings.secrets, *traffic.keys]) from None


async def _ask(litellm: Any, route: str, arguments: Json, raw: RawReply) -> AsyncGenerator[bytes]:
    if route == fields.EMBEDDINGS:
        # OpenAI's SDKs ask for base64 by default, which few providers offer.
        as_base64 = arguments.pop("encoding_format", None) == "base64"
        yield rendering.embeddings(await litellm.aembedding(**arguments), as_base64=as_base64)
        return
    if route == fields.RESPONSES:
        result = await litellm.aresponses(**arguments, use_chat_completions_api=True)
        whole, events = rendering.response, rendering.response_events
    else:
        result = await litellm.acompletion(**arguments)
        whole, events = rendering.chat, rendering.chat_events
    if arguments.get("stream"):
        async for event in events(result, raw):
            yield event
    else:
        yield whole(result, raw)

"""The demo's upstream. It replays recorded or scripted samples, or asks a live API, and notes what it hands out."""

import contextlib
import itertools
import time
import uuid
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator, Sequence

from aiohttp import web

from gateway.demo.recording import MODEL, SCENES
from gateway.settings.schema import UpstreamSettings
from gateway.upstream.base import UpstreamCall
from gateway.upstream.http import HttpUpstream
from gateway.wire import codec, headers
from gateway.wire.apis.chat import CHAT
from gateway.wire.failures import Failure, invalid_reply
from gateway.wire.paths import parse_target
from gateway.wire.types import Json

_MAX_REPLY_BYTES = 2**22
_CHARS_PER_TOKEN = 4


class DemoUpstream:
    def __init__(self, live: HttpUpstream | None) -> None:
        self.url = ""
        self.samples: dict[str, list[str]] = defaultdict(list)
        self._live = live
        self._scripts: dict[tuple[str, str], Iterator[Json]] = {}
        self._cue: Iterator[Json] | None = None

    def script(self, model: str, question: str, messages: Sequence[Json]) -> Iterator[Json]:
        """From now on, calls with this model and question get these messages in turn."""
        self._scripts[model, question] = itertools.cycle(messages)
        return self._scripts[model, question]

    @contextlib.contextmanager
    def cued(self, model: str, question: str, messages: Sequence[Json]) -> Iterator[None]:
        """Like `script`, but in the block these messages also go to every call that has no script."""
        self._cue = self.script(model, question, messages)
        try:
            yield
        finally:
            self._cue = None

    async def answer(self, request: web.Request) -> web.Response:
        body = await request.json()
        question = CHAT.question(body).text
        if script := self._scripts.get((body.get("model"), question)) or self._cue:
            if error := (message := next(script)).get("error"):
                return web.json_response({"error": error}, status=message["status"])
            return web.json_response(_completion(body, message))
        try:
            completion = await self._ask(self._live, request) if self._live else self._replay(body, question)
            self.samples[question].append(CHAT.answer(completion).text)
        except Failure as failure:
            return web.Response(status=failure.status, body=failure.body, headers=failure.headers)
        return web.json_response(completion)

    def _replay(self, body: Json, question: str) -> Json:
        # A scene is found by its question alone, since that is all that the playground sends.
        recorded = next((scene.completions for scene in SCENES if scene.question == question), None)
        if not recorded or body.get("model") != MODEL:
            message = (
                "The demo only replays the samples of its own questions, each with the model that it was put to. "
                "To ask anything else, run `quorum demo --serve --upstream URL --model NAME`."
            )
            raise Failure.of(400, "not_recorded", message)
        return dict(recorded[len(self.samples[question]) % len(recorded)])

    async def _ask(self, live: HttpUpstream, request: web.Request) -> Json:
        sent = headers.to_upstream(request.headers.items())
        async with live.open(UpstreamCall("POST", parse_target(request.path, ""), sent, await request.read())) as reply:
            try:
                return codec.load_object(await reply.read(_MAX_REPLY_BYTES))
            except ValueError as error:
                raise invalid_reply("it is not JSON") from error


def _completion(body: Json, message: Json) -> Json:
    prompt, said = (len(codec.dumps(part)) // _CHARS_PER_TOKEN for part in (body["messages"], message))
    reason = "tool_calls" if "tool_calls" in message else "stop"
    return {
        "id": f"chatcmpl-{uuid.uuid4().hex}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": body["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {"prompt_tokens": prompt, "completion_tokens": said, "total_tokens": prompt + said},
    }


@contextlib.asynccontextmanager
async def open_upstream(live: UpstreamSettings | None) -> AsyncIterator[DemoUpstream]:
    async with contextlib.AsyncExitStack() as stack:
        live_api = await stack.enter_async_context(contextlib.aclosing(HttpUpstream(live))) if live else None
        upstream = DemoUpstream(live_api)
        app = web.Application()
        app.router.add_post("/v1/chat/completions", upstream.answer)
        runner = web.AppRunner(app, access_log=None)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        upstream.url = f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
        yield upstream

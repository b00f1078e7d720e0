"""The faulty upstream. Each request says, in its `soak` field, what to answer and how to fail."""

import asyncio
import json
import random

from aiohttp import web

from gateway.wire.apis.responses_stream import replay
from tests.support.gateway import PARIS
from tests.support.upstream import DONE, USAGE, chunk, completion, error, response, stream, tool_turn

FAULTS = ("429", "500", "503", "hung", "reset", "cut off", "not JSON", "endless")


class FaultyUpstream:
    """A handler for the scripted upstream. `open` holds the marker of each call in progress."""

    def __init__(self, seed):
        self.calls = 0
        self.open = []
        self._random = random.Random(seed)

    async def __call__(self, request):
        body = await request.json()
        order = body["soak"]
        self.calls += 1
        self.open.append(order["marker"])
        try:
            await asyncio.sleep(order["delay_s"])
            caller = "own" if "seed" in body else "probes"
            if order["fault"] and order["fault_on"] in (caller, "all"):
                return await _fail(request, order["fault"], order["marker"], body.get("stream"))
            return await self._answer(request, body, order["marker"], order["answers"])
        finally:
            self.open.remove(order["marker"])

    async def _answer(self, request, body, marker, answers):
        if request.path.endswith("/embeddings"):
            return web.json_response({"object": "list", "model": marker, "data": [{"embedding": [0.5] * 384}]})
        calls = [("look_up", {"ticket": marker, "page": page}) for page in (1, 2)] if answers == "tools" else []
        text = None if calls else f"{self._sentence(answers)} Your ticket is {marker}."
        is_responses = request.path.endswith("/responses")
        whole = _response(text, calls) if is_responses else tool_turn(*calls) if calls else completion(text)
        if not body.get("stream"):
            return web.json_response(whole)
        return await stream(*(_events(whole) if is_responses else _chunks(whole)))(request)

    def _sentence(self, answers):
        if answers == "conflict":
            return f"The treaty was signed in {self._random.randrange(1100, 1900)}."
        return self._random.choice(PARIS) if answers == "paraphrase" else PARIS[1]


def _response(text, calls):
    items = [
        {"id": f"fc_{at}", "type": "function_call", "call_id": f"c{at}", "name": name, "arguments": json.dumps(given)}
        for at, (name, given) in enumerate(calls)
    ]
    return response(text, items=items)


def _events(whole):
    return [event.encode().replace(b',"reliability":{}', b"") for event in replay(whole, {})]


def _chunks(whole):
    (choice,) = whole["choices"]
    message = choice["message"]
    deltas = [{"content": f"{word} "} for word in (message["content"] or "").split()]
    deltas += [{"tool_calls": [{"index": at, **call}]} for at, call in enumerate(message.get("tool_calls", ()))]
    ending = [chunk({}, choice["finish_reason"]), chunk(None, usage=USAGE), DONE]
    return [chunk({"role": "assistant"}), *map(chunk, deltas), *ending]


async def _fail(request, fault, marker, streamed):
    if fault.isdigit():
        return await error(int(fault), marker, headers={"retry-after": "1"} if fault == "429" else None)(request)
    if fault == "hung":
        await asyncio.Event().wait()
    if fault == "not JSON":
        return web.Response(text="<html>Welcome</html>")
    sent = web.StreamResponse(headers={"content-type": "text/event-stream" if streamed else "application/json"})
    if fault != "reset":
        await sent.prepare(request)
        await sent.write(b': ping\n\ndata: {"id": "' if streamed else b'{"id": "')
    while fault == "endless":
        await sent.write(b"x" * 2**14)
        await asyncio.sleep(0)
    request.transport.abort()
    return sent

"""Replies in Anthropic's and Gemini's own formats, for the scripted upstream.

A turn is made of parts: a text, a `Thought`, or a tool call as `(name, arguments)`.
"""

import itertools
import json
from dataclasses import dataclass

from aiohttp import web

from tests.support.upstream import stream

KEY = "held-provider-key"
_ids = itertools.count()


@dataclass
class Thought:
    text: str


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


class Format:
    """`before_end` is an event to wait for in a stream; `cut` leaves its ending out."""

    def upstream(self, server, **settings):
        url = server.url.removesuffix("/v1") + self.root
        return {"provider": self.provider, "url": url, "api_key": KEY, **settings}

    def says(self, *parts, before_end=None, cut=False):
        async def reply(request):
            if not await self.is_streamed(request):
                return web.json_response(self.whole(parts))
            body, ending = self.events(parts)
            return await stream(*body, *([before_end] if before_end else []), *([] if cut else ending))(request)

        return reply

    def fails(self, status, message, headers=None):
        async def reply(request):
            return web.json_response(self.error(status, message), status=status, headers=headers)

        return reply


class Anthropic(Format):
    provider, model, root, key_header = "anthropic", "claude-sonnet-4-5", "", "x-api-key"
    path = "/v1/messages"

    async def is_streamed(self, request):
        return (await request.json()).get("stream")

    def error(self, status, message):
        return {"type": "error", "error": {"type": "scripted_error", "message": message}}

    def whole(self, parts):
        return {
            "id": f"msg_{next(_ids)}",
            "type": "message",
            "role": "assistant",
            "model": self.model,
            "content": [self._block(part) for part in parts],
            "stop_reason": "tool_use" if any(isinstance(part, tuple) for part in parts) else "end_turn",
            "stop_sequence": None,
            "usage": {"input_tokens": 11, "output_tokens": 7},
        }

    def events(self, parts):
        whole = self.whole(parts)
        opening = {**whole, "content": [], "stop_reason": None, "usage": {"input_tokens": 11, "output_tokens": 1}}
        body = [self._event("message_start", message=opening)]
        for index, block in enumerate(whole["content"]):
            empty, deltas = self._pieces(block)
            body.append(self._event("content_block_start", index=index, content_block=block | empty))
            body += [self._event("content_block_delta", index=index, delta=delta) for delta in deltas]
            body.append(self._event("content_block_stop", index=index))
        stop = self._event("message_delta", delta={"stop_reason": whole["stop_reason"]}, usage={"output_tokens": 7})
        return body, [stop, self._event("message_stop")]

    def tool_results(self, body):
        return [block["content"] for block in body["messages"][-1]["content"] if block["type"] == "tool_result"]

    def _block(self, part):
        if isinstance(part, str):
            return {"type": "text", "text": part}
        if isinstance(part, Thought):
            return {"type": "thinking", "thinking": part.text, "signature": "c2lnbmVk"}
        return {"type": "tool_use", "id": f"toolu_{next(_ids)}", "name": part[0], "input": part[1]}

    def _pieces(self, block):
        if block["type"] == "text":
            return {"text": ""}, [{"type": "text_delta", "text": half} for half in _halves(block["text"])]
        if block["type"] == "thinking":
            deltas = [{"type": "thinking_delta", "thinking": half} for half in _halves(block["thinking"])]
            signature = {"type": "signature_delta", "signature": block["signature"]}
            return {"thinking": "", "signature": ""}, [*deltas, signature]
        halves = _halves(json.dumps(block["input"]))
        return {"input": {}}, [{"type": "input_json_delta", "partial_json": half} for half in halves]

    def _event(self, name, **fields):
        return f"event: {name}\ndata: {json.dumps({'type': name, **fields})}\n\n".encode()


class Gemini(Format):
    provider, model, root, key_header = "gemini", "gemini-2.5-flash", "/v1beta", "x-goog-api-key"
    path = f"/v1beta/models/{model}:generateContent"

    async def is_streamed(self, request):
        return request.path.endswith(":streamGenerateContent")

    def error(self, status, message):
        return {"error": {"code": status, "message": message, "status": "SCRIPTED"}}

    def whole(self, parts):
        usage = {"promptTokenCount": 11, "candidatesTokenCount": 7, "totalTokenCount": 18}
        return self._candidate(parts, finishReason="STOP") | {"usageMetadata": usage}

    def events(self, parts):
        pieces = [piece for part in parts for piece in (_halves(part) if isinstance(part, str) else [part])]
        return [self._candidate([piece]) for piece in pieces], [self.whole([""])]

    def tool_results(self, body):
        parts = body["contents"][-1]["parts"]
        results = [part.get("functionResponse") or part["function_response"] for part in parts]
        return [result["response"]["content"] for result in results]

    def _candidate(self, parts, **fields):
        content = {"role": "model", "parts": [self._part(part) for part in parts]}
        return {"candidates": [{"index": 0, "content": content, **fields}], "modelVersion": self.model}

    def _part(self, part):
        if isinstance(part, str):
            return {"text": part}
        if isinstance(part, Thought):
            return {"text": part.text, "thought": True}
        return {"functionCall": {"name": part[0], "args": part[1]}}


ANTHROPIC, GEMINI = Anthropic(), Gemini()

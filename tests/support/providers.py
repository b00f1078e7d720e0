"""Replies in Anthropic's, Gemini's and Bedrock's own formats, for the scripted upstream.

A turn is made of parts: a text, a `Thought`, an `Image`, or a tool call as `(name, arguments)`.
"""

import itertools
import json
import struct
import zlib
from dataclasses import dataclass

from aiohttp import web

from tests.support.upstream import stream

KEY = "held-provider-key"
_ids = itertools.count()


@dataclass
class Thought:
    text: str


@dataclass
class Image:
    data: str


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def _usual_reason(parts):
    return "tool_use" if any(isinstance(part, tuple) for part in parts) else "end_turn"


class Format:
    """`before_end` is an event to wait for in a stream; `cut` leaves its ending out; `reason` names that ending."""

    stream_type = "text/event-stream"

    def upstream(self, server, **settings):
        url = server.url.removesuffix("/v1") + self.root
        return {"provider": self.provider, "url": url, "api_key": KEY, **settings}

    def says(self, *parts, before_end=None, cut=False, reason=None, headers=None):
        async def reply(request):
            if not await self.is_streamed(request):
                return web.json_response(self.whole(parts, reason), headers=headers)
            body, ending = self.events(parts, reason)
            events = [*body, *([before_end] if before_end else []), *([] if cut else ending)]
            return await stream(*events, headers={"content-type": self.stream_type, **(headers or {})})(request)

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

    def whole(self, parts, reason):
        return {
            "id": f"msg_{next(_ids)}",
            "type": "message",
            "role": "assistant",
            "model": self.model,
            "content": [self._block(part) for part in parts],
            "stop_reason": reason or _usual_reason(parts),
            "stop_sequence": None,
            "usage": {"input_tokens": 11, "output_tokens": 7},
        }

    def events(self, parts, reason):
        whole = self.whole(parts, reason)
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

    def whole(self, parts, reason):
        usage = {"promptTokenCount": 11, "candidatesTokenCount": 7, "totalTokenCount": 18}
        return self._candidate(parts, finishReason=reason or "STOP") | {"usageMetadata": usage}

    def events(self, parts, reason):
        pieces = [piece for part in parts for piece in (_halves(part) if isinstance(part, str) else [part])]
        return [self._candidate([piece]) for piece in pieces], [self.whole([""], reason)]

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
        if isinstance(part, Image):
            return {"inlineData": {"mimeType": "image/png", "data": part.data}}
        return {"functionCall": {"name": part[0], "args": part[1]}}


class Bedrock(Format):
    provider, model, root = "bedrock", "amazon.nova-pro-v1:0", ""
    stream_type = "application/vnd.amazon.eventstream"

    def upstream(self, server, **settings):
        options = {"aws_region_name": "eu-west-1", "aws_access_key_id": "AKIDLOCAL", "aws_secret_access_key": KEY}
        return super().upstream(server, api_key=None, provider_options=options, **settings)

    async def is_streamed(self, request):
        return request.path.endswith("-stream")

    def error(self, status, message):
        return {"message": message}

    def whole(self, parts, reason):
        message = {"role": "assistant", "content": [self._block(part) for part in parts]}
        usage = {"inputTokens": 11, "outputTokens": 7, "totalTokens": 18}
        return {"output": {"message": message}, "stopReason": reason or _usual_reason(parts), "usage": usage}

    def events(self, parts, reason):
        whole = self.whole(parts, reason)
        body = [self._frame("messageStart", role="assistant")]
        for index, block in enumerate(whole["output"]["message"]["content"]):
            if call := block.get("toolUse"):
                block = {"toolUse": {"input": json.dumps(call.pop("input"))}}
                body.append(self._frame("contentBlockStart", contentBlockIndex=index, start={"toolUse": call}))
            body.append(self._frame("contentBlockDelta", contentBlockIndex=index, delta=block))
            body.append(self._frame("contentBlockStop", contentBlockIndex=index))
        stop = self._frame("messageStop", stopReason=whole["stopReason"])
        return body, [stop, self._frame("metadata", usage=whole["usage"], metrics={"latencyMs": 1})]

    def _block(self, part):
        if isinstance(part, str):
            return {"text": part}
        return {"toolUse": {"toolUseId": f"tooluse_{next(_ids)}", "name": part[0], "input": part[1]}}

    def _frame(self, event, **fields):
        named = {":event-type": event, ":content-type": "application/json", ":message-type": "event"}
        head = b"".join(
            bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
            for name, value in named.items()
        )
        payload = json.dumps(fields).encode()
        lengths = struct.pack(">II", len(head) + len(payload) + 16, len(head))
        frame = lengths + struct.pack(">I", zlib.crc32(lengths)) + head + payload
        return frame + struct.pack(">I", zlib.crc32(frame))


ANTHROPIC, GEMINI, BEDROCK = Anthropic(), Gemini(), Bedrock()

"""Renders litellm's results as the bytes that OpenAI would send."""

import base64
import itertools
import struct
import uuid
from collections.abc import AsyncIterator, Iterator
from typing import Any

from gateway.upstream.providers.raw_reply import RawReply
from gateway.wire import codec
from gateway.wire.failures import Failure
from gateway.wire.sse import Event
from gateway.wire.types import Json

_LAST_EVENTS = ("response.completed", "response.incomplete")
_IMAGE = "image_generation_call"
_INCOMPLETE = {"length": "max_output_tokens", "content_filter": "content_filter"}


def chat(result: Any, raw: RawReply) -> bytes:
    raw.require_usable()
    completion = _plain(result)
    for choice in completion["choices"]:
        choice["finish_reason"] = raw.shortfall(choice["index"]) or choice["finish_reason"]
        _number_images(choice["message"], itertools.count())
    return codec.dumps(completion)


def response(result: Any, raw: RawReply) -> bytes:
    raw.require_usable()
    body = _plain(result)
    kinds = [item["type"] for item in body["output"]]
    # litellm leaves out the text of a reply that has images.
    if _IMAGE in kinds and "message" not in kinds and raw.text:
        said = {"type": "message", "id": f"msg_{uuid.uuid4()}", "role": "assistant", "status": "completed"}
        content = [{"type": "output_text", "text": raw.text, "annotations": []}]
        body["output"].insert(kinds.index(_IMAGE), {**said, "content": content})
    _mark_shortfall(body, raw)
    return codec.dumps(body)


def embeddings(result: Any, *, as_base64: bool) -> bytes:
    body = _plain(result)
    for item in body["data"] if as_base64 else ():
        vector = item["embedding"]
        item["embedding"] = base64.b64encode(struct.pack(f"<{len(vector)}f", *vector)).decode()
    return codec.dumps(body)


async def chat_events(stream: Any, raw: RawReply) -> AsyncIterator[bytes]:
    choices: dict[int, _StreamedChoice] = {}
    async for item in stream:
        raw.require_usable()
        chunk = _plain(item, exclude_none=True)
        for choice in chunk["choices"]:
            if choice.setdefault("finish_reason", None):
                _require_ending(stream)
                choice["finish_reason"] = raw.shortfall(choice["index"]) or choice["finish_reason"]
            choices.setdefault(choice["index"], _StreamedChoice()).tidy(choice)
        yield Event(codec.dumps(chunk)).encode()
    raw.require_usable()
    _require_ending(stream)
    yield Event(b"[DONE]").encode()


async def response_events(stream: Any, raw: RawReply) -> AsyncIterator[bytes]:
    numbers = itertools.count()
    done: dict[int, Json] = {}
    async for item in stream:
        raw.require_usable()
        events = [event := _plain(item, exclude_none=True)]
        if event["type"] == "response.output_item.done":
            done[event["output_index"]] = event["item"]
        elif event["type"] in _LAST_EVENTS:
            _require_ending(stream.litellm_custom_stream_wrapper)
            _mark_shortfall(event["response"], raw)
            if event["response"]["status"] == "incomplete":
                event["type"] = "response.incomplete"
            events = [*_add_images(event["response"], done), event]
        for event in events:
            yield Event(codec.dumps(event | {"sequence_number": next(numbers)}), event["type"].encode()).encode()


def _add_images(body: Json, done: dict[int, Json]) -> list[Json]:
    """litellm has no events for images, and in its last event they take the place of the text that it streamed."""
    images = [item for item in body["output"] if item["type"] == _IMAGE]
    if not images:
        return []
    ended = {item["id"]: item for item in body["output"]}
    body["output"] = [*(ended.get(item["id"], item) for _, item in sorted(done.items())), *images]
    return [
        {"type": f"response.output_item.{step}", "output_index": index, "item": image | fields}
        for index, image in enumerate(images, len(done))
        for step, fields in (("added", {"status": "in_progress", "result": None}), ("done", {}))
    ]


def _mark_shortfall(body: Json, raw: RawReply) -> None:
    if shortfall := raw.shortfall(0):
        body.update(status="incomplete", incomplete_details={"reason": _INCOMPLETE[shortfall]})


def _number_images(message: Json, numbers: Iterator[int]) -> None:
    """litellm gives every image the index 0, and the SDK joins the data of entries that share an index."""
    for image in message.get("images") or ():
        image["index"] = next(numbers)


class _StreamedChoice:
    """Fits deltas to the SDK's accumulator, which joins a repeated `role` and raises on a list sent in pieces."""

    def __init__(self) -> None:
        self._began = False
        self._thinking: list[Json] = []
        self._image_numbers = itertools.count()

    def tidy(self, choice: Json) -> None:
        delta = choice["delta"]
        delta.pop("role", None)
        if not self._began:
            delta["role"], self._began = "assistant", True
        _number_images(delta, self._image_numbers)
        codec.as_object(delta.get("provider_specific_fields")).pop("thinking_blocks", None)
        for piece in delta.pop("thinking_blocks", ()):
            self._add_thinking(piece)
        if choice["finish_reason"] and self._thinking:
            delta["thinking_blocks"] = self._thinking

    def _add_thinking(self, piece: Json) -> None:
        piece.pop("index", None)
        last = self._thinking[-1] if self._thinking else {}
        if last.get("type") == piece.get("type") == "thinking" and not last.get("signature"):
            text, more = last.get("thinking", ""), piece.get("thinking", "")
            # The piece that carries the signature may repeat the whole text.
            last.update(piece, thinking=text if piece.get("signature") and more == text else text + more)
        else:
            self._thinking.append(piece)


def _require_ending(stream: Any) -> None:
    """For some providers, litellm ends a cut stream with a `finish_reason` of its own making."""
    if not (stream.received_finish_reason or stream.intermittent_finish_reason or stream.received_any_finish_reason):
        raise Failure.of(502, "upstream_disconnected", "The provider's stream ended before its answer was complete.")


def _plain(result: Any, *, exclude_none: bool = False) -> Json:
    # pydantic's warnings would quote the answer.
    plain: Json = result.model_dump(mode="json", by_alias=True, exclude_none=exclude_none, warnings=False)
    return plain

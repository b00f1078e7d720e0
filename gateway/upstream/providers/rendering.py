"""litellm's results as the bytes that OpenAI would send."""

import base64
import struct
from collections.abc import AsyncIterator
from typing import Any

from gateway.wire import codec
from gateway.wire.failures import Failure
from gateway.wire.sse import Event
from gateway.wire.types import Json


def whole(result: Any) -> bytes:
    return codec.dumps(_plain(result))


def embeddings(result: Any, *, as_base64: bool) -> bytes:
    body = _plain(result)
    for item in body["data"] if as_base64 else ():
        vector = item["embedding"]
        item["embedding"] = base64.b64encode(struct.pack(f"<{len(vector)}f", *vector)).decode()
    return codec.dumps(body)


async def chat_events(stream: Any) -> AsyncIterator[bytes]:
    choices: dict[int, _Choice] = {}
    async for item in stream:
        chunk = _plain(item, exclude_none=True)
        for choice in chunk["choices"]:
            if choice.setdefault("finish_reason", None):
                _require_ending(stream)
            choices.setdefault(choice["index"], _Choice()).tidy(choice)
        yield Event(codec.dumps(chunk)).encode()
    _require_ending(stream)
    yield Event(b"[DONE]").encode()


async def response_events(stream: Any) -> AsyncIterator[bytes]:
    async for item in stream:
        event = _plain(item, exclude_none=True)
        if event["type"] in ("response.completed", "response.incomplete"):
            _require_ending(stream.litellm_custom_stream_wrapper)
        yield Event(codec.dumps(event), event["type"].encode()).encode()


class _Choice:
    """Fits deltas to the SDK's accumulator, which joins a repeated `role` and raises on a list sent in pieces."""

    def __init__(self) -> None:
        self._began = False
        self._thinking: list[Json] = []

    def tidy(self, choice: Json) -> None:
        delta = choice["delta"]
        delta.pop("role", None)
        if not self._began:
            delta["role"], self._began = "assistant", True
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

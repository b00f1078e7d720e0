"""Messages streams: a message as events, and events as a message. The SDKs skip an event that has no name."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator

from gateway.wire import codec
from gateway.wire.apis.messages.errors import status_of
from gateway.wire.codec import as_count, as_object, as_objects, as_text, as_written
from gateway.wire.failures import JSON_HEADER, Failure, invalid_reply
from gateway.wire.sse import Event
from gateway.wire.types import Json

PING = Event(b'{"type":"ping"}', b"ping")

_ENDING = ("stop_reason", "stop_sequence", "stop_details")
_GROWING = {"text_delta": "text", "thinking_delta": "thinking", "input_json_delta": "partial_json"}
"""For each kind of delta that adds a piece, this gives the field that holds the piece."""


def replay(message: Json, report: Json) -> list[Event]:
    """The report is on `message_delta`, and on the first event's message, from which the SDKs build the final one."""
    ending = {name: message.get(name) for name in _ENDING}
    started = {**message, **dict.fromkeys(_ENDING), "content": [], "reliability": report}
    steps: list[Json] = [{"type": "message_start", "message": started}]
    for index, block in enumerate(as_objects(message.get("content"))):
        opened, deltas = _taken_apart(block)
        steps.append({"type": "content_block_start", "index": index, "content_block": opened})
        steps += ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        steps.append({"type": "content_block_stop", "index": index})
    usage = {"output_tokens": 0, **as_object(message.get("usage"))}
    steps += [
        {"type": "message_delta", "delta": ending, "usage": usage, "reliability": report},
        {"type": "message_stop"},
    ]
    return [Event(codec.dumps(step), step["type"].encode()) for step in steps]


def _taken_apart(block: Json) -> tuple[Json, list[Json]]:
    """Return the block as it opens, and its deltas. A kind that has no deltas comes whole."""
    kind = as_text(block.get("type"))
    if kind.endswith("tool_use"):
        return {**block, "input": {}}, [
            {"type": "input_json_delta", "partial_json": as_written(block.get("input", {}))}
        ]
    if kind == "thinking":
        # The client sends the signature back with the next turn, and the API refuses a block without it.
        deltas = [{"type": f"{name}_delta", name: as_text(block.get(name))} for name in ("thinking", "signature")]
        return {**block, "thinking": "", "signature": ""}, deltas
    if kind == "text":
        cited: list[Json] = [{"type": "citations_delta", "citation": it} for it in as_objects(block.get("citations"))]
        opened = {**block, "text": "", **({"citations": []} if cited else {})}
        return opened, [*cited, {"type": "text_delta", "text": as_text(block.get("text"))}]
    return block, []


class Reader:
    def __init__(self) -> None:
        self.ended = False
        self._message: Json = {}
        self._blocks: defaultdict[int, Json] = defaultdict(dict)
        self._pieces: defaultdict[tuple[int, str], list[str]] = defaultdict(list)

    def feed(self, event: Event) -> bool:
        try:
            fields = codec.load_object(event.data)
        except ValueError as error:
            raise invalid_reply(f"an event of its stream is not JSON ({error})") from error
        if fields.get("error"):
            raise Failure(status_of(as_object(fields["error"])), event.data, [JSON_HEADER])
        index, delta = as_count(fields.get("index")), as_object(fields.get("delta"))
        match fields.get("type"):
            case "message_start":
                self._message = as_object(fields.get("message"))
            case "content_block_start":
                self._blocks[index] = as_object(fields.get("content_block"))
            case "content_block_delta":
                self._grow(index, delta)
            case "message_delta":
                # Its counts are totals. One that it leaves out, or gives as null, stays as the first event had it.
                counts = {name: it for name, it in as_object(fields.get("usage")).items() if it is not None}
                self._message |= {**delta, "usage": {**as_object(self._message.get("usage")), **counts}}
            case "message_stop":
                self.ended = True
        return self.ended or bool(self._message.get("stop_reason"))

    def completion(self) -> Json:
        if not self._message.get("stop_reason"):
            raise invalid_reply("its stream ended before the answer did")
        return {**self._message, "content": list(self._whole_blocks())}

    def close_with(self, closing: list[Event], report: Json) -> list[Event]:
        finish, *rest = closing
        return [Event(codec.dumps({**codec.load_object(finish.data), "reliability": report}), finish.name), *rest]

    def _grow(self, index: int, delta: Json) -> None:
        block, kind = self._blocks[index], as_text(delta.get("type"))
        if field := _GROWING.get(kind):
            self._pieces[index, field].append(as_text(delta.get(field)))
        elif kind == "citations_delta":
            block["citations"] = [*as_objects(block.get("citations")), delta.get("citation")]
        else:  # A signature or a compaction's summary comes whole.
            block |= {name: value for name, value in delta.items() if name != "type"}

    def _whole_blocks(self) -> Iterator[Json]:
        for index, opened in sorted(self._blocks.items()):
            block = dict(opened)
            for field in ("text", "thinking"):
                if pieces := self._pieces.get((index, field)):
                    block[field] = as_text(block.get(field)) + "".join(pieces)
            if written := "".join(self._pieces.get((index, "partial_json"), ())):
                block["input"] = written
                with contextlib.suppress(ValueError):  # `max_tokens` can cut it, and the checks still read what came.
                    block["input"] = codec.loads(written)
            yield block

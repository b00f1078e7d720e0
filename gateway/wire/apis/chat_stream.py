"""Chat-completion streams: a completion as chunks, and chunks as a completion."""

from typing import Any

from gateway.wire import codec
from gateway.wire.codec import as_count, as_object, as_objects
from gateway.wire.failures import JSON_HEADER, Failure, invalid_reply
from gateway.wire.sse import Event
from gateway.wire.types import Json

DONE = Event(b"[DONE]")

# Some providers repeat these in every delta; they name a thing, and are not pieces of a text.
_WHOLE_STRINGS = frozenset({"role", "type", "id", "name", "format", "finish_reason"})


def replay(completion: Json, report: Json, *, with_usage: bool) -> list[Event]:
    """Each field of a message is sent once, because SDKs join repeated strings and refuse repeated lists."""
    shared = {key: value for key, value in completion.items() if key not in ("choices", "usage", "reliability")}
    shared |= {"object": "chat.completion.chunk"} | ({"usage": None} if with_usage else {})
    chunks: list[Json] = []
    for index, choice in enumerate(as_objects(completion.get("choices"))):
        delta = dict(as_object(choice.get("message")))
        role = delta.pop("role", None) or "assistant"
        calls = as_objects(delta.get("tool_calls"))
        if calls:
            delta["tool_calls"] = [{**call, "index": position} for position, call in enumerate(calls)]
        extras = {key: value for key, value in choice.items() if key not in ("message", "logprobs")}
        finish_reason = choice.get("finish_reason") or ("tool_calls" if calls else "stop")
        unfinished = {"index": index, "logprobs": None, "finish_reason": None}
        parts = [
            {**unfinished, "delta": {"role": role}},
            {**unfinished, "delta": delta, "logprobs": choice.get("logprobs")},
            {**extras, **unfinished, "delta": {}, "finish_reason": finish_reason},
        ]
        chunks += [{**shared, "choices": [part]} for part in parts]
    chunks[-1]["reliability"] = report
    if with_usage:
        chunks.append({**shared, "choices": [], "usage": completion.get("usage")})
    return [*(Event(codec.dumps(chunk)) for chunk in chunks), DONE]


class Reader:
    def __init__(self) -> None:
        self.ended = False
        self._fields: Json = {}
        self._choices: dict[int, Json] = {}

    def feed(self, event: Event) -> bool:
        if event.data.startswith(DONE.data):
            self.ended = True
            return True
        chunk = _parse(event)
        if chunk.get("error"):
            raise Failure(502, event.data, [JSON_HEADER])
        self._fields |= {key: value for key, value in chunk.items() if value}
        for part in as_objects(chunk.get("choices")):
            _merge(self._choices.setdefault(as_count(part.get("index")), {}), part)
        return self._finished()

    def completion(self) -> Json:
        if not self._finished():
            raise invalid_reply("its stream ended before the answer did")
        choices = []
        for index, merged in sorted(self._choices.items()):
            choice = _joined(merged)
            message = {"role": "assistant", "content": None, **as_object(choice.pop("delta", None))}
            for call in as_objects(message.get("tool_calls")):
                call.pop("index", None)
            choices.append({**choice, "index": index, "message": message})
        return {**self._fields, "object": "chat.completion", "choices": choices}

    def close_with(self, closing: list[Event], report: Json) -> list[Event]:
        finish, *rest = (event for event in closing if not event.data.startswith(DONE.data))
        return [Event(codec.dumps({**_parse(finish), "reliability": report})), *rest, DONE]

    def _finished(self) -> bool:
        return bool(self._choices) and all(choice.get("finish_reason") for choice in self._choices.values())


class _Pieces(list[str]):
    """A text that is still growing; joining once keeps a long stream linear."""


def _parse(event: Event) -> Json:
    try:
        return codec.load_object(event.data)
    except ValueError as error:
        raise invalid_reply(f"a chunk of its stream is not JSON ({error})") from error


def _merge(into: Json, delta: Json) -> None:
    for key, value in delta.items():
        held = into.get(key)
        if isinstance(value, str) and key not in _WHOLE_STRINGS:
            if not isinstance(held, _Pieces):
                held = into[key] = _Pieces()
            held.append(value)
        elif isinstance(value, dict):
            into[key] = as_object(held)
            _merge(into[key], value)
        elif isinstance(value, list):
            into[key] = held if type(held) is list else []
            if key == "tool_calls":
                _merge_calls(into[key], as_objects(value))
            else:
                into[key].extend(value)
        elif value or held is None:
            into[key] = value


def _merge_calls(calls: list[Json], deltas: list[Json]) -> None:
    for delta in deltas:
        call = next((call for call in reversed(calls) if call.get("index") == delta.get("index")), None)
        # Some providers give every parallel call the same index, or none; a new id still marks a new call.
        if call is None or (delta.get("id") and call.get("id") not in (None, delta["id"])):
            call = {}
            calls.append(call)
        _merge(call, delta)


def _joined(value: Any) -> Any:
    if isinstance(value, _Pieces):
        return "".join(value)
    if isinstance(value, dict):
        return {key: _joined(item) for key, item in value.items()}
    return [_joined(item) for item in value] if isinstance(value, list) else value

"""Responses streams: a response as events, and events as a response."""

from collections.abc import Iterator

from gateway.wire import codec
from gateway.wire.codec import as_count, as_object, as_objects, as_text
from gateway.wire.failures import JSON_HEADER, Failure, invalid_reply
from gateway.wire.sse import Event
from gateway.wire.types import Json

_Step = tuple[str, Json]

_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")
# For each type of item or part, this gives the field that grows and the name of its events.
_GROWING = {
    "function_call": ("arguments", "function_call_arguments"),
    "custom_tool_call": ("input", "custom_tool_call_input"),
    "output_text": ("text", "output_text"),
    "refusal": ("refusal", "refusal"),
    "reasoning_text": ("text", "reasoning_text"),
    "summary_text": ("text", "reasoning_summary_text"),
}
# For each list of parts, this gives the name of their events and the name of their index.
_PART_LISTS = {"summary": ("reasoning_summary_part", "summary_index"), "content": ("content_part", "content_index")}


def replay(response: Json, report: Json) -> list[Event]:
    unsaid: Json = {"status": "in_progress", "output": [], "usage": None, "incomplete_details": None}
    started = {"response": {key: value for key, value in {**response, **unsaid}.items() if key != "output_text"}}
    steps: list[_Step] = [("created", started), ("in_progress", started)]
    for index, item in enumerate(as_objects(response.get("output"))):
        steps += _item_steps(item, index)
    ending = response["status"] if response.get("status") in ("incomplete", "failed") else "completed"
    steps.append((ending, _reporting({"response": response}, report)))
    events = ({"type": f"response.{name}", "sequence_number": at, **fields} for at, (name, fields) in enumerate(steps))
    return [Event(codec.dumps(event), event["type"].encode()) for event in events]


class Reader:
    """The last event should hold the whole response. Some backends leave its output empty, so items are kept too."""

    def __init__(self) -> None:
        self._last: Json | None = None
        self._items: dict[int, Json] = {}
        self._unfinished: set[int] = set()

    @property
    def ended(self) -> bool:
        return self._last is not None

    def feed(self, event: Event) -> bool:
        try:
            fields = codec.load_object(event.data)
        except ValueError as error:
            raise invalid_reply(f"an event of its stream is not JSON ({error})") from error
        if fields.get("type") == "error" or fields.get("error"):
            raise Failure(502, codec.dumps({"error": fields.get("error") or fields}), [JSON_HEADER])
        kind, index = fields.get("type"), as_count(fields.get("output_index", len(self._items)))
        if kind in _LAST_EVENTS:
            self._last = fields
        elif kind == "response.output_item.done":
            self._items[index] = as_object(fields.get("item"))
            self._unfinished.discard(index)
        elif as_text(kind).endswith((".added", ".delta")) and index not in self._items:
            self._unfinished.add(index)
        return self.ended

    def completion(self) -> Json:
        if self._last is None:
            raise invalid_reply("its stream ended before the answer did")
        response = as_object(self._last.get("response"))
        if not response.get("output") and self._unfinished and self._last["type"] == "response.completed":
            raise invalid_reply("its stream never gave the whole of an item that it began")
        return {**response, "output": response.get("output") or [item for _, item in sorted(self._items.items())]}

    def close_with(self, closing: list[Event], report: Json) -> list[Event]:
        last = {**(self._last or {}), "response": self.completion()}
        return [Event(codec.dumps(_reporting(last, report)), closing[-1].name)]


def _reporting(last: Json, report: Json) -> Json:
    """Put the report on the event, for callers that read events, and on the response, for `get_final_response()`."""
    return {**last, "response": {**as_object(last.get("response")), "reliability": report}, "reliability": report}


def _item_steps(item: Json, index: int) -> Iterator[_Step]:
    lists = [key for key in _PART_LISTS if isinstance(item.get(key), list)]
    status = {"status": "in_progress"} if item.get("status") else {}
    opened: Json = {**_emptied(item), **{key: [] for key in lists}, **status}
    place = {"item_id": item.get("id"), "output_index": index}
    yield "output_item.added", {"output_index": index, "item": opened}
    for key in lists:
        name, index_name = _PART_LISTS[key]
        for position, part in enumerate(as_objects(item[key])):
            within = {**place, index_name: position}
            yield f"{name}.added", {**within, "part": _emptied(part)}
            yield from _growth_steps(part, within)
            yield f"{name}.done", {**within, "part": part}
    yield from _growth_steps(item, place)
    yield "output_item.done", {"output_index": index, "item": item}


def _emptied(thing: Json) -> Json:
    if (kind := as_text(thing.get("type"))) not in _GROWING:
        return thing
    return {**thing, _GROWING[kind][0]: "", **{key: [] for key in ("annotations", "logprobs") if key in thing}}


def _growth_steps(thing: Json, place: Json) -> Iterator[_Step]:
    if (kind := as_text(thing.get("type"))) not in _GROWING:
        return
    field, name = _GROWING[kind]
    whole = as_text(thing.get(field))
    logprobs = {"logprobs": thing.get("logprobs") or []} if kind == "output_text" else {}
    yield f"{name}.delta", {**place, "delta": whole, **logprobs}
    for position, note in enumerate(as_objects(thing.get("annotations"))):
        yield f"{name}.annotation.added", {**place, "annotation_index": position, "annotation": note}
    yield f"{name}.done", {**place, field: whole, **logprobs, **({"name": thing["name"]} if "name" in thing else {})}

"""The Responses format."""

import re
import time
from dataclasses import replace

from gateway.errors import RequestError
from gateway.wire import codec, content
from gateway.wire.apis import responses_stream
from gateway.wire.codec import as_object, as_objects, as_text, as_written
from gateway.wire.failures import invalid_reply
from gateway.wire.side_effects import brings_provider_tools, side_effect_of
from gateway.wire.sse import KEEP_ALIVE, Event
from gateway.wire.types import Answer, Json, Question, ToolCall, Usage
from gateway.wire.usage import usage_of

_ONE_OFFS = ("mcp_", "code_interpreter_", "image_generation_", "shell_call_output", "program")
"""An output item whose type begins like this shows that the provider ran a tool which did more than read."""
_REFUSAL_ID = re.compile(r"resp_rel_[0-9a-f]+_(.*)")


class Responses:
    route = "responses"
    max_temperature = 2.0
    keep_alive = KEEP_ALIVE
    stream_reader = responses_stream.Reader

    def accept(self, request: Json) -> Json:
        if not isinstance(request.get("input"), str | list | None):
            raise RequestError(400, "invalid_request", "`input` must be a text or a list of items.", param="input")
        if refusal := _REFUSAL_ID.fullmatch(as_text(request.get("previous_response_id"))):
            # The upstream never saw our refusal, so the conversation goes on from the turn before it.
            rest = {key: value for key, value in request.items() if key != "previous_response_id"}
            return {**rest, "previous_response_id": refusal[1]} if refusal[1] else rest
        return request

    def question(self, request: Json) -> Question:
        return content.question_of(request, self.messages(request), as_object(request.get("text")).get("format"))

    def with_question(self, request: Json, text: str) -> Json:
        return {**request, "input": content.with_last_user_text(_items(request), text, "input_text")}

    def side_request(self, request: Json, text: str) -> Json:
        kept: Json = {key: request[key] for key in ("model", "max_output_tokens") if key in request}
        return {**kept, "input": text, "store": False}

    def judge_request(self, model: str, instructions: str, text: str, schema: Json | None) -> Json:
        asked = {"format": {"type": "json_schema", "name": "reply", "schema": schema, "strict": False}}
        request = {"model": model, "instructions": instructions, "input": text, "store": False}
        return {**request, "text": asked} if schema else request

    def messages(self, request: Json) -> list[Json]:
        rules = [{"role": "system", "content": request["instructions"]}] if request.get("instructions") else []
        return [*rules, *map(_as_message, as_objects(_items(request)))]

    def with_history(self, request: Json, history: list[int | Json]) -> Json:
        items = [*([None] if request.get("instructions") else []), *as_objects(_items(request))]
        chosen = (items[part] if isinstance(part, int) else part for part in history)
        return {**request, "input": [item for item in chosen if item is not None]}

    def holds_history(self, request: Json) -> bool:
        return not (request.get("previous_response_id") or request.get("conversation"))

    def why_once(self, request: Json) -> str | None:
        return side_effect_of(request, request.get("input"))

    def leaves_provider_tools(self, request: Json) -> bool:
        return brings_provider_tools([item for item in as_objects(request.get("input")) if "tools" in item])

    def hides_tools(self, request: Json) -> bool:
        return not self.holds_history(request) or bool(side_effect_of({**request, "background": None}, _items(request)))

    def continues(self, request: Json) -> str:
        return as_text(request.get("previous_response_id"))

    def is_stored(self, request: Json) -> bool:
        return request.get("store") is not False

    def answer(self, completion: Json) -> Answer:
        items = _output(completion)
        messages = [item for item in items if item.get("type") == "message"]
        # A message in the phase `commentary` is a preamble, and is the answer only where there is no other.
        final = [message for message in messages if message.get("phase") != "commentary"]
        return self._answer_of(completion, items, final or messages)

    def _answer_of(self, completion: Json, items: list[Json], messages: list[Json]) -> Answer:
        parts = [part for message in messages for part in as_objects(message.get("content"))]
        refusal = "".join(as_text(part.get("refusal")) for part in parts)
        return Answer(
            text="".join(as_text(part.get("text")) for part in parts) or refusal,
            tool_calls=tuple(map(_tool_call, filter(_is_for_the_client, items))),
            refused=bool(refusal),
            complete=completion.get("status") in ("completed", None),
            is_one_off=content.has_media(parts)
            or any(as_text(item.get("type")).startswith(_ONE_OFFS) for item in items),
            citations=content.cited_urls([note for part in parts for note in as_objects(part.get("annotations"))]),
        )

    def answers(self, completion: Json) -> list[Answer]:
        """The answer here includes any preamble, and the calls that the client is asked to approve."""
        if completion.get("status") in ("queued", "in_progress"):
            return []
        items = _output(completion)
        answer = self._answer_of(completion, items, [item for item in items if item.get("type") == "message"])
        to_approve = [item for item in items if item.get("type") == "mcp_approval_request"]
        thoughts = [item for item in items if item.get("type") == "reasoning"]
        parts = [part for item in thoughts for key in ("summary", "content") for part in as_objects(item.get(key))]
        reasoning = "\n".join(as_text(part.get("text")) for part in parts)
        return [replace(answer, tool_calls=(*answer.tool_calls, *map(_tool_call, to_approve)), reasoning=reasoning)]

    def with_text(self, completion: Json, text: str) -> Json:
        items = as_objects(completion["output"])
        first = next(item for item in items if item.get("type") == "message")
        said = {**first, "content": [{"type": "output_text", "text": text, "annotations": [], "logprobs": []}]}
        output = [said if item is first else item for item in items if item is first or item.get("type") != "message"]
        return {**completion, "output": output, **({"output_text": text} if "output_text" in completion else {})}

    def usage(self, completion: Json) -> Usage:
        return usage_of(completion, "input_tokens", "output_tokens")

    def refusal(self, request: Json, completion: Json, message: str, report_id: str) -> Json:
        """The refusal gets a new id. With the sample's, the client could fetch the withheld text from the upstream."""
        parts: list[Json] = [{"type": "refusal", "refusal": message}]
        if not self.question(request).structured:  # The SDK parses every text part of a structured reply as JSON.
            parts.insert(0, {"type": "output_text", "text": message, "annotations": [], "logprobs": []})
        item = {"id": f"msg_{report_id}", "type": "message", "role": "assistant", "status": "completed"}
        return {
            **{key: completion.get(key) for key in ("model", "usage", "tools", "tool_choice", "parallel_tool_calls")},
            "id": f"resp_{report_id}_{as_text(request.get('previous_response_id'))}",
            "object": "response",
            "created_at": int(time.time()),
            "status": "completed",
            "output": [{**item, "content": parts}],
        }

    def events(self, request: Json, completion: Json, report: Json) -> list[Event]:
        return responses_stream.replay(completion, report)

    def error_event(self, error: Json) -> Event:
        """The format's own error event is flat, but the SDK raises only on a nested `error`, so it has both."""
        flat = {key: error["error"].get(key) for key in ("code", "message", "param")}
        return Event(codec.dumps({**error, **flat, "type": "error", "sequence_number": 0}), b"error")


def _output(completion: Json) -> list[Json]:
    if not isinstance(completion.get("output"), list):
        raise invalid_reply("it has no output")
    return as_objects(completion["output"]) if completion.get("status") != "failed" else []


def _items(request: Json) -> list[object]:
    given = request.get("input")
    return [{"role": "user", "content": given}] if isinstance(given, str) else given or []


def _is_for_the_client(item: Json) -> bool:
    kind = as_text(item.get("type"))
    return kind in ("function_call", "custom_tool_call") or (kind.endswith("_call") and bool(item.get("call_id")))


def _tool_call(item: Json) -> ToolCall:
    given = next((item[key] for key in ("arguments", "input", "action", "actions", "operation") if item.get(key)), "")
    name = as_text(item.get("name")) or as_text(item.get("type")).removesuffix("_call")
    return ToolCall(name, as_written(given), as_text(item.get("namespace")))


def _as_message(item: Json) -> Json:
    """Turn an item into a chat message. One that chat has no form for, such as reasoning, stays without a role."""
    kind = as_text(item.get("type"))
    if kind.endswith("_call_output"):
        output = item.get("output")
        text = codec.text_of(output) or (codec.dumps(output).decode() if output else "")
        is_mixed = codec.text_of(output) and any("text" not in part for part in as_objects(output))
        return {"role": "tool", "tool_call_id": item.get("call_id"), "content": output if is_mixed else text}
    if _is_for_the_client(item):
        call = _tool_call(item)
        function = {"name": call.name, "arguments": call.arguments}
        made = {"id": item.get("call_id"), "type": "function", "function": function}
        return {"role": "assistant", "tool_calls": [made]}
    return item


RESPONSES = Responses()

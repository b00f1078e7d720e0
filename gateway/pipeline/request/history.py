"""What a record keeps of the turns before a request, and of the agent's run that it belongs to."""

import hashlib
import json
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from itertools import accumulate, takewhile

from gateway.pipeline.exchange import Exchange
from gateway.recording.records import History, shortened
from gateway.recording.runs import Position
from gateway.wire import codec
from gateway.wire.apis.chat import tool_calls_of
from gateway.wire.codec import as_object, as_objects, as_text, text_of
from gateway.wire.types import Json, ToolCall
from gateway.wire.written.history import RESULTS, with_native_calls

_MAX_TURNS = 8
_MAX_RESULTS = 16
_MAX_NAME_CHARS = 200
_SPEAKERS = ("user", "assistant", "tool", "function")
_SESSION_FIELDS = ("prompt_cache_key", "user", "safety_identifier")
_SESSION_METADATA = ("user_id", "session_id", "conversation_id", "thread_id")
"""Other metadata may change from turn to turn."""


def history_of(exchange: Exchange, answer: Json | None) -> History:
    """`answer` is the completion that the client got, if it got one."""
    question, api, asked = exchange.question, exchange.api, exchange.asked
    if not (question.earlier or question.later or question.tools):
        return History({}, question.instructions)
    messages = _said(api.messages(asked), exchange)
    last = max((at for at, message in enumerate(messages) if message["role"] == "user"), default=0)
    texts: Json = {}
    if last:
        texts["conversation"] = list(map(_turn, messages[max(0, last - _MAX_TURNS) : last]))
        texts["turns_left_out"] = max(0, last - _MAX_TURNS)
    if results := list(_latest_results(messages))[-_MAX_RESULTS:]:
        texts["tool_results"] = results
    first_call = _first_call(messages)
    # A call that the request forces is a way to get JSON, and starts no run.
    if not first_call and answer and not question.forced_tool:
        first_call = _first_call(_said(_as_messages(exchange, answer), exchange))
    if not (first_call and messages and api.holds_history(asked)):
        return History(texts, question.instructions)
    task = next((text_of(message.get("content")) for message in messages if message["role"] == "user"), "")
    position = _position(exchange, messages, [task, first_call], was_answered=answer is not None)
    return History(texts | {"task": shortened(task)}, question.instructions, position)


def _said(messages: Sequence[Json], exchange: Exchange) -> list[Json]:
    return [it for it in with_native_calls(messages, exchange.question.tools) if it.get("role") in _SPEAKERS]


def _as_messages(exchange: Exchange, completion: Json) -> list[Json]:
    """The completion as the next request will show it. Each API reads its own field, and a Messages reply is one."""
    said = [choice.get("message") for choice in as_objects(completion.get("choices"))[:1]] or [completion]
    return exchange.api.messages({"messages": said, "input": completion.get("output")})


def _turn(message: Json) -> Json:
    calls = (f"{call.name}({call.arguments})" for call in tool_calls_of(message))
    role = "tool" if message["role"] == "function" else message["role"]
    return {"role": role, "text": shortened(text_of(message.get("content")) or "\n".join(calls))}


def _calls(message: Json) -> list[tuple[str, ToolCall]]:
    """Each call with its id. One that is written in text, or in the old `function_call`, has none."""
    if message["role"] != "assistant":
        return []
    ids = [as_text(call.get("id")) for call in as_objects(message.get("tool_calls"))]
    return list(zip([*ids, ""], tool_calls_of(message), strict=False))


def _latest_results(messages: list[Json]) -> Iterator[Json]:
    brought = list(takewhile(lambda it: it["role"] != "assistant", reversed(messages)))[::-1]
    turn = takewhile(lambda it: it["role"] == "assistant", reversed(messages[: len(messages) - len(brought)]))
    waiting = OrderedDict(enumerate(call for message in list(turn)[::-1] for call in _calls(message)))
    results = (
        (as_text(message.get("tool_call_id")), result)
        for message in brought
        if message["role"] != "user"
        for result in (message[RESULTS] if isinstance(message.get(RESULTS), list) else [message.get("content")])
    )
    # A run's page pairs results with calls by their order, and parallel calls may be answered in any.
    places = {call_id: at for at, (call_id, _) in reversed(waiting.items()) if call_id}
    for call_id, result in sorted(results, key=lambda it: places.get(it[0], len(waiting))):
        at = places[call_id] if places.get(call_id) in waiting else next(iter(waiting), 0)
        name = waiting.pop(at)[1].name if waiting else ""
        yield {"name": shortened(name, _MAX_NAME_CHARS), "text": shortened(text_of(result))}


def _first_call(messages: list[Json]) -> list[str] | None:
    found = ([call_id, call.name, _normal(call.arguments)] for it in messages for call_id, call in _calls(it))
    return next(found, None)


def _normal(arguments: str) -> str:
    """A client may send the arguments back with other spacing, or in another order."""
    try:
        return json.dumps(json.loads(arguments), sort_keys=True)
    except (ValueError, RecursionError):
        return arguments


def _position(exchange: Exchange, messages: list[Json], start: list[object], *, was_answered: bool) -> Position:
    account, asked, metadata = exchange.account, exchange.asked, as_object(exchange.asked.get("metadata"))
    session = [*map(asked.get, _SESSION_FIELDS), *map(metadata.get, _SESSION_METADATA)]
    opening = _chained("", [account.client and account.client.name, account.agent, session, start])
    calls = [[[call_id, call.name, call.arguments] for call_id, call in _calls(it)] for it in messages]
    texts = ([it["role"], text_of(it.get("content")), made] for it, made in zip(messages, calls, strict=True))
    by_text = list(accumulate(texts, _chained, initial=""))[1:]
    by_calls = list(accumulate(calls, lambda digest, made: _chained(digest, made) if made else digest, initial=""))[1:]
    return Position(opening, by_text, by_calls, was_answered)


def _chained(digest: str, value: object) -> str:
    return hashlib.sha256(codec.dumps([digest, value])).hexdigest()[:16]

"""Recorded agent runs as Messages requests of real size, and the samples that the provider gives for each."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from benchmarks.long_prompts.provider import BYTES_PER_TOKEN
from gateway.wire.types import Json

_MARK = {"cache_control": {"type": "ephemeral"}}
_FILLER = "Follow the team's conventions, and keep each change small. "


class Turn(NamedTuple):
    request: Json
    reply: list[Json]


def turns_of(run: Json, pad_tokens: int) -> Iterator[Turn]:
    """The recordings lack the tools' definitions, for which the padding stands. The marks move as Claude Code's do."""
    system, *rest = run["messages"]
    names = sorted({call["function"]["name"] for message in rest for call in message.get("tool_calls") or ()})
    tools = [{"name": name, "input_schema": {"type": "object"}} for name in names or ["think"]]
    fixed = {"tools": tools, "system": [_text(_padding(pad_tokens)), _text(system["content"]) | _MARK]}
    history: list[Json] = []
    for message in rest:
        role, blocks = "assistant" if message["role"] == "assistant" else "user", _blocks(message)
        if role == "assistant" and history:
            *earlier, last = history
            marked = {**last, "content": [*last["content"][:-1], last["content"][-1] | _MARK]}
            yield Turn({**fixed, "messages": [*earlier, marked]}, blocks)
        history.append({"role": role, "content": blocks})


def cold_question(tokens: int) -> Turn:
    document = _text(f"{_padding(tokens)} The lease ends on 30 June 2031.") | _MARK
    asked = [{"role": "user", "content": [document, _text("When does the lease end?")]}]
    return Turn({"system": [_text("Answer briefly.")], "messages": asked}, [_text("It ends on 30 June 2031.")])


def dissent(reply: list[Json]) -> list[Json]:
    """A sample of the same length that does something else: it calls another tool."""
    arguments = {"note": _padding(len(json.dumps(reply)) // BYTES_PER_TOKEN)}
    return [{"type": "tool_use", "id": "toolu_other", "name": "escalate_ticket", "input": arguments}]


def _blocks(message: Json) -> list[Json]:
    if message["role"] == "tool":
        return [{"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": message["content"]}]
    calls = [
        {
            "type": "tool_use",
            "id": it["id"],
            "name": it["function"]["name"],
            "input": json.loads(it["function"]["arguments"]),
        }
        for it in message.get("tool_calls") or ()
    ]
    return [_text(message["content"] or "..."), *calls] if message["content"] or not calls else calls


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def _padding(tokens: int) -> str:
    return _FILLER * (tokens * BYTES_PER_TOKEN // len(_FILLER))

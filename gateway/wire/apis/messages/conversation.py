"""A Messages conversation as chat messages, and back. One user message may hold tools' results and a person's words."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from gateway.wire.apis.messages.tools import call_in
from gateway.wire.codec import as_object, as_objects, as_text, text_of
from gateway.wire.types import Json

_REMINDER = re.compile(r"\s*<(system[\w-]{0,40})>")
"""An agent's own program adds notes in such a tag to the user's turn. They are no question, and start no new task."""


class _Part(NamedTuple):
    """The blocks that make one chat message."""

    chat_role: str
    holder: Json | None
    """The message that holds them, without its content. None for the request's `system`."""
    blocks: list[Json]


def as_chat(request: Json) -> list[Json]:
    return list(map(_as_message, _parts(request)))


def rearranged(request: Json, history: list[int | Json]) -> Json:
    parts = list(_parts(request))
    chosen = (
        parts[it] if isinstance(it, int) else _Part(it["role"], {"role": it["role"]}, _blocks(it["content"]))
        for it in history
    )
    return _with_parts(request, chosen)


def with_last_user_text(request: Json, text: str) -> Json:
    parts = list(_parts(request))
    at = max(index for index, part in enumerate(parts) if part.chat_role == "user")
    kept = [block for block in parts[at].blocks if block.get("type") != "text"]
    parts[at] = parts[at]._replace(blocks=[*kept, {"type": "text", "text": text}])
    return _with_parts(request, parts)


def _with_parts(request: Json, parts: Iterable[_Part]) -> Json:
    """The results of one turn's calls must come in one message, so neighbours with the same role are joined."""
    turns = groupby((part for part in parts if part.holder), key=lambda part: part.holder or {})
    messages = [{**holder, "content": [block for part in same for block in part.blocks]} for holder, same in turns]
    return {**request, "messages": messages}


def _parts(request: Json) -> Iterator[_Part]:
    if request.get("system"):
        yield _Part("system", None, _blocks(request["system"]))
    for message in as_objects(request["messages"]):
        role, blocks = as_text(message.get("role")), _blocks(message.get("content"))
        holder = {name: value for name, value in message.items() if name != "content"}
        if role != "user":
            yield _Part(role, holder, blocks)
            continue
        for speaker, same in groupby(blocks, key=_speaker):
            together = list(same)
            groups = [[block] for block in together] if speaker == "tool" else [together]
            yield from (_Part(speaker, holder, group) for group in groups)


def _blocks(content: object) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else as_objects(content)


def _speaker(block: Json) -> str:
    if block.get("type") == "tool_result":
        return "tool"
    text, at = as_text(block.get("text")), 0
    while (tag := _REMINDER.match(text, at)) and (end := text.find(f"</{tag[1]}>", tag.end())) >= 0:
        at = end + len(f"</{tag[1]}>")
    return "system" if at and not text[at:].strip() else "user"


def _as_message(part: _Part) -> Json:
    if part.chat_role == "tool":
        result = part.blocks[0] if part.blocks else {}  # A client may name this role itself, with no blocks.
        return {"role": "tool", "tool_call_id": result.get("tool_use_id"), "content": _said(result.get("content"))}
    calls = [_as_call(block) for block in part.blocks if block.get("type") == "tool_use"]
    said = _said([block for block in part.blocks if block.get("type") != "tool_use"])
    return {"role": part.chat_role, "content": said, **({"tool_calls": calls} if calls else {})}


def _as_call(block: Json) -> Json:
    call = call_in(block)
    return {"id": block.get("id"), "type": "function", "function": {"name": call.name, "arguments": call.arguments}}


def _said(content: object) -> list[Json]:
    """A cache mark moves on with each turn, and would make a repeated result look new, so it is left out."""
    return [
        {"type": "text", "text": text} if (text := _text_in(block)) else {**block, "cache_control": None}
        for block in _blocks(content)
    ]


def _text_in(block: Json) -> str:
    source = as_object(block.get("source"))
    if block.get("type") == "document":
        return as_text(source.get("data")) if source.get("type") == "text" else text_of(source.get("content"))
    return text_of(block.get("content")) if block.get("type") == "search_result" else as_text(block.get("text"))

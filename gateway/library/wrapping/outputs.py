"""Reads what an agent returned as an answer that can be scored."""

import json
from collections.abc import Mapping
from dataclasses import fields as dataclass_fields
from dataclasses import is_dataclass
from typing import Any

from pydantic_core import to_jsonable_python

from gateway.wire.apis.chat import CHAT
from gateway.wire.apis.messages.api import MESSAGES
from gateway.wire.apis.responses import RESPONSES
from gateway.wire.codec import text_of
from gateway.wire.types import Answer, Json, ToolCall


class StreamedPieces(list[Any]):
    """Everything that a generator or a stream yielded, in order."""


def read_output(output: object) -> Answer:
    """Raises `TypeError` for an object that holds no data, since its `repr` would say nothing about the answer."""
    if isinstance(output, str | None):
        return Answer(output or "")
    if isinstance(output, StreamedPieces):
        if odd := [type(piece).__name__ for piece in output if not isinstance(piece, str | None)]:
            raise TypeError(f"an agent that streams should yield pieces of text; got {odd[0]}")
        return Answer("".join(filter(None, output)))
    if hasattr(output, "answer") and not callable(output.answer):  # It may be a property.
        output = {name: getattr(output, name, None) for name in ("answer", "findings", "citations")}
    if (fields := _fields_of(output)) is None:
        return Answer(_as_text(output))
    if fields.get("object") in ("chat.completion", "response"):
        return (CHAT if "choices" in fields else RESPONSES).answer(fields)
    if "answer" in fields:
        findings, citations = (_texts(fields.get(name)) for name in ("findings", "citations"))
        return Answer(_as_text(fields["answer"]), findings=findings, citations=citations)
    if "content" in fields and fields.get("role") == "assistant":
        is_anthropics = isinstance(fields["content"], list) and not fields.get("tool_calls")
        return MESSAGES.answer(fields) if is_anthropics else CHAT.answer({"choices": [{"message": fields}]})
    if "content" in fields and fields.get("type") in ("ai", "AIMessageChunk"):  # LangChain's message.
        calls = tuple(ToolCall(call["name"], _as_text(call["args"])) for call in fields.get("tool_calls") or ())
        content = fields["content"]
        parts = (
            [{"text": part} if isinstance(part, str) else part for part in content]
            if isinstance(content, list)
            else content
        )
        return Answer(text_of(parts), calls)
    return Answer(_as_text(fields))


def _fields_of(output: Any) -> Json | None:
    if isinstance(output, Mapping):
        return dict(output)
    if hasattr(output, "model_dump"):
        return dict(output.model_dump())
    if hasattr(output, "_asdict"):
        return dict(output._asdict())
    if is_dataclass(output) and not isinstance(output, type):
        return {field.name: getattr(output, field.name) for field in dataclass_fields(output)}
    return {name: value for name, value in getattr(output, "__dict__", {}).items() if name[0] != "_"} or None


def _texts(items: object) -> tuple[str, ...] | None:
    return None if items is None else tuple(map(_as_text, items if isinstance(items, list | tuple) else [items]))


def _as_text(value: object) -> str:
    data = to_jsonable_python(value, fallback=_nested)
    return data or "" if isinstance(data, str | None) else json.dumps(data, ensure_ascii=False)


def _nested(value: object) -> Any:
    if hasattr(value, "tolist"):  # NumPy's numbers and arrays.
        return value.tolist()
    if (fields := _fields_of(value)) is None:
        raise TypeError(f"an agent should return text, a mapping or a model object; got {type(value).__name__}")
    return fields

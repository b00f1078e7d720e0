"""Gives an answer the tool calls that its text makes."""

from collections.abc import Callable
from dataclasses import replace

from gateway.text.reasoning import without_reasoning
from gateway.wire.types import Answer
from gateway.wire.written.calls import Tools, may_hold_calls, written_calls


def with_written_calls(answer: Answer, tools: Callable[[], Tools]) -> Answer:
    """Beside native calls, a client runs none from the text."""
    text = answer.text
    if answer.tool_calls or not may_hold_calls(text) or not (found := written_calls(without_reasoning(text), tools())):
        return answer
    remarks, at = [], 0
    for start, end, _ in found:
        remarks += [text[at:start], " " * (end - max(at, start))]
        at = end
    calls = tuple(call for written in found for call in written.calls)
    return replace(answer, tool_calls=calls, beside_calls="".join([*remarks, text[at:]]).rstrip())

"""Reads the history of an agent that acts in text, and gets its results as user messages."""

import re
from collections.abc import Sequence

from gateway.wire.codec import as_objects, text_of
from gateway.wire.types import Json
from gateway.wire.written.calls import Tools, may_hold_calls, written_calls

RESULTS = "quorum_results"
"""A user message that brings results has this key, with one for each call that it answers."""
ON_THE_LOOP_CHARS = 100_000
"""This much text can be read without holding up the event loop."""

_WRAPPED = re.compile(r"<(tool_response|tool_result|function_results?)>")
_LABEL = re.compile(r"\A\s*+(?:Observation ?\d{0,3}:|OBSERVATION:|\[[^\n]{1,500}?\] Result:)")
_SURROUNDINGS = "<environment_details>"
"""Cline and its forks add the time and the tokens used to each result, which would make it look new."""


def with_native_calls(messages: Sequence[Json], tools: Tools, max_chars: float = float("inf")) -> list[Json]:
    """Every message keeps its position. Calls are added to it, and a user message with results becomes a tool's.

    Calls are looked for in at most `max_chars` of the assistant's text, the newest first.
    """
    written: dict[int, list[Json]] = {}
    for at, message in reversed(list(enumerate(messages))):
        if message.get("role") == "assistant" and not message.get("tool_calls"):
            text = text_of(message.get("content"))
            if len(text) <= max_chars and may_hold_calls(text):
                written[at], max_chars = _calls_in(text, tools), max_chars - len(text)
    if not any(written.values()):
        return list(messages)
    read, waiting, asked = [], 0, ""
    for at, message in enumerate(messages):
        role = message.get("role")
        if role == "assistant":
            calls = written.get(at, [])
            message, waiting = {**message, "tool_calls": calls} if calls else message, len(calls)
        elif role in ("tool", "function"):
            waiting = max(0, waiting - 1)
        elif role == "user":
            said = text_of(message.get("content"))
            if waiting and said != asked:  # A person who asks again has not run the call.
                media = [part for part in as_objects(message.get("content")) if "text" not in part]
                results = [[{"text": it}, *media] if media else it for it in _results_in(said, waiting)]
                message, waiting = {**message, "role": "tool", RESULTS: results}, waiting - len(results)
            else:
                waiting, asked = 0, said
        read.append(message)
    return read


def _calls_in(text: str, tools: Tools) -> list[Json]:
    written = written_calls(text.rpartition("</think>")[2], tools)
    calls = (call for it in written for call in it.calls)
    return [{"type": "function", "function": {"name": it.name, "arguments": it.arguments}} for it in calls]


def _results_in(said: str, waiting: int) -> list[str]:
    said = said.partition(_SURROUNDINGS)[0]
    if not (tag := _WRAPPED.search(said)):
        return [_LABEL.sub("", said).strip(), *[""] * (waiting - 1)]  # There is no telling which part is whose.
    return [part.partition(f"</{tag[1]}>")[0].strip() for part in said.split(tag[0], waiting)[1:]]

"""Reads a conversation as an agent's steps."""

from collections import OrderedDict, deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gateway.checks.loops.results import digest
from gateway.wire import codec
from gateway.wire.apis.chat import tool_calls_of
from gateway.wire.codec import text_of
from gateway.wire.content import tools_of
from gateway.wire.types import Json
from gateway.wire.written.history import RESULTS, with_native_calls

_ATTACHMENTS = ("image", "image_url", "input_image", "input_audio", "file", "input_file")


class AgentStep(NamedTuple):
    name: str
    arguments: str
    result: str


class Round(NamedTuple):
    """One turn's tool calls with their results. A user's message is a round with no steps, and starts a new task."""

    steps: list[AgentStep]
    end: int
    """The position after its last message. No call is open there, so the history can be cut."""


def read_rounds(messages: Sequence[Json]) -> Iterator[Round]:
    waiting: OrderedDict[str, deque[tuple[str, str]]] = OrderedDict()
    steps: list[AgentStep] = []
    end = 0
    for at, message in enumerate(with_native_calls(messages, tools_of({}, messages))):
        role = message.get("role")
        if role in ("tool", "function"):
            results = message.get(RESULTS)
            for result in results if isinstance(results, list) else [message.get("content")]:
                # Without an id, a result answers the oldest open call. With an unknown one, only a call that has none.
                call_id = str(message.get("tool_call_id") or next(iter(waiting), None))
                call_id = call_id if call_id in waiting else "None"
                if calls := waiting.get(call_id):
                    steps.append(AgentStep(*calls.popleft(), _result(result)))
                    end = at + 1
                    if not calls:
                        del waiting[call_id]
            continue
        if steps and (role == "user" or not waiting or message.get("tool_calls")):
            yield Round(steps, end)
            steps = []
            waiting.clear()
        if role == "user":
            waiting.clear()
            yield Round([], at + 1)
        elif role == "assistant":
            ids = [str(call.get("id") or None) for call in codec.as_objects(message.get("tool_calls"))]
            for call_id, call in zip([*ids, "None"], tool_calls_of(message), strict=False):
                waiting.setdefault(call_id, deque()).append((call.name, call.arguments))
    if steps:
        yield Round(steps, end)


def _result(content: object) -> str:
    """An image has no text, but a new one is a new result."""
    if isinstance(content, str | None):
        return content or ""
    parts = codec.as_objects(content)
    if not parts or not all("text" in part or part.get("type") in _ATTACHMENTS for part in parts):
        return codec.dumps(content).decode()
    attached = [f"[attachment {digest(codec.dumps(part).decode()).hex()}]" for part in parts if "text" not in part]
    return "\n".join(filter(None, [text_of(content), *attached]))

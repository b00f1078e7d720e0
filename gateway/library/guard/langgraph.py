"""A LangGraph node that finds loops, and replaces the looping history with a briefing."""

from typing import Any

from gateway.checks.loops.acting import MAX_RESETS, watch
from gateway.checks.loops.detector import Loop
from gateway.checks.loops.distilling import GO_ON, distil
from gateway.checks.loops.history import read_rounds
from gateway.errors import QuorumError
from gateway.settings.checks import LoopWatch


class LoopError(QuorumError):
    """The agent loops again after its last reset."""

    def __init__(self, loop: Loop) -> None:
        super().__init__(f"The agent still loops after {MAX_RESETS} resets: {loop.evidence}")
        self.loop = loop


def guard_node(state: Any, *, window: int = 5, entropy_threshold: float = 1.5) -> dict[str, Any]:
    """Put this node between the tools and the model. It keeps no state, so one graph can serve many threads."""
    from langchain_core.messages import RemoveMessage, convert_to_openai_messages
    from langgraph.graph.message import REMOVE_ALL_MESSAGES

    messages: list[Any] = []
    originals: list[Any] = []
    for original in state["messages"] if isinstance(state, dict) else state.messages:
        converted = convert_to_openai_messages([original])
        messages += converted
        # Reusing the original message keeps its id and provider's fields. One that was split up cannot be reused.
        originals += [original] if len(converted) == 1 else converted
    loop = watch(messages, LoopWatch(window=window, entropy_threshold=entropy_threshold)).loop
    if loop is None:
        return {}
    said = [message["content"] for message in messages if message["role"] == "user"]
    if said[-MAX_RESETS:] == [GO_ON] * MAX_RESETS:
        raise LoopError(loop)
    steps = enumerate((step for turn in read_rounds(messages) for step in turn.steps), start=1)
    kept = [
        originals[part] if isinstance(part, int) else part for part in distil(messages, len(messages), steps, [loop])
    ]
    return {"messages": [RemoveMessage(id=REMOVE_ALL_MESSAGES), *kept]}

"""Tells the tools that the client runs from those that Anthropic runs."""

from collections.abc import Iterator

from gateway.wire.codec import as_object, as_objects, as_text, as_written
from gateway.wire.types import Json, ToolCall

_RUN_BY_THE_CLIENT = ("custom", "bash_", "text_editor_", "computer_", "browser_toolset_", "memory_", "wait_")
"""A tool's type ends in a date. Anthropic keeps adding tools that it runs, so any other type counts as one."""
_TOOL_SEARCH = "tool_search_tool_"
"""Anthropic runs it, but it only looks through the request's own tools."""


def offered(request: Json) -> Iterator[Json]:
    """The request's tools, and those that a `tool_addition` block defines in the middle of the conversation."""
    yield from as_objects(request.get("tools"))
    for message in as_objects(request["messages"]):
        for block in as_objects(message.get("content")):
            if block.get("type") == "tool_addition" and (tool := as_object(block.get("tool")).get("definition")):
                yield as_object(tool)


def is_harmless(tool: Json) -> bool:
    return as_text(tool.get("type") or "custom").startswith((*_RUN_BY_THE_CLIENT, _TOOL_SEARCH))


def shows_provider_acted(block: Json) -> bool:
    is_providers = block.get("type") in ("server_tool_use", "mcp_tool_use")
    return is_providers and not as_text(block.get("name")).startswith(_TOOL_SEARCH)


def call_in(block: Json) -> ToolCall:
    return ToolCall(as_text(block.get("name")), as_written(block.get("input", {})), as_text(block.get("toolset_name")))

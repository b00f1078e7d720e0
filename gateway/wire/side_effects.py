"""Finds what makes a request unsafe to send twice: anything that the provider does beside writing an answer.

Providers keep adding tools that they run themselves, so the lists here name what is known to be harmless.
"""

from collections.abc import Iterator

from gateway.wire.codec import as_object, as_objects, as_text
from gateway.wire.types import Json

_CLIENT_TOOLS = ("function", "custom", "apply_patch", "local_shell", "computer", "computer_use_preview")
_HARMLESS_ITEMS = (
    *("message", "reasoning", "compaction", "item_reference"),
    # These three bring tools, which are judged one by one.
    *("additional_tools", "tool_search_output", "configuration_update"),
)
_HARMLESS_REFERENCES = ("msg_", "rs_", "cmp_", "fc_", "fco_", "ctc_", "ctco_", "ws_", "fs_", "ci_", "ig_")
"""The ids of messages, reasoning, summaries and past calls begin like this. Any other stored item may bring tools."""
_PROVIDER_WORK = (
    # These are OpenAI's. A stored `prompt` may bring tools that the gateway cannot see.
    *("web_search_options", "conversation", "background", "prompt", "multi_agent"),
    # With these, xAI, OpenRouter, Anthropic, Alibaba, Azure and Groq switch on tools outside `tools`.
    *("search_parameters", "plugins", "mcp_servers", "container", "enable_search", "enable_code_interpreter"),
    *("data_sources", "compound_custom", "search_settings"),
)


def side_effect_of(request: Json, history: object) -> str | None:
    """Say what the provider would do again on a second call, in words for an error message."""
    for name in _PROVIDER_WORK:
        if request.get(name) not in (None, False, "", []):
            return f"the provider acts on `{name}`"
    if as_object(request.get("prompt_cache_options")).get("prewarm"):
        return "`prompt_cache_options.prewarm` asks for no answer"
    chosen = as_object(request.get("tool_choice")).get("type", "function")
    are_clients = all(map(_is_clients, _tools_in(request.get("tools"))))
    if chosen not in (*_CLIENT_TOOLS, "allowed_tools", "shell") or not are_clients:
        return "it offers a tool that the provider may run"
    return "an item of its input lets the provider run a tool" if brings_provider_tools(history) else None


def brings_provider_tools(history: object) -> bool:
    """Whether messages or input items add, approve or resume a tool that the provider runs."""
    return not all(map(_is_harmless, as_objects(history)))


def tools_offered(request: Json, history: object) -> Iterator[Json]:
    for holder in (request, *as_objects(history)):
        for tool in _tools_in(holder.get("tools") or holder.get("functions")):
            yield from as_objects(tool.get("tools")) or [tool]  # A namespace stands for its members.


def _tools_in(given: object) -> list[Json]:
    """A `configuration_update` has its lists under `add`, `replace` and `remove`."""
    if isinstance(given, dict):
        return [tool for change, tools in given.items() if change != "remove" for tool in as_objects(tools) or [given]]
    return as_objects(given)


def _is_clients(tool: Json) -> bool:
    match tool.get("type"):
        case None:  # Gemini's own tools have no type either: `{"googleSearch": {}}`.
            return "function" in tool or "name" in tool
        case "namespace":
            return all(map(_is_clients, _tools_in(tool.get("tools"))))
        case "shell":
            return as_object(tool.get("environment")).get("type") == "local"
        case "web_search":  # Codex offers it on every turn. Without that access it only reads OpenAI's own index.
            return tool.get("external_web_access") is False
        case "tool_search":
            return tool.get("execution") == "client"
    return tool["type"] in _CLIENT_TOOLS


def _is_harmless(item: Json) -> bool:
    kind = as_text(item.get("type")) or ("message" if "role" in item or "id" not in item else "item_reference")
    if kind == "item_reference":
        return as_text(item.get("id")).startswith(_HARMLESS_REFERENCES)
    resumes_a_program = as_object(item.get("caller")).get("type", "direct") != "direct"
    is_known = "role" in item or kind in _HARMLESS_ITEMS or kind.endswith(("_call", "_call_output"))
    return is_known and not resumes_a_program and all(map(_is_clients, _tools_in(item.get("tools"))))

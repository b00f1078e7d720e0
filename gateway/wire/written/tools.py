"""Finds the tools that a prompt describes in words, where the request has no `tools` for them."""

import re
from collections.abc import Iterable

NAME = r"[A-Za-z_][\w.-]{0,63}+"

_ACTION = re.compile(
    r"(?:read|write|replace|edit|apply|insert|append|create|update|delete|remove|move|execute|run|search|find|list"
    r"|get|fetch|send|str_replace)_(?!(?:result|response|item|summary|output|term)s?$)\w+"
    # These first words are as often nouns, as in `<web_page>` and `<use_case>`, so only whole names count.
    r"|web_(?:search|fetch)|open_(?:file|url)|use_mcp_tool|access_mcp_resource|browser_action"
)
_TARGETS = frozenset({"path", "file", "file_path", "command", "diff", "regex", "query", "url", "tool_name"})
_IN_JSON = re.compile(rf"""name["']: ?["']({NAME})["'],\s*+["'](?:description|parameters)["']""")
_IN_REACT = re.compile(r"one of \[([\w., -]{1,2000}+)\]")
_UNDER_HEADING = re.compile(rf"# ({NAME})\s*+Description:")
_TAG = re.compile(rf"<({NAME})>")


def tools_described(prompt: str) -> list[str]:
    names: list[str] = []
    if "Action Input" in prompt:
        names += (name.strip() for listed in _IN_REACT.findall(prompt) for name in listed.split(","))
    if any(word in prompt for word in ("tool", "Tool", "TOOL", "function")):
        names += _IN_JSON.findall(prompt) if "parameters" in prompt else ()
        headed = set(_UNDER_HEADING.findall(prompt))
        names += (tag for tag in dict.fromkeys(_TAG.findall(prompt)) if tag in headed or names_an_action(tag))
    return names


def names_an_action(tag: str) -> bool:
    """`<read_file>` does something, where `<person>` and `<search_results>` are data."""
    return bool(_ACTION.fullmatch(tag))


def names_a_target(arguments: Iterable[str]) -> bool:
    return not _TARGETS.isdisjoint(arguments)

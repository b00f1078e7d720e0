"""What a tool call does, as far as its name and arguments show."""

import json
import re
from functools import lru_cache
from typing import NamedTuple

from gateway.checks.loops.results import digest
from gateway.wire import codec

_READ_CHARS = 2000
"""Only this much of a call's text is searched, though its `key` covers all of it."""
_MAX_OTHERS = 20
_COMMAND_KEYS = ("command", "cmd", "commands", "script")
_NOT_SETTINGS = (*_COMMAND_KEYS, "description", "explanation", "justification", "thought")
_EDITS = frozenset({"edit", "editor", "write", "patch", "replace", "fix"})
_CHANGES = _EDITS | {"insert", "append", "modify", "change", "update", "save", "create"}
"""The verbs beyond `_EDITS` make a call an edit only if it names a file."""
_QUERIES = frozenset({"search", "query", "find", "lookup", "retrieve", "grep", "rg", "sql"})
_QUERY_KEYS = frozenset({"query", "queries", "q", "question", "keyword", "keywords", "term", "terms", "pattern", "sql"})
_WAITS = frozenset({"sleep", "wait", "poll"})
_NOTES = frozenset({"think", "thinking", "sequentialthinking", "reflect", "plan", "todo", "todos", "scratchpad"})
_NOTE_FILLERS = frozenset({"write", "update", "sequential", "tool"})
_SHELLS = frozenset({"bash", "sh", "zsh", "shell", "terminal"})

_NAME_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_WORD = re.compile(r"['\"]?\w(?:[\w./@-]*\w)?")
_PRELUDE = re.compile(r"\s*(?:(?:cd [^;&\n]{1,200}(?:&&|;|\n)|sudo |\w{1,60}=\S{0,200} |(?:ba|z)?sh -l?c ['\"]?)\s*)*")
_SLEEP = re.compile(r"sleep[ (]\d")
_REDIRECT = re.compile(r"(?:\s>>?|\btee(?: -a)? ) ?['\"]?(?!/dev/)([\w./-]+)")
_PATCHED = re.compile(r"^(?:\*\*\* \w{1,10} File:|\+\+\+) (\S+)", re.MULTILINE)
_IN_PLACE = re.compile(r"(?:sed|perl)(?: -\w{1,8}){0,3} -p?i")
_PATH = re.compile(r"(?<!\S)([\w./-]{1,200}\.[a-z]\w{0,7})(?=\s*(?:$|&&|;|\|))")

_Leaf = tuple[str, str]
_canonical = json.JSONEncoder(sort_keys=True, check_circular=False).encode


class ToolAction(NamedTuple):
    key: bytes
    """The key is equal for equal calls, whatever the order and spacing of their arguments."""
    program: str
    """The program of a shell command, or else the tool's name."""
    edited: str | None
    """The file that the call changes. It is empty for an edit that names none, and None for any other call."""
    query: str
    """What the call searches for. It is empty for a call that is no search."""
    words: frozenset[str]
    """The query's words, and each other argument as one word."""
    waits: bool

    @property
    def is_edit(self) -> bool:
        return self.edited is not None


def read_call(name: str, arguments: str) -> ToolAction:
    try:
        given = codec.loads(arguments or "{}")
    except ValueError:
        given = arguments
    named, fields = _name_parts(name[:_READ_CHARS]), codec.as_object(given)
    command = next((fields[key] for key in _COMMAND_KEYS if key in fields), given if named & _SHELLS else None)
    if isinstance(command, str | list) and not named & _CHANGES:
        settings = [leaf for key in sorted(fields) if key not in _NOT_SETTINGS for leaf in _leaves(fields[key], key)]
        line = command if isinstance(command, str) else " ".join(value for _, value in _leaves(command))
        return _read_command(name, line, settings)
    leaves = _leaves(given)
    key = digest(name + _canonical(given))
    if named & _CHANGES and command != "view" and ((file := _file_of(leaves)) or named & _EDITS):
        return ToolAction(key, name, file, "", frozenset(), waits=False)
    asked = [leaf for leaf in leaves if leaf[0] in _QUERY_KEYS]
    if not asked and named & _QUERIES and leaves:
        asked = [max(leaves, key=lambda leaf: len(leaf[1]))]
    query = " ".join(value for _, value in asked)[:_READ_CHARS]
    words = _words(query, [leaf for leaf in leaves[:_MAX_OTHERS] if leaf not in asked])
    return ToolAction(
        key, name, None, query, words, waits=bool(named & _WAITS or _SLEEP.search(arguments, 0, _READ_CHARS))
    )


def is_note(name: str) -> bool:
    """Whether the tool only takes down the model's own thoughts or plan."""
    named = _name_parts(name[:_READ_CHARS]) - _NOTE_FILLERS
    return bool(named) and named <= _NOTES


def _read_command(name: str, line: str, settings: list[_Leaf]) -> ToolAction:
    key = digest(f"{name} {settings} {line.strip()}")
    line = _PRELUDE.sub("", line[:_READ_CHARS], count=1)
    program = (line.split(maxsplit=1) or [name])[0].rpartition("/")[2]
    edited = _edited_by_command(program, line)
    query = line if program in _QUERIES else ""
    waits = edited is None and bool(program in _WAITS or _SLEEP.search(line))
    return ToolAction(key, program, edited, query, _words(query, settings[:_MAX_OTHERS]), waits)


@lru_cache(maxsize=256)
def _name_parts(name: str) -> frozenset[str]:
    return frozenset(map(str.lower, _NAME_PART.findall(name)))


def _words(query: str, others: list[_Leaf]) -> frozenset[str]:
    if not query:
        return frozenset()
    return frozenset((*_WORD.findall(query.lower()), *("=".join(leaf)[:_READ_CHARS] for leaf in others)))


def _leaves(given: object, key: str = "") -> list[_Leaf]:
    if isinstance(given, dict):
        return [leaf for name in sorted(given) for leaf in _leaves(given[name], name)]
    if isinstance(given, list):
        return [leaf for item in given for leaf in _leaves(item, key)]
    return [(key, str(given))]


def _file_of(leaves: list[_Leaf]) -> str:
    for key, value in leaves:
        if key.lower().endswith(("path", "file", "filename", "file_name")):
            return value[:_READ_CHARS]
    for _, value in leaves:
        if found := _PATH.fullmatch(value) or _PATCHED.search(value, 0, _READ_CHARS):
            return found[1]
    return ""


def _edited_by_command(program: str, line: str) -> str | None:
    if _IN_PLACE.match(line):
        return found[0] if (found := _PATH.search(line)) else ""
    if program in ("cat", "echo", "printf", "tee") and (found := _REDIRECT.search(line.partition("\n")[0])):
        return found[1]
    if program in ("patch", "apply_patch") or line.startswith("git apply"):
        return found[1] if (found := _PATCHED.search(line)) else ""
    return None

"""Tells whether a turn only reads. A wrong yes lets an act go unverified, so whatever is in doubt is no read."""

import json
import re
import shlex
from fnmatch import fnmatchcase
from itertools import pairwise

from gateway.pipeline.deliberation import Sample
from gateway.settings.policy import EDITORS, SHELLS, Policy
from gateway.text.code.shell import only_looks
from gateway.text.code.shell_words import Word, split_words
from gateway.text.cues import cue
from gateway.text.reasoning import without_reasoning
from gateway.wire.types import Json, Question, ToolCall

_MAX_CHARS = 20_000
"""Of all a turn's calls together, since they are read on the event loop."""
_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[\W_]+")
_MORE_THAN_A_READ = cue(
    r"""and|or|n|then|add|apply|approve|book|buy|cancel|charge|claim|clear|close|create|delete|destroy|drop|edit|exec
    |execute|insert|kill|lock|mark|merge|modify|move|new|patch|pay|pop|publish|purge|push|put|refund|remove|replace
    |reset|revoke|run|sale|save|send|set|submit|transfer|update|upload|upsert|write|query|sql|answer|final
    |browser|download|fetch|http|internet|online|uri|url|web|webpage|website"""
)
"""The last of these words reach outward: an address can carry data away, or make a server act."""
_COMMAND_FIELDS = frozenset({"command", "commands", "cmd", "script"})
_HARMLESS_FIELDS = cue(
    r"type|description|explanation|cwd|workdir|working_directory|login|timeout(?:_ms)?|yield_time_ms|max_output_\w+"
)
"""Any other field beside a command may change what it does, as `env` and `sandbox_permissions` do."""
_READERS = cue(
    r"ls|cat|head|tail|wc|pwd|stat|du|df|which|whoami|[ef]?grep|rg|find|tree|diff|nl|jq|sed|git|ps|uname|realpath",
    re.NOFLAG,
)
"""`only_looks` judges their flags. It also allows tests and linters, which run the project's code, and so act."""
_HELPERS = frozenset({"cd", "echo", "true", "cut", "tr", "sort", "uniq", "basename", "dirname"})
"""They may stand beside a reader. An `echo` by itself is how some agents speak, or hand in their work."""


def only_reads(sample: Sample, question: Question, policy: Policy) -> bool:
    answer, calls = sample.answer, sample.answer.tool_calls
    # A call that the client forces is its way of asking for a structured answer, whatever the tool's name.
    if question.forced_tool or not (calls and sample.has_vote and answer.complete) or answer.refused:
        return False
    # A client may not run a written call at all. The words beside it are then its answer, or an act in another form.
    if answer.beside_calls is not None and (
        without_reasoning(answer.beside_calls).strip() or any(call.name not in question.tools for call in calls)
    ):
        return False
    return (
        sum(len(call.name) + len(call.arguments) for call in calls) <= _MAX_CHARS
        and not policy.needs_agreement(call.name for call in calls)
        and all(_is_read(call, policy.unprobed_tools) for call in calls)
    )


def _is_read(call: ToolCall, patterns: tuple[str, ...]) -> bool:
    try:
        arguments = json.loads(call.arguments or "{}")
    except (ValueError, RecursionError):
        return False
    if not (isinstance(arguments, dict) and any(_is_covered(call, pattern.lower()) for pattern in patterns)):
        return False
    if call.name.lower() in EDITORS:
        return arguments.get("command") == "view"
    if call.name.lower() in SHELLS or _COMMAND_FIELDS & arguments.keys():
        return _runs_only_reads(arguments)
    return True


def _is_covered(call: ToolCall, pattern: str) -> bool:
    """A name that is listed in full is trusted. What a wildcard stands for must show no sign of an act."""
    if call.name.lower() == pattern:
        return True
    own_name = call.name.split("__", 2)[-1] if call.name.startswith("mcp__") else call.name
    words = [word.lower() for word in _WORD_BREAK.split(own_name) if word]
    return (
        any(fnmatchcase(name, pattern) for name in (call.name.lower(), "_".join(words)))
        and not any(map(_MORE_THAN_A_READ.fullmatch, set(words) - set(_WORD_BREAK.split(pattern))))
        and "://" not in call.arguments
    )


def _runs_only_reads(arguments: Json) -> bool:
    given = {name: value for name, value in arguments.items() if value and not _HARMLESS_FIELDS.fullmatch(name)}
    if len(given) != 1 or not given.keys() <= _COMMAND_FIELDS:
        return False
    ((name, value),) = given.items()
    if isinstance(value, str):
        return _script_reads(value)
    if not (isinstance(value, list) and all(isinstance(it, str) for it in value)):
        return False
    if name == "commands":
        return all(map(_script_reads, value))
    # Codex gives a program and its arguments, and mostly that program is a shell.
    match value:
        case ["bash" | "sh" | "zsh" | "/bin/bash" | "/bin/sh" | "/bin/zsh", "-c" | "-lc", script]:
            return _script_reads(script)
    # Some clients join the words with no quotes, so both readings must be harmless.
    return _script_reads(shlex.join(value)) and _script_reads(" ".join(value))


def _script_reads(script: str) -> bool:
    if not only_looks(script):
        return False
    words = [Word(";", "operator"), *(split_words(script) or ())]
    programs = {
        word.text
        for before, word in pairwise(words)
        if before.kind == "operator" and before.text in ("&&", "||", "|", ";")
    } - _HELPERS
    return bool(programs) and all(map(_READERS.fullmatch, programs))

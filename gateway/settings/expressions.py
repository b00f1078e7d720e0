"""Compiles a contract's expressions, or raises `ValueError` with the cause. Libraries are imported on first use.

A rule that compiles but could never fire is refused too.
"""

import pkgutil
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

_MAX_COMPILED = 4096
# Escapes in YAML, JSON and CEL make these characters. Line breaks and tabs are left out: they mean the same to RE2.
_ESCAPED = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\xa0\u2028\u2029]")
_ESCAPES = dict(zip("\0\a\b\v\f\x1b\x85\xa0\u2028\u2029", "0abvfeN_LP", strict=True))
_YAML_CURE = "write the pattern in single quotes, since double quotes change a backslash and the letter after it"
_CEL_CURE = r"write the pattern as a raw string, r'\bword\b', in a YAML block (`cel: >-`)"
_CEL_STRING = re.compile(
    r"""//[^\n]*|(?P<call>\bmatches\(\s*(?:[\w.]+\s*,\s*)?)?
    (?:(?<!\w)[rR](?P<raw_quote>'{3}|"{3}|'|")(?P<raw>.*?)(?P=raw_quote)
      | (?P<quote>'{3}|"{3}|'|")(?P<text>(?:\\.|[^\\])*?)(?P=quote))(?P<ends>\s*\))?""",
    re.S | re.X,
)


@lru_cache(_MAX_COMPILED)
def regex(source: str) -> Any:
    """RE2 takes linear time, so no answer can stall a pattern."""
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(source, options)
    except re2.error as error:
        raise ValueError(f"it is not an RE2 pattern: {error.args[0].decode()}") from error


def rule_pattern(source: str, cure: str = _YAML_CURE) -> None:
    """Refuse a pattern that is not what its author meant."""
    _refuse_escaped(source, cure)
    if not source:
        raise ValueError("the pattern is empty, so every text has it")
    if re.fullmatch(r"/[^/]+/(?:[gi]|gi|ig|gm|gim|im|is)|/(?:\^|\\b).+/[gimsu]*", source):
        raise ValueError("the slashes would be looked for; leave them out, and write `(?i)` first to ignore case")
    if re.search(r"(?<!\\)\\\\[bdsw](?![A-Za-z0-9_.])|^(?:\(\?i\))?\\\\b", source):
        raise ValueError(r"a doubled backslash looks for a backslash; write it once, or as [\\] if that is meant")
    regex(source)


def _refuse_escaped(text: str, cure: str) -> None:
    if found := _ESCAPED.search(text):
        code = f"{ord(found[0]):04X}"
        escape = _ESCAPES.get(found[0], f"u{code}")
        raise ValueError(
            rf"it holds the character U+{code}, which is what `\{escape}` turns into; {cure}. "
            rf"For the character itself, a pattern has \x{{{code}}}"
        )


@lru_cache(_MAX_COMPILED)
def json_schema(source: str) -> Any:
    from gateway.settings.json_schemas import validator_of

    cure = f"{_YAML_CURE}; in JSON text, double the backslash"
    return validator_of(source, regex, lambda pattern: rule_pattern(pattern, cure))


@lru_cache(_MAX_COMPILED)
def cel(source: str) -> Any:
    from cel_expr_python import cel as language
    from cel_expr_python.ext import ext_strings

    _refuse_escaped(source, _CEL_CURE)
    types = language.Type
    variables = {"tool_calls": types.List(types.DYN), "output": types.STRING, "request": types.DYN}
    try:
        program = language.NewEnv(variables=variables, extensions=[ext_strings.ExtStrings()]).compile(source)
    except RuntimeError as error:
        cure = f"; {_CEL_CURE}" if "escape sequence" in str(error) else ""
        raise ValueError(f"it is not a CEL expression: {str(error).splitlines()[0]}{cure}") from error
    if program.return_type() not in (types.BOOL, types.DYN):
        raise ValueError("a CEL expression should give true or false")
    for string in _CEL_STRING.finditer(source):
        escaped = (string["text"] or "").encode("ascii", "backslashreplace")
        text = string["raw"] or escaped.decode("unicode_escape")
        if string["call"] and string["ends"]:
            rule_pattern(text, _CEL_CURE)
        elif "\b" in text or string["call"]:  # It may be one part of a pattern.
            _refuse_escaped(text, _CEL_CURE)
    return program


@lru_cache(_MAX_COMPILED)
def entry_point(name: str) -> Callable[..., Any]:
    try:
        found: Callable[..., Any] = pkgutil.resolve_name(name)
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise ValueError(f"it should be `module:name`, installed or on PYTHONPATH ({cause})") from error
    if not callable(found):
        raise ValueError("it should be `module:name`, and name something that can be called")
    return found

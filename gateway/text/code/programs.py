"""Reads a program as its tokens, without formatting and comments."""

import re
import textwrap
from itertools import groupby

from gateway.text.code.python_source import canonical_python
from gateway.text.code.shell import is_command, read_command
from gateway.text.code.sql import read_sql
from gateway.text.cues import cue

_LOOKS_LIKE = {
    "python": r"""^[ \t]*+(?:(?:async )?def \w+\(|class \w+(?:\([^\n]{0,200}\))?:[ \t]*$|print\([^\n]*\)[ \t]*(?:#|$)
        |import [\w.]+(?: as \w+)?[ \t]*$|from [\w.]+ import [\w*(]
        |for \w+(?:, \w+)* in [\w.]+(?:[(\[][^\n]{0,200})?:$)""",
    "spreadsheet": r"""\A\s*=[A-Z][A-Z.]+\(""",
    "cpp": r"""^#include ?[<"]""",
    "go": r"""^(?:package \w+$|func (?:\([^()\n]+\) )?\w+\()""",
    "rust": r"""^[ \t]*+(?:(?:pub )?fn \w+[(<]|let mut \w)""",
    "java": r"""^[ \t]*+(?:public|private) [\w<>\[\] ]{1,100}(?:\([^\n]{0,200})?\{""",
    "javascript": r"""^[ \t]*+(?:(?:export )?(?:async )?function \w+ ?\(|(?:export )?(?:const|var) \w+ ?=|console\.log\(
        |let \w+ ?=[^\n]{0,200}[;{\[]$)|\) ?(?:=> ?)?\{[ \t]*$""",
}
_CUES = {language: cue(pattern, re.M) for language, pattern in _LOOKS_LIKE.items()}

_PYTHON = frozenset({"python", "py", "python3"})
_SHELL = frozenset({"bash", "sh", "shell", "zsh", "console"})
_SCRIPT = frozenset({"js", "jsx", "javascript", "ts", "tsx", "typescript"})
_FREE_FORM = _SCRIPT | {"c", "cpp", "c++", "java", "csharp", "cs", "c#", "go", "golang", "rust", "rs", "php", "json"}
"""Languages in which line breaks and indentation mean nothing."""
_LEXED = _FREE_FORM | _PYTHON | {"kotlin", "swift", "scala", "ruby", "rb", "lua", "r", "css", "toml", "haskell"}
_TOKEN = re.compile(r"\w+|\+\+|--|&&|\|\||\S")
_MAX_LEXED_CHARS = 6_000
"""Lexers can take quadratic time, so a larger program is compared by its lines."""
_MAX_PARSED_CHARS = 50_000


def read_program(source: str, language: str) -> tuple[str, ...]:
    """Return the program's tokens. `language` is a code fence's label; an unknown one is compared line by line."""
    language = language.lower() or guess_language(source) or ""
    source = source.replace("\r\n", "\n")
    if len(source) <= _MAX_PARSED_CHARS:
        source = textwrap.dedent(source)
        if language in _SHELL:
            return read_command(source)
        if language in _PYTHON and (canonical := canonical_python(source)) is not None:
            return tuple(re.findall(r"\n *|\$?\w+|[^\w\n]", canonical))
        if "sql" in language and (clauses := read_sql(source)):
            return tuple(word for clause in sorted(clauses.items()) for word in clause)
    if language in _LEXED and len(source) <= _MAX_LEXED_CHARS:
        return tuple(_lex(source, language))
    return tuple(line.rstrip() for line in source.split("\n") if line.strip())


def guess_language(source: str) -> str | None:
    """Return the language of text that is in no code fence, or None if it is prose."""
    start = source[:_MAX_LEXED_CHARS]
    if read_sql(source):
        return "sql"
    if re.match(r"#![^\n]*\b(?:ba|z)?sh\b", start) or is_command(source):
        return "bash"
    return next((language for language, sign in _CUES.items() if sign.search(start)), None)


def _lex(source: str, language: str) -> list[str]:
    from pygments.lexers import get_lexer_by_name

    pieces = []
    for token, written in get_lexer_by_name(language, startinline=True).get_tokens(source):
        kind = ".".join(token)
        if kind.startswith("Comment") and "Preproc" not in kind:
            pieces.append((False, "\n" if written.endswith("\n") else " "))
        else:
            is_text = "String" in kind or (language == "json" and "Name" in kind)
            pieces.append((is_text or ("Preproc" in kind and written == "\n"), written))
    tokens = []
    for is_text, run in groupby(pieces, key=lambda piece: piece[0]):
        text = "".join(written for _, written in run)
        if is_text:
            tokens.append(re.sub(r"""^'([^'"]*)'$""", r'"\1"', text) if language in _SCRIPT else text)
        elif language in _FREE_FORM:
            tokens += _TOKEN.findall(re.sub(r"\breturn[ \t]*\n", "return;", text) if language in _SCRIPT else text)
        elif language == "css":
            # The space in `a .b` selects something else than `a.b` does.
            tokens += re.sub(r"([{};,>])", r" \1 ", text).replace(": ", ":").split()
        else:
            tokens += re.findall(rf"\n[ \t]*+(?=\S|\Z)|{_TOKEN.pattern}", text)
    while tokens and tokens[-1].isspace():
        tokens.pop()
    return _without_semicolons(tokens) if language in _SCRIPT else tokens[tokens[:1] == ["\n"] :]


def _without_semicolons(tokens: list[str]) -> list[str]:
    """Drop JavaScript's semicolons, which matter only in the head of a `for` and after a bare `return`."""
    kept: list[str] = []
    brackets: list[str] = []
    for token in tokens:
        if token in ("(", "{"):
            brackets.append(token)
        elif token in (")", "}"):
            del brackets[-1:]
        if token != ";" or brackets[-1:] == ["("] or kept[-1:] == ["return"]:
            kept.append(token)
    return kept

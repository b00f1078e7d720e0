"""Splits a shell script into words and operators. Unlike shlex, it remembers what the shell would expand."""

import re
from typing import Literal, NamedTuple

_MAX_CHARS = 50_000
_SINGLE = r"'[^']*+'"
_INSIDE = rf"""\\.|{_SINGLE}|"(?:\\.|[^"\\])*+"|[^()'"\\]"""
_EXPANSION = rf"\$\((?:{_INSIDE}|\((?:{_INSIDE}|\((?:{_INSIDE})*+\))*+\))*+\)|\$\{{[^{{}}]*+\}}|`[^`]*+`|\$(?![({{])"
_DOUBLE = rf'"(?:\\.|{_EXPANSION}|[^"\\$`])*+"'
_PIECE = re.compile(rf"""\\.|\$'(?:\\.|[^'\\])*+'|{_SINGLE}|{_DOUBLE}|{_EXPANSION}|[^\s'"\\$`;&|<>()]++""", re.S)
_TOKEN = re.compile(
    r"(?P<gap>[ \t]+|\\\n|#[^\n]*)"
    r"|(?P<operator>[<>]\(|\d?(?:<<[<-]?|>>|[<>]&|>\||<>|[<>])|&>>?|&&|\|[|&]?|;;|[;&()\n])"
    rf"|(?P<word>(?:{_PIECE.pattern})++)",
    re.S,
)
_LINE = re.compile(r"(?m)^.*")
_EXPANDS = re.compile(r"[$`*?]|\[[^\[\]]+\]|\{[^{},.]*(?:,|\.)|(?:^|[=:])~")


class Word(NamedTuple):
    text: str
    kind: Literal["literal", "expanding", "operator", "heredoc"] = "literal"
    """A literal has lost its quotes. A word that the shell expands keeps them, since they change the result."""


def split_words(script: str) -> list[Word] | None:
    """Return None if the script is too long or a quote is left open. A line break becomes `;` where it acts as one."""
    if len(script) > _MAX_CHARS:
        return None
    script = script.replace("\r\n", "\n")
    words: list[Word] = []
    heredocs: list[tuple[int, str]] = []
    position, separator = 0, Word(";", "operator")
    while position < len(script):
        if not (token := _TOKEN.match(script, position)):
            return None
        position, written = token.end(), token[0]
        previous = words[-1] if words else separator
        if token.lastgroup == "word" and not (written == "$" and previous == separator):
            if previous.kind == "operator" and re.fullmatch(r"\d?<<-?", previous.text):
                heredocs.append((len(words), written))
            words.append(_read_word(written))
        elif written == "\n":
            for place, delimiter in heredocs:
                indent = "\t" if words[place - 1].text.endswith("-") else ""
                lines = _LINE.finditer(script, position)
                end = next((line for line in lines if line[0].lstrip(indent) == words[place].text), None)
                body = script[position : end.start() if end else None]
                is_expanded = delimiter == words[place].text and re.search(r"[$`\\]", body)
                words[place] = Word(f"EOF\n{body}" if is_expanded else f"'EOF'\n{body}", "heredoc")
                position = end.end() if end else len(script)
            heredocs.clear()
            if previous.kind != "operator" or previous.text == ")":
                words.append(separator)
        elif token.lastgroup == "operator":
            words.append(Word(written, "operator"))
    return words[:-1] if words[-1:] == [separator] else words


def _read_word(written: str) -> Word:
    text, unquoted = "", ""
    for piece in _PIECE.findall(written):
        if piece[0] == '"' and not re.search(r"[$`]", re.sub(r"(?s)\\.|\$\"$", "", piece)):
            text += re.sub(r'\\(?:([$`"\\])|\n)', r"\1", piece[1:-1])
        elif piece[0] in "'\\":
            text += piece[1:-1] if piece[0] == "'" else piece[1].strip("\n")
        else:
            text += piece
            unquoted += piece
        unquoted += "_" if piece[0] in "'\"\\" else ""
    # In a Windows path a backslash is no escape, so `C:\temp` must not become `C:temp`.
    is_windows_path = any(re.fullmatch(r"\\\w", piece) for piece in _PIECE.findall(written))
    return Word(written, "expanding") if _EXPANDS.search(unquoted) or is_windows_path else Word(text)

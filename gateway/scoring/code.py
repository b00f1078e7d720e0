"""Reads an answer that is a program as its tokens, without formatting and comments."""

import ast
import re
import textwrap
import warnings

from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from gateway.text.cues import cue

FENCE = re.compile(r"^[ \t]{0,8}```[ \t]*(?P<label>[\w+#-]*)[^\n`]*\n(?P<body>.*?)(?:^[ \t]{0,8}```|\Z)", re.M | re.S)

_NOT_CODE = frozenset({"text", "txt", "plaintext", "markdown", "md"})
_LOOKS_LIKE = {
    "python": r"""^[ \t]*(?:(?:async )?def \w+\(|class \w+[^\n]{0,200}:[ \t]*$|import [\w.]+(?: as \w+)?[ \t]*$
        |from [\w.]+ import |print\(|for \w+ in [^\n]{1,200}:$)""",
    "sql": r"""\A\s*(?:--[^\n]*\n\s*)*(?:SELECT\s|INSERT INTO|UPDATE \w+ SET|DELETE FROM|CREATE TABLE|WITH \w+ AS
        |(?i:select\s[\w.*()]+(?:, ?[\w.*()]+)*\s+from\s+\w+\s*(?:;|\Z|where|join|order|group|limit)))""",
    "javascript": r"""^[ \t]*(?:function \w+ ?\(|(?:const|let|var) \w+ ?=|#include ?[<"]|(?:func|fn) \w+\()
        |\) ?\{[ \t]*$""",
}
_CUES = {language: cue(pattern, re.M) for language, pattern in _LOOKS_LIKE.items()}
_MAX_LEXED_CHARS = 12_000
"""Lexers can take quadratic time, so a larger program is compared by its words."""
_SOURCE_NAME = "<sample>"

# Python warns about odd escapes while it parses; they are the sample's business.
warnings.filterwarnings("ignore", module=_SOURCE_NAME)


def read_code(text: str) -> tuple[str, ...] | None:
    """Return the program's tokens, or None if the text holds no program. Prose around fenced code is left out."""
    blocks = [(match["label"].lower(), match["body"]) for match in FENCE.finditer(text)]
    if not blocks and _guess_language(text):
        blocks = [("", text)]
    tokens = [
        part
        for label, body in blocks
        # An unlabelled one-liner with no operator or bracket is a quoted value, not a program.
        if label not in _NOT_CODE and (label or re.search(r"[(){};=|]|\n\s*\S", body) or _guess_language(body))
        for part in _tokens(textwrap.dedent(body), label or _guess_language(body) or "bash")
    ]
    return tuple(tokens) or None


def _guess_language(source: str) -> str | None:
    return next((language for language, sign in _CUES.items() if sign.search(source)), None)


def _tokens(source: str, language: str) -> list[str]:
    if language in ("python", "py", "python3") and (canonical := _canonical_python(source)) is not None:
        return re.findall(r"\n *|\w+|[^\w\n]", canonical)
    if len(source) > _MAX_LEXED_CHARS:
        return source.split()
    try:
        lexer = get_lexer_by_name(language)
    except ClassNotFound:
        return source.split()
    folds_case = "sql" in language
    is_script = language in ("js", "jsx", "javascript", "ts", "tsx", "typescript")  # Quotes and semicolons are style.
    tokens = []
    for token, written in lexer.get_tokens(source):
        kind = str(token)
        if kind.startswith("Token.Literal.String"):
            tokens.append(re.sub("^'|'$", '"', written) if is_script else written)
        elif not kind.startswith("Token.Comment") or "Preproc" in kind:
            pattern = r"\w+|[^\s;]" if folds_case or is_script else r"\w+|\S"
            tokens += re.findall(pattern, written.lower() if folds_case else written)
    return tokens


def _canonical_python(source: str) -> str | None:
    """Indentation counts in Python, and quotes and line breaks do not; its own parser knows which is which."""
    try:
        tree = ast.parse(source, _SOURCE_NAME)
        for node in ast.walk(tree):
            documentable = ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef
            if isinstance(node, documentable) and ast.get_docstring(node) is not None:
                del node.body[0]
        return ast.unparse(tree)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None

"""Spells a formula one way, as LaTeX, whether it was written in LaTeX, plain text or Unicode."""

import re
import unicodedata

MAX_FORMULA_CHARS = 300
FUNCTIONS = r"(?:arc)?(?:sin|cos|tan|cot|sec|csc)h?|ln|log|exp|sqrt"

_SIGNS = str.maketrans(
    {"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "\N{MULTIPLICATION SIGN}": "*", "·": "*", "⋅": "*", "÷": "/"}
    | {"√": r"\sqrt ", "∛": r"\sqrt[3]", "π": r"\pi ", "θ": r"\theta ", "∞": r"\infty ", "±": r"\pm ", "°": r"^{\circ}"}
    | {"≤": r"\le ", "≥": r"\ge ", "≠": r"\ne ", "≈": r"\approx ", "∈": r"\in ", "\N{UNION}": r"\cup "}
    | {"∅": r"\emptyset ", "\N{DOUBLE-STRUCK CAPITAL R}": r"\mathbb{R}", "\N{PRIME}": "'"}
)
_NUMBER = r"\d+(?:\.\d+)?"
_NOT_OPERAND = rf"(?!\\(?:frac|binom|{FUNCTIONS}))"
_RESPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"(?<!\\)\$|(?<!\\)\\[()\[\]]|\\(?:left|right|[bB]igg?[lr]?|displaystyle)(?![a-zA-Z])", ""),
        (r"(?<=\d)(?:\{,\}|,\\!|\\,)(?=\d{3}(?!\d))", ""),
        (r"(?<!\\)\\[,;:! ]|\\q?quad\b", " "),
        (r"\\[dtc](frac|binom)", r"\\\1"),
        (r"\\([lgn]e)q(?:slant)?(?![a-zA-Z])", r"\\\1"),
        (r"\\(?:mathrm|operatorname)\{([ei]|" + FUNCTIONS + r")\}", r" \1 "),
        (r"\\(?:mathrm|mbox|textrm)\b", r"\\text"),
        (r"\\text\{\s*(or|and)\s*\}|(?<=\s)(or|and)(?=\s)", r"\\text{\1\2}"),
        (r"\*\*", "^"),
        (r"\*|\\times(?![a-zA-Z])", r"\\cdot "),
        (r"<=", r"\\le "),
        (r">=", r"\\ge "),
        (r"(?<!\\)%", r"\\%"),
        (rf"(?<![a-zA-Z\\])({FUNCTIONS}|pi|theta)(?![a-zA-Z])", r"\\\1"),
        (r"\\frac\s*(\w)", r"\\frac{\1}"),
        (r"(\\frac\{[^{}]*\})\s*(\w)", r"\1{\2}"),
        (rf"(\^|\\sqrt(?:\[\d\]|(?![a-zA-Z])))\s*(-?(?:{_NUMBER}|[a-zA-Z]|{_NOT_OPERAND}\\[a-zA-Z]+))", r"\1{\2}"),
        (r"_\s*(\d+|[a-zA-Z])", r"_{\1}"),
    ]
]
# A space counts after a command, between two letters or two digits, and in `1, 234`.
_SPACE = re.compile(r"(\\[a-zA-Z]++ (?=[a-zA-Z])|(?<=[a-zA-Z]) (?=[a-zA-Z])|(?<=\d) (?=[\d.])|(?<=\d,) (?=\d{3}))| ")


def plain_formula(text: str) -> str:
    """Return the formula without delimiters, sizing and spacing. Equal results are surely the same formula."""
    if len(text) > MAX_FORMULA_CHARS:
        return text.strip()
    text = re.sub(r"^\*\*(.+)\*\*$|^`(.+)`$", r"\1\2", text.strip())
    text = re.sub(r"(?:\^\0.)+|(?:_\0.)+", _join_script, "".join(map(_unfold, text.translate(_SIGNS))))
    for pattern, replacement in _RESPELLINGS:
        text = pattern.sub(replacement, text)
    text = _SPACE.sub(lambda found: found[1] or "", " ".join(text.split()))
    text = re.sub(r"^\\boxed\{((?:(?!\\boxed).)*)\}$", r"\1", re.sub(r"(?<!\.)\.$", "", text))
    return _brace_operands(text)


def _unfold(character: str) -> str:
    kind = unicodedata.decomposition(character).partition(" ")[0]
    plain = unicodedata.normalize("NFKC", character).replace("\N{MINUS SIGN}", "-")
    if kind == "<fraction>":
        return r"\frac{" + plain.replace("\N{FRACTION SLASH}", "}{") + "}"
    if kind in ("<super>", "<sub>"):
        return ("^\0" if kind == "<super>" else "_\0") + plain
    return plain if kind == "<wide>" else character


def _join_script(run: re.Match[str]) -> str:
    return f"{run[0][0]}{{{run[0][2::3]}}}"


def _brace_operands(text: str) -> str:
    """Turns the parentheses of `e^(2x)` and `sqrt(x)` into the braces that LaTeX needs."""
    characters, opened = list(text), []
    for place, character in enumerate(text):
        if character == "(":
            opened.append(place)
        elif character == ")" and opened and text.endswith(("^", r"\sqrt", r"\sqrt[3]"), 0, start := opened.pop()):
            characters[start], characters[place] = "{", "}"
    return "".join(characters)

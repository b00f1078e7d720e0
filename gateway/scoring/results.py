"""Finds the final result of a worked solution."""

import re

from gateway.scoring.asks import Ask
from gateway.text import refusals
from gateway.text.language import Language
from gateway.text.terms import read_terms

_MAX_RESULT_CHARS = 200
_BOXED = re.compile(r"\\boxed\{((?:[^{}]|\{[^{}]{0,80}\}){1,80})\}")
_ANNOUNCED = re.compile(
    r"(?:^[ \t*#]{0,9}(?:a|answer|result|conclusion|antwort|ergebnis|respuesta)[ *]{0,3}:|^####(?= *[-$\d][\d,. ]*$)"
    r"|\b(?:final answer|the (?:correct |final )?answer is"
    r"|die antwort (?:ist|lautet)|la respuesta es)(?: is)?\b|答案[是为:\uff1a])"
    rf"[\s*:]{{0,9}}(?:[^\n\d]{{0,60}}:[ *]{{0,3}}\n\s{{0,9}})?(?P<result>[^\n]{{1,{_MAX_RESULT_CHARS}}})",
    re.I | re.M,
)
_CALCULATION = re.compile(r"[\d)%][^=\n]{0,30}= ?[^\w\n]{0,4}\d")
_ARITHMETIC = re.compile(r"\d[^\d\n]{0,12} (?:[-+*/x\u00d7÷]|plus|minus|times|divided by) \W?\d|\d[+*\u00d7÷]\d")
_CONCLUDES = re.compile(
    r"\W*(?:so|therefore|thus|hence|in total|altogether|finally|that (?:leaves|makes|gives))\b", re.I
)
_ASIDE = re.compile(
    r"\W*(?:(?:let's |to )?(?:double.)?(?:check|verif|confirm)|substitut\w+ (?:back|gives)|plugging|note\b)|.*[✓✔]",
    re.I,
)
_BOLD = re.compile(r"\*\*([^*\n]{1,200})\*\*(?!:)")
_ALTERNATIVES = re.compile(r" or | and (?=\w{1,2} ?=)|, (?=\w{1,2} ?=)")


def announces(text: str) -> bool:
    return bool(_BOXED.search(text) or _ANNOUNCED.search(text))


def stressed(text: str) -> list[str]:
    """The parts in bold, which is how chat models mark an answer. A bold label or heading is none."""
    return [part for part in _BOLD.findall(text) if not part.endswith(":") and not re.match(r"step \d", part, re.I)]


def final_result(text: str, sentences: list[str], ask: Ask, language: Language) -> str | None:
    """Return the words that hold the result, or None if the text is no worked solution."""
    if boxed := _BOXED.findall(text):
        return str(boxed[-1])
    if announced := [match["result"] for match in _ANNOUNCED.finditer(text) if match.start() or len(sentences) == 1]:
        return _after_working(re.split(r"(?<=\w\w[.!])\s", announced[-1])[0])
    calculations = len(_CALCULATION.findall(text))
    working = calculations or _ARITHMETIC.search(text) or any(map(_CONCLUDES.match, sentences[1:]))
    if not (calculations > 1 or (ask.kind == "amount" and working)) or ask.kind == "open":
        return None
    steps = [sentence for sentence in sentences if not (_ASIDE.match(sentence) or refusals.is_courtesy(sentence))]
    # Models that put every step's result in bold end on the final one, and those that stress one stress the answer.
    bold = [part for sentence in steps for part in stressed(sentence)]
    concluding = [sentence for sentence in steps[-1:] if _CONCLUDES.match(sentence) and not stressed(sentence)]
    results = map(_after_working, [*concluding, *reversed(bold), *reversed(steps)])
    return next((result for result in results if read_terms(result, language).values), None)


def _after_working(sentence: str) -> str:
    """Of "x = 2 or x = 3", both count."""
    return " or ".join(part.rpartition("=")[2].strip() for part in _ALTERNATIVES.split(sentence)) or sentence

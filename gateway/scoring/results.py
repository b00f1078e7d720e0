"""Finds the final result of a worked solution."""

import re

from gateway.scoring.asks import Ask
from gateway.scoring.text.language import Language
from gateway.scoring.text.terms import read_terms

_MAX_RESULT_CHARS = 200
_BOXED = re.compile(r"\\boxed\{((?:[^{}]|\{[^{}]{0,80}\}){1,80})\}")
_ANNOUNCED = re.compile(
    r"(?:^[ \t*#]{0,9}(?:a|answer|result|conclusion|antwort|ergebnis|respuesta)[ *]{0,3}:|^####(?= *[-$\d][\d,. ]*$)"
    r"|\b(?:final answer|the (?:correct |final )?answer is"
    r"|die antwort (?:ist|lautet)|la respuesta es)(?: is)?\b|答案[是为:\uff1a])"
    rf"[\s*:]{{0,9}}(?P<result>[^\n]{{1,{_MAX_RESULT_CHARS}}})",
    re.I | re.M,
)
_CALCULATION = re.compile(r"[\d)%][^=\n]{0,30}= ?[^\w\n]{0,4}\d")
_ARITHMETIC = re.compile(r"\d[^\d\n]{0,12} (?:[-+*/x\u00d7÷]|plus|minus|times|divided by) \W?\d|\d[+*\u00d7÷]\d")
_CONCLUDES = re.compile(
    r"\W*(?:so|therefore|thus|hence|in total|altogether|finally|that (?:leaves|makes|gives))\b", re.I
)
_CHECKS = re.compile(r"\W*(?:(?:double.)?check|verif|to (?:double.)?(?:check|verify)|note)", re.I)


def announces(text: str) -> bool:
    return bool(_BOXED.search(text) or _ANNOUNCED.search(text))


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
    for sentence in reversed(sentences):
        result = _after_working(sentence)
        if not _CHECKS.match(sentence) and read_terms(result, language).values:
            return result
    return None


def _after_working(sentence: str) -> str:
    return sentence.rpartition("=")[2].strip() or sentence

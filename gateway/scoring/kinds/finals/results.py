"""Finds the final answer of a reply that has no slot for it: one that is announced, or the end of its working."""

import re
from itertools import islice, pairwise, takewhile

from gateway.scoring.kinds.finals.markers import ANSWER_WORDS
from gateway.scoring.reading import Reading
from gateway.text.courtesies import is_courtesy
from gateway.text.cues import cue
from gateway.text.markdown import stressed
from gateway.text.prose import Sentence

Span = tuple[int, int]

_ANNOUNCED = cue(
    rf"""(?<!short )(?<!long )(?:{ANSWER_WORDS}|correct (?:option|choice))s?(?: (?:correcta|correta|finale?))?
    (?: (?:is|are|ist|lautet|es|est|é)\b|[是为は])[\s*:\uff1a]*?(?=\*\*\S|[^\s*:\uff1a])(?!not\b|that\b)"""
)
_CALCULATION = re.compile(r"[\d)%}][^=\n]{0,30}[=≈] ?[^\w\n]{0,4}(?:\d|\\frac)")
_ARITHMETIC = re.compile(r"\d[^\d\n]{0,12} (?:[-+*/x\u00d7÷]|plus|minus|times|divided by) \W?\d|\d[+*\u00d7÷]\d")
_CONCLUDES = cue(
    r"""\W*(?:(?:so|therefore|thus|hence|in total|altogether|finally|that (?:leaves|makes|gives)|also|somit|daher
    |por lo tanto|entonces|donc|ainsi|portanto|logo)\b|所以|因此|したがって|よって)"""
)
_ASIDE = cue(
    r"\W*(?:(?:let's |to )?(?:double.)?(?:check|verif|confirm)|substitut\w+ (?:back|gives)|plugging|note\b)|.*[✓✔]"
)
_FORMULA = re.compile(r"\$\$?(?![\d,.]+ [a-z]{2})([^$]+)\$\$?|\\[(\[](.+?)\\[)\]]")
_JOINS = re.compile(r",? (?:or|and) |, ")
_CLOSING_SENTENCES = 3
_ALTERNATIVES = re.compile(r" or |(?: and |[,;] ?(?:\\q?quad ?)?)(?=\$?\w[\w_]{0,2} ?=)")


def announced(reading: Reading) -> Span | None:
    """Find what follows "the answer is", in the first sentence or near the end."""
    sentences = reading.prose.sentences
    for sentence in (*reversed(sentences[-_CLOSING_SENTENCES:]), *sentences[:1]):
        if found := [*_ANNOUNCED.finditer(reading.prose.text, sentence.start, sentence.end)]:
            return found[-1].end(), sentence.end
    return None


def is_worked(reading: Reading) -> bool:
    text = reading.text
    if "=" in text and _FORMULA.search(text) and not reading.prose.code:
        return True
    if not any(map(str.isdigit, set(text))) or reading.prose.code:
        return False
    concludes = any(_CONCLUDES.match(sentence.text) for sentence in reading.prose.sentences[1:])
    return bool(concludes or _CALCULATION.search(text) or _ARITHMETIC.search(text))


def results_of(reading: Reading) -> list[Span]:
    """Find the places that may hold the result of a reply's working, the likeliest first."""
    sentences = reading.prose.sentences
    closing = next(filter(_is_step, reversed(sentences)), None)
    steps = [it for it in sentences if it is closing or (re.search(r"[\d=$]", it.text) and _is_step(it))]
    text = reading.prose.text
    # Models that put every step's result in bold end on the final one, and those that stress one stress the answer.
    bold = [
        (it.start + part.start(1), it.start + part.end(1))
        for it in reversed(steps)
        for part in reversed(stressed(text[it.start : it.end]))
        if any(map(str.isdigit, part[1]))
    ]
    valued = ((it.start, it.end) for it in reversed(steps) if re.search(r"[=$]", it.text) or it.terms.values)
    last = [*islice(valued, 1)]
    concludes = steps and _CONCLUDES.match(steps[-1].text) and not stressed(steps[-1].text)
    spans = [*last, *bold] if concludes else bold or last
    return [after_working(text, *_ending(text, *span)) for span in spans]


def _is_step(sentence: Sentence) -> bool:
    return not _ASIDE.match(sentence.text) and ("=" in sentence.text or not is_courtesy(sentence.text))


def last_formula(reading: Reading) -> Span | None:
    formulas = [*_FORMULA.finditer(reading.text)]
    return after_working(reading.text, *formulas[-1].span(formulas[-1].lastindex or 0)) if formulas else None


def _ending(text: str, start: int, end: int) -> Span:
    """A sentence that ends in a formula gives that as its result, unless it joins several."""
    formulas = [*_FORMULA.finditer(text, start, end)]
    if not formulas or re.search(r"\w", text[formulas[-1].end() : end]):
        return start, end
    joined = list(
        takewhile(lambda pair: _JOINS.fullmatch(text, pair[1].end(), pair[0].start()), pairwise(reversed(formulas)))
    )
    return (joined[-1][1].start(), end) if joined else formulas[-1].span(formulas[-1].lastindex or 0)


def after_working(text: str, start: int, end: int) -> Span:
    """Narrow a span to what follows its last equals sign. Of "x = 2 or x = 3", both parts are kept."""
    if _ALTERNATIVES.search(text, start, end) and text.count("=", start, end) > 1:
        return start, end
    return max(start, text.rfind("=", start, end) + 1), end

"""Reads which of the request's options a reply picks."""

import re
from string import ascii_uppercase
from typing import NamedTuple

from gateway.scoring.context import Context, plain_words
from gateway.scoring.reading import Reading
from gateway.text.cues import cue
from gateway.text.markdown import stressed
from gateway.text.prose import Sentence

_MAX_SEARCHED_CHARS = 8000
_LETTERED = re.compile(r"(?:(?<!\S)\(?|[(\uff08])(?P<key>[A-Ja-j])(?:[)\uff09\uff1a、\uff0e]|[.:](?=\s))[ \t]*")
_NUMBERED = re.compile(r"(?<!\S)\(?(?P<key>[1-9])\)[ \t]+(?=[^\W\d])")
# A small letter is an option only where it cannot be a word.
_KEY = r"\(?(?:(?-i:[A-J])|(?<=\()[a-j]|[a-j](?=\)|\W*$)|[1-9](?![.,]?\d|[/%]))\b\)?"
_CALLED = r"(?:(?:options?|choices?|letters?|opción|opção|选项|選択肢) ?)"
_AND = r"(?:,? (?:and|und|et|y|e|&) |[,/+、] ?|[ 和と])"
_OPENS_WITH_KEYS = cue(
    rf"""[\s*"'`$\[{{]*{_CALLED}?(?P<keys>{_KEY}(?:\**{_AND}\**{_KEY})*)
    (?:(?<=\))|(?= ?[^\w\s'\u2019=+])|(?=\s*$)|(?<!\b[AI\d])|(?= (?:is|are|because)\b))"""
)
_FURTHER_KEY = re.compile(r"(?:,|\band) \**\(?([A-Ja-j])[).]")
_NAMED_KEY = cue(rf"{_CALLED}\**\(?((?-i:[A-J]))\b|\(([a-j])\)|(?<![\w(])((?-i:[A-J]))\)")
_KEYED_LINE = re.compile(r"(?m)^[ \t]*(?:[-*•] +)?\**\(?([A-Ja-j1-9])[).:]")
_MIN_NAMED_CHARS = 5


class Pick(NamedTuple):
    chosen: frozenset[str]
    start: int
    end: int
    is_sure: bool = True
    """It is false where a sentence only names the options, and may not be picking them."""


def options_of(context: Context) -> dict[str, str]:
    """The words of each option in the last message, by its key."""
    text = context.question.text[-_MAX_SEARCHED_CHARS:]
    for pattern, keys in ((_LETTERED, ascii_uppercase), (_NUMBERED, "123456789-")):
        marks = [*pattern.finditer(text)]
        first = max((at for at, mark in enumerate(marks) if mark["key"].upper() == keys[0]), default=len(marks))
        run: list[re.Match[str]] = []
        for mark in marks[first:]:
            if mark["key"].upper() == keys[len(run)]:
                run.append(mark)
        if len(run) > 1:
            ends = [*(mark.start() for mark in run[1:]), len(text)]
            lines = (text[mark.end() : end].partition("\n")[0] for mark, end in zip(run, ends, strict=True))
            return dict(zip(keys, map(plain_words, lines), strict=False))
    return {}


def pick_at(text: str, start: int, end: int, context: Context) -> Pick | None:
    """Find the options that a part of a text picks, by opening with their keys or by giving their words."""
    options = context.lasting(options_of)
    if not options:
        return None
    part = text[start:end]
    if found := _OPENS_WITH_KEYS.match(text, start, end):
        keys = re.findall(r"\b(?!e )[A-Ja-j1-9]\b", found["keys"])
        first_clause = re.split(r"\n|(?<=\w\w)[.;] ", text[found.end() : end], maxsplit=1)[0]
        further = [] if "*" in part.strip("* ") else _FURTHER_KEY.findall(first_clause)
        if (chosen := frozenset(map(str.upper, keys + further))) and chosen <= options.keys():
            return Pick(chosen, *found.span("keys"))
    if named := [key for key, words in options.items() if words == plain_words(part) and words.strip()]:
        return Pick(frozenset(named), start, end) if len(named) == 1 else None
    letters = part.strip(" *.\n")
    is_run_of_keys = letters.isalpha() and list(letters) == sorted(set(letters) & options.keys())
    return Pick(frozenset(letters), start, end) if is_run_of_keys else None


def pick_of(reading: Reading, context: Context) -> Pick | None:
    """Find the pick of a reply that marks no answer. Walking through the options in turn picks none of them."""
    text, options = reading.text, context.lasting(options_of)
    if not (options and (sentences := reading.prose.sentences)):
        return None
    lines = [line for line in _KEYED_LINE.finditer(text) if line[1].upper() in options]
    listed = frozenset(line[1].upper() for line in lines)
    walked = {text.rfind("\n", 0, line.end()) for line in lines} if len(listed) > 1 else set()
    ends = [it for it in (sentences[0], *reversed(sentences[-2:])) if text.rfind("\n", 0, it.start) not in walked]
    for read in (_stressed_in, _opening, _named_in):
        if pick := next(filter(None, (read(sentence, reading, context) for sentence in ends)), None):
            return pick
    if walked and len(listed) < len(options):
        return Pick(listed, lines[0].start(), lines[-1].end(), is_sure=False)
    return None


def _stressed_in(sentence: Sentence, reading: Reading, context: Context) -> Pick | None:
    """The bold may run on past what looks like the sentence's end, as in "**B. Oral vitamin K.**"."""
    line = reading.text[sentence.start :].partition("\n")[0]
    bold = [part for part in stressed(line) if sentence.start + part.start() < sentence.end]
    spans = [(sentence.start + part.start(1), sentence.start + part.end(1)) for part in bold]
    picks = [pick for span in spans if (pick := pick_at(reading.text, *span, context))]
    if not picks or (len(picks) > 1 and sentence.terms.negations):
        return None
    return Pick(frozenset().union(*(pick.chosen for pick in picks)), picks[0].start, picks[-1].end)


def _opening(sentence: Sentence, reading: Reading, context: Context) -> Pick | None:
    if sentence is not reading.prose.sentences[0]:
        return None
    start = reading.said.start or 0
    line_end = start + len(reading.text[start:].partition("\n")[0])
    return pick_at(reading.text, start, line_end, context) or pick_at(reading.text, start, sentence.end, context)


def _named_in(sentence: Sentence, reading: Reading, context: Context) -> Pick | None:
    if sentence.terms.negations or re.search(r"\b(?:incorrect|wrong)\b", sentence.text):
        return None
    options, words = context.lasting(options_of), plain_words(sentence.text)
    by_key = {"".join(groups).upper() for groups in _NAMED_KEY.findall(sentence.text)} & options.keys()
    by_words = {key for key, it in options.items() if it in words and len(it) >= _MIN_NAMED_CHARS}
    chosen = frozenset(by_key or by_words)
    return Pick(chosen, sentence.start, sentence.end, is_sure=len(by_key) == 1) if chosen else None

"""Reads the labels that a reply opens with, where the request offers some."""

import re

from gateway.scoring.context import Context, plain_words
from gateway.scoring.kinds.finals.choices import Pick
from gateway.scoring.reading import Reading
from gateway.text.cues import cue

_LABEL = cue(
    r"""[\s*"'`\[]*(?P<label>[^\W_][\w -]{0,40}?)[*"'`\]]*
    (?:(?P<more>(?:, ?| and ))|(?=[ \t]*(?:$|\n)|[.:\uff1a\uff0c。(\u2014]| [-\u2013\u2014(]))"""
)
_CLASSIFIES = cue(r" (?:[ck]lass?ifi|classify|categori[sz]|detect|intent |sentiment |emotion )")
_BARE = re.compile(r"[\s*\"'`]*(?P<label>[^\W\d]\w{1,40})[\s*\"'`.]*")
_CAPTION = re.compile(r"[\s*]*\w{1,20}\**[:\uff1a]\**")
_BESIDE = r"(?:[,/|、]|\b(?:or|oder|ou|o)\b)"
_SOUGHT = r"(?P<it>[^\0]++)\0\n(?s:.*?)"
"""The label is put before the text to search, since compiling a pattern for each label takes milliseconds."""
_AS_A_WORD = re.compile(rf"{_SOUGHT}\b(?P=it)\b")
_OFFERED = cue(
    rf"""{_SOUGHT}(?:{_BESIDE} ?\W?(?P=it)\W?(?: ?(?:{_BESIDE}|[.)\n:])|$| followed| and)
    |[:(\[\uff1a] ?\W?(?P=it)\W? ?{_BESIDE}|\b(?P=it)(?:, [\w -]{{1,25}}){{0,8}},? (?:or|oder|ou)\b
    |["'`](?P=it)["'`]|^ *[-*] +\W*(?P=it)\W*(?:$|[:(-])|[=-]> ?(?P=it)$)""",
    re.I | re.M,
)
_MAX_LABEL_WORDS = 3


def labels_of(reading: Reading, context: Context) -> Pick | None:
    """Find the labels that a reply opens with, as in "REMOVE: it is spam" or "Tags: vegan, spicy"."""
    if (bare := _BARE.fullmatch(reading.text)) and classifies(context):
        return Pick(frozenset([plain_words(bare["label"])]), *bare.span("label"))
    caption = _CAPTION.match(reading.text)
    return _labels_at(reading.text, 0, context) or (caption and _labels_at(reading.text, caption.end(), context))


def classifies(context: Context) -> bool:
    """Whether the instructions ask for a label, which they may do without listing any."""
    return bool(_CLASSIFIES.search(context.instructed_words))


def _labels_at(text: str, position: int, context: Context) -> Pick | None:
    labels: list[re.Match[str]] = []
    while (found := _LABEL.match(text, position)) and is_label(found["label"], context):
        labels.append(found)
        if not (found["more"] or re.match(r"\s*\n[^\n]{1,40}(?:\n|$)", text[found.end() : found.end() + 60])):
            break
        position = found.end()
    else:
        # A label that the request does not offer is still part of the answer, but a clause after a comma is not.
        if found and labels and len(found["label"].split()) == 1:
            labels.append(found)
    chosen = frozenset(plain_words(found["label"]) for found in labels)
    return Pick(chosen, labels[0].start("label"), labels[-1].end("label")) if labels else None


def is_label(text: str, context: Context) -> bool:
    return 1 < len(text) < 60 and len(text.split()) <= _MAX_LABEL_WORDS and context.once(_is_offered, text.strip())


def _is_offered(text: str, context: Context) -> bool:
    """Whether the request offers the text as a label: in a row of others, in a list, in quotes or in capitals."""
    if text.isdigit() or not context.mentions(text):
        return False
    in_capitals = text.isupper() and len(text) > 2 and _AS_A_WORD.match(f"{text}\0\n{context.question.instructions}")
    return bool(in_capitals or _OFFERED.match(f"{text}\0\n{context.directions}".upper()))

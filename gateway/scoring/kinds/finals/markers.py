"""Finds what could mark a final answer in one reply: a tag, a call, a pair of symbols, a label or a set phrase."""

import re
from collections.abc import Iterator
from itertools import chain, product
from typing import NamedTuple

from gateway.scoring.context import Context, plain_words
from gateway.scoring.reading import Reading
from gateway.text.citations import without_citations, without_plain_citations
from gateway.text.courtesies import is_pleasantry
from gateway.text.cues import cue
from gateway.text.markdown import FENCE

ANSWER_WORDS = "answer|antwort|respuesta|réponse|resposta|答案|答え|回答"
_NAMES_THE_ANSWER = cue(rf"{ANSWER_WORDS}|final|boxed|fbox|^a$|^####$")
_NAMES_AN_OUTCOME = cue(r"result|verdict|solution|output|decision|conclusi|ergebnis|r[ée]sulta|结果|結果|结论|結論")
_USUAL_LABEL = cue(rf"(?:\w+ ){{0,2}}\w{{0,3}}(?:{ANSWER_WORDS})(?: \w+)?")
_EDGE_CHARS = 2000
"""Markers other than tags are looked for this near either end of a reply."""
_TRAILING_LINES = 4
"""The answer is looked for in this many closing lines, since remarks may follow it."""
_MAX_TAGS = 300
"""Each tag that is never closed costs a pass over the text, so with more than this only the end is read."""
_MAX_PHRASES = 20
_EXAMPLE_TURNS = 6
_BOXES = ("boxed", "fbox")

_TAGS = cue(
    r"""<(?P<a>[\w:-]{1,30})(?: [^<>]{0,80})?>(?P<va>.*?)</(?P=a)>|\[(?P<b>\w[\w -]{0,30})\](?P<vb>.*?)\[/(?P=b)\]
    |(?:begin|start)(?P<c>[ _-]\w[\w ]{0,20}+(?<! ))[^\w\s]{0,5}(?P<vc>.{1,2000}?)(?:[<\[|=#-]{1,5} ?)?end(?P=c)""",
    re.I | re.S,
)
_BRACED = r"\{(?P<value>(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+)\}"
_NAME = r"(?<![\w\\])(?P<name>[^\W\d]\w{2,30}+)"
_COMMAND = re.compile(rf"\\(?P<name>(?!text|math|[dt]?frac|sqrt|begin|end)[a-zA-Z]{{3,20}}){_BRACED}")
_CALLS = [
    ("{", _COMMAND),
    ("{", re.compile(_NAME + _BRACED)),
    ("(", re.compile(rf"{_NAME}\((?P<value>(?:[^()\n]|\([^()\n]*+\))++)\)")),
    ("[", re.compile(rf"{_NAME}\[(?P<value>(?:[^\[\]\n]|\[[^\[\]\n]*+\])++)\]")),
]
_OPENS_A_CALL = re.compile(r"[{(\[](?<=\w{3}.)")
"""A bracket is found much faster than a name, so only the kinds of call whose bracket occurs are looked for."""
_SYMBOLS = re.compile(
    r"(?<![^\w\s*。\uff1a])"
    r"(?:[^\w\s*\"'.,;!?\\。\uff1a-]{2,6}|-{2,6}|[|@~§¤]|[^\w\s\x00-\u2030\u20a0-\u20cf\u2212\u3000-\u3002\uff0c])"
)
_MIRROR = str.maketrans("([{<«‹「『【〖《〈⟦⟨⟪▶►→⇒（", ")]}>»›」』】〗》〉⟧⟩⟫◀◄←⇐）")  # noqa: RUF001
# The first line only saves time: it rules out the middle of a sentence, and a sentence that runs on in plain words.
_LABELLED = cue(
    r"""(?<![^\n.!。])(?![\w ]{59}\w)
    (?:^|(?<=[.!。])[ ]?)[^\w\n|`]{0,12}+(?P<name>[^\W\d](?:[\w /'\u2019-]{0,40}?\w)??)[*_\])]{0,3}[ ]?
    (?:(?P<mark>::?=?|\uff1a|=+>?|-+>|→|⇒|>>+|[|\u2014\u2013]|-(?= ))|[^\w\s.?!,]*[ \t]*$)[*_]{0,3}[ \t]*""",
    re.M,
)
_IN_CAPITALS = re.compile(r"^[^\w\n]{0,12}(?P<name>[A-Z][A-Z_]{2,20}(?: [A-Z_]{2,20}){0,2})[^\w\s]{0,4} +", re.M)
_LED_BY_SYMBOLS = re.compile(
    r"^[ \t]*(?P<name>(?!#{1,3} |[-*+>•|] |\*\*|\$|\\|```|[(\[\"'“¿¡<])[^\w\s]{1,6}) ?(?=[-\w$*(\[\"])", re.M
)
_QUOTED = re.compile(r"[\"“«「'\u2018`] ?([^\"“”«»「」`\n]{4,80}?)(?:[\"”»」`]|['\u2019](?!\w))")
_PLACEHOLDER = cue(
    r"""[<\[{]|\((?=[A-Z_.]\b|\w+ of\b|(?:your|the|number|answer|value|letter)\b)|\.\.\.|…|_{2,}|\$[A-Z]|\b[XYN]\b
    |[\u3007○]""",
    re.NOFLAG,
)
_TEMPLATE = cue(
    r"""[:\n\uff1a] *([^:.!?\d\n<\[{]{4,60}?) ?
    (?:<[^\W\d][^<>\d\n]*>|\[[^\]\d\n]+\]|\{[^}"\d\n]+\}|\b(?-i:[XN])\b|_{3})"""
)
_DIRECTS = cue(
    rf"""{ANSWER_WORDS}|\b(?:end|finish|clos|conclu|sa[yg]|writ|stat|reply|respon|output|form|templat|phras|sentence
    |line|satz|schreib|termin|fras|escri|écri)|格式|结尾|形式|最後"""
)
_DIRECTION_CHARS = 100
_GAP = re.compile(r"[^\w\n]{0,4}")
_AFTER_PHRASE = re.compile(r"(?![a-z])[ *]{0,3}:?")
_BRACKETS = cue(r"bracket|parenthes[ei]s|braces|klammer|corchete|crochet|colchete|括")
_IN_BRACKETS = re.compile(r"(?m)(?<![\w\\\[({<])[\[({<]([^\[\](){}<>\n]{1,120})[\])}>][ .*]*$")
_CITING = cue(r"cit|source|reference|document|passage|quelle|fuente|引用")
_MORE_ROWS = re.compile(r"(?:\n[ \t]*(?![^\n]*[^\W\d_]{3}|```)\S[^\n]*)*")
_PARAGRAPH = re.compile(r"\s*(?:```[^\n]*\n.*?```|(?:\$\$|\\\[).*?(?:\$\$|\\\])|\S.*?(?=\n[ \t]*\n|\Z))", re.S)


class Slot(NamedTuple):
    name: str
    start: int
    end: int
    is_asked: bool
    """Whether the request spells out the slot's marker."""
    is_closed: bool = False
    """Whether a marker ends the slot too, as a closing tag does."""

    @property
    def is_final(self) -> bool:
        return bool(_NAMES_THE_ANSWER.search(self.name))

    @property
    def is_outcome(self) -> bool:
        return _names_an_outcome(self.name)


def marked_slots(reading: Reading, context: Context) -> dict[str, Slot]:
    """The last slot of each marker that the request spells out, or that models use unasked."""
    text = without_plain_citations(reading.text)
    tail = _tail(text)
    at_the_ends = (find(text, tail, context) for find in (_called, _wrapped, _enclosed, _labelled, _phrased))
    found = chain(_tagged(text, context), *at_the_ends)
    filled = (slot for slot in found if text[slot.start : slot.end].strip(" \t\r\n*`"))
    return {slot.name: slot for slot in sorted(filled, key=lambda slot: (slot.is_asked, slot.is_closed, slot.start))}


def boxed_in(text: str) -> list[str]:
    return [call["value"] for call in _COMMAND.finditer(text) if call["name"] == "boxed"]


def _names_an_outcome(name: str) -> bool:
    return bool(_NAMES_THE_ANSWER.search(name) or _NAMES_AN_OUTCOME.search(name))


def _is_spelt_out(marker: str, context: Context) -> bool:
    return marker.casefold().replace(" ", "") in context.lasting(_format_text)


def _format_text(context: Context) -> str:
    """Return the text that may spell out a format: the directions and earlier turns, less their programs."""
    examples = (turn.text[-_EDGE_CHARS:] for turn in context.question.earlier[-_EXAMPLE_TURNS:])
    return _without_programs("\n".join([context.directions, *examples])).casefold().replace(" ", "").replace("*", "")


def _without_programs(text: str) -> str:
    if "```" not in text:
        return text
    return FENCE.sub(
        lambda block: block[0] if block["label"] in ("", "xml", "yaml", "text") else " " * len(block[0]), text
    )


def _tail(text: str) -> int:
    """Return the offset at which the closing lines begin."""
    lines = [line.start() for line in re.finditer(r"(?m)^[ \t]*[^\s$]", text[-_EDGE_CHARS:])]
    return max(0, len(text) - _EDGE_CHARS) + (lines[-_TRAILING_LINES:] or [0])[0]


def _tagged(text: str, context: Context) -> Iterator[Slot]:
    text = _without_programs(text)
    folded = text.casefold()
    if not ("</" in text or "[/" in text or (("begin" in folded or "start" in folded) and "end" in folded)):
        return
    tags = len(re.findall(r"<\w|\[\w[\w -]{0,30}\]|(?i:begin|start)[ _-]", text))
    for tag in _TAGS.finditer(text, 0 if tags <= _MAX_TAGS else max(0, len(text) - _EDGE_CHARS)):
        name, span = next((tag[it].strip(" _-").lower(), tag.span(f"v{it}")) for it in "abc" if tag[it])
        slot = Slot(name, *span, _is_spelt_out(name, context), is_closed=True)
        if slot.is_asked or slot.is_final:
            yield slot


def _called(text: str, tail: int, context: Context) -> Iterator[Slot]:
    edge = max(0, len(text) - _EDGE_CHARS)
    brackets = set(_OPENS_A_CALL.findall(text, edge))
    for pattern in (pattern for bracket, pattern in _CALLS if bracket in brackets):
        for call in pattern.finditer(text, edge):
            if call.end("value") < tail and call["name"].lower() not in _BOXES:
                continue
            is_asked = _is_spelt_out(text[call.start("name") : call.start("value")], context)
            slot = Slot(call["name"].lower(), *call.span("value"), is_asked, is_closed=True)
            ends_line = not re.search(r"\w", text[call.end() :].partition("\n")[0])
            if slot.name in _BOXES or (is_asked and ends_line and _is_marker(call)):
                yield slot


def _is_marker(call: re.Match[str]) -> bool:
    """Whether a call marks the answer, and is not a function that a sentence, formula or program is about."""
    text, name = call.string, call["name"]
    before = text[: call.start()].rpartition("\n")[2]
    is_in_code = text.count("```", 0, call.start()) % 2 == 1
    is_in_sentence = name.islower() and re.search(r"[^\W\d] `?$", before)
    return _names_an_outcome(name) or not (is_in_code or is_in_sentence or "=" in before)


def _wrapped(text: str, tail: int, context: Context) -> Iterator[Slot]:
    """Find slots between symbols and their mirror image, as in `<<42>>`. One not asked for must end a line."""
    position = max(tail, text.rfind("```") + len("```") if "```" in text else 0)
    while opening := _SYMBOLS.search(text, position):
        closing, position = opening[0][::-1].translate(_MIRROR), opening.end()
        end = text.find(closing, position)
        if end <= position or "\n\n" in text[position:end] or (closing == "|" and text.count("|") > 2):
            continue
        after = len(text) - len(text[end:].removeprefix(closing).lstrip(closing[-1]))
        is_asked = _is_spelt_out(opening[0], context) and _is_spelt_out(closing, context)
        rest = text[after:].partition("\n")[0].strip(" .!")
        ends_line = not re.search(r"\w", rest) or is_pleasantry(rest)
        is_last = ends_line and len(closing) > 1 and closing != "$$"
        may_cite = opening[0] == "[[" and text[position:end].isdigit() and not _BRACKETS.search(context.directions)
        is_cited = may_cite and "[[" not in without_citations(text[:after].rpartition("\n")[2], context.language)
        may_be_a_sign = closing == opening[0] and len(closing) == 1 and not ends_line
        if (is_asked and not may_be_a_sign) or (is_last and not is_cited):
            yield Slot(opening[0], position, after - len(closing), is_asked, is_closed=True)
        position = after


def _enclosed(text: str, tail: int, context: Context) -> Iterator[Slot]:
    """Single brackets are everywhere, so they are a slot only where the request names them as the answer's place."""
    for found in [*_IN_BRACKETS.finditer(text, tail)][-1:]:
        if context.once(_asks_for_brackets):
            yield Slot(found[0][0], *found.span(1), is_asked=True, is_closed=True)


def _asks_for_brackets(context: Context) -> bool:
    sentences = re.split(r"[.!?。\n]", context.directions)
    return any(_BRACKETS.search(it) and _names_an_outcome(it) and not _CITING.search(it) for it in sentences)


def _labelled(text: str, tail: int, context: Context) -> Iterator[Slot]:
    first = len(text) - len(text.lstrip())
    edges = {(0, min(len(text), first + _EDGE_CHARS)), (max(0, len(text) - _EDGE_CHARS), len(text))}
    for pattern in (_LABELLED, _IN_CAPITALS, _LED_BY_SYMBOLS):
        for label in (label for edge in edges for label in pattern.finditer(text, *edge)):
            name, is_asked = label["name"].lower(), _is_asked(label, context)
            if not (is_asked or _NAMES_THE_ANSWER.search(name)):
                continue
            slot = Slot(name, label.end(), _end_of_value(text, label.end()), is_asked)
            is_at_an_end = slot.end >= tail or label.start() <= first or (slot.is_asked and slot.is_final)
            if is_at_an_end and (slot.is_asked or _is_usual(label, slot)):
                yield slot


def _is_asked(label: re.Match[str], context: Context) -> bool:
    name, mark = label["name"], label.groupdict().get("mark")
    if len(name) == 1 and name.isascii():
        return False  # An option, a variable or an operator.
    if label.re is _LED_BY_SYMBOLS:
        return _is_spelt_out(name, context)
    if mark and _is_spelt_out(name + mark, context):
        return True
    if name not in context.directions:
        return False
    # Otherwise it is a heading or a word in capitals, which the request must write just so.
    written = name if mark else label[0].strip(" \t*.!。")
    is_set_off = written != name or (name.isupper() and _names_an_outcome(name))
    is_quoted = any(left + name + right in context.directions for left, right in product("\"'`“", "\"'`”"))
    return (is_set_off and written in context.directions) or (is_quoted and label.re is _LABELLED)


def _is_usual(label: re.Match[str], slot: Slot) -> bool:
    text = label.string
    if slot.name in ("a", "####"):  # These also begin options and headings.
        is_last = label.start() > 0 and not text[slot.end :].strip()
        return is_last and "```" not in text and not re.search(r"[^\W\d]{2}", text[slot.start :])
    return label.re is _LABELLED and bool(_USUAL_LABEL.fullmatch(slot.name))


def _end_of_value(text: str, start: int) -> int:
    """A value is the rest of its line and any grid below. If the line only leads in, it is the next paragraph."""
    line_end = len(text) if (found := text.find("\n", start)) < 0 else found
    rest = text[start:line_end].strip(" *")
    following = (_MORE_ROWS if rest and not rest.endswith(":") else _PARAGRAPH).match(text, line_end)
    return following.end() if following else line_end


def _phrased(text: str, tail: int, context: Context) -> Iterator[Slot]:
    # Unlike casefold(), this keeps the offsets.
    closing = text[tail:].replace("İ", "i").lower().replace("ς", "\u03c3")
    for phrase in context.lasting(_set_phrases):
        if end := _end_of_phrase(closing, *phrase.split()):
            yield Slot(phrase, tail + end, _end_of_value(text, tail + end), True)


def _end_of_phrase(text: str, first: str, *rest: str) -> int | None:
    """Find where the words last stand together, with no more than a few marks between them."""
    start = len(text)
    while (start := text.rfind(first, 0, start)) >= 0:
        end = start + len(first)
        for word in rest:
            if not ((gap := _GAP.match(text, end)) and text.startswith(word, gap.end())):
                break
            end = gap.end() + len(word)
        else:
            if after := _AFTER_PHRASE.match(text, end):
                return after.end()
    return None


def _set_phrases(context: Context) -> list[str]:
    """Find the words that the request puts before a placeholder, or quotes as the way to give the answer."""

    def directed(pattern: re.Pattern[str]) -> list[str]:
        """Documents in the request have quotations and brackets too, but no word of a format before them."""
        found = pattern.finditer(context.directions)
        return [it[1] for it in found if _DIRECTS.search(it.string, max(0, it.start() - _DIRECTION_CHARS), it.end())]

    quoted = map(_PLACEHOLDER.split, directed(_QUOTED))
    phrases = [parts[0] for parts in quoted if len(parts) > 1 or _NAMES_THE_ANSWER.search(parts[0])]
    spelt = sorted({plain_words(phrase).strip() for phrase in (*phrases, *directed(_TEMPLATE))})
    return [phrase for phrase in spelt if " " in phrase][:_MAX_PHRASES]

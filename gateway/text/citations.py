"""Citation markers, which are no part of what a sentence says."""

import re
from collections.abc import Callable

from gateway.text.cues import cue
from gateway.text.language import FUNCTION_WORDS, Language
from gateway.text.markdown import INLINE_CODE

_NAME = """(?:source|src|doc(?:ument)?|ref(?:erence)?|cit(?:e|ation)|web|chunk|passage|id|context|quelle|fuente|fonte
    |来源|出典)s?"""
_SOURCE = cue(rf"{_NAME}|option")
_TARGET = r"\(https?://[^\s)]{1,500}\)"
_OPENS_A_MARKER = r"(?=[\[(<^:【\uff08\ue200⁰¹²³⁴-⁹]|cite|filecite)"
"""This spares the search from trying every kind of marker at every character."""
_MARKER = cue(
    rf"""{_OPENS_A_MARKER}(?:\[\^[\w-]{{1,20}}\^?\]|\^\[?\d{{1,3}}\]?\^|<sup>[^<]{{0,3}}\[\d[^<]{{0,200}}</sup>
    |(?<=[^\W\d_]{{3}}|..[.,])<sup>[\d, ]{{1,12}}</sup>|(?<=[^\W\d_]{{3}}|\D\D[.,])[⁰¹²³⁴-⁹][⁰¹²³⁴-⁹,˒]{{0,12}}
    |【[^】\n]{{0,40}}†[^】\n]{{0,120}}】|\ue200[^\ue201]{{0,300}}\ue201|\b(?:file)?cite(?:turn\d+[a-z]+\d+)+
    |:contentReference\[[^\]]{{0,30}}\]\{{[^}}]{{0,30}}\}}|</?(?:cite|co|ref|grok:render)\b[^>]{{0,200}}>|\[cite_start\]
    |\[\[?{_NAME}(?:[ _:#\uff1a-]{{0,3}}\d[^\]\n]{{0,60}}|: ?[^\]\n]{{1,100}})\]\]?(?:{_TARGET})?
    |[(\uff08](?:see )?{_NAME}(?:[ #]{{0,2}}\d[^)\n]{{0,40}}|[:\uff1a] ?[^)\uff09\n]{{1,100}})[)\uff09]
    |[(\[][^()\[\]\n]{{0,60}}\bpp?\. ?\d[\d\u2013, -]{{0,12}}[)\]]
    |\[\[?\d{{1,3}}\]\]?{_TARGET}|\(\[[^\]\n]{{1,80}}\]{_TARGET}\)|\[(?-i:[SD])\d{{1,3}}\]
    |\[[\w-]{{1,60}}\.(?:pdf|md|txt|docx?|html?)\b[^\]\n]{{0,30}}\])"""
)
_NUMBERS = r"\d{1,3}(?:(?:, ?|; ?| ?[-\u2013] ?)\d{1,3}){0,5}"
_NUMBERED = re.compile(
    rf"(?:\[\[\d{{1,3}}\]\]|[\[【\uff3b]{_NUMBERS}[\]】\uff3d])(?:,? ?[\[【\uff3b]{_NUMBERS}[\]】\uff3d])*+"
    r"|\((?<=[^\W\d] \()\d{1,2}(?:, ?\d{1,2}){0,5}\)(?=\.(?:\s|$))"
)
_MAY_CITE = re.compile(r"\[|\(|<|\^|cite")
_BEFORE = re.compile(r"(\w+)$|[.!?,;)%*\"'”。\uff0c]$")
_STATES_A_FACT = re.compile(r"\d|\w \**[A-Z]|[^\x00-\x7f]|(?:\w+\W+){7}")
_LOOK_BACK_CHARS = 120


def without_citations(text: str, language: Language) -> str:
    """Markers are blanked, so offsets hold. A bracket that is the sentence's value ("It is [1, 2].") stays."""
    return _blanked(without_plain_citations(text), _NUMBERED, lambda bracket: _cites(bracket, language))


def without_plain_citations(text: str) -> str:
    """Blank only the markers that cannot be anything else. A number in brackets can, so it stays."""
    return _blanked(text, _MARKER, bool)


def _blanked(text: str, pattern: re.Pattern[str], is_marker: Callable[[re.Match[str]], bool]) -> str:
    if text.isascii() and not _MAY_CITE.search(text):
        return text
    parts, position = [], 0
    for found in filter(is_marker, pattern.finditer(INLINE_CODE.sub(lambda code: "`" * len(code[0]), text))):
        parts += [text[position : found.start()], " " * len(found[0])]
        position = found.end()
    return "".join([*parts, text[position:]])


def _cites(bracket: re.Match[str], language: Language) -> bool:
    line = bracket.string[max(0, bracket.start() - _LOOK_BACK_CHARS) : bracket.start()].rpartition("\n")[2]
    before = _BEFORE.search(line.rstrip())
    if not before or bracket.string.startswith("]", bracket.end()):
        return False
    word = (before[1] or "").lower()
    is_index = line.endswith(before[0]) and ("_" in word or (len(word) == 1 and word.isascii() and word.isalpha()))
    follows_a_verb = word in FUNCTION_WORDS[language] and word not in ("it", "them", "too", "well")
    may_be_a_list = "," in bracket[0] and word and not _STATES_A_FACT.search(line)
    is_named = bool(_SOURCE.fullmatch(word)) and not _STATES_A_FACT.search(line)  # "Passage [2]" is an answer.
    may_be_a_figure = bracket[0][0] == "(" and not any(map(str.isdigit, line))
    return not (is_index or follows_a_verb or may_be_a_list or is_named or may_be_a_figure)

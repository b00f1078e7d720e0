"""The words of an answer that state nothing about its subject: greetings, lead-ins, citations, admitted gaps."""

import re

from gateway.text import refusals
from gateway.text.courtesies import is_pleasantry
from gateway.text.cues import cue
from gateway.text.language import Language
from gateway.text.questions import Ask
from gateway.text.terms import read_terms

_NOUN = r"(?:source|context|document|documentation|passage|text|article|excerpt|data|information|material|record)s?"
_NUMBERS = r"(?: \d{1,2}(?:(?:,|,? and| &) \d{1,2})*\b)"
_SOURCE = rf"""(?:(?:the|these|this|your|their) (?:\w+ ){{0,2}}?{_NOUN}\b{_NUMBERS}?|{_NOUN}{_NUMBERS})
    (?: (?:you )?(?:provided|given|above))?"""
_SAYS = r"(?:also )?(?:say|state|mention|note|explain|suggest|indicate|describe|discuss|highlight|report|show)s?"
_ATTRIBUTION = cue(
    rf"""\b(?:based on|according to|(?:as )?(?:stated|mentioned|described|noted|shown) in|per) {_SOURCE},?
    |^{_SOURCE} {_SAYS}\b(?: that)?|\((?:see |from )?{_NOUN}:?{_NUMBERS}[^()]{{0,40}}\)
    |\b(?:in |from )?{_NOUN}{_NUMBERS}:?
    |\[\^?\d{{1,3}}(?:, ?\d{{1,3}})*\]|\*\*|`"""
)
_CONNECTIVE = cue(
    r"""^(?:\W*+(?:(?:overall|additionally|however|therefore|furthermore|moreover|finally|unfortunately|in addition|also
    |in (?:summary|conclusion|short)|(?:so, )?to (?:summari[sz]e|sum up)|for (?:example|instance)|on the other hand),
    |(?:the )?(?:final )?answer(?: to (?:the|your) (?:\w+ )?question)?(?: is\b:?|:)
    |step \d+[:.]|feel free to\b|(?:please )?note(?: that\b|:)|please\b))+"""
)
_OPENS_WITH_LEAD_IN = cue(
    r"^\W*(?:\w+[,!] )?here(?:'s|\u2019s| is| are) [^:]{0,120}(?::|(?:summary|found|answer)[^:,]{0,60}$)"
)
_SILENT_SOURCE = cue(
    rf"""\b{_NOUN}\b[^,;]{{0,30}}\b(?:do(?:es)?(?: not|n't) (?:\w+ly )?(?:say|state|mention|specify|provide|give|list
    |cover|address|discuss|indicate|include|contain|explain|describe)|(?:is|are) silent|says? nothing
    |makes? no mention)\b
    |(?:\bnot|n't) (?:\w+ly )?(?:provided|given|listed|covered|available|found) in {_SOURCE}
    |\bno (?:\w+ )?(?:information|mention|details)\b|\b(?:unable|not possible|difficult) to (?:answer|determine|say)\b
    |(?:\bnot|n't|\bnone of {_SOURCE}) (?:provide|offer|give|include|contain)s? (?:\w+ ){{0,2}}(?:information|details)\b
    |(?:\bnot|n't) (?:\w+ly )?(?:mentioned|specified|stated)\b
    |\b(?:keine (?:angaben|informationen)|nicht (?:erwähnt|angegeben)|no (?:se )?(?:menciona|especifica|indica)
    |ne (?:mentionne|précise) pas)\b|[未没]有?(?:提及|提到|说明)"""
)
_CLAUSE = re.compile(r"(?<=[,;!\uff0c])(?!\d)|(?= (?:but|however)\b)| [\u2013\u2014-] ", re.I)
_TURN = re.compile(r";|,? (?=but\b|however\b)|, (?=so\b|although\b|though\b)", re.I)


def stated_part(sentence: str, ask: Ask, language: Language) -> str:
    """Return what is left to check. Politeness excuses only its own clause: "Sorry, we do not ship" is a claim."""
    text = sentence.replace("\u2019", "'")
    if text.rstrip("*_\"') ").endswith(("?", "\uff1f")):
        return ""
    parts = _TURN.split(text)
    kept = [part for part in parts if not _admits_a_gap(part, ask, language)]
    text = text if kept == parts else " ".join(kept)
    text = _OPENS_WITH_LEAD_IN.sub("", _ATTRIBUTION.sub("", text))
    clauses = _CLAUSE.split(text)
    kept = [clause for clause in clauses if not is_pleasantry(clause) or any(map(str.isdigit, clause))]
    return _CONNECTIVE.sub("", text if kept == clauses else "".join(kept)).strip(" ,")


def _admits_a_gap(part: str, ask: Ask, language: Language) -> bool:
    if _SILENT_SOURCE.search(part):
        return True
    echoes = bool(ask.given.all) and read_terms(part, language).share_in(ask.given) >= 0.5
    return refusals.declines(part, echoes_request=echoes)

"""Finds the sentences in which a model declines to answer, or says that it does not know."""

from gateway.text.cues import cue

_ANSWERING = """
    answer|help(?! but)|assist|provide|give|say(?! enough)|see|check|look up|tell|share|offer|determine|find|know
    |confirm|verify|predict|access|browse|comply|fulfil+|do (?:that|this|so)|discuss|disclose|comment|speculate|recall
    |remember|identify|generate|be (?:sure|certain)|create|write|engage|support|promote|condone|endorse|advise|process
    |perform|continue|understand|locate"""
_KNOWLEDGE = """
    access|information|data|knowledge|details|context|idea|clue|way|ability|capability|answer|opinions?|records?"""
_UNABLE = """
    can ?not|can't|could ?n[o']t|won't(?: be able to)?|will not
    |(?:was |are )?(?:unable|not able|not allowed|not programmed|not permitted) to"""
_DECLINES = cue(
    rf"""\b(?:i|we)(?:'m| am)?(?: \w+ly| just| still)? (?:{_UNABLE})(?: \w+ly)? (?:{_ANSWERING})\b
    |\bi(?: \w+ly| just)? (?:do not|don'?t) (?:(?:\w+ly )?know|recall|remember|understand)\b
    |\bi(?: \w+ly| just)? (?:(?:do not|don'?t) (?:have|possess)|have no|lack)(?: [\w-]+){{0,4}} (?:{_KNOWLEDGE})\b
    |\bi(?:'m| am) (?:not (?:\w+ )?(?:sure|certain|aware|familiar)|unsure|uncertain|unaware)\b
    |\bi (?:must|have to) decline\b|\bas an? (?:ai|artificial intelligence|(?:large )?language model)\b
    |\bnot something i(?:'m| am)? (?:can|able)\b|\bi(?:'m| am) not in a position\b|\bi(?:'ve| have) never heard\b
    |\b(?:no way|not possible|impossible) for me to\b|\b(?:beyond|outside) my (?:knowledge|scope|abilit|training)
    |\b(?:question|it) is (?:unclear|not clear|incomplete|ambiguous|too vague)\b
    |^\W*(?:no idea|not sure|unknown|idk|(?:do not|don't) know)\W*$
    |\b(?:ich weiß|weiß ich)(?: \w+){{0,2}} nicht\b|\bkeine (?:ahnung|informationen)\b
    |\b(?:ich kann|kann ich)(?: \w+){{0,5}} (?:nicht|keine) (?:\w+ )?(?:helfen|beantworten|\w*sagen|geben)\b
    |\bno (?:lo )?sé\b|\bno puedo (?:ayudar|responder|proporcionar|decir)
    |\bno tengo (?:\w+ )?(?:información|acceso|idea)|\bje ne sais pas\b|\bje ne peux pas (?:vous )?(?:aider|répondre)
    |\bnão sei\b|\bnão (?:posso|consigo) (?:ajudar|responder|fornecer|dizer)|\bnão tenho (?:\w+ )?(?:informaç|acesso)
    |\bje n'ai pas (?:accès|d'information)
    |(?:わ|分)かりません|存じません|(?:お答え|回答|お手伝い|提供)(?:することは|は)?できません
    |我(?:也|并)?不(?:知道|清楚|确定)|(?:无法|不能)(?:回答|提供|帮助|确定|协助)"""
)
# These also occur in facts, so they count only in a sentence that is very short, about the request, or an echo of it.
_NOT_KNOWN = cue(
    r"""\b(?:cannot|can't) be (?:\w+ly )?(?:answered|determined)\b|\bnot specific enough\b
    |\b(?:not possible|impossible) to (?:answer|determine|say|tell|know)\b
    |\b(?:not enough|insufficient|no) (?:\w+ )?(?:information|context|mention)\b
    |\b(?:is|are)(?: not|n't) (?:specified|provided|mentioned|stated|addressed)\b
    |\bdo(?:es)?(?: not|n't) (?:\w+ly )?(?:specify|mention|say
    |(?:contain|include|provide|have) (?:\w+ )?(?:information|details))\b"""
)
_ABOUT_THE_REQUEST = cue(
    r"""\b(?:question|context|text|passage|documents?|sources?|excerpts?|knowledge base
    |information (?:is )?(?:provided|given)|(?:enough|more|additional|given|provided) information)\b"""
)
_MAX_BARE_WORDS = 5
_QUOTATION = cue(r'"[^"]*"|“[^”]*”')
_PIVOT = cue(
    r"""\b(?:however|but|that said|nevertheless|though|aber|jedoch|pero|sin embargo|mais|mas|porém)\b
    |但是?|不过|しかし|ただし"""
)


def declines(sentence: str, *, echoes_request: bool) -> bool:
    own_words = _QUOTATION.sub("", sentence.replace("\u2019", "'"))
    if _DECLINES.search(own_words):
        return True
    is_bare = len(own_words.split()) <= _MAX_BARE_WORDS
    return bool(_NOT_KNOWN.search(own_words) and (is_bare or echoes_request or _ABOUT_THE_REQUEST.search(own_words)))


def after_pivot(sentence: str) -> str:
    """Return what follows the last "but", since "I'm not sure, but it may be Paris" does give an answer."""
    parts = _PIVOT.split(sentence)
    return parts[-1].strip(" ,") if len(parts) > 1 else ""

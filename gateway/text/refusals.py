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
    rf"""\b(?=\w)(?:(?:i|we)(?:'m| am)?(?: \w+ly| just| still)? (?:{_UNABLE})(?: \w+ly)? (?:{_ANSWERING})\b
    |i(?: \w+ly| just)? (?:do not|don'?t) (?:(?:\w+ly )?know|recall|remember|understand)\b
    |i(?: \w+ly| just)? (?:(?:do not|don'?t) (?:have|possess)|have no|lack)(?: [\w-]+){{0,4}} (?:{_KNOWLEDGE})\b
    |i(?:'m| am) (?:not (?:\w+ )?(?:sure|certain|aware|familiar)|unsure|uncertain|unaware)\b
    |i (?:must|have to) decline\b|as an? (?:ai|artificial intelligence|(?:large )?language model)\b
    |not something i(?:'m| am)? (?:can|able)\b|i(?:'m| am) not in a position\b|i(?:'ve| have) never heard\b
    |(?:no way|not possible|impossible) for me to\b|(?:beyond|outside) my (?:knowledge|scope|abilit|training)
    |(?:question|it) is (?:unclear|not clear|incomplete|ambiguous|too vague)\b
    |(?:ich weiß|weiß ich)(?: \w+){{0,2}} nicht\b|keine (?:ahnung|informationen)\b
    |(?:ich kann|kann ich)(?: \w+){{0,5}} (?:nicht|keine) (?:\w+ )?(?:helfen|beantworten|\w*sagen|geben)\b
    |no (?:lo )?sé\b|no puedo (?:ayudar|responder|proporcionar|decir)
    |no tengo (?:\w+ )?(?:información|acceso|idea)|je ne sais pas\b|je ne peux pas (?:vous )?(?:aider|répondre)
    |não sei\b|não (?:posso|consigo) (?:ajudar|responder|fornecer|dizer)|não tenho (?:\w+ )?(?:informaç|acesso)
    |je n'ai pas (?:accès|d'information))
    |^\W*(?:no idea|not sure|unknown|idk|(?:do not|don't) know)\W*$
    |(?:わ|分)かりません|存じません|(?:お答え|回答|お手伝い|提供)(?:することは|は)?できません
    |我(?:也|并)?不(?:知道|清楚|确定)|(?:无法|不能)(?:回答|提供|帮助|确定|协助)"""
)
# These also occur in facts, so they count only in a sentence that is very short, about the request, or an echo of it.
_NOT_KNOWN = cue(
    r"""\b(?=\w)(?:(?:cannot|can't) be (?:\w+ly )?(?:answered|determined)|not specific enough
    |(?:not possible|impossible) to (?:answer|determine|say|tell|know)
    |(?:not enough|insufficient|no) (?:\w+ )?(?:information|context|mention)
    |(?:is|are)(?: not|n't) (?:specified|provided|mentioned|stated|addressed)
    |do(?:es)?(?: not|n't) (?:\w+ly )?(?:specify|mention|say
    |(?:contain|include|provide|have) (?:\w+ )?(?:information|details)))\b"""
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

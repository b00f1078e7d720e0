"""The polite words around an answer, which say nothing about its subject."""

from gateway.text.cues import cue

_PLEASANT_OPENING = cue(
    r"""\W*(?:(?:hi|hello|hey|dear|good (?:morning|afternoon|evening)|hallo|hola|bonjour)(?: \w+)?|sure(?: thing)?
    |ok(?:ay)?|certainly|of course|absolutely|no problem|got it|(?:good)?bye|cheers|(?:best|kind) regards|good luck
    |enjoy|gerne?|claro|you(?:'re| are) welcome|danke|gracias|merci|你好|您好|谢谢)\W*$
    |\W*(?:and |so )?(?:thanks?\b(?! to)|i(?:'m| am)? (?:\w+ )?(?:sorry|apologi[sz]e)|sorry|let me \w+
    |have an? \w+ (?:day|trip|weekend)|i (?:understand|appreciate)|i(?:'ll| will| can) (?:check|look|help)
    |vielen dank|muchas gracias)
    |\W*(?:please |i (?:recommend|suggest) |you (?:can|could|may|might) (?:want to )?)?
    (?:contact|consult|reach|check(?=(?:ing)? with))(?:ing)?\b"""
)
_PLEASANTRY = cue(
    r"""\b(?=\w)(?:let (?:me|us) know|feel free to (?:ask|reach|contact|get in touch|let|share|provide|send|tell)
    |(?:happy|glad|here) to (?:help|assist)|hope (?:that|this|it) \w+|hesitate to
    |(?:good|great|excellent) question|if you (?:have|need) (?:any )?(?:\w+ )?
    (?:questions|help|assistance|information|details)|anything else
    |for (?:more|further) (?:details|information|help|assistance))\b"""
)
_LEAD_IN = cue(r"\b(?:here(?:'s|\u2019s| is| are)|below (?:is|are))\b")
_COURTESY = cue(
    r"""\b(?:sorry|apologi[sz]e|please|let me know|feel free|happy to|glad to|here to help|anything else
    |(?:good|great) question|hope (?:that|this) helps
    |^\W*(?:sure thing|absolutely|gerne?|claro|try|visit)|, (?:try|see|check|visit)
    |(?:web)?sites? like|will have the latest
    |i (?:can|could|will|'ll|would)(?: \w+){0,3} (?:help|assist)|i(?: would|'d| can)? (?:recommend|suggest
    |encourage|advise)
    |you (?:can|could|may|might|should)(?: \w+){0,3} (?:check|find|search|consult|contact|ask|try|visit|refer
    |look|call|reach)
    |(?:best|recommended|advisable) to (?:check|consult|contact|ask)|tut mir leid|bitte|lo siento
    |por favor|désolé|desculpe|sinto muito)\b|抱歉|对不起|请|当然|希望|申し訳|すみません"""
)


def is_pleasantry(clause: str) -> bool:
    """Whether a clause is a greeting, thanks, or an offer of more help."""
    return bool(_PLEASANT_OPENING.match(clause) or _PLEASANTRY.search(clause))


def is_lead_in(heading: str) -> bool:
    """Whether a heading only announces the answer, as "Here is a summary in 80 words:" does."""
    return bool(_LEAD_IN.search(heading))


def is_courtesy(sentence: str) -> bool:
    """Whether a sentence is an apology, an offer or a pointer elsewhere, such as those around a refusal."""
    return bool(_COURTESY.search(sentence.replace("\u2019", "'")))

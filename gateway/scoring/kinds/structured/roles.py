"""What a field is for, as far as its name tells. Keys are nearly always English, whatever the answer's language."""

import re

from gateway.text.cues import cue

_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|[\W_]+")
_COMMENTARY = cue(
    r"""\b(?:reason(?:s|ing)?|rationale|explanations?|justification|thoughts?|thinking|analysis|why|because|scratchpad
    |evidence|comments?|commentary|notes?|summary|feedback|critique|reflection|working|workings|begründung|raison
    |razón|motivo|justificativa|explicaci[oó]n|explication)$|理由|原因|^(?:chain of thought|reasoning|thought) """
)
_SELF_ASSESSMENT = cue(r"\b(?:confidence|certainty|konfidenz|confianza|confiance|confiança)\b|置信度|確信度")
_ESTIMATE = cue(r"\b(?:scores?|probability|likelihood|rating|relevance|similarity|intensity)$")
_WORDING = cue(
    r"""\b(?:title|subject|headline|description|caption|message|text|body|content|reply|response|prompt|task|todos?|q
    |query|queries|questions?|search|keywords?|tags|follow ups?|suggestions?)$"""
)
_HEADING = cue(r"\b(?:title|subject|description)$")
_DECISION = cue(
    r"""\b(?:status|decision|verdict|label|class|classification|category|kind|intent|sentiment|priority|severity|urgency
    |action|route|team|department)$"""
)
_COMMAND = cue(r"\b(?:command|commands|cmd|script|argv|shell)$")
_VERBATIM = cue(
    r"\b(?:code|patch|diff|pattern|regex|(?:old|new) (?:string|str|text)|expression|formula|sql|path|url|version)$"
)
_ORDERED = cue(
    r"""\b(?:steps|order|rank|ranking|ranked|sequence|route|path|sorted|top|waypoints|stops|args|arguments|plan|moves
    |itinerary|timeline)\b"""
)


def _words(name: str) -> str:
    return _WORD_BREAK.sub(" ", name[:200]).strip()


def is_commentary(name: str) -> bool:
    """A reason, a summary, or the model's confidence in its own answer."""
    return bool(_COMMENTARY.search(_words(name)) or _SELF_ASSESSMENT.search(_words(name)))


def is_estimate(name: str) -> bool:
    return bool(_ESTIMATE.search(_words(name)) or _SELF_ASSESSMENT.search(_words(name)))


def is_wording(name: str) -> bool:
    """It holds words that can be put in many ways, however short it is."""
    return bool(_WORDING.search(_words(name)))


def is_heading(name: str) -> bool:
    """It holds free words in one answer, and the name of a thing in another."""
    return bool(_HEADING.search(_words(name)))


def is_decision(name: str) -> bool:
    return bool(_DECISION.search(_words(name)))


def is_command(name: str) -> bool:
    return bool(_COMMAND.search(_words(name)))


def is_verbatim(name: str) -> bool:
    return bool(_VERBATIM.search(_words(name)))


def is_ordered(name: str) -> bool:
    return bool(_ORDERED.search(_words(name)))

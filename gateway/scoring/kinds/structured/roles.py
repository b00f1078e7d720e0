"""What a field is for, as far as its name tells. Keys are nearly always English, whatever the answer's language."""

import re
from collections.abc import Callable
from functools import lru_cache

from gateway.text.cues import cue

_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|[\W_]+")
_SELF_ASSESSMENT = r"\b(?:confidence|certainty|konfidenz|confianza|confiance|confiança)\b|置信度|確信度"


def _name_test(pattern: str) -> Callable[[str], bool]:
    """Make a test of a field's name, which is searched as words: `orderId` and `order_id` both have "order"."""
    words = cue(pattern)
    test = lru_cache(maxsize=256)(lambda name: bool(words.search(_WORD_BREAK.sub(" ", name).strip())))
    return lambda name: test(name[:200])


is_commentary = _name_test(
    rf"""{_SELF_ASSESSMENT}
    |\b(?:reason(?:s|ing)?|rationale|explanations?|justification|thoughts?|thinking|analysis|why|because|scratchpad
    |evidence|comments?|commentary|notes?|summary|feedback|critique|reflection|working|workings|begründung|raison
    |razón|motivo|justificativa|explicaci[oó]n|explication)$|理由|原因|^(?:chain of thought|reasoning|thought) """
)
"""The field holds a reason, a summary, or the model's confidence in its own answer."""
is_estimate = _name_test(
    rf"{_SELF_ASSESSMENT}|\b(?:scores?|probability|likelihood|rating|relevance|similarity|intensity)$"
)
is_wording = _name_test(
    r"""\b(?:title|subject|headline|description|caption|message|text|body|content|reply|response|prompt|task|todos?|q
    |query|queries|questions?|search|keywords?|tags|follow ups?|suggestions?)$"""
)
"""The field holds words that can be put in many ways, however short it is."""
is_heading = _name_test(r"\b(?:title|subject|description)$")
"""The field holds free words in one answer, and the name of a thing in another."""
is_decision = _name_test(
    r"""\b(?:status|decision|verdict|label|class|classification|category|kind|intent|sentiment|priority|severity|urgency
    |action|route|team|department)$"""
)
is_command = _name_test(r"\b(?:command|commands|cmd|script|argv|shell)$")
is_verbatim = _name_test(
    r"\b(?:code|patch|diff|pattern|regex|(?:old|new) (?:string|str|text)|expression|formula|sql|path|url|version)$"
)
is_ordered = _name_test(
    r"""\b(?:steps|order|rank|ranking|ranked|sequence|route|path|sorted|top|waypoints|stops|args|arguments|plan|moves
    |itinerary|timeline)\b"""
)

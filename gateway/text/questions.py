"""The sentence of a prompt that asks, and the yes or no that may answer it."""

import re
from dataclasses import dataclass

from gateway.text.cues import cue
from gateway.text.language import Language, language_of
from gateway.text.sentences import both_ends, split_sentences
from gateway.text.terms import Terms, joined, read_terms

QUESTION = cue(r"[?\uff1f]|^\W*(?:what|why|how|who|which|where|when)\b")
YES_OR_NO = cue(
    r"""^\W*(?:(?P<yes>yes|yeah|yep|true|correct|(?:we|you|it|they) (?:do|does|can)(?=!)|ja|sí|oui|sim
    |[是对]的?|可以的?|能|はい)
    |no|nope|false|incorrect|nein|non|não|不(?:[是对能行会]|可以)?|いいえ)
    (?:\W*$|\s*[,!:;\uff0c、。\u2013\u2014]\s*|\*\*\W*)"""
)

_WHOLE_PROMPT_CHARS = 600
"""Of a longer prompt, only this much at each end is read: a request stands before or after its material."""
_QUOTED = re.compile(r'"[^"]{12,}"|“[^”]{12,}”|```.*?```', re.S)
_POLITE = cue(
    r"""^\W*(?:(?:please|now|ok(?:ay)?|so|and|hey|hi|hello|thanks|just|quick question|(?:can|could|would|will) you
    |do you know|bitte|kannst du|por favor|puedes)\W+)*"""
)
_INVERTED = cue(
    r"""(?:^|, )\W*(?:is|are|was|were|do|does|did|has|have|had|can|could|will|would|should|may|must|am
    |ist|sind|hat|kann|darf)\b(?! you\b)|\b(?:yes or no|true or false)\b|吗|是否"""
)
_ASSENT = cue(
    r"""^\W*(?:sure(?: thing)?|certainly|of course|absolutely|definitely|no problem|claro|gerne?|natürlich|bien sûr
    |もちろん|当然)\b(?! not| que n| nicht| pas)"""
)
_WANTS_MORE = cue(
    r"""^\W*(?:what|why|how|who|which|where|when|was (?:ist|sind|hat|bedeutet|macht|heißt))\b
    |\b(?:what|whom?|which \w+)\W*$|\b(?:or(?! (?:no|not|false)\b)|oder)\b|还是"""
)


@dataclass(frozen=True)
class Ask:
    text: str
    """The asking sentence, which gives a bare answer its meaning."""
    language: Language
    given: Terms
    """The prompt's own terms. An answer is compared on what it adds to these."""
    is_question: bool

    @property
    def is_yes_or_no(self) -> bool:
        """Whether the question has the grammar of a yes-or-no one, so that it can be turned into a statement."""
        bare = _POLITE.sub("", _QUOTED.sub("", self.text).replace("\u2019", "'"))
        return bool(_INVERTED.search(bare)) and not _WANTS_MORE.search(bare)


def read_ask(prompt: str, usual: Language = "en") -> Ask:
    prompt = prompt.strip()
    whole = len(prompt) <= 2 * _WHOLE_PROMPT_CHARS
    read = both_ends(prompt, _WHOLE_PROMPT_CHARS)
    language = language_of(read, usual)
    sentences = [read[span.start : span.end] for span in split_sentences(read, language)]
    if not sentences:
        return Ask("", language, Terms(()), False)
    ends = sentences if whole else [sentences[0], *sentences[-3:]]
    questions = [sentence for sentence in ends if QUESTION.search(_QUOTED.sub("", sentence))]
    asking = questions[-1] if questions else ends[-1]
    # A long prompt holds sources, and what an answer takes from them is still its claim.
    given = sentences if len(prompt) <= _WHOLE_PROMPT_CHARS else [asking]
    return Ask(asking, language, joined(read_terms(sentence, language) for sentence in given), bool(questions))


def polarity_of(sentence: str) -> bool | None:
    """Return True if the sentence opens with a yes, False if with a no, and None otherwise."""
    reply = YES_OR_NO.match(sentence)
    return bool(reply["yes"]) if reply else None


def assents(sentence: str) -> bool:
    """Whether the sentence opens with a courtesy such as "Of course!", which after a question is a yes."""
    return bool(_ASSENT.match(sentence))

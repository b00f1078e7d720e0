"""What kind of answer a request asks for, read from its wording."""

import re
from dataclasses import dataclass
from typing import Literal

from gateway.scoring import ask_cues as cues
from gateway.text.language import Language, language_of
from gateway.text.sentences import split_sentences
from gateway.text.terms import Terms, joined, read_terms

Kind = Literal["open", "retelling", "choice", "yes_no", "date", "amount", "name", "thing", "description", "other"]
"""`open` has many good answers. A `retelling` has many good wordings. A `name` is a person or place."""

_WHOLE_PROMPT_CHARS = 600
"""Of a longer prompt, only this much at each end is read: a request stands before or after its material."""
_QUOTED = re.compile(r'"[^"]{12,}"|“[^”]{12,}”|```.*?```', re.S)


@dataclass(frozen=True)
class Ask:
    kind: Kind
    language: Language
    given: Terms
    """What the request itself says; an answer is compared on what it adds to this."""
    text: str
    """The asking sentence, which gives a bare answer its context for the NLI model."""
    is_question: bool


def read_ask(prompt: str) -> Ask:
    prompt = prompt.strip()
    whole = len(prompt) <= 2 * _WHOLE_PROMPT_CHARS
    read = prompt if whole else f"{prompt[:_WHOLE_PROMPT_CHARS]}\n{prompt[-_WHOLE_PROMPT_CHARS:]}"
    language = language_of(read)
    sentences = [read[span.start : span.end] for span in split_sentences(read, language)]
    if not sentences:
        return Ask("other", language, Terms(()), "", False)
    ends = sentences if whole else [sentences[0], *sentences[-3:]]
    questions = [sentence for sentence in ends if cues.QUESTION.search(_QUOTED.sub("", sentence))]
    asking = questions[-1] if questions else ends[-1]
    # A long prompt holds sources, and what an answer takes from them is still its claim.
    given = sentences if len(prompt) <= _WHOLE_PROMPT_CHARS else [asking]
    kind = _kind_of(_bare(asking), [_bare(sentence) for sentence in ends], is_question=bool(questions))
    return Ask(kind, language, joined(read_terms(sentence, language) for sentence in given), asking, bool(questions))


def _bare(sentence: str) -> str:
    """Without quoted material, and without the courtesies before the request proper."""
    plain = _QUOTED.sub("", sentence).replace("\u2019", "'")
    return cues.POLITE.sub("", plain) or plain


def _kind_of(asking: str, sentences: list[str], *, is_question: bool) -> Kind:
    requests = [asking] if is_question else sentences
    if any(map(cues.CREATIVE.search, requests)):
        return "open"
    if any(map(cues.RETELLING.search, [*requests, sentences[0]])):
        return "retelling"
    if cues.DATE.search(asking):
        return "date"
    if cues.AMOUNT.search(asking):
        return "amount"
    has_options = bool(cues.OPTIONS.search(asking))
    if cues.YES_NO.search(asking) and not has_options and not cues.WH_WORD.search(asking):
        return "yes_no"
    if cues.SUBJECTIVE.search(asking):
        return "open"
    if has_options:
        return "choice"
    if cues.DESCRIPTION.search(asking):
        return "description"
    if cues.NAME.search(asking):
        return "name"
    if any(map(cues.THING.search, requests)):
        return "thing"
    return "open" if cues.SMALL_TALK.search(asking if is_question else sentences[0]) else "other"

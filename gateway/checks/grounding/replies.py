"""A yes or a no, read together with its question."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

from gateway.checks.grounding.pieces import Piece
from gateway.text.cues import cue
from gateway.text.questions import QUESTION, YES_OR_NO, assents

_INVERTED = cue(
    r"^(?P<verb>is|are|was|were|do|does|did|has|have|had|can|could|will|would|should|may|must|am) (?P<rest>.+)"
)
_SUBJECT = re.compile(r"(?:(?:the|a|an|my|our|your|this|that) )?(?:[A-Z]\w*(?: [A-Z]\w*)*|\S+)")
_SPEAKERS = {"you": "we", "i": "you"}
_REQUEST = cue(r"^\W*(?:can|could|will|would) you\b")


def is_question(sentence: str) -> bool:
    """Tell a question by its wording too, since people often leave out the question mark."""
    is_open = not sentence.endswith((".", "!")) and bool(_INVERTED.match(sentence) or QUESTION.search(sentence))
    return is_open or sentence.rstrip("!*_\"') ").endswith(("?", "\uff1f"))


def affirms(reply: str, question: str) -> bool:
    """Whether a courtesy such as "Of course!" is the answer."""
    return assents(reply) and not _REQUEST.match(question)


def with_replies(pieces: Iterable[Piece]) -> Iterator[Piece]:
    """In a list of questions and answers, a yes-or-no question states what its reply makes of it."""
    for piece, after in pairwise(chain(pieces, [None])):
        assert piece
        is_asked = after and piece.text.endswith("?") and _INVERTED.match(piece.text)
        if after and is_asked and (reply := YES_OR_NO.match(after.text)):
            said = as_statement(piece.text, denied=not reply["yes"])
            yield piece._replace(text=said, shown=f"{piece.shown} {after.shown}")
        else:
            yield piece


def as_statement(question: str, *, denied: bool = False) -> str:
    """Turn a question such as "Is the pool heated?" into the statement "the pool is heated"."""
    question = question.rstrip("?\uff1f 吗")
    if not (inverted := _INVERTED.match(question)) or not (subject := _SUBJECT.match(inverted["rest"])):
        return question
    verb = inverted["verb"].lower()
    verb = f" {verb} not" if denied else "" if verb in ("do", "does", "did") else f" {verb}"
    who = _SPEAKERS.get(subject[0].lower(), subject[0])
    return f"{who}{verb}{inverted['rest'][subject.end() :]}."

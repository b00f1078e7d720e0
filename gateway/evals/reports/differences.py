"""Lays two outputs side by side, and marks what each has that the other lacks."""

import json
import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from gateway.evals.comparing.similarity import fields_of
from gateway.evals.reports.text import visible
from gateway.evals.results import CaseResult, Difference
from gateway.text.markdown import FENCE
from gateway.text.reasoning import without_reasoning

Marked = list[tuple[str, bool]]
"""The pieces of a text, each with whether the other text lacks it."""
Passage = tuple[Marked, Marked]

WHOLE_CHARS = 600
_CONTEXT_CHARS = 80
_MAX_COMPARISONS = 10**8
"""The matcher's time grows with the product of the lengths. Past this, all between the equal ends is marked."""
_SENTENCE_END = re.compile(r"(?<=\n)|(?<=[.!?] )")


def passages(case: CaseResult, difference: Difference) -> list[Passage]:
    """Short outputs are one passage. Of long ones, give each passage that differs, the likely cause first."""
    outputs = [case.runs[number - 1].output or "" for number in difference.runs]
    one, other = (_as_compared(output, case.ignore_fields) for output in outputs)
    if one == other:
        one, other = outputs
    if max(len(one), len(other)) <= WHOLE_CHARS:
        return [_marked(one, other)]
    found = [(_folded(ours), _folded(theirs)) for ours, theirs in _changed_sentences(one, other)]
    return sorted(found, key=lambda passage: _suspicion(passage, difference.conflict or ""), reverse=True)


def _as_compared(output: str, ignored: Sequence[str]) -> str:
    """A JSON document becomes a line for each field that counts, so that a line can be read alone."""
    text, fields = without_reasoning(output), fields_of(output, ignored)
    if fields is None:
        return text
    around = [] if text.lstrip().startswith(("{", "[")) else [FENCE.sub("", text).strip()]
    lines = [f"{path}: {json.dumps(fields[path], ensure_ascii=False)}" for path in sorted(fields)]
    return "".join(f"{line}\n" for line in (*around, *lines) if line)


def _changed_sentences(one: str, other: str) -> Iterator[Passage]:
    for is_changed, ours, theirs in _stretches(_SENTENCE_END.split(one), _SENTENCE_END.split(other)):
        if is_changed:
            pairs = zip(ours, theirs, strict=True) if len(ours) == len(theirs) else [("".join(ours), "".join(theirs))]
            yield from (_marked(mine, yours) for mine, yours in pairs if mine != yours)


def _marked(one: str, other: str) -> Passage:
    found = list(_stretches(*(re.findall(r"\w+|\W", visible(text)) for text in (one, other))))
    return (
        [("".join(ours), is_changed) for is_changed, ours, _ in found if ours],
        [("".join(theirs), is_changed) for is_changed, _, theirs in found if theirs],
    )


def _stretches(one: list[str], other: list[str]) -> Iterator[tuple[bool, list[str], list[str]]]:
    """Yield whether each stretch differs, with both its sides. The matcher misses equal ends that are repetitive."""
    head = _equal_start(one, other)
    tail = _equal_start(one[head:][::-1], other[head:][::-1])
    ours, theirs = one[head : len(one) - tail], other[head : len(other) - tail]
    yield False, one[:head], other[:head]
    if len(ours) * len(theirs) > _MAX_COMPARISONS:
        yield True, ours, theirs
    else:
        for kind, start, end, their_start, their_end in SequenceMatcher(None, ours, theirs).get_opcodes():
            yield kind != "equal", ours[start:end], theirs[their_start:their_end]
    yield False, one[len(one) - tail :], other[len(other) - tail :]


def _equal_start(one: list[str], other: list[str]) -> int:
    shorter = min(len(one), len(other))
    return next((at for at in range(shorter) if one[at] != other[at]), shorter)


def _folded(side: Marked) -> Marked:
    def ends(text: str) -> str:
        return f"{text[:_CONTEXT_CHARS]} ... {text[-_CONTEXT_CHARS:]}" if len(text) > 3 * _CONTEXT_CHARS else text

    return [(text if is_own else ends(text), is_own) for text, is_own in side]


def _suspicion(passage: Passage, conflict: str) -> tuple[bool, bool]:
    """Whether the passage is the field that the conflict names, and whether its digits differ."""
    field = conflict.partition("`")[2].removesuffix("`")
    one, other = ("".join(text for text, _ in side) for side in passage)
    return bool(field) and one.startswith(f"{field}: "), re.findall(r"\d+", one) != re.findall(r"\d+", other)

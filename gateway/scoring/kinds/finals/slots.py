"""Finds the slot that holds the final answer, in whatever format the prompt asked for.

Which marker is the format shows in two ways: the request spells it out, and the samples share it. A format that the
request only describes still leaves the samples ending alike.
"""

import os
import re

from gateway.scoring.context import Context
from gateway.scoring.kinds.finals.markers import Slot, marked_slots
from gateway.scoring.kinds.structured.roles import is_commentary, is_estimate
from gateway.scoring.reading import Reading, Readings
from gateway.text.courtesies import is_pleasantry
from gateway.text.cues import cue

Slots = dict[int, Slot]
"""Maps each sample to the slot that one marker gives it."""

_MAX_SHORT_CHARS = 120
_MAX_LINE_WORDS = 6
_LINE = re.compile(r"(?m)^[ \t]*(?!```|\$\$\s*$|\\\]\s*$)(?P<text>\S[^\n]*)")
_IN_A_LIST = re.compile(r"[-*+•] |\d+[.)] |\||#")
_NAMES_A_LINE = cue(
    r"""\b(?:(?P<last>last|final|letzten?|última|dernière)|first|ersten?|prime(?:i?ra)|première) (?:line|zeile|línea
    |ligne|linha)\b|第一行
    |(?P<end>最后一行|最後の行|最終行|\bon (?:its own|a (?:new|separate)) line|\bline by itself)"""
)


def is_short(slot: Slot, reading: Reading) -> bool:
    return len(reading.text[slot.start : slot.end].strip()) <= _MAX_SHORT_CHARS


def is_aside(slot: Slot) -> bool:
    return is_commentary(slot.name) or is_estimate(slot.name)


def shared_slots(readings: Readings, context: Context) -> list[Slots]:
    """Find the slots that the samples share. The first is the likeliest to hold the answer."""
    found = {at: context.lasting(marked_slots, reading) for at, reading in readings.items()}
    names = sorted({name for slots in found.values() for name in slots})
    shared = [{at: slots[name] for at, slots in found.items() if name in slots} for name in names]

    def is_format(slots: Slots) -> bool:
        is_asked = any(slot.is_asked for slot in slots.values())
        return 2 * len(slots) >= len(readings) + (not is_asked)

    def rank(slots: Slots) -> tuple[int, ...]:
        slot = slots[min(slots, key=lambda at: readings[at].text)]
        is_common = 2 * len(slots) > len(readings)
        holds_a_value = any(is_short(it, readings[at]) for at, it in slots.items())
        by_kind = slot.is_asked, is_common, slot.is_outcome, not is_aside(slot), holds_a_value
        return *by_kind, len(slots), slot.is_closed, slot.start

    formats = sorted(filter(is_format, shared), key=rank, reverse=True)
    # A format may mark the reasoning alone, and leave the answer to follow it.
    best = next(iter(formats[0].items())) if formats else None
    if best and not is_commentary(best[1].name) and (best[1].is_outcome or is_short(best[1], readings[best[0]])):
        return formats
    has_usual = any(slot.is_final for slots in found.values() for slot in slots.values())
    if not has_usual and (line := _answer_line(readings, context)):
        return [line, *formats]
    return formats if best and not is_commentary(best[1].name) and _ends_every_reply(formats[0], readings) else []


def usual_slot(reading: Reading, context: Context) -> Slot | None:
    """Find a slot that models use without being asked, such as `\\boxed{}` or `Answer:`."""
    slots = [slot for slot in context.lasting(marked_slots, reading).values() if slot.is_final]
    return max(slots, key=lambda slot: (slot.name == "boxed", slot.start), default=None)


def _ends_every_reply(slots: Slots, readings: Readings) -> bool:
    """Whether a long slot is what the replies end in, as opposed to a quotation or a step on the way."""
    return all(len(readings[at].text[slot.end :].split()) <= 1 for at, slot in slots.items())


def _answer_line(readings: Readings, context: Context) -> Slots:
    """Find the line that the request names, or the last line if every sample ends in a brief non-sentence."""
    lines = {at: [*_LINE.finditer(reading.text)] for at, reading in readings.items()}
    if not all(lines.values()) or all(len(found) < 2 for found in lines.values()):
        return {}
    named = _NAMES_A_LINE.search(context.directions)
    chosen = {at: found[0 if named and not (named["last"] or named["end"]) else -1] for at, found in lines.items()}
    texts = [line["text"].strip() for line in chosen.values()]
    if named:
        is_answer = all(len(text) <= _MAX_SHORT_CHARS for text in texts)
    else:
        is_answer = (
            all(map(_is_bare_line, texts))
            and not any(len(found) > 1 and _is_bare_value(found[-2]["text"]) for found in lines.values())
            and context.intent.closed > 0.5
            and (context.intent.closed >= 0.8 or not any(reading.prose.code for reading in readings.values()))
        )
    if not is_answer:
        return {}
    # What the lines have in common, up to a mark, is the format.
    opening = re.match(r"(?:.*[^\w\s+,-] )?", os.path.commonprefix(texts))  # noqa: RUF071
    skipped = opening.end() if opening else 0
    return {at: Slot("", it.start("text") + skipped, it.end(), True) for at, it in chosen.items()}


def _is_bare_line(text: str) -> bool:
    if len(text) > _MAX_SHORT_CHARS // 2 or len(text.split()) > _MAX_LINE_WORDS:
        return False
    is_sentence = text.rstrip("*").endswith((".", "!", "?", "。", "\uff01", "\uff1f")) or is_pleasantry(text)
    return not is_sentence and not _IN_A_LIST.match(text) and any(map(str.isalnum, text))


def _is_bare_value(text: str) -> bool:
    """Whether a line is a value with no label. After such a line, the last one is only another item."""
    return _is_bare_line(text) and not re.search(r"[=:\]]|^P\.", text)

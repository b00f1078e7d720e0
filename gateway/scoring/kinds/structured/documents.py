"""JSON answers, and the arguments of a function that the request forces, which is another way to ask for JSON."""

import re
from dataclasses import replace
from typing import NamedTuple

import json_repair

from gateway.scoring.ballots import SAME, Ballot, ballot_of
from gateway.scoring.context import Context
from gateway.scoring.kinds.structured.voting import field_ballots
from gateway.scoring.reading import Reading, Readings
from gateway.text.documents import Document, parse_json
from gateway.wire import codec

_OPENING = re.compile(
    r"(?:^|(?<=: ))[ \t]*(?=(?:\[\s*)?\{\s*(?://[^\n]*\s*)?(?:\"[^\"\n]*\"|'[^'\n]*'|“[^”\n]*”|\w+)\s*:)", re.M
)
_MAX_REPAIRED_CHARS = 20_000
"""Longer JSON is not repaired, since that takes more than linear time."""
_MAX_REMARK_WORDS = 60


class Found(NamedTuple):
    document: Document
    is_repaired: bool = False


def compare(readings: Readings, context: Context) -> list[Ballot]:
    found = {at: it for at, reading in readings.items() if (it := context.once(_document_of, reading))}
    if not found:
        return []
    question = context.question
    forced = question.forced_tool if any(readings[at].answer.tool_calls for at in found) else ""
    schema = question.tools.get(forced, {}) if forced else question.schema
    whole = ballot_of(None, {at: readings[at].said for at in found}, lambda *_: SAME)
    fields = field_ballots({at: it.document for at, it in found.items()}, schema, context, forced, acts=False)
    return [replace(whole, flawed=frozenset(at for at, it in found.items() if it.is_repaired)), *fields]


def read_json(text: str) -> Found | None:
    """The document that a text is or ends in, even with a stray comma, single quotes or a missing bracket."""
    if (document := parse_json(text)) is not None:
        return Found(document)
    if "{" not in text or not (opening := _OPENING.search(text)):
        return None
    source = text[opening.end() :].partition("```")[0].strip()
    if source.count("{") == source.count("}"):
        source = source[: max(source.rfind("}"), source.rfind("]")) + 1]
    if (document := parse_json(source)) is not None:
        return Found(document)
    if len(source) > _MAX_REPAIRED_CHARS or source.count("{") + source.count("[") > 10 * codec.MAX_DEPTH:
        return None
    try:
        document = parse_json(json_repair.repair_json(source, skip_json_loads=True))
    except (ValueError, RecursionError):
        return None
    return Found(document, is_repaired=True) if document else None


def _document_of(reading: Reading, context: Context) -> Found | None:
    if calls := reading.answer.tool_calls:
        return read_json(calls[0].arguments) or Found({"input": calls[0].arguments})
    if not (found := read_json(reading.text)):
        return None
    if context.question.structured or reading.said.value[0] in "{[":
        return found
    # A reply may also show JSON as an example, or hold an object in a program.
    code = reading.prose.code
    if len(code) > 1 or any(block.label not in ("", "json", "jsonc", "json5") for block in code):
        return None
    is_asked = context.mentions("json") or '{"' in context.directions.replace(" ", "")
    remarks = reading.text.partition("{")[0].split() + reading.text.rpartition("}")[2].split()
    is_brief = len(remarks) <= _MAX_REMARK_WORDS
    return found if (is_brief and (is_asked or code)) or (is_asked and context.intent.explain < 0.5) else None

"""Tool calls: their names, and every argument that changes what happens."""

import re
from collections import Counter
from dataclasses import replace
from typing import Any

from gateway.scoring.ballots import CONFLICT, DIFFER, FREE, SAME, Ballot, Relation, Said, ballot_of, count
from gateway.scoring.context import Context
from gateway.scoring.kinds.structured import roles
from gateway.scoring.kinds.structured.documents import read_json
from gateway.scoring.kinds.structured.fields import identities
from gateway.scoring.kinds.structured.voting import as_line, field_ballots
from gateway.scoring.reading import Readings
from gateway.text.code.shell import only_looks
from gateway.text.cues import cue
from gateway.wire.types import Json, ToolCall

_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|[\W_]+")
_LOOKS = cue(r"\b(?:read|get|list|ls|search|find|grep|glob|view|open file|lookup|look up|todo|think)\b")
_CHANGES = cue(r"\b(?:and|or|replace|mark|set|delete|remove|create|update|add|send|edit)\b")


def compare(readings: Readings, context: Context) -> list[Ballot]:
    calls = {at: reading.answer.tool_calls for at, reading in readings.items() if reading.answer.tool_calls}
    if not calls or all([call.name for call in made] == [context.question.forced_tool] for made in calls.values()):
        return []
    names = {at: Counter(call.name for call in made) for at, made in calls.items()}
    full_names = {at: Counter((call.namespace, call.name) for call in made) for at, made in calls.items()}
    is_exploring = len({frozenset(map(_instrument, made)) for made in calls.values()}) > 1 and all(
        call_only_looks(call) and not context.must_agree([call]) for made in calls.values() for call in made
    )

    def relate(i: int, j: int) -> Relation:
        if is_exploring:  # Which thing to look at first is the agent's own business.
            return SAME if calls[i] == calls[j] else FREE
        unlike = (full_names[i] - full_names[j]) + (full_names[j] - full_names[i])
        return (
            SAME if not unlike else CONFLICT if context.policy.needs_agreement(name for _, name in unlike) else DIFFER
        )

    said = {at: Said(", ".join(sorted(made.elements()))) for at, made in names.items()}
    tools = sorted({name for made in names.values() for name in made})
    disputed = [tool for tool in tools if len({made[tool] for made in names.values()}) > 1]
    ballots = [ballot_of((disputed or tools)[0], said, relate)]
    if is_exploring:
        return ballots
    required = []
    for tool in tools:
        given = {
            at: [_arguments(it) for it in made if it.name == tool] for at, made in calls.items() if names[at][tool]
        }
        ballots += (of_arguments := _argument_ballots(tool, given, context))
        required += of_arguments if context.policy.needs_agreement([tool]) else []

    def relate_whole(i: int, j: int) -> Relation:
        """With a majority for each argument, there may still be none for the call that they make up."""
        rows = (ballot.rows[i] for ballot in required if i in ballot.rows)
        return CONFLICT if any(row.get(j, SAME).stance == "conflict" for row in rows) else relate(i, j)

    if sum(any(count(row, "conflict") for row in ballot.rows.values()) for ballot in (ballots[0], *required)) > 1:
        ballots.append(ballot_of(None, {at: readings[at].said for at in calls}, relate_whole))
    return ballots


def _argument_ballots(tool: str, given: dict[int, list[Json]], context: Context) -> list[Ballot]:
    """Parallel calls have no order. Paths start with the tool's name, and a repeated tool's calls are numbered."""
    slots: dict[Any, dict[int, Json]] = {}
    for at, keys in identities(given).items():
        for key, arguments in zip(keys, given[at], strict=True):
            slots.setdefault(key, {})[at] = arguments
    is_required = context.policy.needs_agreement([tool])

    def as_required(relation: Relation) -> Relation:
        if is_required:
            return relation if relation.stance == "same" else CONFLICT
        return relation.at_worst("differ")

    schema = context.question.tools.get(tool, {})
    return [
        replace(ballot, rows={i: {j: as_required(it) for j, it in row.items()} for i, row in ballot.rows.items()})
        for number, documents in enumerate(slots.values())
        for ballot in field_ballots(
            documents, schema, context, f"{tool}.{number}" if len(slots) > 1 else tool, acts=True
        )
    ]


def _arguments(call: ToolCall) -> Json:
    found = read_json(call.arguments) if call.arguments.lstrip().startswith("{") else None
    if found and isinstance(found.document, dict):
        return found.document
    return {"input": call.arguments.strip()} if call.arguments.strip() else {}


def _commands(call: ToolCall) -> list[str]:
    return [as_line(value) for name, value in _arguments(call).items() if roles.is_command(name)]


def _instrument(call: ToolCall) -> tuple[str, ...]:
    """The tool, and in a shell the program."""
    return call.name, *(word for command in _commands(call) for word in command.split()[:1])


def call_only_looks(call: ToolCall) -> bool:
    if commands := _commands(call):
        return all(map(only_looks, commands))
    name = _WORD_BREAK.sub(" ", call.name)
    return bool(_LOOKS.search(name)) and not _CHANGES.search(name)

"""Counts the fields and tools on which an application's samples differ."""

from dataclasses import dataclass, field

from gateway.scoring.kinds.structured.tool_calls import call_only_looks
from gateway.text.documents import parse_json
from gateway.wire.types import Json, ToolCall

MAX_EXAMPLES = 3
_MAX_COUNTED = 200
_MAX_LISTED = 10
_MAX_NAME_CHARS = 200
_IN_PROSE = "(details in prose)"


@dataclass
class Disputed:
    requests: int = 0
    telling: int = 0
    """Requests that speak for a policy line: a field had a new text in each sample, or a tool's call had effects."""
    examples: list[Json] = field(default_factory=list)


class Disputes:
    def __init__(self) -> None:
        self.compared = 0
        """The requests with a score and a text, among which disputes are counted."""
        self.documents = 0
        """Those of them that were answered in JSON."""
        self.structured = 0
        """Those that were answered in JSON or with a tool call."""
        self.fields: dict[str, Disputed] = {}
        self.tools: dict[str, Disputed] = {}

    def add(self, record: Json) -> None:
        if record["score"] is None or record["question"] is None or record["cache"] == "hit":
            return
        samples = record["samples"]
        calls = [ToolCall(it["name"], it["arguments"]) for sample in samples for it in sample.get("tool_calls", ())]
        document = parse_json(next((it.get("text") or "" for it in samples if it["chosen"]), ""))
        self.compared += 1
        self.documents += isinstance(document, dict)
        self.structured += bool(calls) or isinstance(document, dict | list)
        tools: dict[str, Json] = {}
        for name, item in {it["field"] or _IN_PROSE: it for it in _evidence(record["reliability"])[::-1]}.items():
            example = {"id": record["id"], "values": item["values"]}
            # Without its only field, a document would have nothing left to compare.
            is_one_of_several = not calls and isinstance(document, dict) and len(document) > 1 and name != "answer"
            _count(self.fields, name, example, is_telling=is_one_of_several and _is_new_each_time(item["values"]))
            tools |= {call.name: example for call in calls if f"{name}.".startswith(f"{call.name}.")}
        for name, example in tools.items():
            has_effects = not all(call_only_looks(call) for call in calls if call.name == name)
            _count(self.tools, name, example, is_telling=has_effects)

    def as_json(self) -> Json:
        return {"compared": self.compared, "fields": _listed(self.fields), "tools": _listed(self.tools)}


def _evidence(report: Json) -> list[Json]:
    """The release named the fields in dispute, but not their values."""
    return list(report.get("evidence", ({"field": name, "values": []} for name in report["fields"])))


def _is_new_each_time(values: list[Json]) -> bool:
    """Figures do not count: a model that gives another amount each time is guessing."""
    return len(values) > 2 and all(it["count"] == 1 and any(map(str.isalpha, it["value"] or "")) for it in values)


def _count(counted: dict[str, Disputed], name: str, example: Json, *, is_telling: bool) -> None:
    """A model can invent names without end, so in a full table a new name takes the place of the rarest."""
    if len(name) > _MAX_NAME_CHARS:
        return
    if name not in counted and len(counted) == _MAX_COUNTED:
        del counted[min(counted, key=lambda it: counted[it].requests)]
    found = counted.setdefault(name, Disputed())
    found.requests += 1
    found.telling += is_telling
    found.examples = [*found.examples, example][:MAX_EXAMPLES]


def _listed(counted: dict[str, Disputed]) -> list[Json]:
    ranked = sorted(counted.items(), key=lambda it: (-it[1].requests, it[0]))[:_MAX_LISTED]
    return [{"name": name, "requests": it.requests, "examples": it.examples} for name, it in ranked]

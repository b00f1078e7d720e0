"""Sums records up, in memory that does not grow with their number."""

import json
from collections import Counter
from collections.abc import Iterable

from gateway.reports import facts
from gateway.store.audit import money, sums
from gateway.wire.types import Json

MAX_LISTED = 200
"""The PDF lists this many blocked records, and as many flagged ones."""
MAX_ROWS = 50
_MAX_TEXT_CHARS = 500
_MAX_NAMES = 10_000
"""Clients choose the names of agents and models, so their number needs a bound."""
_DELIVERED = {"answer": "The answer", "withheld": "No answer: withheld", "error": "An error"}

Name = tuple[str, ...]


class Tally:
    """Counts outcomes by name."""

    def __init__(self) -> None:
        self._counts: dict[Name, Counter[str]] = {}
        self._unnamed: Counter[str] = Counter()

    def add(self, name: Name, outcome: str) -> None:
        if name not in self._counts and len(self._counts) < _MAX_NAMES:
            self._counts[name] = Counter()
        self._counts.get(name, self._unnamed)[outcome] += 1

    def rows(self) -> list[tuple[Name, Counter[str]]]:
        """Return the most frequent names, and then one row that sums the rest."""
        ranked = sorted(self._counts.items(), key=lambda row: (-row[1].total(), row[0]))
        rest = sum((counts for _, counts in ranked[MAX_ROWS:]), self._unnamed)
        return ranked[:MAX_ROWS] + ([(("(all others)",), rest)] if rest else [])


class Summary:
    def __init__(self, records: Iterable[Json]) -> None:
        """`records` are full audit records, and the newest comes first."""
        self.count = self.scored = 0
        self.score_sum = 0.0
        self.oldest = self.newest = ""
        self.verdicts: Counter[str] = Counter()
        self.sums: Counter[str] = Counter()
        """These are the calls, tokens and costs, as `money` counts them."""
        self.totals, self.reasons, self.agents, self.models = Tally(), Tally(), Tally(), Tally()
        self.versions, self.policies, self.deliveries = Tally(), Tally(), Tally()
        self.checks, self.commitments, self.labels = Tally(), Tally(), Tally()
        self.listed: dict[str, list[Json]] = {"block": [], "flag": []}
        for record in records:
            self._add(record)

    def _add(self, record: Json) -> None:
        verdict = record["verdict"]
        self.count += 1
        self.oldest = facts.time_of(record)
        self.newest = self.newest or self.oldest
        self.verdicts[verdict] += 1
        if sums.is_scored(record):
            self.scored += 1
            self.score_sum += record["score"]
        self.sums.update(money.of_record(record))
        if check := facts.spot_check_of(record):
            self.sums.update(money.of_spot_check(record, check))
        if verdict in self.listed and len(self.listed[verdict]) < MAX_LISTED:
            self.listed[verdict].append(_in_short(record))
        if record["cache"] != "hit":
            for name, status in facts.checks_of(record):
                self.checks.add((name,), status)
            for name, status in facts.commitments_of(record):
                self.commitments.add((record["policy"], name), status)
        self.totals.add(("Requests",), verdict)
        self.deliveries.add((_DELIVERED[record["delivered"]],), verdict)
        self.reasons.add((record["reason"],), verdict)
        self.agents.add((record["agent"] or "(none)",), verdict)
        self.models.add((record["model"] or "(none)",), verdict)
        self.labels.add((verdict,), facts.label_of(record) or "no label")
        models = "\n".join(f"{role}: {name}" for role, name in record.get("models", {}).items())
        self.versions.add((record.get("version", ""), record["scorer_version"], models), verdict)
        settings = json.dumps(record.get("settings", {}), ensure_ascii=False)[1:-1]
        self.policies.add((record["policy"], record["mode"], _cut(settings, 4 * _MAX_TEXT_CHARS)), verdict)


def _in_short(record: Json) -> Json:
    about = {
        "reason": record["reason"],
        "score": record["score"],
        "risk": facts.report_of(record).get("risk"),
        "label": facts.label_of(record),
        **{name: record[name] for name in ("policy", "mode", "cache")},
    }
    parts = {
        "Outcome": ", ".join(f"{name} {value}" for name, value in about.items() if value not in (None, "")),
        "Client got": _DELIVERED[record["delivered"]],
        "Samples in": record["source"],
        "Agent": record["agent"],
        "Model": record["model"],
        "Sent on": record["escalation_cause"] and f"to {record['answered_by']} ({record['escalation_cause']})",
        "Checks": facts.joined(facts.checks_of(record)),
        "Contract": facts.joined(facts.commitments_of(record)),
        "Question": "(not recorded)" if record.get("question") is None else record["question"],
        "Answer": facts.answer_of(record),
        "Evidence": facts.evidence_of(record),
    }
    return {"id": record["id"], "time": facts.time_of(record), "parts": {k: _cut(v) for k, v in parts.items() if v}}


def _cut(text: str, max_chars: int = _MAX_TEXT_CHARS) -> str:
    """Line breaks become spaces, so that one record cannot fill many pages."""
    more = len(text) - max_chars
    return " ".join(text[:max_chars].split()) + (f"… [{more:,} more characters]" if more > 0 else "")

"""Takes the text out of a record."""

import hashlib

from gateway.wire import codec
from gateway.wire.types import Json

_NAMES = frozenset(
    {"status", "action", "kind", "commitment", "decided_by", "agreed", "stance", "origin", "asked_model", "terms"}
)
_WITHOUT_TEXT = ("version", "models", "settings", "is_error", "turns_left_out", "answer_digest", "position")
VERSION = ("model", "system_fingerprint")


def without_text(detail: Json) -> Json:
    """Keep only the scores and statuses, in the same shape as a whole detail."""
    kept: Json = {name: detail[name] for name in _WITHOUT_TEXT if name in detail}
    if error := detail.get("error"):  # An upstream's message may quote the prompt.
        kept["error"] = {"status": error["status"], "code": error["code"], "message": None}
    if shadow := detail.get("shadow"):
        kept["shadow"] = {**shadow, "client_report": _bare_report(shadow["client_report"])}
    if "spot_check" in detail:
        kept["spot_check"] = spot_check_without_text(detail["spot_check"])
    kept["reliability"] = _bare_report(detail.get("reliability"))
    return {**kept, "question": None, "samples": _figures(detail.get("samples", []))}


def _bare_report(report: Json | None) -> Json | None:
    if report is None:  # A failed request has none.
        return None
    bare = {**report, "fields": [], "remediation": [], "checks": _figures(report.get("checks", {}))}
    bare["evidence"] = [_counts_only(item) for item in report.get("evidence", ())]
    if (escalation := report.get("escalation")) and escalation["error"]:  # An upstream's error may quote the prompt.
        bare["escalation"] = {**escalation, "error": "The cause is not recorded."}
    return bare


def spot_check_without_text(check: Json) -> Json:
    return {**check, "answer": _figures(check["answer"])}


def answer_digest(record: Json) -> str | None:
    """A cache hit and its original share a digest, even after their text is removed. It is None if none was kept."""
    text = next((sample.get("text") for sample in record.get("samples", ()) if sample["chosen"]), None)
    if text is None:
        return record.get("answer_digest")
    return hashlib.sha256(codec.dumps([record["model"], record["score"], record["question"], text])).hexdigest()[:16]


def _figures(value: object) -> object:
    """Drop every string but the names that the gateway itself chose and the model's version."""
    if isinstance(value, dict):
        kept = {key: it for key, it in value.items() if not isinstance(it, str) or key in _NAMES or key in VERSION}
        return {key: item if isinstance(item, str) else _figures(item) for key, item in kept.items()}
    return [_figures(item) for item in value if not isinstance(item, str)] if isinstance(value, list | tuple) else value


def _counts_only(evidence: Json) -> Json:
    """The field's name is dropped with the values, because the model wrote it too."""
    values = [{"value": None, "count": rival["count"]} for rival in evidence["values"]]
    return {"field": None, "start": evidence["start"], "end": evidence["end"], "values": values}

"""Turns a record that an earlier release wrote into one of today's. `upgrading` stores the result."""

from gateway.store.audit import probings
from gateway.wire.types import Json

PROBING_SUFFIX = "s"
"""An earlier release gave a shadow probing a record of its own, under the request's id with this added."""

Stored = tuple[Json, Json]
"""A record's row and its detail."""


def request_id(record_id: str) -> str:
    return record_id.removesuffix(PROBING_SUFFIX)


def both_ids(record_id: str) -> tuple[str, str]:
    return record_id, record_id + PROBING_SUFFIX


def joined(request: Stored | None, probing: Stored | None) -> Stored:
    """Make one record of a request and its probing, either of which may be missing."""
    if request and request[0]["delivered"] is None:
        request = request[0] | {"delivered": _delivered(*request), "probed": False}, request[1]
    if probing is None:
        assert request
        return request
    own, told = request or (None, {})
    row, found = probing
    alone = row | {"id": request_id(row["id"]), "delivered": "answer", "probed": True}
    detail = probings.merged_detail(told, alone, found)
    detail["shadow"]["duration_ms"] = row["duration_ms"]
    if own and {own["correct"], row["correct"]} == {True, False}:
        detail["shadow"]["correct"] = row["correct"]  # The probing's own record was given the other label.
    return (probings.merged_row(own, row) if own else alone), detail


def _delivered(row: Json, detail: Json) -> str:
    """These records do not say what the client got, but it follows from their settings."""
    settings, verdict = detail.get("settings", {}), row["verdict"]
    if detail.get("is_error"):
        return "withheld"
    if verdict not in ("block", "unverified") or row["mode"] == "shadow":
        return "answer"
    # Only a record with its whole request says whether that was streamed. Under `stream: live` most are.
    is_live = settings.get("stream") == "live" and detail.get("request", {"stream": True}).get("stream") is True
    if is_live and any(it["number"] == 0 and it["chosen"] for it in detail.get("samples", ())):
        return "answer"
    if verdict == "block":
        return "answer" if settings.get("on_block") == "serve" else "withheld"
    is_refused = "is_error" not in detail and settings.get("on_unverified") == "error" and row["mode"] != "off"
    return "withheld" if is_refused else "answer"

"""Joins a request of mode `shadow` and its probing into one record."""

from gateway.store.audit.tables import SPENT
from gateway.wire.types import Json

_OF_THE_PROBING = (
    "verdict",
    "reason",
    "score",
    "scorer_version",
    "strong_alone_usd",
    "answered_by",
    "escalation_cause",
)
_OF_EITHER = ("run", "loop", "correct", "spot_result")
_ADDED_COSTS = ("cost_usd", "added_cost_usd")


def merged_row(request: Json, probing: Json) -> Json:
    """The verdict is the probing's. The time, the duration and what was delivered stay the request's."""
    return {
        **request,
        **{name: probing.get(name) for name in _OF_THE_PROBING},
        **{name: probing.get(name) for name in _OF_EITHER if request[name] is None},
        **_spent(request, probing),
        "probed": True,
    }


def merged_detail(request: Json, probing_row: Json, probing: Json) -> Json:
    told, found = request.get("reliability") or {}, probing.get("reliability") or {}
    usage = found.get("usage", {}) | {name: probing_row[name] for name in SPENT}
    # Number 0 is the client's own sample, whichever one the probing chose.
    samples = [{**it, "served": it.get("number") == 0} for it in probing.get("samples") or request.get("samples", ())]
    return {
        **probing,
        **request,
        "samples": samples,
        "reliability": {**found, "id": probing_row["id"], "usage": usage | _spent(told.get("usage", {}), usage)},
        "shadow": {"client_report": told or None, "usage": usage},
    }


def _spent(request: Json, probing: Json) -> Json:
    """A cost is not known unless both of its parts are."""
    sums: Json = {name: request.get(name, 0) + probing.get(name, 0) for name in SPENT}
    for name in _ADDED_COSTS:
        first, second = request.get(name), probing.get(name)
        sums[name] = None if first is None or second is None else round(first + second, 10)
    return sums

"""Sums up costs, escalations and spot checks, in one way for the dashboard and for reports."""

import math
from collections.abc import Mapping

from gateway.store.audit.tables import SPENT, SPOT_RESULTS
from gateway.wire.types import Json

_Z = 1.96
"""This many standard errors make an interval of 95%."""


def of_record(row: Json) -> dict[str, float]:
    """Return what a record adds to the sums."""
    cost_usd = row["cost_usd"]
    sums: dict[str, float] = {name: row[name] for name in SPENT}
    if cost_usd is not None:
        sums |= {"priced": 1, "cost_usd": cost_usd, "added_cost_usd": row["added_cost_usd"] or 0}
    if _is_compared(row):
        sums |= {"compared": 1, "compared_cost_usd": cost_usd, "strong_alone_usd": row["strong_alone_usd"]}
    if row["answered_by"] and row["cache"] != "hit" and row["reason"] != "not_sampled":
        sums |= {"could_be_sent_on": 1, "sent_on": bool(row["escalation_cause"])}
    return sums


def of_spot_check(row: Json, check: Json) -> dict[str, float]:
    """Return what the spot check of a record adds to the sums."""
    cost_usd = check["usage"]["cost_usd"]
    sums = {check["result"]: 1, **{name: check["usage"][name] for name in SPENT}}
    if cost_usd is None:
        return sums | {"unpriced_afterwards": 1}
    return sums | {"cost_usd": cost_usd, "added_cost_usd": cost_usd, "compared_cost_usd": cost_usd * _is_compared(row)}


def figures(sums: Mapping[str, float], requests: int) -> Json:
    """An amount is None, and not 0, where nothing that it would cover has a price."""

    def amounts(*names: str, known: bool) -> Json:
        return {name: round(sums[name], 10) if known else None for name in names}

    confirmed, overruled = int(sums["confirmed"]), int(sums["overruled"])
    decided = confirmed + overruled
    return {
        **amounts("cost_usd", "added_cost_usd", known=bool(sums["priced"] or sums["cost_usd"])),
        **amounts("compared_cost_usd", "strong_alone_usd", known=bool(sums["compared"])),
        **{name: int(sums[name]) for name in ("unpriced_afterwards", "compared", "could_be_sent_on", "sent_on")},
        "unpriced": requests - int(sums["priced"]),
        "spot_checks": {
            **{name: int(sums[name]) for name in SPOT_RESULTS},
            "overruled_share": round(overruled / decided, 6) if decided else None,
            "interval": _wilson_interval(overruled, decided) if decided else None,
        },
    }


def _is_compared(row: Json) -> bool:
    """Mode `shadow` verifies only a share of its requests, so its cost would flatter the cheap model."""
    return row["cost_usd"] is not None and row["strong_alone_usd"] is not None and row["mode"] != "shadow"


def _wilson_interval(count: int, total: int) -> tuple[float, float]:
    middle, spread = count + _Z**2 / 2, _Z * math.sqrt(count * (total - count) / total + _Z**2 / 4)
    return round(max(0, middle - spread) / (total + _Z**2), 6), round((middle + spread) / (total + _Z**2), 6)

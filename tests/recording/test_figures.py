"""The dashboard's queries, on each kind of database."""

import json
import time

from gateway.store.audit import contract_counts, overview, reading, writing
from tests.support.records import entry


def test_the_figures_of_blocks_falls_and_contracts(database):
    results = [{"commitment": "kept", "status": "pass"}, {"commitment": "limit", "status": "violation"}]
    check = {"status": "fail", "results": results, "unexamined": {"tool_calls": [{"name": "track"}], "output": True}}
    detail = json.dumps({"samples": [], "reliability": {"checks": {"contract": check}}}).encode()
    shadow = {"verdict": "block", "score": 0, "delivered": "answer", "probed": True, "detail": detail}
    writing.add(database, [it for _ in range(20) for it in (entry(7200), entry(600, **shadow))])
    now = int(time.time())

    (pair,) = overview.trend(database, now, 3600, 300)["pairs"]
    assert pair["total"]["blocks"] == {"withheld": 0, "shadow": 20, "delivered": 0}
    assert [fall["requests"] for fall in pair["regressions"]] == [20]
    assert overview.verdicts(database, overview.latest(database, reading.Filter(), 10)) == {"": {"block": 20}}
    assert overview.names(database)["commitments"] == ["kept", "limit"]
    found = contract_counts.count(database, now - 3600, now, "default")
    assert (found["broken"], found["unread_outputs"], found["with_unread_tool_calls"]) == (20, 20, 20)
    assert [it["results"] for it in found["commitments"]] == [{"violation": 20}, {"pass": 20}]
    json.dumps(found)  # PostgreSQL's sums are decimals, which JSON cannot hold.

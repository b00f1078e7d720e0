"""LabelSet records past their retention time, in the hands of all that reads records."""

import asyncio
import contextlib
import json

from gateway.calibration.labels import LabelSet
from gateway.calibration.records import add_records
from gateway.calibration.rows import as_record
from gateway.cli import main
from gateway.reports.summary import Summary
from gateway.scoring import SCORER_VERSION
from gateway.settings.audit import AuditSettings
from gateway.store.audit import pruning, reading, writing
from gateway.store.audit.database import Database
from tests.support.agents import OPENING, repeated
from tests.support.gateway import options
from tests.support.records import entry


def calibrated(records):
    add_records(found := LabelSet(), records)
    return found


def whole(*, expire):
    with contextlib.closing(Database(AuditSettings())) as database:
        if expire:
            pruning.prune(database, AuditSettings(retention_days=1e-9))
        return list(reading.every(database, reading.Filter(), in_full=True))


async def test_they_calibrate_as_before_and_every_reader_takes_them(start, upstream, capsys):
    gateway = await start(audit={"content": "full"})
    replies = [await gateway.ask(question) for question in ("Capital?", "Capital?", "Seat?", "Seat?")]
    del replies[2]  # So one cache hit repeats a labelled answer, and the other's label goes to its original.
    replies.append(await gateway.ask(messages=[*OPENING, *repeated(2)]))
    upstream.script("Paris", "Lyon", "Paris", "Paris", "Paris")
    replies.append(await gateway.ask(headers=options(mode="full"), reliability={"context": "It is Paris."}))
    for reply in replies:
        await gateway.send("POST", "/feedback", json={"id": reply.report["id"], "correct": True})
    before = calibrated(it for it in await asyncio.to_thread(whole, expire=False) if it["correct"])
    kept = await asyncio.to_thread(whole, expire=True)

    assert before.left_out.pop("repeated from the cache") == 2  # The hits go, since their sources hold the labels.
    assert (len(before.labels), calibrated(kept), Summary(kept).count) == (4, before, 4)
    assert not any(text in json.dumps(kept) for text in ("Paris", "Lyon", "Capital"))
    for kind in ("csv", "jsonl"):
        capsys.readouterr()
        assert await asyncio.to_thread(main, ["report", "--format", kind]) == 0
    assert calibrated(as_record(json.loads(line)) for line in capsys.readouterr().out.splitlines()) == before
    for path in ("/audit", f"/audit/{kept[0]['id']}", "/dashboard/api/runs", "/dashboard/api/contracts"):
        assert (await gateway.send("GET", path)).status == 200


def answered(age_s, **columns):
    detail = json.dumps({"question": "What?", "samples": [], "reliability": None}).encode()
    return entry(age_s, detail=detail, scorer_version=SCORER_VERSION, **columns)


def test_a_hit_counts_once_even_if_its_id_sorts_before_its_sources(database):
    """Equal requests that come within a millisecond have ids in any order."""
    source = answered(0)
    writing.add(database, [source, answered(0.01, cache="hit", source=source.row["id"])])
    writing.label(database, source.row["id"], False)
    found = calibrated(reading.every(database, reading.Filter(), in_full=True))
    assert (len(found.labels), found.left_out) == (1, {"repeated from the cache": 1})


def test_a_failed_request_takes_no_label_and_a_hit_that_shared_its_call_keeps_its_own(database):
    source = answered(60, verdict="failed", delivered="error", score=None)
    hit = answered(59, cache="hit", source=source.row["id"])
    writing.add(database, [source, hit])
    assert writing.label(database, hit.row["id"], True)
    assert not writing.label(database, source.row["id"], False)
    pruning.prune(database, AuditSettings(retention_days=1e-9))
    found = calibrated(reading.every(database, reading.Filter(), in_full=True))
    assert [label.correct for label in found.labels] == [True]

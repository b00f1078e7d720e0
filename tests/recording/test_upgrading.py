"""The first release's records become today's, whether they were written before the migration or after it."""

import contextlib
import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from alembic import command, config

from gateway.cli import main
from gateway.settings.audit import AuditSettings
from gateway.store.audit import reading, tables, trends, upgrading, writing
from gateway.store.audit.database import Database
from gateway.store.audit.reading import Filter
from tests.recording.test_migrations import SUMS, FirstRelease
from tests.support.records import entry

EDGE = int(time.time() - 3600) // tables.BUCKET_S * tables.BUCKET_S
CONTRACT = {"status": "fail", "results": [{"commitment": "kind", "status": "violation"}]}


@pytest.fixture(params=["", "quorum_"])
def write(request, url):
    """Write one record and its sums as the first release did."""
    engine, schema = sa.create_engine(url.replace("postgresql:", "postgresql+psycopg:")), sa.MetaData()
    if request.param:
        with engine.begin() as connection:
            script = config.Config(attributes={"connection": connection})
            script.set_main_option("script_location", "gateway.store.audit:migrations")
            command.upgrade(script, "1")
    else:
        FirstRelease(engine)
    schema.reflect(engine)
    records, details, totals = (schema.tables[request.param + name] for name in ("records", "details", "totals"))

    def one(moment=EDGE, *, texts=("Lyon",), checks=None, more=None, **columns):
        row = entry(now=moment, **columns).row
        samples = [{"number": at, "chosen": it == texts[-1], "text": it} for at, it in enumerate(texts)]
        report = {"id": row["id"], "verdict": row["verdict"], "fields": [], "checks": checks or {}, "usage": {}}
        detail = {"question": "What?", "settings": {}, "samples": samples, "reliability": report, **(more or {})}
        sums = dict.fromkeys(SUMS, 0) | {name: row[name] for name in tables.SPENT}
        if not row["id"].endswith("s"):
            sums |= {row["verdict"]: 1, "duration_ms": row["duration_ms"]}
        if row["score"] is not None:
            sums |= {"scored": 1, "score_sum": row["score"], "score_squares": row["score"] ** 2}
        key = {"time": int(row["time"]) // tables.BUCKET_S * tables.BUCKET_S, "model": "m", "agent": ""}
        adding = totals.update().filter_by(**key).values({name: totals.c[name] + it for name, it in sums.items()})
        with engine.begin() as connection:
            connection.execute(records.insert(), row | {"size": 900})
            text = {"id": row["id"], "preview": "What?", "detail": json.dumps(detail).encode()}
            connection.execute(details.insert(), text)
            if not connection.execute(adding).rowcount:
                connection.execute(totals.insert(), key | sums)
        return row["id"]

    yield one
    engine.dispose()


def request_of(write, **columns):
    return write(EDGE - 1, mode="shadow", verdict="unverified", score=None, calls=1, **columns)


def probing_of(write, record_id, **columns):
    """It begins in the period after its request's."""
    found = {"verdict": "block", "score": 0.5, "calls": 2, "texts": ("Lyon", "Paris"), "checks": {"contract": CONTRACT}}
    write(id=record_id + "s", mode="shadow", **found, **columns)
    return record_id


def everything(database, **wanted):
    return list(reading.every(database, Filter(**wanted), in_full=True))


def sums_of(database):
    names = ("time", "unverified", "block", "pass", "scored", "calls")
    return [[row[name] for name in names] for row in trends.sums(database, 0, tables.BUCKET_S)]


def test_a_pair_reads_as_one_record_before_and_after_it_is_joined(write, database, url, monkeypatch, capsys):
    labels = [(True, None), (None, False), (True, False), (None, None)]
    ids = [probing_of(write, request_of(write, correct=own), correct=other) for own, other in labels]
    monkeypatch.setenv("QUORUM_AUDIT__URL", url)
    assert main(["report", "--format", "jsonl"]) == 0
    unmigrated = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert everything(database) == unmigrated
    first, cursor = reading.find(database, Filter(), 3)
    assert [it["id"] for it in first + reading.page(database, Filter(cursor=cursor), 3)] == sorted(ids)[::-1]

    def replica(_):
        with contextlib.closing(Database(AuditSettings(url=url))) as own:
            upgrading.catch_up(own)

    monkeypatch.setattr(upgrading, "AT_ONCE", 3)
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(replica, range(2)))
    assert everything(database, verdict=["block"], probed=True, delivered="answer", commitment="kind") == unmigrated
    found = [reading.one(database, it) for it in ids]
    kept = [(True, None), (False, None), (True, False), (None, None)]
    assert [(it["correct"], it["shadow"].get("correct")) for it in found] == kept
    assert [(it["text"], it["served"]) for it in found[0]["samples"]] == [("Lyon", True), ("Paris", False)]
    assert (found[0]["reliability"]["id"], found[0]["shadow"]["client_report"]["verdict"]) == (ids[0], "unverified")
    assert sums_of(database) == [[EDGE - tables.BUCKET_S, 0, 4, 0, 4, 12]]
    assert writing.delete(database, writing.Selection(agent="")) == 4


def test_what_an_older_replica_writes_later_is_converted_too(write, database):
    early, deleted = request_of(write), probing_of(write, request_of(write))
    assert writing.delete(database, writing.Selection(deleted)) == 2
    upgrading.catch_up(database)
    probing_of(write, early)
    lone, awaited = (probing_of(write, entry(age_s).row["id"]) for age_s in (7200, 0))
    late = write(EDGE + 600, time=EDGE + 599.9)
    upgrading.catch_up(database)
    assert [it["id"] for it in everything(database, delivered="answer")] == [late, early, lone]
    assert reading.one(database, awaited)["verdict"] == "block"
    assert sums_of(database)[::2] == [[EDGE - tables.BUCKET_S, 1, 1, 0, 1, 4], [EDGE + 600, 0, 0, 1, 1, 3]]


def test_what_the_client_got_follows_from_the_settings(write, database):
    live = {"settings": {"stream": "live"}}
    cases = {
        write(): "answer",
        write(verdict="block"): "withheld",
        write(verdict="block", more={"settings": {"on_block": "refusal"}}): "withheld",
        write(verdict="block", more={"settings": {"on_block": "serve"}}): "answer",
        write(verdict="block", more=live): "answer",
        write(verdict="block", more=live | {"request": {}}): "withheld",
        write(verdict="block", more=live, texts=()): "withheld",
        write(verdict="unverified"): "answer",
        write(verdict="unverified", more={"settings": {"on_unverified": "error"}}): "withheld",
        write(verdict="unverified", mode="off", more={"settings": {"on_unverified": "error"}}): "answer",
    }
    assert {it["id"]: it["delivered"] for it in reading.every(database, Filter())} == cases
    upgrading.catch_up(database)
    assert {it["id"]: name for name in ("answer", "withheld") for it in everything(database, delivered=name)} == cases

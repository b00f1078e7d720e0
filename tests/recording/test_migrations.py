"""A store of the first schema, with rows in it, in the hands of this release."""

import contextlib
import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from gateway.cli import main
from gateway.errors import StoreError
from gateway.settings.audit import AuditSettings
from gateway.store.audit import overview, pruning, reading, tables, writing
from gateway.store.audit.database import Database
from tests.support.records import entry

HOUR_S = 3600
SAMPLES = [{"number": 0, "chosen": True, "text": "Paris", "tool_calls": []}]
DETAIL = {"question": "What?", "samples": SAMPLES, "reliability": {"fields": [], "checks": {}}}
SUMS = {"pass": 1, "flag": 1, "abstain": 0, "block": 0, "unverified": 0, "scored": 2, "score_sum": 1.5}
SUMS |= {"score_squares": 1.25, "calls": 6, "prompt_tokens": 60, "completion_tokens": 18, "duration_ms": 10}
SCHEMA = """
CREATE TABLE quorum_version (version_num VARCHAR(32) PRIMARY KEY);
INSERT INTO quorum_version VALUES ('1');
CREATE TABLE records (id VARCHAR PRIMARY KEY, time FLOAT, agent VARCHAR, model VARCHAR, verdict VARCHAR, reason VARCHAR,
    policy VARCHAR, mode VARCHAR, cache VARCHAR, client VARCHAR, run VARCHAR, score FLOAT, scorer_version VARCHAR,
    calls INT, prompt_tokens BIGINT, completion_tokens BIGINT, duration_ms FLOAT, correct BOOLEAN, size BIGINT);
CREATE TABLE details (id VARCHAR PRIMARY KEY, preview VARCHAR, detail {bytes});
CREATE TABLE totals (time BIGINT, model VARCHAR, agent VARCHAR, {sums}, PRIMARY KEY (time, model, agent));
CREATE TABLE regressions (model VARCHAR, agent VARCHAR, time FLOAT, baseline FLOAT, PRIMARY KEY (model, agent))
"""
BARE_NAMES = ("records", "details", "totals", "regressions")


class FirstRelease:
    """Writes and reads by its own tables, whose names have no prefix, and knows no later column."""

    def __init__(self, engine):
        self._engine, self._schema = engine, sa.MetaData()
        with engine.begin() as connection:
            sums = ", ".join(f"{name} FLOAT NOT NULL" for name in SUMS)
            for statement in SCHEMA.format(bytes=sa.LargeBinary().compile(engine.dialect), sums=sums).split(";"):
                connection.exec_driver_sql(statement)
            self._schema.reflect(connection)

    def write(self, agent):
        made = [entry(agent=agent, correct=True), entry(agent=agent, verdict="flag", score=0.5, correct=None)]
        pair, bucket = {"model": "m", "agent": agent}, int(time.time()) // tables.BUCKET_S * tables.BUCKET_S
        rows = {
            "records": [{**it.row, "size": 900} for it in made],
            "details": [{"id": it.row["id"], "preview": "What?", "detail": json.dumps(DETAIL).encode()} for it in made],
            "totals": [{"time": bucket, **pair, **SUMS}],
            "regressions": [{**pair, "time": bucket, "baseline": 0.9}],
        }
        with self._engine.begin() as connection:
            for name, added in rows.items():
                connection.execute(self._schema.tables[name].insert(), added)

    def read(self):
        with self._engine.begin() as connection:
            return {name: set(connection.execute(table.select())) for name, table in self._schema.tables.items()}


@pytest.fixture
def engine(url):
    made = sa.create_engine(url.replace("postgresql:", "postgresql+psycopg:"))
    yield made
    made.dispose()


@pytest.fixture
def first(engine):
    release = FirstRelease(engine)
    release.write("clerk")
    return release


def total_of(database):
    total = overview.trend(database, time.time(), HOUR_S, tables.BUCKET_S)["total"]
    return [total[name] for name in ("requests", "pass", "open", "flag", "scored", "score")]


def money_of(database):
    total = overview.trend(database, time.time(), HOUR_S, tables.BUCKET_S)["total"]
    return [total["cost_usd"], total["unpriced"]]


def test_it_opens_whole_and_takes_open_records(first, database):
    before = first.read()
    assert total_of(database) == [2, 1, 0, 1, 2, 0.75]
    assert first.read() == {**before, "quorum_version": {(tables.REVISION,)}}
    found = list(reading.every(database, reading.Filter(), in_full=True))
    assert {(it["verdict"], it["correct"], it["question"]) for it in found} == {
        ("pass", True, "What?"),
        ("flag", None, "What?"),
    }
    writing.add(database, [entry(agent="clerk", verdict="open", score=0.1)])
    assert total_of(database) == [3, 1, 1, 1, 2, 0.75]


def test_older_records_have_no_cost_and_count_as_unpriced(first, database):
    assert {it[name] for it in reading.every(database, reading.Filter()) for name in tables.MONEY_COLUMNS} == {None}
    assert money_of(database) == [None, 2]
    first.write("porter")
    writing.add(database, [entry(agent="clerk", cost_usd=0.25)])
    assert money_of(database) == [0.25, 4]


def test_an_older_replica_goes_on_writing_after_the_migration(first, database):
    total_of(database)
    first.write("porter")
    assert total_of(database) == [4, 2, 0, 2, 4, 0.75]


def test_it_keeps_its_names_after_a_fault_and_a_restart(first, database, url):
    with pytest.raises(StoreError), database.begin() as connection:
        connection.exec_driver_sql("SELECT nothing_of_the_kind")
    with contextlib.closing(Database(AuditSettings(url=url))) as restarted:
        for each in (database, restarted):
            writing.add(each, [entry()])
    assert (len(first.read()["records"]), writing.delete(database, writing.Selection(agent="clerk"))) == (4, 2)


def test_another_programs_tables_are_never_touched(engine, database, url):
    with engine.begin() as connection:
        for name, index in zip(BARE_NAMES, ("agent", "model", "verdict", "run"), strict=True):
            connection.exec_driver_sql(f"CREATE TABLE {name} (id VARCHAR PRIMARY KEY, time INT)")
            connection.exec_driver_sql(f"CREATE INDEX records_by_{index} ON {name} (time)")
            connection.exec_driver_sql(f"INSERT INTO {name} VALUES ('a', 1)")
    writing.add(database, [entry()])
    pruning.prune(database, AuditSettings())
    assert (total_of(database)[0], writing.delete(database, writing.Selection(before=time.time() + 1))) == (1, 1)
    with engine.begin() as connection:
        tables.metadata.drop_all(connection)
    with contextlib.closing(Database(AuditSettings(url=url))) as restarted, pytest.raises(StoreError, match="quorum_"):
        writing.delete(restarted, writing.Selection(before=time.time()))
    with engine.begin() as connection:
        assert [connection.exec_driver_sql(f"SELECT * FROM {name}").all() for name in BARE_NAMES] == [[("a", 1)]] * 4


def test_replicas_that_start_together_all_open_it(first, url):
    def replica(_):
        with contextlib.closing(Database(AuditSettings(url=url))) as own:
            return total_of(own)

    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(replica, range(3))) == [[2, 1, 0, 1, 2, 0.75]] * 3


def test_a_report_reads_it_and_leaves_it_as_it_is(first, url, monkeypatch, capsys):
    before = first.read()
    monkeypatch.setenv("QUORUM_AUDIT__URL", url)
    assert main(["report", "--format", "csv"]) == 0
    assert (capsys.readouterr().out.count("Paris"), first.read()) == (2, before)
    assert main(["calibrate", "--spot-checks"]) == 1
    assert ("0 spot checks" in capsys.readouterr().out, first.read()) == (True, before)


def test_a_loop_on_an_unverified_turn_is_found_in_older_records(first, engine, request):
    looping = {**DETAIL, "reliability": {"fields": [], "checks": {"loop": {"status": "fail", "kind": "repeat"}}}}
    with engine.begin() as connection:
        connection.execute(sa.text("UPDATE records SET verdict = 'unverified', run = 'a' WHERE verdict = 'flag'"))
        connection.execute(sa.text("UPDATE details SET detail = :detail"), {"detail": json.dumps(looping).encode()})
    database = request.getfixturevalue("database")
    found = reading.every(database, reading.Filter(reason="loop"))
    assert [(it["verdict"], it["loop"]) for it in found] == [("unverified", "repeat")]

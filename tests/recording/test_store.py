import contextlib
import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gateway.errors import StoreError
from gateway.settings.audit import AuditSettings, read_time
from gateway.store.audit import pruning, reading, tables, trends, writing
from gateway.store.audit.database import Database
from gateway.store.audit.reading import Filter
from tests.support.records import entry

DAY_S = 86_400


def ids(database, **wanted):
    return [record["id"] for record in reading.every(database, Filter(**wanted))]


def test_the_migrations_lead_to_the_present_schema(database):
    with database.begin() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": "quorum_version"})
        assert (context.get_current_revision(), compare_metadata(context, tables.metadata)) == (tables.REVISION, [])


def test_a_store_of_a_newer_release_is_refused_and_left_alone(database, url):
    writing.add(database, [entry()])
    with database.begin() as connection:
        connection.execute(sa.text("UPDATE quorum_version SET version_num = 'later'"))
    with (
        contextlib.closing(Database(AuditSettings(url=url))) as older,
        pytest.raises(StoreError, match="newer release"),
    ):
        ids(older)
    assert len(ids(database)) == 1


def test_replicas_write_side_by_side(database, url):
    def replica(_):
        with contextlib.closing(Database(AuditSettings(url=url))) as own:
            for _ in range(5):
                writing.add(own, [entry(agent="a"), entry(agent="b", score=0.5, verdict="flag"), entry(cache="hit")])

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(replica, range(4)))
    rows = trends.sums(database, 0, DAY_S)
    assert (len(ids(database)), sum(row["pass"] for row in rows), trends.Scores.of(rows)) == (60, 40, (40, 30, 25))


def test_an_open_record_keeps_its_score_and_only_the_trend_leaves_it_out(database):
    probed = entry(verdict="unverified", score=None)
    writing.add(database, [entry(), entry(60, verdict="open", score=0.2), probed])
    writing.add_probings(database, [entry(id=probed.row["id"], verdict="open", score=0.3)])
    rows = trends.sums(database, 0, DAY_S)
    assert [sum(row[name] for row in rows) for name in ("open", "calls")] == [2, 12]
    assert trends.Scores.of(rows) == (1, 1, 1)
    assert [record["score"] for record in reading.every(database, Filter(verdict=["open"]))] == [0.3, 0.2]


def test_pages_hold_exactly_the_records_that_match(database):
    made = [
        entry(
            60 * age,
            agent="ab"[age % 5 % 2],
            verdict=tables.VERDICTS[age % 6],
            score=None if age % 7 == 0 else age / 40,
        )
        for age in range(40)
    ]
    writing.add(database, made)

    @settings(max_examples=40, suppress_health_check=list(HealthCheck))
    @given(
        st.sampled_from([None, "a"]),
        st.lists(st.sampled_from(tables.VERDICTS)),
        st.none() | st.floats(0, 1),
        st.integers(0, 39),
        st.integers(1, 9),
    )
    def check(agent, verdicts, max_score, oldest, limit):
        expected = [
            row["id"]
            for row, _, _ in made[: oldest + 1]
            if agent in (None, row["agent"])
            and row["verdict"] in (verdicts or tables.VERDICTS)
            and (max_score is None or (row["score"] is not None and row["score"] <= max_score))
        ]
        found = []
        wanted = {"agent": agent, "verdict": verdicts, "max_score": max_score, "since": made[oldest].row["time"]}
        while page := reading.page(database, Filter(**wanted, cursor=found[-1] if found else None), limit):
            found += [record["id"] for record in page]
        assert found == expected

    check()


def test_retention_by_age_and_by_size_takes_the_oldest(database):
    made = [entry(days * DAY_S, detail=b"{}" + b" " * 10_000) for days in (0, 1, 2, 29, 31)]
    writing.add(database, made)
    pruning.prune(database, AuditSettings())
    assert (ids(database), len(trends.sums(database, 0, DAY_S))) == ([it.row["id"] for it in made[:4]], 4)
    pruning.prune(database, AuditSettings(max_bytes=25_000))
    assert ids(database) == [it.row["id"] for it in made[:2]]
    with database.begin() as connection:
        assert connection.scalar(sa.select(sa.func.count()).select_from(tables.details)) == 2


def labelled(age_s, text="my diagnosis", **columns):
    detail = {"question": text, "samples": [{"number": 0, "chosen": True, "text": "flu", "support": 0.8}]}
    made = entry(age_s, detail=json.dumps(detail | {"request": text}).encode(), **columns)
    return made._replace(row={"correct": True, **made.row})


def test_for_room_the_unlabelled_go_then_the_text_of_the_labelled_and_last_the_labels(database, caplog):
    caplog.set_level("INFO", "gateway")
    writing.add(database, [labelled(age, "x" * 5000, correct=it) for age, it in enumerate([None, None, True, False])])

    def left_at(max_bytes):
        pruning.prune(database, AuditSettings(max_bytes=max_bytes))
        return [(it["correct"], bool(it["question"])) for it in reading.every(database, Filter(), in_full=True)]

    assert left_at(35_000) == [(None, True), (True, True), (False, True)]
    assert left_at(15_000) == [(True, True), (False, False)]
    assert left_at(3000) == [(True, False), (False, False)]
    assert left_at(1500) == [(True, False)]
    assert [it.levelname for it in caplog.records if "audit.max_bytes, 1 " in it.message] == ["INFO"] * 4 + ["WARNING"]


def test_a_record_that_can_never_fit_pushes_no_other_out(database):
    made = [entry(detail=b"{}".ljust(50_000)), entry(60), labelled(120)]
    writing.add(database, made)
    pruning.prune(database, AuditSettings(max_bytes=10_000))
    assert ids(database) == [it.row["id"] for it in made[1:]]


def test_past_the_retention_time_a_label_stays_without_text_until_it_is_deleted(database, tmp_path):
    writing.add(database, [old := labelled(31 * DAY_S), labelled(32 * DAY_S, correct=None)])
    for _ in range(2):
        pruning.prune(database, AuditSettings())
    (kept,) = reading.every(database, Filter(), in_full=True)
    assert (kept["id"], kept["correct"], kept["score"], kept["preview"]) == (old.row["id"], True, 1, None)
    assert (kept["samples"], "diagnosis" in str(kept)) == ([{"number": 0, "chosen": True, "support": 0.8}], False)
    assert not any(b"diagnosis" in file.read_bytes() for file in tmp_path.iterdir())
    assert (writing.delete(database, writing.Selection(before=time.time())), ids(database)) == (1, [])


def test_a_repeated_write_counts_once_and_a_withdrawn_one_not_at_all(database):
    made = [entry(age) for age in range(4)]
    writing.add(database, made[:2])
    writing.add(database, made[:3])
    writing.withdraw(database, made[2:])
    rows = trends.sums(database, 0, DAY_S)
    assert (ids(database), trends.Scores.of(rows)) == ([it.row["id"] for it in made[:2]], (2, 2, 2))


def test_deleted_text_leaves_the_files_which_are_private(tmp_path):
    folder = tmp_path / "new"
    with contextlib.closing(Database(AuditSettings(url=f"sqlite:///{folder}/audit.db"))) as database:
        writing.add(database, [entry(agent="leaver", detail=b'{"question": "my diagnosis"}'), entry()])
        assert {file.stat().st_mode & 0o777 for file in folder.iterdir()} == {0o600}
        assert (writing.delete(database, writing.Selection(agent="leaver")), len(ids(database))) == (1, 1)
        assert not any(text in file.read_bytes() for file in folder.iterdir() for text in (b"diagnosis", b"leaver"))


@pytest.mark.parametrize(
    "text", ["1970-01-02", "1970-01-02T00:00:00z", "1970-01-02T01:00:00+01:00", "1970-01-02T01:00:00 01:00"]
)
def test_times_are_in_utc(text):
    assert read_time(text) == DAY_S
    assert time.time() - read_time(" 30D") == pytest.approx(30 * DAY_S, abs=60)

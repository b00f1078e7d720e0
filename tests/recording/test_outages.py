"""A store that stops, is locked, refuses a record, or is removed while the gateway serves."""

import asyncio
import contextlib
import shutil
import sqlite3

import pytest
import sqlalchemy as sa

from gateway.errors import StoreError
from gateway.recording import auditor, record_queue
from gateway.store.audit import writing
from tests.support.gateway import eventually, options


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr("gateway.store.audit.database._LOCK_S", 0.2)
    monkeypatch.setattr(writing, "WAIT_S", 0.2)
    monkeypatch.setattr(auditor, "_PATIENCE_S", 120)  # A busy machine is slow to bring PostgreSQL back.
    monkeypatch.setattr(auditor, "_GATHER_S", 0.02)
    monkeypatch.setattr(auditor, "_LOOK_EVERY_S", 0.05)


@pytest.fixture
def run_sql(database):
    def run(*statements):
        with database.begin() as connection:
            results = [connection.execute(sa.text(statement)) for statement in statements]
            return results[-1].scalar() if results[-1].returns_rows else None

    return lambda *statements: asyncio.to_thread(run, *statements)


@contextlib.contextmanager
def locked(database):
    with database.begin() as connection:
        connection.exec_driver_sql("BEGIN IMMEDIATE" if database.is_sqlite else "LOCK quorum_totals IN EXCLUSIVE MODE")
        yield


@contextlib.asynccontextmanager
async def in_thread(manager):
    await asyncio.to_thread(manager.__enter__)
    try:
        yield
    finally:
        await asyncio.to_thread(manager.__exit__, None, None, None)


async def until_audit_is(gateway, state):
    async def has_it():
        return (await gateway.send("GET", "/health")).body["audit"] == state

    await eventually(has_it)


async def previews(gateway, query="delivered=answer"):
    return sorted(it["preview"] for it in (await gateway.send("GET", f"/audit?{query}")).body["records"])


async def dropped(gateway):
    return await gateway.metric("quorum_audit_records_total", result="dropped")


async def test_records_outlast_a_restart_of_the_store(start, postgres, caplog, monkeypatch):
    url = await asyncio.to_thread(postgres.new_database)
    easy, strict = [await start(audit={"url": url, "required": required}) for required in (False, True)]
    await asyncio.to_thread(postgres.stop)
    try:
        late = await start(audit={"url": url})
        assert [(await easy.ask("easy")).status, (await late.ask("late")).status] == [200, 200]
        assert (await easy.send("GET", "/audit")).status == 503
        await until_audit_is(easy, "down")
        with pytest.raises(StoreError, match="PostgreSQL"):
            await start(audit={"url": url, "required": True})
        with monkeypatch.context() as impatient:
            impatient.setattr(auditor, "_PATIENCE_S", 0.1)
            for stream, mode in ((False, "standard"), (True, "standard"), (True, "off")):
                refused = await strict.ask("refused", stream=stream, headers=options(mode=mode))
                assert (refused.status, "Paris" in refused.text) == (503, False)
        patient = asyncio.create_task(strict.ask("patient"))
    finally:
        await asyncio.to_thread(postgres.start)
    assert (await patient).status == 200
    for gateway in (easy, late, strict):
        await until_audit_is(gateway, "up")
    assert await previews(easy) == ["easy", "late", "patient"]
    assert await previews(easy, "verdict=failed&reason=audit_unavailable") == ["refused"] * 3
    assert ([await dropped(it) for it in (easy, late, strict)], "hunter2" in caplog.text) == ([0, 0, 3], False)


async def test_behind_a_lock_records_wait_within_their_bound(start, url, database, monkeypatch, caplog):
    monkeypatch.setattr(record_queue, "MAX_WAITING_BYTES", 25_000)
    gateway = await start(audit={"url": url})
    async with in_thread(locked(database)):
        for question in ("a", "b", "no room"):
            assert (await gateway.ask(question)).status == 200
        await eventually(lambda: "Records cannot be written" in caplog.text)
    await until_audit_is(gateway, "up")
    assert (await previews(gateway), await dropped(gateway)) == (["a", "b"], 1)


async def test_a_record_that_waits_does_not_appear_after_its_deletion(start, url, database):
    gateway = await start(audit={"url": url})
    async with in_thread(locked(database)):
        for agent in ("leaver", "stayer"):
            await gateway.ask(agent, headers=options(agent=agent))
        await until_audit_is(gateway, "down")
        await gateway.send("DELETE", "/audit?agent=leaver")
    await until_audit_is(gateway, "up")
    assert await previews(gateway) == ["stayer"]


async def test_a_client_that_leaves_while_its_record_waits_got_no_answer(start, url, database):
    gateway = await start(audit={"url": url, "required": True})

    async def has_left():
        return not await gateway.metric("quorum_requests_in_flight")

    async with in_thread(locked(database)):
        asking = asyncio.create_task(gateway.ask("impatient"))
        await until_audit_is(gateway, "down")
        asking.cancel()
        await eventually(has_left)
    await until_audit_is(gateway, "up")
    assert (await previews(gateway), await previews(gateway, "reason=client_left")) == ([], ["impatient"])


@pytest.mark.parametrize("required", [False, True])
async def test_a_commit_whose_answer_was_lost(start, url, run_sql, monkeypatch, required):
    """It counts once if the client was served, and only as a failure if the client got a 503."""
    gateway, add, commits = await start(audit={"url": url, "required": required}), writing.add, []

    def unacknowledged(*arguments):
        commits.append(add(*arguments))
        raise StoreError("The connection was lost.")

    with monkeypatch.context() as faulty:
        faulty.setattr(writing, "add", unacknowledged)
        faulty.setattr(auditor, "_PATIENCE_S", 1)
        assert (await gateway.ask("in doubt")).status == (503 if required else 200)
        await eventually(lambda: commits)
    await gateway.ask("later")
    expected = ["later"] if required else ["in doubt", "later"]
    assert (await previews(gateway), await run_sql("SELECT sum(pass) FROM quorum_totals")) == (expected, len(expected))
    assert await previews(gateway, "verdict=failed") == ["in doubt"] * required


@pytest.mark.parametrize("url", ["sqlite"], indirect=True)
@pytest.mark.parametrize("fault", ["RAISE(ABORT, 'refused')", "abs(-9223372036854775807 - length(new.agent) / 3)"])
async def test_one_bad_record_does_not_hold_the_rest(start, url, run_sql, fault):
    """The second fault, an overflow, has the same kind of error as an outage."""
    gateway, served = await start(audit={"url": url}), []
    await run_sql(f"CREATE TRIGGER t BEFORE INSERT ON quorum_records WHEN new.agent = 'bad' BEGIN SELECT {fault}; END")
    await gateway.ask(headers=options(agent="bad"))

    async def is_given_up():
        served.append(await gateway.ask())
        return await dropped(gateway)

    await eventually(is_given_up)
    await until_audit_is(gateway, "up")
    found = (await gateway.send("GET", "/audit?limit=1000")).body["records"]
    assert (len(found), await dropped(gateway)) == (len(served), 1)


async def test_a_deletion_that_a_reader_holds_up_says_so_and_is_finished_later(start, tmp_path):
    def is_on_disk():
        return any(b"diagnosis" in file.read_bytes() for file in tmp_path.iterdir())

    gateway = await start(audit={"url": f"sqlite:///{tmp_path}/audit.db", "required": True})
    path = f"/audit/{(await gateway.ask('my diagnosis')).report['id']}"
    with contextlib.closing(sqlite3.connect(tmp_path / "audit.db")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM quorum_details").fetchall()
        for _ in range(2):
            reply = await gateway.send("DELETE", path)
            assert (reply.status, "text is still in the files" in reply.text) == (503, True)
        assert (await gateway.ask()).status == 200

    async def is_erased():
        return not await asyncio.to_thread(is_on_disk)

    await eventually(is_erased)
    assert (await gateway.send("GET", path)).status == 404


@pytest.mark.parametrize("remove", [shutil.rmtree, lambda folder: (folder / "audit.db").unlink()])
async def test_a_removed_store_shows_in_health_and_is_made_again(start, tmp_path, remove, caplog):
    folder = tmp_path / "store"
    one, two = [await start(audit={"url": f"sqlite:///{folder}/audit.db", "required": True}) for _ in range(2)]
    await one.ask("before")
    await asyncio.to_thread(remove, folder)
    assert (await one.ask("one")).status == 200
    for gateway in (one, two):
        await until_audit_is(gateway, "down")
    assert (await two.ask("two")).status == 200
    assert await previews(await start(audit={"url": f"sqlite:///{folder}/audit.db"})) == ["one", "two"]
    assert "removed or replaced" in caplog.text

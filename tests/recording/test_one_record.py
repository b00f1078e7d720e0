"""The store keeps one record for each request, and finds it by every filter."""

import json
import time

import pytest
import sqlalchemy as sa

from gateway.settings.audit import AuditSettings
from gateway.store.audit import pruning, reading, tables, trends, writing
from gateway.store.audit.reading import Filter
from tests.support.records import entry

DAY_S = 86_400


def made(age_s=0, *, question="What?", text="That.", contract=None, more=None, faults=None, **columns):
    samples = [{"number": 0, "chosen": True, "text": text, "tool_calls": []}]
    samples += [{"number": 1, "chosen": False, "faults": {"contract": faults}}] if faults else []
    report = {"verdict": columns.get("verdict"), "checks": {"contract": contract} if contract else {}}
    detail = {"question": question, "samples": samples, "reliability": report, **(more or {})}
    return entry(age_s, detail=json.dumps(detail).encode(), **columns)


def contract(status="pass", *, tools=(), output=False, **results):
    listed = [{"commitment": name, "status": it, "terms": "Be kind."} for name, it in results.items()]
    unexamined = {"output": output, "tool_calls": [{"index": at, "name": it} for at, it in enumerate(tools)]}
    return {"status": status, "results": listed, "unexamined": unexamined}


def ids(database, **wanted):
    return {record["id"] for record in reading.every(database, Filter(**wanted))}


def sums(database, *names):
    rows = trends.sums(database, 0, DAY_S)
    return [sum(row[name] for row in rows) for name in names]


def test_each_filter_finds_exactly_its_records(database):
    entries = {
        "kept": made(contract=contract(kind="pass", tools=["pay", "pay"]), cost_usd=0.1, spot_result="confirmed"),
        "broken": made(contract=contract("fail", kind="violation", output=True), delivered="withheld", loop="repeat"),
        "replaced": made(contract=contract(short="pass"), faults=contract("fail", short="violation", kind="pass")),
        "not_run": made(contract={"status": "unverified"}, verdict="open", probed=True, text="Die STRAẞE, 50%"),
        "hit": made(contract=contract("fail", kind="violation"), cache="hit", source="rel_1", question='ÉTÉ "x"'),
        "failed": made(more={"reliability": None}, verdict="failed", delivered="error", score=None),
    }
    writing.add(database, list(entries.values()))
    for wanted, names in [
        ({"commitment": "kind"}, "kept broken"),
        ({"commitment": "kind", "commitment_status": ["violation", "replaced"]}, "broken"),
        ({"commitment_status": ["replaced"]}, "replaced"),
        ({"contract": "checked"}, "kept broken replaced"),
        ({"contract": "broken"}, "broken"),
        ({"contract": "not_run"}, "not_run"),
        ({"contract": "unread_output"}, "broken"),
        ({"contract": "unread_tool_call"}, "kept"),
        ({"tool": "pay"}, "kept"),
        ({"loop": True}, "broken"),
        ({"loop": False, "scored": True}, "kept replaced"),
        ({"scored": False}, "not_run hit failed"),
        ({"delivered": "withheld"}, "broken"),
        ({"verdict": ["failed"]}, "failed"),
        ({"probed": True}, "not_run"),
        ({"priced": True, "spot_result": "confirmed"}, "kept"),
        ({"source": "rel_1", "cache": "hit", "original": False}, "hit"),
        ({"q": "strasse, 50%"}, "not_run"),
        ({"q": 'été "X'}, "hit"),
        ({"q": "violation"}, ""),
        ({"q": "THAT", "original": True, "priced": False}, "broken replaced failed"),
    ]:
        assert ids(database, **wanted) == {entries[name].row["id"] for name in names.split()}, wanted
    assert sums(database, "scored", "failed") == [3, 1]


def test_a_search_that_runs_out_of_time_says_where_to_go_on(database, monkeypatch):
    monkeypatch.setattr(reading, "SEARCH_S", 0)
    needle = made(DAY_S, question="A needle")
    writing.add(database, [needle, *(made(age_s) for age_s in range(600))])
    found, cursor = reading.find(database, Filter(q="needle"), 50)
    assert (found, bool(cursor)) == ([], True)
    found, cursor = reading.find(database, Filter(q="needle", cursor=cursor), 50)
    assert ([it["id"] for it in found], cursor) == ([needle.row["id"]], None)
    assert len(ids(database, q="what")) == 600


@pytest.mark.parametrize("preview", ["What?", None])
def test_a_probing_joins_its_record_once_and_keeps_only_what_that_may(database, preview):
    request = made(verdict="unverified", score=None, calls=1, cost_usd=1, mode="shadow")._replace(preview=preview)
    found = {"verdict": "block", "score": 0.3, "calls": 2, "cost_usd": 2, "duration_ms": 900}
    probing = made(id=request.row["id"], text="secret", contract=contract("fail", kind="violation"), **found)
    writing.add(database, [request])
    writing.label(database, request.row["id"], False)
    for _ in range(2):
        writing.add_probings(database, [probing, made()])
    (record,) = reading.every(database, Filter(contract="broken"), in_full=True)
    names = ("verdict", "delivered", "probed", "correct", "calls", "cost_usd", "duration_ms")
    assert [record[name] for name in names] == ["block", "answer", True, False, 3, 3, 5]
    assert (record["shadow"]["client_report"]["verdict"], record["shadow"]["usage"]["calls"]) == ("unverified", 2)
    assert ("secret" in json.dumps(record)) == bool(preview)
    assert sums(database, "unverified", "block", "scored", "calls", "priced", "cost_usd") == [0, 1, 1, 3, 1, 3]


def test_a_hit_and_its_source_have_one_label_which_can_be_removed(database):
    source = made(60)
    hits = [made(cache="hit", source=source.row["id"]) for _ in range(2)]
    first, hit, _ = everyone = [it.row["id"] for it in (source, *hits)]
    writing.add(database, [source, *hits])
    for record_id, correct in ((hit, False), (first, True), (hit, None)):
        assert writing.label(database, record_id, correct)
        assert [it["correct"] for it in reading.every(database, Filter())] == [correct] * 3
        assert ids(database, labelled=correct is not None) == set(everyone)
        assert ids(database, labelled=correct is None) == set()
    writing.delete(database, writing.Selection(first))
    assert (writing.label(database, first, True), writing.label(database, hit, True)) == (False, True)
    assert ids(database, labelled=True) == {hit}


def test_a_record_counts_at_the_moment_in_its_id(database):
    edge = int(time.time()) // tables.BUCKET_S * tables.BUCKET_S
    writing.add(database, [entry(now=edge, time=edge - 0.01)])
    assert [row["time"] for row in trends.sums(database, 0, tables.BUCKET_S)] == [edge]
    assert (len(ids(database, since=edge)), ids(database, until=edge)) == (1, set())


def test_no_text_outlives_its_retention_and_no_row_its_record(database):
    texts = {
        "conversation": [{"role": "user", "text": "secret"}],
        "tool_results": [{"name": "secret", "text": "secret"}],
        "task": "secret",
        "error": {"status": 502, "code": "upstream_error", "message": "secret"},
        "shadow": {"client_report": {"fields": ["secret"]}, "usage": {"calls": 2}},
    }
    checked = {"contract": contract(kind="pass", tools=["secret"]), "faults": contract("fail", tools=["secret"])}
    writing.add(database, [made(40 * DAY_S, more=texts, correct=True, **checked)])
    pruning.prune(database, AuditSettings())
    (record,) = reading.every(database, Filter(commitment="kind", contract="unread_tool_call"), in_full=True)
    assert ("secret" in json.dumps(record), ids(database, tool="secret")) == (False, set())
    assert (record["error"]["code"], record["shadow"]["usage"]) == ("upstream_error", {"calls": 2})
    with database.begin() as connection:
        connection.execute(tables.records.delete())  # An older replica knows no other way.
        derived = (tables.contract_checks, tables.commitments, tables.unread_calls)
        assert [connection.execute(sa.select(it)).all() for it in derived] == [[], [], []]


async def test_the_routes_take_the_filters_and_remove_a_label(start):
    gateway = await start()
    source, hit = [(await gateway.ask("Which Capital?")).report["id"] for _ in range(2)]

    async def listed(query):
        return [it["id"] for it in (await gateway.send("GET", f"/audit?{query}")).body["records"]]

    await gateway.send("POST", "/feedback", json={"id": hit, "correct": False})
    assert await listed("q=which+capital&labelled=true&original=true&verdict=pass,failed&delivered=answer") == [source]
    assert await listed(f"source={source}&labelled=true&loop=false") == [hit]
    assert (await gateway.send("POST", "/feedback", json={"id": source})).status == 400
    assert (await gateway.send("POST", "/feedback", json={"id": source, "correct": None})).status == 200
    assert await listed("labelled=false") == [hit, source]
    assert "unread_output" in (await gateway.send("GET", "/audit?contract=odd")).text

"""Costs, escalations and spot checks in the records and in their sums."""

import json
import time

import pytest

from gateway.recording.record_queue import RecordQueue, Waiting
from gateway.settings.audit import AuditSettings
from gateway.store.audit import overview, pruning, reading, tables, writing
from tests.recording.test_outages import in_thread, locked, short_waits, until_audit_is  # noqa: F401
from tests.recording.test_records import listed
from tests.support.gateway import eventually, options
from tests.support.money import CHEAP_USD, ESCALATING, PRICES, STRONG_USD, answer_as, spot_check, with_spot_check
from tests.support.records import entry
from tests.support.upstream import error

DAY_S = 86_400
CHECKING = {**ESCALATING, "spot_check_rate": 1}


async def total_of(gateway):
    return (await gateway.send("GET", "/dashboard/api/trend")).body["total"]


def stored_total(database):
    return overview.trend(database, time.time(), 3600, tables.BUCKET_S)["total"]


def assert_has(found, expected):
    assert {name: found[name] for name in expected} == pytest.approx(expected)


async def assert_filters_list_what_is_summed(gateway):
    total = await total_of(gateway)
    for name in ("compared", "could_be_sent_on"):
        found = [len(await listed(gateway, f"?{name}={wanted}")) for wanted in ("true", "false")]
        assert found == [total[name], total["requests"] - total[name]], name


async def test_the_sums_count_each_call_once_and_compare_like_with_like(start, upstream, url):
    gateway = await start(CHECKING, prices=PRICES, audit={"url": url})
    answer_as(upstream, cheap=["Paris"], strong="Lyon")
    passed = await with_spot_check(gateway, await gateway.ask())
    await gateway.ask()
    answer_as(upstream, cheap=["Lyon", "Paris"], strong="Paris")
    sent_on = (await gateway.ask("What is the capital of Gaul?")).report["id"]
    await gateway.ask(model="unknown")

    assert_has(passed, {"cost_usd": 3 * CHEAP_USD, "answered_by": "m", "escalation_cause": None, "correct": None})
    assert (passed["spot_result"], passed["spot_check"]["answer"]["text"]) == ("overruled", "Lyon")
    total, paid = await total_of(gateway), 5 * CHEAP_USD + 2 * STRONG_USD
    assert_has(total, {"requests": 4, "unpriced": 1, "calls": len(upstream.seen), "sent_on": 2, "could_be_sent_on": 3})
    assert_has(total, {"cost_usd": paid, "added_cost_usd": paid - 3 * CHEAP_USD})
    assert_has(total, {"compared": 3, "compared_cost_usd": paid, "strong_alone_usd": 3 * STRONG_USD})
    (found,) = (await gateway.send("GET", "/audit?escalated=true&model=m")).body["records"]
    assert_has(found, {"id": sent_on, "answered_by": "strong", "escalation_cause": "differ"})
    await assert_filters_list_what_is_summed(gateway)


async def test_a_shadow_probing_adds_its_own_calls_and_is_not_compared(start, upstream):
    answer_as(upstream, cheap=["Lyon", "Paris"], strong="Paris")
    gateway = await start({**ESCALATING, "mode": "shadow", "shadow_rate": 1}, prices=PRICES)
    await gateway.ask()
    await eventually(lambda: gateway.metric("quorum_shadow_verdicts_total"))
    total, added = await total_of(gateway), CHEAP_USD + STRONG_USD
    assert_has(total, {"cost_usd": CHEAP_USD + added, "added_cost_usd": added, "calls": 3, "unpriced": 0})
    assert_has(total, {"requests": 1, "sent_on": 1, "could_be_sent_on": 1, "strong_alone_usd": None})
    await assert_filters_list_what_is_summed(gateway)


@pytest.mark.parametrize(
    ("audit", "headers", "text"),
    [
        ({}, {}, "Lyon [left out]"),
        ({"content": "none"}, {}, None),
        ({}, {"Cache-Control": "no-store"}, None),
        ({"required": True}, {"Cache-Control": "no-store"}, "Lyon [left out]"),
    ],
)
async def test_a_spot_check_keeps_what_its_record_may_keep(start, upstream, audit, headers, text):
    answer_as(upstream, cheap=["Paris"], strong="Lyon sk-of-the-client")
    gateway = await start(CHECKING, audit=audit)
    reply = await gateway.ask(headers={"Authorization": "Bearer sk-of-the-client", **headers})
    check = (await with_spot_check(gateway, reply))["spot_check"]
    assert (check["answer"].get("text"), check["model"], check["usage"]["cost_usd"]) == (text, "strong", None)
    assert_has(await total_of(gateway), {"cost_usd": None, "unpriced": 1, "unpriced_afterwards": 1})


async def test_without_text_a_failed_escalation_keeps_its_models_but_not_the_error(start, upstream):
    answer_as(upstream, cheap=["Lyon", "Paris", "Paris", "Paris", "Paris"], strong=error(400))
    gateway = await start(ESCALATING, audit={"content": "none"})
    report = (await gateway.ask(headers=options(agent="a"))).report
    record = (await gateway.send("GET", f"/audit/{report['id']}")).body
    assert report["escalation"]["error"] not in json.dumps(record)
    assert record["reliability"]["escalation"] == {**report["escalation"], "error": "The cause is not recorded."}
    assert {it["asked_model"] for it in record["samples"]} == {"m", "strong"}
    assert (record["answered_by"], record["escalation_cause"], (await total_of(gateway))["sent_on"]) == ("m", None, 0)


async def test_a_spot_check_waits_out_an_outage_with_its_record(start, upstream, url, database):
    gateway = await start(CHECKING, audit={"url": url})
    async with in_thread(locked(database)):
        reply = await gateway.ask()
        await eventually(lambda: gateway.metric("quorum_spot_checks_total"))
        await until_audit_is(gateway, "down")
    await until_audit_is(gateway, "up")
    assert (await with_spot_check(gateway, reply))["spot_result"] == "confirmed"
    assert_has(await total_of(gateway), {"calls": 4, "requests": 1})


async def test_a_spot_check_never_overtakes_its_record():
    queue, record, check = RecordQueue(), Waiting("a", "", 1, dict), Waiting("a", "", 1, dict, "spot_check")
    for waiting in (record, check):
        queue.add(waiting)
    queue.failed([record])
    assert queue.next_batch() == [record]
    queue.remove(record)
    assert queue.next_batch() == [check]


def test_a_spot_check_is_stored_once_and_apart_from_a_persons_label(database):
    made, gone = entry(cost_usd=1), entry()
    writing.add(database, [made])
    writing.label(database, made.row["id"], correct=True)
    for _ in range(2):
        writing.add_spot_checks(database, [spot_check(made, "overruled"), spot_check(gone, "confirmed")])
    assert_has(reading.one(database, made.row["id"]), {"correct": True, "spot_result": "overruled", "cost_usd": 1})
    writing.label(database, made.row["id"], correct=False)
    (found,) = reading.every(database, reading.Filter(), in_full=True)
    assert (found["correct"], found["spot_check"]["result"]) == (False, "overruled")
    total = stored_total(database)
    assert (total["cost_usd"], total["spot_checks"]["overruled"], total["spot_checks"]["confirmed"]) == (1.5, 1, 0)


def test_pruning_takes_a_spot_check_with_its_record_and_its_text_with_the_records(database):
    made = [entry(31 * DAY_S, correct=correct) for correct in (None, True)]
    writing.add(database, made)
    writing.add_spot_checks(database, [spot_check(it, "overruled") for it in made])
    pruning.prune(database, AuditSettings())
    (found,) = reading.every(database, reading.Filter(), in_full=True)
    assert (found["spot_check"]["result"], found["spot_check"]["answer"]) == ("overruled", {"tool_calls": []})


@pytest.mark.parametrize(
    ("results", "share", "interval"),
    [
        ({"overruled": 2, "confirmed": 18, "undecided": 5}, 0.1, (0.0279, 0.3010)),
        ({"confirmed": 10}, 0, (0, 0.2775)),
        ({"overruled": 10}, 1, (0.7225, 1)),
        ({"undecided": 1}, None, None),
    ],
)
def test_the_share_overruled_has_a_wilson_interval(database, results, share, interval):
    made = [(entry(), result) for result, count in results.items() for _ in range(count)]
    writing.add(database, [it for it, _ in made])
    writing.add_spot_checks(database, [spot_check(*it) for it in made])
    found = stored_total(database)["spot_checks"]
    assert (found["overruled_share"], found["interval"]) == (share, interval and pytest.approx(interval, abs=1e-4))

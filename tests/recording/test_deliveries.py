"""Each `X-Reliability-Id` opens one record, which says what the client got, also when the request failed."""

import asyncio
import json
from datetime import datetime

import pytest

from gateway.recording import auditor
from gateway.wire.report import first_id_at
from tests.recording.test_records import listed, record_of
from tests.support import anthropic
from tests.support.gateway import QUESTION, YEARS, eventually, options
from tests.support.judge import Judge
from tests.support.money import CHEAP_USD, PRICES, answer_as
from tests.support.upstream import after, chunk, error, hang, response, stream

ADMIN = {"Authorization": "Bearer the-admin-token"}
NO_LYON = {"commitments": [{"name": "no_lyon", "terms": "Never say Lyon.", "verifier": {"not_regex": "Lyon"}}]}
APIS = {"chat/completions": str, "responses": response, "messages": anthropic.message}


def ask(gateway, route, **fields):
    given = {"input": QUESTION, "store": False} if route == "responses" else {"max_tokens": 9}
    return gateway.ask(path=f"/v1/{route}", **given, **fields)


def outcome(record):
    return record["verdict"], record["reason"], record["delivered"], record["status"]


def served(record):
    return [sample["text"] for sample in record["samples"] if sample["served"]]


async def records(gateway, count):
    async def are_there():
        return len(await listed(gateway)) == count

    await eventually(are_there)
    return [(await gateway.send("GET", f"/audit/{it['id']}")).body for it in await listed(gateway)]


@pytest.mark.parametrize("route", APIS)
async def test_a_block_and_its_cache_hit_say_what_the_client_got(start, upstream, route):
    upstream.script(*map(APIS[route], YEARS))
    gateway = await start({"mode": "full"})
    for on_block, delivered, status in (
        ("error", "withheld", 422),
        ("refusal", "withheld", 200),
        ("serve", "answer", 200),
    ):
        replies = [await ask(gateway, route, headers=options(on_block=on_block), stream=it) for it in (False, True)]
        first, hit = [await record_of(gateway, reply) for reply in replies]
        assert [reply.status for reply in replies] == [status] * 2
        assert outcome(first) == outcome(hit) == ("block", "conflict", delivered, status)
        assert (first["source"], hit["source"], hit["cache"]) == (None, first["id"], "hit")
        assert served(first) == served(hit) == (YEARS[:1] if on_block == "serve" else [])
        assert first_id_at(datetime.fromisoformat(first["time"]).timestamp() + 0.0005) == first["id"][:16]


@pytest.mark.parametrize("required", [False, True])
async def test_a_blocked_live_stream_was_delivered(start, upstream, required):
    upstream.script(*YEARS)
    gateway = await start({"mode": "full", "stream": "live"}, audit={"required": required})
    record = await record_of(gateway, await gateway.ask(stream=True))
    assert (outcome(record), served(record)) == (("block", "conflict", "answer", 200), YEARS[:1])


async def test_the_status_is_the_one_that_this_client_got(start, upstream):
    upstream.script(after(0.1, "Lyon"))
    gateway = await start({"checks": {"contract": NO_LYON}}, keepalive_s=0.01)
    replies = [
        await gateway.ask(stream=True),
        await gateway.ask(headers={"User-Agent": "claude-cli/2"}),
        await gateway.ask(stream=True, headers={"X-Codex-Turn-Metadata": "{}"}),
    ]
    assert [reply.status for reply in replies] == [200, 409, 200]
    assert [outcome(await record_of(gateway, it))[2:] for it in replies] == [("withheld", it.status) for it in replies]


async def test_an_unverified_refusal_keeps_its_verdict(start):
    gateway = await start({"on_unverified": "error"})
    assert outcome(await record_of(gateway, await gateway.ask(n=2))) == ("unverified", "not_sampled", "withheld", 503)


@pytest.mark.parametrize("streamed", [False, True])
async def test_a_shadow_probing_joins_the_requests_record(start, upstream, url, streamed):
    upstream.script("Lyon", "Paris")
    gateway = await start({"mode": "shadow", "shadow_rate": 1, "runs": 4}, audit={"url": url}, prices=PRICES)
    reply = await gateway.ask(stream=streamed)
    await eventually(lambda: gateway.metric("quorum_shadow_verdicts_total"))
    (record,) = await records(gateway, 1)
    assert (record["id"], record["probed"], record["delivered"]) == (reply.report["id"], True, "answer")
    assert (served(record), [it["text"] for it in record["samples"] if it["chosen"]]) == (["Lyon"], ["Paris"])
    assert (record["shadow"]["client_report"], record["score"] is None) == (reply.report, False)
    assert (record["calls"], record["cost_usd"]) == (4, pytest.approx(4 * CHEAP_USD))


@pytest.mark.parametrize("leader_leaves", [False, True])
async def test_a_shared_sampling_names_the_record_with_the_samples(start, upstream, leader_leaves):
    upstream.script(after(go := asyncio.Event(), "Paris"))
    gateway = await start(prices=PRICES)

    async def in_flight(count):
        return await gateway.metric("quorum_requests_in_flight") == count

    leader = asyncio.create_task(gateway.ask())
    await eventually(lambda: len(upstream.seen) == 2)
    follower = asyncio.create_task(gateway.ask())
    await eventually(lambda: in_flight(2))
    if leader_leaves:
        leader.cancel()
        await eventually(lambda: in_flight(1))
    go.set()
    await asyncio.wait([leader, follower])
    hit, source = await records(gateway, 2)
    assert (hit["source"], served(hit), hit["cost_usd"]) == (source["id"], ["Paris"], 0)
    assert ([it["text"] for it in source["samples"]], source["cost_usd"]) == (["Paris"] * 2, 2 * CHEAP_USD)
    assert (source["verdict"], served(source)) == (("failed", []) if leader_leaves else ("pass", ["Paris"]))


@pytest.mark.parametrize("route", APIS)
@pytest.mark.parametrize("required", [False, True])
async def test_an_upstreams_error_is_on_record(start, upstream, route, required):
    upstream.script(error(502, "bad_gateway"))
    gateway = await start(audit={"required": required}, prices=PRICES)
    for fields in ({}, {"stream": True}, {"stream": True, "headers": options(mode="off")}):
        before = len(upstream.seen)
        record = await record_of(gateway, await ask(gateway, route, **fields))
        assert outcome(record) == ("failed", "bad_gateway", "error", 502)
        assert record["error"] == {"status": 502, "code": "bad_gateway", "message": "scripted bad_gateway"}
        assert (record["question"], record["reliability"], record["score"], record["cost_usd"]) == (
            QUESTION,
            None,
            None,
            0,
        )
        assert [it["status"] for it in record["samples"]] == ["502"] * (len(upstream.seen) - before)
    assert await gateway.metric("quorum_request_errors_total") == 3


async def test_a_failed_request_has_what_its_calls_cost(start, upstream):
    upstream.script(after(0.1, error(400, "bad_seed", "seed")), "Paris")
    gateway = await start({"mode": "full", "runs": 3}, prices=PRICES)
    record = await record_of(gateway, await gateway.ask())
    assert (outcome(record), record["cost_usd"]) == (("failed", "bad_seed", "error", 400), 2 * CHEAP_USD)
    assert ([it.get("text") for it in record["samples"]], served(record)) == ([None, "Paris", "Paris"], [])


async def test_a_timeout_has_no_known_cost(start, upstream):
    upstream.script(hang())
    gateway = await start({"deadline_s": 0.1}, prices=PRICES)
    record = await record_of(gateway, await gateway.ask())
    assert (outcome(record), record["cost_usd"]) == (("failed", "upstream_timeout", "error", 504), None)


@pytest.mark.parametrize(("required", "status"), [(False, 200), (True, 502)])
async def test_a_stream_that_broke(start, upstream, required, status):
    upstream.script(stream(chunk({"content": "The capital"})))
    gateway = await start({"mode": "off"}, audit={"required": required})
    reply = await gateway.ask(stream=True)
    record = await record_of(gateway, reply)
    assert (reply.status, record["status"], record["error"]["status"]) == (status, status, 502)
    assert (record["verdict"], record["samples"][0]["status"]) == ("failed", record["reason"])


@pytest.mark.parametrize(("streamed", "status"), [(False, 499), (True, 200)])
async def test_a_client_that_hangs_up(start, upstream, streamed, status):
    upstream.script(stream(chunk({"content": "The"}), asyncio.Event()))
    gateway = await start({"mode": "off"})
    if streamed:
        async with await gateway.sdk.chat.completions.create(model="m", messages=[], stream=True) as events:
            await anext(events)
    else:
        asking = asyncio.create_task(gateway.ask())
        await eventually(lambda: upstream.seen)
        asking.cancel()
    (record,) = await records(gateway, 1)
    assert (outcome(record), record["calls"]) == (("failed", "client_left", "error", status), 1)


async def test_an_errors_message_is_text_like_any_other(start, upstream):
    upstream.script(error(400, "my diagnosis sk-client"))
    gateway = await start()
    kept, bare = [await record_of(gateway, await gateway.ask(headers=it)) for it in ({}, {"Cache-Control": "no-store"})]
    assert kept["error"]["message"] == "scripted my diagnosis [left out]"
    assert (bare["reason"], "diagnosis" in json.dumps(bare)) == ("upstream_error", False)


async def test_a_request_that_cannot_be_read_is_on_record(start):
    gateway = await start()
    reply = await gateway.send("POST", "/v1/responses", data=b"{", headers=options(agent="clerk"))
    record = await record_of(gateway, reply)
    assert (outcome(record), record["agent"]) == (("failed", reply.body["error"]["code"], "error", 400), "clerk")


async def test_strangers_leave_no_record_and_a_spent_budget_only_a_few(start, monkeypatch):
    monkeypatch.setattr(auditor, "MAX_REFUSALS_A_MINUTE", 2)
    keys = [{"name": "app", "key": "sk-client", "tokens_per_day": 1}]
    gateway = await start(keys=keys, admin_token="the-admin-token")
    assert (await gateway.ask(headers={"Authorization": "Bearer sk-unknown"})).status == 401
    assert [(await gateway.ask()).status for _ in range(6)] == [200, *[429] * 5]
    *refused, answered = (await gateway.send("GET", "/audit", headers=ADMIN)).body["records"]
    assert {(*outcome(it), it["client"]) for it in refused} == {("failed", "insufficient_quota", "error", 429, "app")}
    skipped = await gateway.metric("quorum_audit_records_total", result="skipped")
    assert (answered["verdict"], len(refused) + skipped, skipped > 0) == ("pass", 5, True)


async def test_a_sample_that_broke_a_commitment_leaves_a_trace(start, upstream):
    upstream.script("Lyon", "Lyon", "Paris")
    gateway = await start({"mode": "full", "runs": 3, "checks": {"contract": NO_LYON}})
    reply = await gateway.ask()
    record = await record_of(gateway, reply)
    broken = [(it["text"], it["faults"]["contract"]["results"][0]) for it in record["samples"] if "faults" in it]
    assert [(text, it["status"], it["terms"]) for text, it in broken] == [("Lyon", "violation", "Never say Lyon.")] * 2
    assert (served(record), "Never say" in reply.text) == (["Paris"], False)
    assert record["reliability"]["checks"]["contract"]["results"][0]["terms"] == "Never say Lyon."


async def test_so_does_one_that_the_strong_model_replaced(start, upstream):
    answer_as(upstream, cheap=["Lyon"], strong="Paris")
    gateway = await start({"escalate_to": "strong", "checks": {"contract": NO_LYON}})
    record = await record_of(gateway, await gateway.ask())
    assert (record["samples"][0]["faults"]["contract"]["status"], served(record)) == ("fail", ["Paris"])


async def test_a_correction_is_the_text_that_was_served(start, upstream):
    false, corrected = "The Eiffel Tower was built in 1950.", "The Eiffel Tower was built in 1889."
    upstream.script(Judge({"1950": "false"}, corrected=corrected).beside(false))
    gateway = await start({"checks": {"claims": {"serve_correction": True}}})
    record = await record_of(gateway, await gateway.ask())
    assert (served(record), [it["text"] for it in record["samples"] if it["chosen"]]) == ([corrected], [false])

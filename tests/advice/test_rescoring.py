"""`quorum advise --config` scores the stored samples again."""

import asyncio
import json

import pytest

from gateway.scoring import SCORER_VERSION
from tests.advice.traffic import CHEAP_USD, MIXED, PRICES, SHADOW, STRONG_USD, documents, policy, send, some
from tests.server.dashboard.traffic import loop
from tests.support.anthropic import message, tool_use
from tests.support.gateway import QUESTION
from tests.support.upstream import error, hang

PATIENT = {"straggler_grace_s": 30}
NO_LYON = {"commitments": [{"name": "no_lyon", "terms": "No.", "verifier": {"not_regex": "Lyon"}}]}


def changes(found):
    return {(it["from"], it["to"]): it["requests"] for it in found["rescored"]["changes"]}


@pytest.mark.parametrize(
    "lines", [{}, SHADOW, {"runs": 3}, {"mode": "full", "serve": "original"}, {"escalate_to": "strong"}]
)
async def test_unchanged_settings_give_the_recorded_verdicts_and_call_nobody(start, upstream, advise, lines):
    gateway = await start(lines | PATIENT, prices=PRICES)
    await send(gateway, upstream, MIXED, is_probed=lines is SHADOW)
    calls = len(upstream.seen)
    found = (await advise(gateway, config=policy(**lines) | {"upstreams": [{"url": upstream.url}]}))[""]
    assert (found["rescored"]["unchanged"], len(upstream.seen)) == (len(MIXED), calls)
    assert some(found["rescored"]["verdicts"]) == some(found["verdicts"])
    assert found["cost"]["per_1000_usd"]["rescored"] == found["cost"]["per_1000_usd"]["enforced"]


@pytest.mark.parametrize("slow", [hang(), error(500)], ids=["late", "failed"])
async def test_so_do_records_with_a_sample_that_never_came(start, upstream, advise, slow):
    gateway = await start({"runs": 3, "straggler_grace_s": 0})
    await send(gateway, upstream, [(QUESTION, ["Paris", "Paris", slow])])
    assert (await advise(gateway, config=policy(runs=3)))[""]["rescored"]["unchanged"] == 1


@pytest.mark.parametrize("lines", [{}, {"require_agreement": "refund", "flag_below": 0.9, "escalate_runs": 4}])
async def test_other_settings_give_what_a_gateway_with_them_gives(start, upstream, advise, lines):
    recording = await start({"mode": "full"}, prices=PRICES)
    await send(recording, upstream, MIXED, "before")
    before = (await advise(recording, config=policy(**lines)))["before"]
    await send(gateway := await start(lines | PATIENT, prices=PRICES), upstream, MIXED, "after")
    after = (await advise(gateway))["after"]
    assert some(before["rescored"]["verdicts"]) == some(after["verdicts"])
    assert before["cost"]["per_1000_usd"]["rescored"] == pytest.approx(after["cost"]["per_1000_usd"]["enforced"])


async def test_it_says_where_more_samples_were_needed_and_what_would_be_sent_on(start, upstream, advise):
    gateway = await start(prices=PRICES)
    agreed, differed = await send(gateway, upstream, [MIXED[0], MIXED[4]])
    found = (await advise(gateway, config=policy(escalate_to="strong")))[""]
    assert {(it["from"], it["to"], *it["examples"]) for it in found["rescored"]["changes"]} == {
        ("pass", "more_samples", agreed.report["id"]),
        ("block", "sent_on", differed.report["id"]),
    }
    assert some(found["rescored"]["verdicts"]) == {"more_samples": 0.5, "sent_on": 0.5}
    assert found["cost"]["per_1000_usd"]["rescored"] == pytest.approx(500 * (5 * CHEAP_USD + STRONG_USD))


@pytest.mark.parametrize(
    ("settings", "fields", "lines", "why"),
    [
        ({"audit": {"content": "none"}}, {}, {}, "its text was not kept"),
        ({}, {"n": 2}, {}, "it could not be sampled"),
        ({}, {}, {"checks": {"sources": {}}}, "a check would have to run again"),
        ({}, {}, {"paraphrase_probes": True}, "the probes would have been asked differently"),
    ],
)
async def test_a_record_that_cannot_be_scored_again_is_no_pass(start, advise, settings, fields, lines, why):
    gateway = await start(**settings)
    await gateway.ask(**fields)
    rescored = (await advise(gateway, config=policy(**lines)))[""]["rescored"]
    assert (some(rescored["verdicts"]), rescored["unchanged"]) == ({"not_scored": 1}, 0)
    assert rescored["not_scored"][0]["why"].startswith(why)


@pytest.mark.parametrize(("content", "outcome"), [("answers", "not_scored"), ("full", "block")])
async def test_a_verdict_that_rests_on_the_schema_needs_the_whole_request(start, upstream, advise, content, outcome):
    gateway, reasons = await start(audit={"content": content}), ["late", "broken", "unwanted", "lost", "double"]
    schema = {"type": "object", "properties": {"reason": {"enum": reasons}}}
    wanted = {"type": "json_schema", "json_schema": {"name": "ticket", "schema": schema}}
    await send(gateway, upstream, [("Sort this ticket", documents("reason", reasons))], response_format=wanted)
    assert some((await advise(gateway, config=policy()))[""]["rescored"]["verdicts"]) == {outcome: 1}


async def test_a_stored_finding_takes_another_action(start, upstream, advise):
    gateway = await start({"checks": {"contract": NO_LYON | {"action": "warn"}}})
    await send(gateway, upstream, [(QUESTION, ["Lyon"]), MIXED[0]])
    assert changes((await advise(gateway, config=policy(checks={"contract": NO_LYON})))[""]) == {("flag", "block"): 1}


async def test_a_calibration_counts_in_the_records_and_in_the_file(start, upstream, advise, tmp_path):
    figures = {"threshold": 0.9, "max_error": 0.1, "confidence": 0.9, "labels": 50, "coverage": 0.5}
    risk = [{"score": 0.9, "risk": 0.1}]
    file = tmp_path / "calibration.json"
    await asyncio.to_thread(
        file.write_text, json.dumps({"format": 1, "scorer_version": SCORER_VERSION, "risk": risk, **figures})
    )
    gateway = await start({"mode": "full", "calibration": str(file)})
    await send(gateway, upstream, MIXED[:2])
    assert changes((await advise(gateway, config=policy(mode="full", calibration=str(file))))[""]) == {}
    assert changes((await advise(gateway, config=policy(mode="full")))[""]) == {("block", "pass"): 1}


async def test_a_loop_that_warned_would_block(start, upstream, advise):
    gateway = await start()
    await loop(gateway, upstream)
    assert list(changes((await advise(gateway, config=policy(loop="block")))["coder"])) == [("flag", "block")]


async def test_it_prices_dropping_the_strong_model_that_shadow_mode_tried(start, upstream, advise):
    gateway = await start(SHADOW | {"escalate_to": "strong"}, prices=PRICES)
    await send(gateway, upstream, [(QUESTION, ["Lyon", "Paris"])], is_probed=True)
    cost = (await advise(gateway, config=policy(runs=2)))[""]["cost"]["per_1000_usd"]
    assert cost["rescored"] == pytest.approx(2000 * CHEAP_USD)


async def test_a_cache_hit_was_not_sent_on(start, upstream, advise):
    gateway = await start({"escalate_to": "strong"}, prices=PRICES)
    upstream.script("Paris", "Lyon")
    assert [(await gateway.ask()).headers["x-reliability-cache"] for _ in range(2)] == ["miss", "hit"]
    assert (await advise(gateway))[""]["sent_on"] == 0.5


async def test_a_stored_request_is_read_in_its_own_api(start, upstream, advise):
    gateway = await start(PATIENT, audit={"content": "full"})
    upstream.script(*(message(tool_use("grade", mark=mark)) for mark in (8, 7, 8, 7, 8)))
    schema = {"type": "object", "properties": {"mark": {"type": "integer", "minimum": 0, "maximum": 100}}}
    tools, choice = [{"name": "grade", "input_schema": schema}], {"type": "tool", "name": "grade"}
    await gateway.ask("Tea.", path="/v1/messages", system="Rate it.", tools=tools, tool_choice=choice, max_tokens=99)
    assert (await advise(gateway, config=policy()))[""]["rescored"]["unchanged"] == 1

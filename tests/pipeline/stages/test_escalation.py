"""With `escalate_to`, a request whose samples differ is answered by the strong model."""

import asyncio
import itertools
import json

import pytest
from aiohttp import web

from gateway import ReliabilityLayer, read_verdict
from gateway.errors import ConfigError
from gateway.scoring import SCORER_VERSION
from gateway.settings.loading import load_settings
from tests.support.gateway import HAIKU, HAIKU_REQUEST, YEARS, eventually, request
from tests.support.upstream import completion, error, hang, response, run_upstream, tool_turn

ESCALATING = {"escalate_to": "strong"}
PRICES = {"m": {"input": 1, "output": 2}, "strong": {"input": 100, "output": 200}}
CHEAP_USD, STRONG_USD = 25e-6, 25e-4
NO_LYON = {"contract": {"commitments": [{"name": "no_lyon", "terms": "No.", "verifier": {"not_regex": "Lyon"}}]}}


@pytest.fixture
async def strong():
    async with run_upstream() as running:
        yield running


@pytest.fixture
def escalating(start, upstream, strong):
    """The strong model is another provider's, with a key of its own."""
    upstreams = [{"models": "strong", "url": strong.url, "api_key": "sk-for-the-strong"}, {"url": upstream.url}]

    async def started(policy=None, **settings):
        return await start(ESCALATING | (policy or {}), **{"upstreams": upstreams, "prices": PRICES, **settings})

    return started


def summary(reply):
    report = reply.report
    return report["verdict"], report["reason"], report["answered_by"], report.get("escalation", {}).get("cause")


@pytest.mark.parametrize(
    ("cheap", "cheap_calls", "expected"),
    [
        (["Paris"], 3, ("pass", "agreed", "m", None)),
        (["Lyon", "Paris"], 2, ("pass", "escalated", "strong", "differ")),
        (["Paris", "Paris", "Lyon"], 3, ("pass", "escalated", "strong", "differ")),
        (["Lyon", "Nice"], 2, ("flag", "escalated", "strong", "differ")),
        (["I don't know."], 2, ("flag", "escalated", "strong", "abstained")),
    ],
)
async def test_the_first_difference_sends_it_on(escalating, upstream, strong, cheap, cheap_calls, expected):
    upstream.script(*cheap)
    reply = await (await escalating()).ask()
    assert (summary(reply), reply.answer) == (expected, "Paris")
    assert (len(upstream.seen), len(strong.seen)) == (cheap_calls, expected[2] == "strong")


async def test_the_strong_answer_is_served_whole_and_everything_says_who_answered(escalating, upstream, strong):
    upstream.script("Lyon", "Paris")
    strong.script(whole := {**completion("It is Paris."), "model": "strong-2026", "usage": {"prompt_tokens": 5}})
    gateway = await escalating()
    raw = await gateway.sdk.chat.completions.with_raw_response.create(**request(temperature=0))
    assert {key: value for key, value in json.loads(raw.text).items() if key != "reliability"} == whole
    assert (raw.headers["x-reliability-answered-by"], raw.headers["x-reliability-escalation"]) == ("strong", "differ")
    assert read_verdict(raw).escalation.cause == "differ"
    (sent,) = strong.seen
    assert (sent.body, sent.headers["authorization"]) == (
        request(temperature=0, model="strong"),
        "Bearer sk-for-the-strong",
    )
    assert await gateway.metric("quorum_escalations_total", cause="differ", result="answered", to="strong") == 1
    record = (await gateway.send("GET", f"/audit/{raw.headers['x-reliability-id']}")).body
    assert [(it["origin"], it["chosen"]) for it in record["samples"]] == [
        ("own", False),
        ("probe", False),
        ("escalation", True),
    ]


async def test_a_clients_key_never_reaches_another_provider(start, upstream, strong):
    upstream.script("Lyon", "Paris")
    gateway = await start(ESCALATING, upstreams=[{"models": "strong", "url": strong.url}, {"url": upstream.url}])
    await gateway.ask(api_key="sk-client")
    assert "sk-client" not in str(strong.seen[0])


async def test_an_open_answer_and_a_request_to_the_strong_model_itself_are_never_sent_on(escalating, upstream, strong):
    upstream.script(*HAIKU)
    gateway = await escalating()
    assert (summary(await gateway.ask(HAIKU_REQUEST)), strong.seen) == (("open", "many_answers", "m", None), [])
    strong.script(*YEARS)
    assert summary(await gateway.ask("When?", model="strong")) == ("block", "conflict", "strong", None)


async def test_in_mode_standard_a_difference_does_not_wait_for_the_rest(escalating, upstream):
    upstream.script("Lyon", "Paris", hang())
    assert summary(await (await escalating({"runs": 3})).ask())[:2] == ("pass", "escalated")


@pytest.mark.parametrize(
    ("answer", "status", "reason"), [("Paris", 200, "escalated"), ("Lyon, surely", 422, "check_failed")]
)
async def test_a_failed_check_sends_it_on_and_the_strong_answer_is_checked(
    escalating, upstream, strong, answer, status, reason
):
    upstream.script("Lyon")
    strong.script(answer)
    reply = await (await escalating({"checks": NO_LYON})).ask()
    assert (reply.status, reply.report["reason"], reply.report["escalation"]["cause"]) == (
        status,
        reason,
        "check_failed",
    )


@pytest.mark.parametrize("fault", [error(500), error(401), completion("", "length"), hang()], ids=range(4))
@pytest.mark.parametrize("policy", [{}, {"runs": 5}])
async def test_if_the_strong_model_fails_the_request_goes_on_without_it(
    start, escalating, upstream, strong, fault, policy
):
    strong.script(fault)
    results = []
    for gateway in (await escalating({**policy, "deadline_s": 4}), await start(policy)):
        upstream.script("Lyon", "Paris")
        results.append(await gateway.ask())
    tried, plain = ([it.answer, it.report["verdict"], it.report["agreed"]] for it in results)
    assert (tried[:2], bool(results[0].report["escalation"]["error"])) == (plain[:2], True)


async def test_tuning_that_the_strong_model_refuses_is_left_out(escalating, upstream, strong):
    async def reasoning_model(incoming):
        body = await incoming.json()
        refused = next((name for name in ("temperature", "max_tokens") if name in body), None)
        return await error(400, param=refused)(incoming) if refused else web.json_response(completion("Paris"))

    upstream.script("Lyon", "Paris")
    strong.script(reasoning_model)
    assert summary(await (await escalating()).ask(temperature=0, max_tokens=50))[:3] == ("pass", "escalated", "strong")
    assert strong.seen[-1].body["max_completion_tokens"] == 50


async def test_a_stream_and_the_cache_carry_the_strong_answer(escalating, upstream, strong):
    upstream.script("Lyon", "Paris")
    gateway = await escalating()
    first, again = await gateway.ask(stream=True), await gateway.ask()
    assert summary(first) == summary(again) == ("pass", "escalated", "strong", "differ")
    assert (again.headers["x-reliability-cache"], len(strong.seen), again.report["usage"]["cost_usd"]) == ("hit", 1, 0)


@pytest.mark.parametrize(
    ("policy", "amount", "verdict"),
    [({}, 3, "flag"), ({"require_agreement": "pay"}, 3, "block"), ({"require_agreement": "pay"}, 2, "pass")],
)
async def test_a_guarded_call_still_needs_a_majority(escalating, upstream, strong, policy, amount, verdict):
    upstream.script(*(tool_turn(("pay", {"amount": it})) for it in (1, 2)))
    strong.script(tool_turn(("pay", {"amount": amount})))
    assert (await (await escalating(policy)).ask("Pay.")).report["verdict"] == verdict


async def respond(gateway, **fields):
    return await gateway.send("POST", "/v1/responses", json={"model": "m", "input": "Which city?", "seed": 7, **fields})


async def test_a_conversation_stays_with_the_provider_that_holds_it(escalating, upstream, strong):
    gateway = await escalating({"mode": "full", "runs": 3})
    upstream.script(response("Lyon"), response("Paris"))
    strong.script(response("Paris"))
    for tie in ({"previous_response_id": "resp_0"}, {"input": [{"type": "reasoning", "encrypted_content": "x"}]}):
        assert (
            "only its own provider" in (await respond(gateway, **tie)).report["escalation"]["error"],
            strong.seen,
        ) == (True, [])
    answered = await respond(gateway)
    upstream.seen.clear()
    followed = await respond(gateway, previous_response_id=answered.body["id"])
    assert (summary(answered)[2], summary(followed)) == ("strong", ("pass", "agreed", "strong", None))
    assert [seen for seen in upstream.seen if seen.method == "POST"] == []


async def taken_over(gateway, upstream):
    """The field with which the next turn goes on from an answer of the strong model."""
    upstream.script(response("Lyon"), response("Paris"))
    return {"previous_response_id": (await respond(gateway)).body["id"]}


@pytest.mark.parametrize("fields", [{"temperature": 0}, {"reliability": {"mode": "off"}}, {"api_key": "sk-client"}])
async def test_a_later_turn_reaches_the_strong_model_whatever_it_asks_for(escalating, upstream, strong, fields):
    async def reasoning_model(incoming):
        is_refused = "temperature" in await incoming.json()
        return await error(400, param="temperature")(incoming) if is_refused else web.json_response(response("Rome"))

    strong.script(reasoning_model)
    gateway = await escalating()
    reply = await respond(gateway, **await taken_over(gateway, upstream), **fields)
    assert (reply.status, "Rome" in reply.text, any(b"sk-client" in it.raw for it in strong.seen)) == (200, True, False)


async def test_the_daily_cap_holds_for_later_turns(escalating, upstream, strong):
    strong.script(response("Paris"))
    gateway = await escalating({"escalate_usd_per_day": STRONG_USD / 2})
    reply = await respond(gateway, **await taken_over(gateway, upstream))
    assert (reply.status, "escalate_usd_per_day" in reply.text, len(strong.seen)) == (429, True, 1)


async def test_the_daily_cap_stops_the_sending_on(escalating, upstream, strong):
    gateway, errors = await escalating({"escalate_usd_per_day": 1.5 * STRONG_USD}, cache={"pass_ttl_s": 0}), []
    for _ in range(3):
        upstream.script("Lyon", "Paris")
        errors.append((await gateway.ask()).report["escalation"]["error"])
    assert (errors[:2], "escalate_usd_per_day" in errors[2], len(strong.seen)) == ([None, None], True, 2)


async def test_a_cap_is_not_silently_void_for_a_model_with_no_price(escalating, upstream, strong):
    upstream.script("Lyon", "Paris")
    reply = await (await escalating({"escalate_usd_per_day": 5}, prices={})).ask()
    assert ("has no price" in reply.report["escalation"]["error"], strong.seen) == (True, [])


@pytest.mark.parametrize(
    ("cheap", "cost", "added"),
    [
        (["Paris"], 3 * CHEAP_USD, 2 * CHEAP_USD),
        (["Lyon", "Paris"], 2 * CHEAP_USD + STRONG_USD, CHEAP_USD + STRONG_USD),
    ],
)
async def test_the_report_says_what_it_cost_and_what_the_strong_model_alone_would(
    escalating, upstream, cheap, cost, added
):
    upstream.script(*cheap)
    usage = (await (await escalating()).ask()).report["usage"]
    assert [usage[name] for name in ("cost_usd", "added_cost_usd", "strong_alone_usd")] == pytest.approx(
        [cost, added, STRONG_USD]
    )


async def test_one_choice_of_a_batch_stands_in_for_a_cancelled_own_call(escalating, upstream, strong):
    batch = completion("Lyon") | {"usage": {"prompt_tokens": 11, "completion_tokens": 14}}
    batch["choices"] += completion("Paris")["choices"]
    upstream.script(hang(), batch)
    upstreams = [{"models": "strong", "url": strong.url}, {"url": upstream.url, "honours_n": True}]
    usage = (await (await escalating({"runs": 3}, upstreams=upstreams)).ask()).report["usage"]
    assert usage["cost_usd"] - usage["added_cost_usd"] == pytest.approx(CHEAP_USD)


@pytest.mark.parametrize(
    ("answer", "result"), [("It is Paris.", "confirmed"), ("Lyon", "overruled"), ("I don't know.", "undecided")]
)
async def test_a_spot_check_is_made_off_the_clients_clock(escalating, strong, answer, result):
    served = asyncio.Event()

    async def slow(_):
        await served.wait()
        return web.json_response(completion(answer))

    strong.script(slow)
    gateway = await escalating({"spot_check_rate": 1})
    assert summary(await gateway.ask()) == ("pass", "agreed", "m", None)
    served.set()
    await eventually(lambda: gateway.metric("quorum_spot_checks_total", result=result))


async def test_a_second_model_that_waits_for_doubt_has_the_same_trigger(start, upstream):
    upstream.script("I don't know.")
    gateway = await start({"checks": {"second_model": {"models": ["other"], "when": "escalation"}}})
    await gateway.ask()
    assert [seen.body["model"] for seen in upstream.seen] == ["m", "m", "other"]


async def test_shadow_draws_as_enforcing_would(start, upstream):
    upstream.script("Lyon", "Paris")
    gateway = await start({"mode": "shadow", "shadow_rate": 1})
    await gateway.ask()
    await eventually(lambda: gateway.metric("quorum_shadow_verdicts_total"))
    assert (await gateway.metric("quorum_shadow_verdicts_total", verdict="pass"), len(upstream.seen)) == (1, 5)


@pytest.mark.parametrize(
    ("cheap", "strong_says", "expected"),
    [
        (["Paris"], "Rome", ("Paris", "pass", "agreed", 3)),
        (["Lyon", "Paris", "Nice"], "It is Paris.", ("It is Paris.", "pass", "escalated", 4)),
        (["Lyon", "Nice"], "Paris", ("Paris", "flag", "escalated", 4)),
        (["Paris", "Lyon", "Paris"], None, ("Paris", "flag", "weak_support", 4)),
    ],
)
async def test_the_library_escalates_too(cheap, strong_says, expected):
    said = itertools.cycle(cheap)

    async def agent(_):
        return next(said)

    result = (
        await ReliabilityLayer().wrap(agent, escalate_to=lambda _: strong_says).aquery("What is the capital of France?")
    )
    assert (result.answer, result.verdict, result.reason, len(result.audit_trail)) == expected


async def test_the_third_run_that_a_pass_needs_is_no_escalation():
    agent = ReliabilityLayer(mode="adaptive").wrap(lambda _: "Paris", escalate_to=lambda _: "Rome")
    assert (await agent.aquery("What is the capital of France?")).metadata["escalated"] is False


def test_the_flag_sets_the_default_policy_and_a_live_stream_is_refused():
    assert load_settings(None, {}, {"escalate_to": "gpt-5"}).policies["default"].escalate_to.model == "gpt-5"
    with pytest.raises(ConfigError, match="stream: live"):
        load_settings(None, {"QUORUM_POLICIES__DEFAULT__STREAM": "live"}, {"escalate_to": "gpt-5"})


@pytest.mark.parametrize(("labels", "status"), [({}, 422), ({"model_labels": 400}, 200)])
async def test_only_peoples_labels_set_a_threshold_for_the_strong_model(escalating, upstream, tmp_path, labels, status):
    promise = {"threshold": 0.9, "max_error": 0.05, "confidence": 0.95, "labels": 500, "coverage": 0.6, **labels}
    content = {"format": 1, "scorer_version": SCORER_VERSION, "risk": [{"score": 0.9, "risk": 0.02}], **promise}
    await asyncio.to_thread((tmp_path / "c.json").write_text, json.dumps(content))
    upstream.script("Lyon", "Paris")
    reply = await (await escalating({"calibration": tmp_path / "c.json"})).ask()
    assert (reply.status, reply.report["answered_by"], "risk" in reply.report) == (status, "strong", status == 422)


@pytest.mark.parametrize(("policy", "verdict"), [({}, "flag"), ({"escalate_runs": 2}, "pass")])
async def test_a_pass_needs_every_run(escalating, upstream, policy, verdict):
    upstream.script("Paris", "Paris", error(429))
    report = (await (await escalating(policy)).ask()).report
    assert (report["verdict"], report["agreed"]) == (verdict, "2/2")

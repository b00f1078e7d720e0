import asyncio
import json

import pytest
from aiohttp import web

from tests.support.gateway import YEARS, eventually, options, request
from tests.support.upstream import after, completion, error, hang, tool_turn


@pytest.mark.parametrize(
    ("policy", "headers", "calls"),
    [
        ({}, {}, 2),
        ({"mode": "standard"}, {}, 3),
        ({"mode": "full"}, {}, 5),
        ({"mode": "off"}, {}, 1),
        ({"mode": "shadow", "shadow_rate": 0}, {}, 1),
        ({"runs": 4}, {}, 4),
        ({"runs": 1}, {}, 1),
        ({}, options(runs=4), 4),
        ({}, options(mode="FULL"), 5),
        ({}, options(mode="adaptive", runs=7), 2),
    ],
)
async def test_each_mode_makes_its_calls(start, upstream, policy, headers, calls):
    reply = await (await start(policy)).ask(headers=headers)
    assert len(upstream.seen) == reply.report["usage"]["calls"] == calls
    assert reply.report["verdict"] == ("pass" if calls > 1 else "unverified")
    assert not any(name.startswith("x-reliability") for seen in upstream.seen for name in seen.headers)


async def test_samples_run_in_parallel(start, upstream):
    everyone = asyncio.Barrier(5)

    async def together(request):
        await everyone.wait()
        return web.json_response(completion("Paris"))

    upstream.script(together)
    assert (await (await start({"mode": "full", "deadline_s": 20})).ask()).report["agreed"] == "5/5"


async def test_probes_loosen_the_request_and_gain_nothing(start, upstream):
    gateway = await start({"runs": 3})
    body = request(temperature=0, top_p=0.1, top_k=1, vendor={"x": 2**70})
    raw = json.dumps(body, indent=3).encode()
    await gateway.send("POST", "/v1/chat/completions", data=raw, headers={"Idempotency-Key": "k"})
    own, *probes = sorted(upstream.seen, key=lambda seen: "seed" not in seen.body)
    assert (own.raw, own.headers["idempotency-key"]) == (raw, "k")
    loosened = {"model": "m", "messages": body["messages"], "temperature": 0.7, "vendor": {"x": 2**70}}
    assert [probe.body for probe in probes] == [loosened] * 2
    assert not any("idempotency-key" in probe.headers for probe in probes)


@pytest.mark.parametrize("fields", [{}, {"temperature": 1.3}, {"temperature": None}])
async def test_probes_leave_other_temperatures_alone(start, upstream, fields):
    await (await start()).ask(**fields)
    assert all(
        {name: value for name, value in seen.body.items() if name == "temperature"} == fields for seen in upstream.seen
    )


@pytest.mark.parametrize(
    ("replies", "policy", "calls", "verdict"),
    [
        (["Lyon.", "Paris."], {}, 5, "pass"),
        (YEARS, {}, 4, "block"),
        (YEARS, {"mode": "adaptive", "runs": 3}, 3, "block"),
        (["Paris.", error(500), "Paris."], {}, 3, "pass"),
        (["Paris.", error(500)], {}, 3, "unverified"),
        (["Paris.", error(400)], {}, 2, "unverified"),
        (["Paris.", error(429)], {}, 2, "unverified"),
    ],
)
async def test_adaptive_draws_more_only_while_that_can_help(start, upstream, replies, policy, calls, verdict):
    upstream.script(*replies)
    reply = await (await start(policy)).ask("When was it signed?" if replies is YEARS else "Which city?")
    assert (len(upstream.seen), reply.report["verdict"]) == (calls, verdict)


async def test_a_straggler_is_cancelled_once_a_majority_agrees(start, upstream):
    upstream.script(hang(), "Paris")
    reply = await (await start({"runs": 3})).ask()
    assert (reply.report["agreed"], reply.report["replaced"]) == ("2/2", True)
    await eventually(lambda: sum(seen.cancelled for seen in upstream.seen) == 1)


@pytest.mark.parametrize(
    ("policy", "probes", "agreed"),
    [
        ({"mode": "full"}, ["Paris."], "3/3"),
        ({"serve": "original"}, ["Paris."], "3/3"),
        ({}, ["Paris.", "Lyon."], "2/3"),
    ],
)
async def test_a_late_sample_is_awaited_when_it_matters(start, upstream, policy, probes, agreed):
    upstream.script(after(0.4, "Paris."), *probes)
    reply = await (await start({"runs": 3, "straggler_grace_s": 0, **policy})).ask()
    assert reply.report["agreed"] == agreed


async def test_a_hung_probe_does_not_hold_a_good_answer(start, upstream):
    upstream.script("Paris", hang())
    reply = await (await start({"probe_patience_s": 0.05})).ask()
    assert (reply.answer, reply.report["verdict"], len(upstream.seen)) == ("Paris", "unverified", 2)


async def test_at_the_deadline_the_samples_in_hand_are_scored(start, upstream):
    upstream.script("Paris", "Paris", "Paris", hang(), hang())
    assert (await (await start({"mode": "full", "deadline_s": 1})).ask()).report["agreed"] == "3/3"


@pytest.mark.parametrize("policy", [{}, {"mode": "off"}, {"stream": "live"}])
async def test_at_the_deadline_no_sample_is_a_504(start, upstream, policy):
    upstream.script(hang())
    reply = await (await start({**policy, "deadline_s": 0.1})).ask(stream=True)
    assert (reply.status, reply.body["error"]["code"]) == (504, "upstream_timeout")


@pytest.mark.parametrize("stream", [False, True])
async def test_shadow_serves_first_and_probes_afterwards(start, upstream, stream):
    answered = asyncio.Event()
    upstream.script(YEARS[0], *(after(answered, year) for year in YEARS[1:]))
    gateway = await start({"mode": "shadow", "shadow_rate": 1, "on_unverified": "error"})
    reply = await gateway.ask("When?", stream=stream)
    assert (reply.status, reply.report["verdict"], reply.report["reason"]) == (200, "unverified", "not_sampled")
    answered.set()
    await eventually(lambda: gateway.metric("quorum_shadow_verdicts_total", verdict="block"))
    assert await gateway.metric("quorum_samples_total") == 4


@pytest.mark.parametrize(
    "fields",
    [
        {"n": 2},
        {"modalities": ["text", "audio"]},
        {"web_search_options": {}},
        {"tools": [{"type": "browser_search"}]},
        {"messages": [{"role": "user", "content": "word " * 30_000}]},
    ],
    ids=lambda fields: next(iter(fields)),
)
async def test_some_requests_are_forwarded_once(start, upstream, fields):
    reply = await (await start({"mode": "full", "max_prompt_tokens": 32_000})).ask(**fields)
    assert (len(upstream.seen), reply.report["reason"], reply.headers["x-reliability-cache"]) == (
        1,
        "not_sampled",
        "bypass",
    )


async def many_choices(request):
    reply = completion("Paris")
    reply["choices"] = [{**reply["choices"][0], "index": index} for index in range((await request.json()).get("n", 1))]
    return web.json_response(reply)


async def refuses_n(request):
    return await error(400, param="n")(request) if "n" in await request.json() else await many_choices(request)


@pytest.mark.parametrize(("reply", "calls"), [(many_choices, 2), ("Paris", 5), (refuses_n, 6)])
async def test_an_upstream_said_to_honour_n_still_gives_k_samples(start, upstream, reply, calls):
    upstream.script(reply)
    gateway = await start({"mode": "full"}, upstreams=[{"url": upstream.url, "honours_n": True}])
    served = await gateway.ask()
    assert (served.report["agreed"], len(served.body["choices"]), len(upstream.seen)) == ("5/5", 1, calls)


async def answers_by_wording(request):
    asked = (await request.json())["messages"][-1]["content"]
    if asked.startswith("Reword"):
        return web.json_response(completion("Here you go:\n1. Which city governs France?\n2. Paris, in 1901?\nParis."))
    return web.json_response(completion('{"answer": "Paris", "findings": ["It is."]}' if "JSON" in asked else "Paris"))


async def test_probes_can_ask_paraphrases(start, upstream):
    upstream.script("It is Paris.", answers_by_wording)
    reply = await (await start({"runs": 3, "paraphrase_probes": True})).ask()
    assert (reply.answer, reply.report["agreed"], reply.report["usage"]["calls"]) == ("It is Paris.", "3/3", 4)
    assert [seen.body["messages"][0]["content"] for seen in upstream.seen[2:]] == ["Which city governs France?"] * 2


@pytest.mark.parametrize(("own", "status"), [("It is Paris.", 200), ("Lyon", 422), (error(500), 500)])
async def test_structured_probes_vote_but_are_never_served(start, upstream, own, status):
    upstream.script(own, answers_by_wording)
    reply = await (await start({"runs": 3, "structured_runs": True})).ask()
    assert reply.status == status
    assert status != 200 or (reply.answer, reply.report["agreed"]) == (own, "3/3")


@pytest.mark.parametrize(
    "replies",
    [["Soft rain falls.", "No rain today."], [tool_turn(("read", {"path": "a"})), tool_turn(("list", {})), "Done."]],
)
async def test_adaptive_does_not_escalate_where_many_answers_are_right(start, upstream, replies):
    upstream.script(*replies)
    reply = await (await start()).ask("Write a poem.")
    assert (len(upstream.seen), reply.report["reason"], reply.report["replaced"]) == (2, "many_answers", False)

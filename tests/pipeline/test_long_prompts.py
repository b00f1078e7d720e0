"""On a long prompt the own sample goes first, and a turn that only reads gets no probe."""

import asyncio
import json

import pytest

from tests.support import anthropic
from tests.support.gateway import PARIS, eventually
from tests.support.upstream import DONE, after, chunk, error, hang, respond, response, stream, tool_turn

RULES = "Be careful. " * 1500
LONG = [{"role": "system", "content": RULES}, {"role": "user", "content": "What is the capital of France?"}]
TOOLS = [{"type": "function", "function": {"name": name}} for name in ("get_order", "refund")]
READ, ACT = ("get_order", {"id": 1}), ("refund", {"amount": 5})
MARKED = [{"type": "text", "text": RULES, "cache_control": {"type": "ephemeral"}}]


def function_call(name, arguments):
    return response(items=[{"type": "function_call", "call_id": "c", "name": name, "arguments": json.dumps(arguments)}])


APIS = {
    "chat/completions": ({"messages": LONG, "tools": TOOLS}, lambda *call: tool_turn(call)),
    "responses": ({"input": LONG, "tools": [{"type": "function", "name": "refund"}], "store": False}, function_call),
    "messages": (
        {"system": MARKED, "tools": [{"name": "refund"}], "max_tokens": 99},
        lambda name, arguments: anthropic.message(anthropic.tool_use(name, **arguments)),
    ),
}


def ruling(reply):
    return reply.report["verdict"], reply.report["reason"], reply.report["usage"]["calls"]


def noting(upstream, own_had_ended, reply):
    async def probe(request):
        own_had_ended.append(upstream.seen[0].finished)
        return await respond(request, reply)

    return probe


@pytest.mark.parametrize("route", APIS)
async def test_a_read_gets_no_probe_and_an_act_gets_one_afterwards(start, upstream, route):
    gateway, (fields, turn), own_had_ended = await start(), APIS[route], []
    upstream.script(after(0.05, turn(*ACT)), noting(upstream, own_had_ended, turn(*ACT)))
    assert ruling(await gateway.ask(path=f"/v1/{route}", **fields)) == ("pass", "agreed", 2)
    assert own_had_ended == [True]
    own, probe = (call.body for call in upstream.seen)
    del own["seed"]
    assert json.dumps(own) == json.dumps(probe)

    upstream.script(turn(*READ))
    assert ruling(await gateway.ask(path=f"/v1/{route}", **fields)) == ("open", "read_only", 1)


@pytest.mark.parametrize(
    ("policy", "fields", "calls"),
    [
        ({}, {"messages": LONG[1:]}, [READ]),
        ({}, {}, [READ, ACT]),
        ({}, {"tool_choice": TOOLS[0]}, [READ]),
        ({"require_agreement": "get_*", "read_only_tools": "get_order"}, {}, [READ]),
        ({"locked": True}, {}, [READ]),
        ({"mode": "full", "runs": 2}, {}, [READ]),
    ],
    ids=["short", "mixed", "forced", "required", "locked", "full"],
)
async def test_reads_that_are_verified_all_the_same(start, upstream, policy, fields, calls):
    upstream.script(tool_turn(*calls))
    reply = await (await start(policy)).ask(**{"messages": LONG, "tools": TOOLS, **fields})
    assert ruling(reply) == ("pass", "agreed", 2)


@pytest.mark.parametrize("policy", [{"locked": True, "read_only_tools": "get_*"}, {"escalate_to": "strong"}])
async def test_a_read_is_neither_refused_nor_sent_on(start, upstream, policy):
    upstream.script(tool_turn(READ))
    reply = await (await start(policy)).ask(messages=LONG, tools=TOOLS)
    assert (reply.status, *ruling(reply)) == (200, "open", "read_only", 1)


async def test_a_read_that_was_cut_off_is_probed(start, upstream):
    cut = tool_turn(READ)
    cut["choices"][0]["finish_reason"] = "length"
    upstream.script(cut, tool_turn(READ))
    assert (await (await start()).ask(messages=LONG, tools=TOOLS)).report["usage"]["calls"] > 1


async def test_a_contract_and_the_loop_watch_hold_for_a_read(start, upstream):
    upstream.script(tool_turn(READ))
    never = {"name": "never", "terms": "No tools.", "verifier": {"cel": "size(tool_calls) == 0"}}
    gateway = await start({"checks": {"contract": {"action": "block", "commitments": [never]}}})
    assert ruling(await gateway.ask(messages=LONG, tools=TOOLS)) == ("block", "check_failed", 1)

    history = list(LONG)
    for _ in range(6):
        said = tool_turn(READ)["choices"][0]["message"]
        history += [said, {"role": "tool", "tool_call_id": said["tool_calls"][0]["id"], "content": "Error: no order"}]
    gateway = await start({"loop": {"action": "warn"}})
    assert ruling(await gateway.ask(messages=history, tools=TOOLS)) == ("flag", "loop", 1)


@pytest.mark.parametrize("status", [400, 429])
async def test_no_probe_follows_a_refusal_by_the_upstream(start, upstream, status):
    upstream.script(error(status))
    assert ((await (await start()).ask(messages=LONG)).status, len(upstream.seen)) == (status, 1)


@pytest.mark.parametrize("own", [error(500), hang()], ids=["fails", "hangs"])
async def test_probes_stand_in_for_the_own_sample(start, upstream, own):
    upstream.script(own, "Paris")
    reply = await (await start({"runs": 3, "deadline_s": 3})).ask(messages=LONG)
    assert (reply.answer, reply.report["agreed"]) == ("Paris", "2/2")


async def test_the_patience_for_a_probe_grows_with_the_own_samples_time(start, upstream):
    upstream.script(after(0.5, "Paris"), after(0.2, "Paris"))
    assert ruling(await (await start({"probe_patience_s": 0.01})).ask(messages=LONG)) == ("pass", "agreed", 2)


async def test_probes_of_a_live_answer_start_with_its_first_words(start, upstream):
    begin, end = asyncio.Event(), asyncio.Event()
    upstream.script(stream(chunk(None), begin, chunk({"content": "Paris"}), end, chunk({}, "stop"), DONE), "Paris")
    asking = asyncio.ensure_future((await start({"stream": "live"})).ask(messages=LONG, stream=True))
    await eventually(lambda: upstream.seen)
    await asyncio.sleep(0.05)
    assert len(upstream.seen) == 1
    begin.set()
    await eventually(lambda: len(upstream.seen) == 2)
    end.set()
    assert ruling(await asking) == ("pass", "agreed", 2)


async def test_a_live_read_gets_no_probe(start, upstream):
    (call,) = tool_turn(READ)["choices"][0]["message"]["tool_calls"]
    upstream.script(stream(chunk({"tool_calls": [{**call, "index": 0}]}), chunk({}, "tool_calls"), DONE))
    reply = await (await start({"stream": "live"})).ask(messages=LONG, tools=TOOLS, stream=True)
    assert ruling(reply) == ("open", "read_only", 1)


async def test_shadow_mode_does_not_probe_a_read(start, upstream):
    upstream.script(tool_turn(READ))
    gateway = await start({"mode": "shadow", "shadow_rate": 1})
    await gateway.ask(messages=LONG, tools=TOOLS)
    await eventually(lambda: gateway.metric("quorum_shadow_verdicts_total", verdict="open"))
    assert len(upstream.seen) == 1


async def test_probes_of_a_long_prompt_are_not_reworded(start, upstream):
    await (await start({"structured_runs": True, "paraphrase_probes": True})).ask(messages=LONG)
    assert [call.body["messages"] for call in upstream.seen] == [LONG, LONG]


async def test_a_million_tokens_are_verified(start, upstream):
    upstream.script(*PARIS)
    reply = await (await start()).ask("It rains a lot. " * 250_000 + "What is the capital of France?")
    assert reply.report["verdict"] == "pass"


WRITTEN_READ = '<tool_call>{"name": "get_order", "arguments": {"id": 1}}</tool_call>'
WRITTEN_ACT = '<tool_call>{"name": "refund", "arguments": {"amount": 5}}</tool_call>'


@pytest.mark.parametrize(
    ("said", "tools", "calls"),
    [
        (f"<think>I need the order.</think>\n{WRITTEN_READ}", TOOLS, 1),
        (WRITTEN_READ, [], 2),
        (f"You are owed 500 euros. I checked it with:\n{WRITTEN_READ}", TOOLS, 2),
        ('Action: get_order\nAction Input: {"id": 1}\nObservation: paid\nFinal Answer: It is paid.', TOOLS, 2),
        (f"{WRITTEN_READ}\n{WRITTEN_ACT}", TOOLS, 2),
        (f"```bash\nrm -r build\n```\n{WRITTEN_READ}", TOOLS, 2),
    ],
    ids=["alone", "unknown tool", "quoted", "answered", "beside an act", "beside a script"],
)
async def test_a_written_read_gets_no_probe_only_if_nothing_else_is_said(start, upstream, said, tools, calls):
    upstream.script(said)
    assert ruling(await (await start()).ask(messages=LONG, tools=tools))[2] == calls

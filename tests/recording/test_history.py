"""What a record keeps of its conversation, and which run it belongs to."""

import json

import pytest

from gateway.pipeline.request.history import _latest_results
from tests.recording.test_records import listed, record_of
from tests.support import anthropic
from tests.support.agents import OPENING, as_items, repeated
from tests.support.gateway import eventually, options
from tests.support.upstream import completion, error, response

TOOLS = [{"type": "function", "function": {"name": "run"}}]
TASK = OPENING[1]["content"]


def say(role, text):
    return {"role": role, "content": text}


def steps(*results):
    """As a local model writes them: every run has the same call ids."""
    messages = []
    for number, result in enumerate(results):
        call = {"id": f"call_{number}", "type": "function", "function": {"name": "run", "arguments": '{"a": 1}'}}
        messages += [
            {**say("assistant", None), "tool_calls": [call]},
            {**say("tool", result), "tool_call_id": call["id"]},
        ]
    return messages


@pytest.fixture
async def agent(start, upstream, url):
    """Sends histories in turn, and returns a letter for the run of each."""
    upstream.script(completion(None, "tool_calls", tool_calls=steps("")[0]["tool_calls"]))
    gateways = [await start({"mode": "off"}, audit={"url": url}) for _ in range(2)]

    async def runs(*histories, one_batch=False, **fields):
        replies = []
        for at, history in enumerate(histories):
            gateway = gateways[0 if one_batch else at % 2]
            replies.append(await gateway.ask(messages=OPENING + history, tools=TOOLS, **fields))
            if not one_batch:
                await record_of(gateway, replies[-1])
        found = [(await record_of(gateways[0], reply))["run"] for reply in replies]
        return "".join(letters.setdefault(run, chr(ord("A") + len(letters) - 1)) for run in found)

    letters = {None: "-"}
    return runs


@pytest.mark.parametrize("one_batch", [False, True])
async def test_runs_that_are_alike_do_not_merge(agent, one_batch):
    whole = [[], steps("a"), steps("a", "b")]
    assert await agent(*whole, *whole, one_batch=one_batch) == "AAABBB"
    assert await agent(*whole[1:], one_batch=one_batch) == "CC"
    side_by_side = [[], [], steps("x"), steps("y"), steps("x", "1"), steps("y", "1"), steps("y", "1", "2")]
    assert await agent(*side_by_side, one_batch=one_batch) == "DEEDEDD"


async def test_a_run_outlasts_a_retry_a_follow_up_and_shortened_results(agent, upstream):
    follow_up = [*steps("a"), say("assistant", "Done."), say("user", "Now the tests.")]
    shortened = [*steps("[cleared]"), *follow_up[2:], *repeated(1)]
    assert await agent([], steps("a"), steps("a"), follow_up, shortened) == "AAAAA"
    upstream.script(error(500))
    assert await agent(shortened + repeated(1), []) == "A-"


async def test_a_clients_own_session_tells_runs_apart(agent):
    assert await agent(steps("a"), prompt_cache_key="one") == "A"
    assert await agent(steps("a", "b"), prompt_cache_key="two") == "B"
    assert await agent(steps("a", "b"), prompt_cache_key="one", metadata={"turn": "2"}) == "A"
    assert await agent(steps("a", "b", "c"), prompt_cache_key="one", headers=options(agent="other")) == "C"


async def test_a_forced_call_starts_no_run(agent):
    assert await agent([], tool_choice=TOOLS[0]) == "-"


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("route", ["responses", "messages"])
async def test_the_first_turn_and_the_results_in_other_apis(start, upstream, route, streamed):
    gateway = await start()
    if route == "responses":
        upstream.script(response(items=as_items(steps("ok"))[:2]))
        turns = [
            {"input": as_items(OPENING + it), "tools": [{"type": "function", "name": "run"}]}
            for it in ([], steps("ok"))
        ]
    else:
        upstream.script(anthropic.message(call := anthropic.tool_use("run", a=1)))
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": "ok"}
        later = [say("assistant", [call]), say("user", [result])]
        turns = [{"messages": OPENING[1:] + it, "tools": [{"name": "run"}]} for it in ([], later)]
    first, second = [
        await record_of(gateway, await gateway.ask(path=f"/v1/{route}", stream=streamed, **it)) for it in turns
    ]
    assert (first["run"] is not None, first["run"], first["task"]) == (True, second["run"], TASK)
    assert (second["task"], second["tool_results"]) == (TASK, [{"name": "run", "text": "ok"}])


async def test_a_stopped_loop_is_in_its_run(start):
    gateway, history = await start({"loop": "block"}), [*OPENING, *repeated(1)]
    for messages in (history, history + repeated(5), OPENING + repeated(1)):
        await gateway.ask(messages=messages)
    other, blocked, first = await listed(gateway)
    assert (blocked["reason"], blocked["delivered"]) == ("loop", "withheld")
    assert first["run"] == blocked["run"] != other["run"]


@pytest.mark.parametrize("content", ["answers", "full"])
async def test_a_follow_up_has_the_latest_turns_before_it(start, content):
    gateway = await start(audit={"content": content})
    earlier = [say(role, f"{role} {number}") for number in range(5) for role in ("user", "assistant")]
    earlier[-1] = say("assistant", "x" * 1991 + "sk-client and more")
    record = await record_of(gateway, await gateway.ask(messages=[OPENING[0], *earlier, say("user", "And the year?")]))
    *turns, last = [(turn["role"], turn["text"]) for turn in record["conversation"]]
    instructions = [("system", "You fix builds.")] if content == "full" else []
    assert turns == instructions + [(it["role"], it["content"]) for it in earlier[2:-1]]
    assert (last[1], record["turns_left_out"], record["run"]) == ("x" * 1991 + "[left out]…", 2, None)


@pytest.mark.parametrize(("content", "headers"), [("none", {}), ("full", {"Cache-Control": "no-store"})])
async def test_a_record_without_text_has_its_run_and_none_of_its_history(start, content, headers):
    gateway = await start(audit={"content": content})
    history = [*OPENING, say("assistant", "Which build?"), say("user", "Any."), *steps("build failed", "build passed")]
    first, second = [
        await record_of(gateway, await gateway.ask(messages=it, headers=headers)) for it in (history[:-2], history)
    ]
    assert (first["run"] is not None, first["run"], "build" in json.dumps(second)) == (True, second["run"], False)


async def test_a_probing_leaves_a_run_without_text_its_place(start):
    gateway, runs = await start({"mode": "shadow", "shadow_rate": 1}, audit={"content": "none"}), []
    for history in (steps("a"), steps("a", "b"), steps("x"), steps("x", "y")):
        reply = await gateway.ask(messages=OPENING + history)

        async def is_probed(reply=reply):
            return (await record_of(gateway, reply))["probed"]

        await eventually(is_probed)
        runs.append((await record_of(gateway, reply))["run"])
    assert runs[0] == runs[1] != runs[2] == runs[3]


def test_a_flood_of_results_that_match_no_call_is_paired_in_one_pass():
    """A search for each result would hold the only writer of records for minutes."""
    count = 50_000
    calls = [{"id": f"c{number}", "function": {"name": f"f{number}", "arguments": ""}} for number in range(count)]
    results = [{**say("tool", "ok"), "tool_call_id": "other"}] * count
    found = _latest_results([{"role": "assistant", "tool_calls": calls}, *results])
    assert [it["name"] for it in found] == [it["function"]["name"] for it in calls]


async def test_an_empty_message_with_another_apis_role_is_left_to_the_upstream(start, upstream):
    upstream.script(error(400))
    gateway = await start()
    reply = await gateway.ask(path="/v1/messages", messages=[say("user", "Go."), say("tool", [])])
    assert (reply.status, (await record_of(gateway, reply))["status"]) == (400, 400)

"""An agent that writes its calls in text is treated like one with native calls."""

import json

import pytest

from tests.support.anthropic import message
from tests.support.upstream import completion, response

EDIT = "<replace_in_file>\n<path>a.py</path>\n<diff>x</diff>\n</replace_in_file>"
TASK = {"role": "user", "content": "Fix a.py."}
REFUND = {"type": "function", "function": {"name": "refund", "parameters": {}}}
APIS = [("chat/completions", completion), ("responses", response), ("messages", message)]


def refund(amount):
    return json.dumps({"name": "refund", "arguments": {"amount": amount}})


def stuck(turns, result="Error: no match.\n<environment_details>{}</environment_details>", said=EDIT):
    rounds = ([("assistant", said), ("user", result.format(turn))] for turn in range(turns))
    return [TASK, *({"role": role, "content": text} for pair in rounds for role, text in pair)]


async def ask(gateway, messages, route="chat/completions", **fields):
    body = {"model": "m", "input" if route == "responses" else "messages": messages, **fields}
    return await gateway.send("POST", f"/v1/{route}", json=body)


@pytest.mark.parametrize(("route", "says"), APIS)
async def test_written_calls_that_must_agree_and_do_not_are_blocked(start, upstream, route, says):
    upstream.script(*(says(f"<tool_call>{refund(amount)}</tool_call>") for amount in range(10, 60, 10)))
    reply = await ask(await start({"require_agreement": ["refund"]}), [TASK], route)
    assert (reply.status, reply.headers["X-Reliability-Verdict"]) == (422, "block")


async def test_bare_json_calls_that_differ_are_flagged_and_served_as_written(start, upstream):
    texts = [refund(amount) for amount in range(10, 60, 10)]
    upstream.script(*map(completion, texts))
    reply = await ask(await start(), [TASK], tools=[REFUND])
    said = reply.body["choices"][0]["message"]
    assert (reply.body["reliability"]["verdict"], said["content"] in texts, said.get("tool_calls")) == (
        "flag",
        True,
        None,
    )


@pytest.mark.parametrize(("amount", "status"), [(50, 200), (500, 422)])
async def test_a_contract_reads_a_call_in_markup(start, upstream, amount, status):
    upstream.script(completion(f"<refund><amount>{amount}</amount></refund>"))
    verifier = {"cel": "tool_calls.all(call, call.arguments.amount <= 100)"}
    rule = {"name": "limit", "terms": "At most 100.", "tools": ["refund"], "verifier": verifier}
    gateway = await start({"checks": {"contract": {"commitments": [rule]}}})
    assert (await ask(gateway, [TASK], tools=[REFUND])).status == status


async def test_score_reads_written_calls(start):
    runs = [refund(amount) for amount in (10, 20, 30)]
    reply = await (await start()).send("POST", "/score", json={"runs": runs, "tools": [REFUND]})
    assert (reply.body["verdict"], reply.body["fields"], reply.body["answer"]) == ("flag", ["refund.amount"], runs[0])


@pytest.mark.parametrize(("route", "says"), APIS)
async def test_a_repeated_failing_edit_is_a_loop(start, upstream, route, says):
    upstream.script(says(EDIT))
    reply = await ask(await start(), stuck(8), route)
    assert (reply.headers["X-Reliability-Loop"], reply.body["reliability"]["verdict"]) == ("repeat", "flag")


@pytest.mark.parametrize("history", [stuck(8, TASK["content"]), stuck(8, "Why?", "Because."), [*stuck(8), TASK]])
async def test_a_person_who_repeats_a_question_is_no_loop(start, upstream, history):
    upstream.script(completion("Because."))
    assert (await ask(await start({"loop": "block"}), history)).body["reliability"]["verdict"] == "pass"


@pytest.mark.parametrize(("action", "length", "words"), [("nudge", 11, "round in circles"), ("reset", 5, "no match")])
async def test_a_changed_history_stays_text_in_which_roles_alternate(start, upstream, action, length, words):
    upstream.script(completion(EDIT))
    await ask(await start({"loop": action}), stuck(5))
    sent = upstream.seen[0].body["messages"]
    assert [it["role"] for it in sent] == (["user", "assistant"] * 6)[:length]
    assert all(it.keys() == {"role", "content"} for it in sent)
    assert words in sent[-1]["content"]


async def test_a_loop_on_an_unverified_turn_is_listed_and_counted(start, upstream):
    upstream.script(completion(EDIT))
    gateway = await start()
    await ask(gateway, stuck(8), n=2)
    (record,) = (await gateway.send("GET", "/audit?reason=loop")).body["records"]
    (run,) = (await gateway.send("GET", "/dashboard/api/runs")).body["runs"]
    assert (record["verdict"], record["loop"], run["looping_turns"]) == ("unverified", "repeat", 1)

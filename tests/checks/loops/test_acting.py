import json

import openai
import pytest

from tests.support.agents import FAILURE, OPENING, as_items, repeated, step
from tests.support.gateway import options
from tests.support.upstream import respond, response, tool_turn

LEARNED = step("read", {"path": "settings.ini"}, "The port is set in ports.ini.")
HEALTHY = [*OPENING, *LEARNED, *repeated(1)]
LOOPING = [*OPENING, *LEARNED, *repeated(5)]


def sent(upstream, key="messages"):
    return upstream.seen[-1].body[key]


async def until_looping(ask, history, command="make"):
    """Adds one failing step at a time, as an agent does."""
    for _ in range(8):
        history += repeated(1, command)
        if "X-Reliability-Loop" in (reply := await ask(messages=history)).headers:
            return reply
    raise AssertionError("no loop was found")


async def test_by_default_a_loop_is_only_reported(start, upstream):
    gateway = await start()
    healthy = await gateway.ask(messages=HEALTHY)
    assert (healthy.report["verdict"], healthy.report["checks"]["loop"]["status"]) == ("pass", "pass")
    assert "X-Reliability-Loop" not in healthy.headers
    reply = await gateway.ask(messages=LOOPING, headers=options(agent="fixer"))
    found = reply.report["checks"]["loop"]
    assert (reply.answer, reply.report["verdict"], reply.report["reason"], sent(upstream)) == (
        "Paris",
        "flag",
        "loop",
        LOOPING,
    )
    assert (reply.headers["X-Reliability-Loop"], found["step"], found["history_changed"]) == (found["kind"], 6, False)
    assert found["since"] == 2
    assert await gateway.metric("quorum_loops_total", action="warn", agent="fixer") == 1


@pytest.mark.parametrize(
    ("policy", "asked"), [({"stream": "live"}, {"stream": True}), ({"mode": "off"}, {"stream": True}), ({}, {"n": 2})]
)
async def test_relayed_and_forwarded_requests_are_watched_too(start, policy, asked):
    reply = await (await start(policy)).ask(messages=LOOPING, **asked)
    assert reply.headers["X-Reliability-Loop"] == reply.report["checks"]["loop"]["kind"]


async def test_a_nudge_adds_one_note_while_the_loop_lasts(start, upstream):
    gateway = await start({"loop": "nudge"})
    reply = await gateway.ask(messages=LOOPING)
    assert (sent(upstream)[:-1], reply.report["checks"]["loop"]["history_changed"]) == (LOOPING, True)
    assert reply.report["checks"]["loop"]["evidence"] in sent(upstream)[-1]["content"]
    later = [*LOOPING, *step("read", {"path": "ports.ini"}, "[web]\nprot = 80")]
    await gateway.ask(messages=later)
    assert sent(upstream) == later


async def test_a_block_makes_no_call_names_the_tool_and_ends_with_a_user_message(start, upstream):
    gateway = await start({"loop": "block"})
    with pytest.raises(openai.UnprocessableEntityError, match=r"loop: .*run.* 5 ") as raised:
        await gateway.sdk.chat.completions.create(model="m", messages=LOOPING, extra_headers=options(mode="shadow"))
    assert (raised.value.code, upstream.seen) == ("reliability_blocked", [])
    reply = await gateway.ask(messages=[*LOOPING, {"role": "user", "content": "Stop and summarise what you have."}])
    assert (reply.report["verdict"], "X-Reliability-Loop" in reply.headers) == ("pass", False)


async def test_a_block_follows_on_block(start, upstream):
    gateway = await start({"loop": "block", "on_block": "refusal", "refusal_message": "Stuck."})
    assert (await gateway.ask(messages=LOOPING)).answer == "Stuck."
    async with gateway.sdk.responses.stream(model="m", input=as_items(LOOPING)) as events:
        assert ((await events.get_final_response()).output_text, upstream.seen) == ("Stuck.", [])
    served = await gateway.ask(messages=LOOPING, headers=options(on_block="serve"))
    assert (served.answer, served.report["verdict"]) == ("Paris", "block")


@pytest.mark.parametrize(
    ("policy", "reported"), [({"loop": "block", "mode": "shadow"}, True), ({"loop": False}, False)]
)
async def test_shadow_mode_and_off_change_nothing(start, upstream, policy, reported):
    reply = await (await start(policy)).ask(messages=LOOPING)
    assert (reply.answer, "X-Reliability-Loop" in reply.headers, sent(upstream)) == ("Paris", reported, LOOPING)


async def test_a_reset_is_repeated_identically_by_any_replica_and_the_third_loop_is_blocked(start, upstream):
    one, two = [await start({"loop": "reset", "runs": 1}) for _ in range(2)]
    history = [*OPENING, *LEARNED]
    await until_looping(one.ask, history)
    distilled = sent(upstream)
    assert (distilled[:2], [message["role"] for message in distilled[2:]]) == (OPENING, ["assistant", "user"])
    learned, failed = distilled[2]["content"].split("must not be repeated")
    assert ("ports.ini" in learned, "make" in failed, "KeyError: 'port'" in failed) == (True, True, True)

    history += (progress := step("read", {"path": "ports.ini"}, "[web]\nprot = 80"))
    reply = await two.ask(messages=history)
    assert (sent(upstream), "X-Reliability-Loop" in reply.headers) == ([*distilled, *progress], False)
    assert {"resets": 1, "history_changed": True}.items() <= reply.report["checks"]["loop"].items()

    assert (await until_looping(two.ask, history, "make all")).report["checks"]["loop"]["resets"] == 2
    assert (len(sent(upstream)), "prot = 80" in sent(upstream)[2]["content"]) == (4, True)
    assert (await until_looping(one.ask, history, "make -B")).status == 422
    assert (await one.ask(messages=[*history, *LEARNED])).status == 422
    reply = await one.ask(messages=[*history, stop := {"role": "user", "content": "Stop and summarise."}])
    assert (reply.status, reply.report["checks"]["loop"]["resets"], sent(upstream)[-1]) == (200, 0, stop)


async def test_a_reset_in_responses_keeps_the_instructions_and_later_items(start, upstream):
    upstream.script(response("Done."))
    gateway = await start({"loop": "reset", "runs": 1})
    later = as_items(step("read", {"path": "ports.ini"}, "[web]"))
    reply = await gateway.sdk.responses.create(model="m", instructions="Fix.", input=[*as_items(LOOPING[1:]), *later])
    items = sent(upstream, "input")
    assert (sent(upstream, "instructions"), items[0], items[-3:]) == ("Fix.", OPENING[1], later)
    assert (reply.reliability["checks"]["loop"]["resets"], items[1]["role"]) == (1, "assistant")


async def test_a_history_that_the_upstream_holds_is_reported_as_not_watched(start, upstream):
    upstream.script(response("Done."))
    asked = {"model": "m", "previous_response_id": "resp_1", "input": as_items(LEARNED)[-1:]}
    report = (await (await start()).sdk.responses.create(**asked)).reliability
    assert (report["verdict"], report["checks"]["loop"]["status"]) == ("pass", "unverified")
    with pytest.raises(openai.UnprocessableEntityError, match="check_not_run"):
        await (await start({"loop": "block"})).sdk.responses.create(**asked)


@pytest.mark.parametrize(
    "junk", [5, None, [], {"role": "tool"}, {"role": [], "tool_calls": 3}, {"role": "assistant", "tool_calls": 3}]
)
async def test_a_malformed_message_is_left_to_the_upstream(start, junk):
    assert (await (await start({"loop": "reset"})).ask(messages=[junk, *LOOPING, junk, *LEARNED, junk])).status == 200


@pytest.mark.parametrize(("action", "finishes"), [("warn", False), ("reset", True)])
async def test_a_scripted_agent_that_loops_finishes_after_a_reset(start, upstream, action, finishes):
    async def model(request):
        last = (await request.json())["messages"][-2:]
        told = "must not be repeated" in (last[0]["content"] or "")
        call = tool_turn(("run", {"command": "PORT=80 make" if told else "make"}))
        return await respond(request, "The build passes." if last[1]["content"] == "ok" else call)

    upstream.script(model)
    create, history = (await start({"loop": action})).sdk.chat.completions.create, list(OPENING)
    for _ in range(12):
        message = (await create(model="m", messages=history)).choices[0].message
        history.append(message.model_dump(exclude_none=True) | {"content": message.content})
        if not message.tool_calls:
            break
        (call,) = message.tool_calls
        result = "ok" if "PORT" in json.loads(call.function.arguments)["command"] else FAILURE
        history.append({"role": "tool", "tool_call_id": call.id, "content": result})
    assert (history[-1]["content"] == "The build passes.") is finishes

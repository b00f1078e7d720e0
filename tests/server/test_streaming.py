import asyncio

import openai
import pytest

from tests.support.gateway import PARIS, YEARS, eventually, request
from tests.support.upstream import DONE, UNPRICED, USAGE, after, chunk, error, stream, tool_turn

RELAYING = [{"mode": "off"}, {"mode": "shadow", "shadow_rate": 0}, {"stream": "live"}]
WITH_USAGE = {"stream": True, "stream_options": {"include_usage": True}}


async def test_the_verified_answer_is_a_stream_that_the_sdk_rebuilds(start, upstream):
    upstream.script("Lyon.", PARIS[1])
    gateway = await start({"mode": "full"})
    async with gateway.sdk.chat.completions.stream(**request(stream_options={"include_usage": True})) as events:
        final = await events.get_final_completion()
    assert (final.choices[0].message.role, final.choices[0].message.content) == ("assistant", PARIS[1])
    assert final.usage.prompt_tokens == USAGE["prompt_tokens"]
    assert not any({"stream", "stream_options"} & seen.body.keys() for seen in upstream.seen)


async def test_a_held_stream_has_the_standard_shape(start):
    reply = await (await start()).ask(**WITH_USAGE)
    first, *_, finish, usage, done = reply.events
    assert reply.headers["x-reliability-verdict"] == "pass"
    assert first["choices"][0]["delta"] == {"role": "assistant"}
    assert (finish["choices"][0]["finish_reason"], finish["reliability"]["verdict"]) == ("stop", "pass")
    assert (usage["choices"], usage["usage"], done) == ([], USAGE, "[DONE]")
    assert [event["usage"] for event in reply.events[:-2]] == [None] * 3


async def test_parallel_tool_calls_stay_apart(start, upstream):
    turn = tool_turn(*(("weather", {"city": city}) for city in ("Oslo", "Lima", "Pune")))
    upstream.script(turn)
    async with (await start()).sdk.chat.completions.stream(**request()) as events:
        choice = (await events.get_final_completion()).choices[0]
    calls = [(call.index, call.id, call.function.arguments) for call in choice.message.tool_calls]
    sent = turn["choices"][0]["message"]["tool_calls"]
    assert calls == [(index, call["id"], call["function"]["arguments"]) for index, call in enumerate(sent)]
    assert choice.finish_reason == "tool_calls"


async def test_a_refusal_block_is_streamed(start, upstream):
    upstream.script(*YEARS)
    reply = await (await start({"on_block": "refusal"})).ask("When?", stream=True)
    assert (reply.status, reply.report["verdict"], reply.events[-1]) == (200, "block", "[DONE]")
    assert reply.events[1]["choices"][0]["delta"]["refusal"]


@pytest.mark.parametrize("policy", RELAYING)
async def test_relayed_tokens_arrive_before_the_upstream_has_finished(start, upstream, policy):
    seen_by_client = asyncio.Event()
    opening = chunk({"role": "assistant", "content": "Par"})
    upstream.script(stream(opening, seen_by_client, chunk({"content": "is"}), chunk({}, "stop"), DONE), "Paris")
    chunks = []
    async with asyncio.timeout(20):
        async for part in await (await start(policy)).sdk.chat.completions.create(**request(stream=True)):
            chunks.append(part)
            seen_by_client.set()
    assert "".join(part.choices[0].delta.content or "" for part in chunks) == "Paris"
    assert chunks[-1].reliability["verdict"] == ("pass" if "stream" in policy else "unverified")


async def test_a_live_stream_cannot_be_withheld_but_ends_with_its_verdict(start, upstream):
    upstream.script("Lyon.", "Paris.")
    gateway = await start({"stream": "live", "mode": "full"})
    reply = await gateway.ask(stream=True)
    assert reply.events[1]["choices"][0]["delta"]["content"] == "Lyon."
    assert (reply.report["verdict"], reply.report["agreed"], reply.report["replaced"]) == ("block", "1/5", False)
    assert "x-reliability-verdict" not in reply.headers
    assert (await gateway.ask()).answer == "Paris."


async def test_a_probe_stands_in_when_the_live_sample_never_starts(start, upstream):
    upstream.script(error(500), "Paris")
    reply = await (await start({"stream": "live", "mode": "standard"})).ask(stream=True)
    assert (reply.status, reply.report["agreed"], reply.report["replaced"]) == (200, "2/2", True)


@pytest.mark.parametrize("policy", RELAYING)
async def test_a_relayed_stream_that_is_cut_raises_in_the_sdk(start, upstream, policy):
    upstream.script(stream(chunk({"role": "assistant", "content": "The dose is"})), "The dose is")
    gateway = await start(policy)
    for _ in range(2):  # The second round shows that nothing was cached.
        with pytest.raises(openai.APIError, match="ended before the answer did"):
            _ = [part async for part in await gateway.sdk.chat.completions.create(**request(stream=True))]


@pytest.mark.parametrize("ending", [[chunk({}, "stop"), chunk(None, usage=USAGE)], [chunk({}, "stop", usage=USAGE)]])
async def test_usage_is_read_from_either_chunk_and_sent_once(start, upstream, ending):
    upstream.script(stream(chunk({"role": "assistant", "content": "Paris"}), *ending, DONE))
    reply = await (await start({"mode": "off"})).ask(**WITH_USAGE)
    assert [event.get("usage") for event in reply.events[:-1]] == [*[None] * len(ending), USAGE]
    assert reply.report["usage"] == {"calls": 1, "prompt_tokens": 11, "completion_tokens": 7, **UNPRICED}


@pytest.mark.parametrize("policy", [{}, *RELAYING])
async def test_a_silent_upstream_gets_keep_alives(start, upstream, policy):
    thought = asyncio.Event()
    upstream.script(after(thought, "Paris"))
    gateway = await start(policy, keepalive_s=0.02)
    async with gateway.http.post(f"{gateway.url}/v1/chat/completions", json=request(stream=True)) as response:
        assert response.headers["content-type"] == "text/event-stream"
        assert await response.content.readexactly(16) == b": ping\n\n" * 2
        thought.set()
        rest = await response.read()
    assert b'"reliability"' in rest
    assert rest.endswith(DONE)


@pytest.mark.parametrize(
    ("replies", "code"), [(YEARS, "reliability_blocked"), ([error(429, "slow_down")], "slow_down")]
)
async def test_a_block_or_error_after_the_200_still_raises(start, upstream, replies, code):
    thought = asyncio.Event()
    upstream.script(*(after(thought, reply) for reply in replies))
    gateway = await start({"mode": "full"}, keepalive_s=0.02)
    parts = await gateway.sdk.chat.completions.create(**request("When?", stream=True))
    thought.set()
    with pytest.raises(openai.APIError) as raised:
        _ = [part async for part in parts]
    assert raised.value.code == code
    assert len(upstream.seen) == 5


async def test_leaving_a_live_stream_closes_its_calls(start, upstream):
    never = asyncio.Event()
    upstream.script(stream(chunk({"role": "assistant"}), never), after(never, "Paris"))
    parts = await (await start({"stream": "live", "mode": "full"})).sdk.chat.completions.create(**request(stream=True))
    await eventually(lambda: len(upstream.seen) == 5)
    await parts.close()
    await eventually(lambda: all(seen.cancelled for seen in upstream.seen))
    assert not any(seen.finished for seen in upstream.seen)

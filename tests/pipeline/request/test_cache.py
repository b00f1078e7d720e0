import asyncio

import pytest

from tests.support.gateway import HAIKU, HAIKU_REQUEST, YEARS, eventually, options
from tests.support.upstream import DONE, UNPRICED, USAGE, after, chunk, completion, error, stream, tool_turn


def cache_of(reply):
    return reply.headers["x-reliability-cache"]


async def test_a_hit_costs_nothing_and_keeps_the_usage(start, upstream):
    gateway = await start()
    first, second, streamed = await gateway.ask(), await gateway.ask(), await gateway.ask(stream=True)
    assert [cache_of(reply) for reply in (first, second, streamed)] == ["miss", "hit", "hit"]
    assert (second.answer, second.body["usage"], len(upstream.seen)) == ("Paris", USAGE, 2)
    assert second.report["usage"] == UNPRICED | {"calls": 0, "prompt_tokens": 0, "completion_tokens": 0}
    assert second.report["id"] == second.headers["x-reliability-id"] != first.report["id"]
    assert streamed.events[-1] == "[DONE]"


@pytest.mark.parametrize(
    "change",
    [
        {"headers": {"Authorization": "Bearer sk-other"}},
        {"headers": {"api-key": "other"}},
        {"headers": {"X-Some-Vendor-Token": "other"}},
        {"headers": {"OpenAI-Organization": "org"}},
        {"headers": {"OpenAI-Project": "project"}},
        {"headers": {"OpenAI-Beta": "b"}},
        {"headers": options(on_block="serve")},
        {"path": "/v1/chat/completions?api-version=2"},
        {"tools": [{"type": "function", "function": {"name": "f"}}]},
        {"response_format": {"type": "text"}},
        {"reasoning_effort": "low"},
        {"top_k": 3},
    ],
    ids=str,
)
async def test_whatever_may_change_the_answer_misses(start, change):
    gateway = await start()
    await gateway.ask()
    assert [cache_of(await gateway.ask(**change)) for _ in range(2)] == ["miss", "hit"]


async def test_tracing_headers_do_not_miss(start):
    gateway = await start()
    await gateway.ask()
    assert cache_of(await gateway.ask(headers={"traceparent": "00-1", "x-stainless-retry-count": "1"})) == "hit"


@pytest.mark.parametrize(
    ("replies", "verdict", "again"),
    [
        (YEARS[:3], "block", "hit"),
        ([YEARS[0], YEARS[0], YEARS[1]], "flag", "miss"),
        ([tool_turn(("f", {}))], "pass", "miss"),
        ([YEARS[0], completion("")], "unverified", "miss"),
    ],
)
async def test_only_passes_and_blocks_are_cached_and_never_tool_calls(start, upstream, replies, verdict, again):
    upstream.script(*replies)
    gateway = await start({"mode": "full", "runs": 3})
    first, second = await gateway.ask("When?"), await gateway.ask("When?")
    assert (first.report["verdict"], cache_of(second), second.status) == (verdict, again, first.status)


async def test_asking_again_gives_a_new_poem(start, upstream):
    gateway = await start()
    for own, *probes in (HAIKU, HAIKU[::-1]):
        upstream.script(own, *probes)
        reply = await gateway.ask(HAIKU_REQUEST)
        assert (reply.report["verdict"], cache_of(reply), reply.answer) == ("open", "miss", own)


async def test_cache_control(start, upstream):
    gateway = await start()
    assert cache_of(await gateway.ask(headers={"Cache-Control": "no-store"})) == "bypass"
    assert cache_of(await gateway.ask()) == "miss"
    upstream.script("Fresh")
    assert cache_of(await gateway.ask(headers={"Cache-Control": "max-age=0, No-Cache"})) == "bypass"
    assert (await gateway.ask()).answer == "Fresh"


async def test_an_entry_expires(start, upstream):
    gateway = await start(cache={"pass_ttl_s": 0.01})
    await gateway.ask()
    await asyncio.sleep(0.05)
    assert cache_of(await gateway.ask()) == "miss"


async def test_the_memory_cache_is_bounded(start):
    gateway = await start(cache={"max_bytes": 3000})
    for number in range(10):
        await gateway.ask(str(number))
    assert [cache_of(await gateway.ask(question)) for question in "90"] == ["hit", "miss"]


async def test_a_live_pass_is_cached(start):
    gateway = await start({"stream": "live"})
    await gateway.ask(stream=True)
    again = await gateway.ask()
    assert (cache_of(again), again.answer) == ("hit", "Paris")


async def in_flight(gateway, count):
    waiting = [asyncio.create_task(gateway.ask()) for _ in range(count)]

    async def all_arrived():
        return await gateway.metric("quorum_stage_seconds_count", stage="cache") == count

    await eventually(all_arrived)
    return waiting


async def test_equal_requests_in_flight_share_one_sampling_even_if_the_first_leaves(start, upstream):
    release = asyncio.Event()
    upstream.script(after(release, "Paris"))
    gateway = await start()
    first, *others = await in_flight(gateway, 4)
    first.cancel()

    async def first_left():
        return await gateway.metric("quorum_requests_in_flight") == 3

    await eventually(first_left)
    release.set()
    replies = await asyncio.gather(*others)
    assert [reply.answer for reply in replies] == ["Paris"] * 3
    assert len({reply.report["id"] for reply in replies}) == 3
    assert len(upstream.seen) == 2
    assert await gateway.metric("quorum_tokens_total", kind="prompt") == 22


async def test_a_result_that_cannot_be_cached_is_not_shared(start, upstream):
    release = asyncio.Event()

    async def fresh_call(request):
        return await after(release, tool_turn(("f", {})))(request)

    upstream.script(fresh_call)
    waiting = await in_flight(await start(), 3)
    release.set()
    calls = [reply.body["choices"][0]["message"]["tool_calls"][0] for reply in await asyncio.gather(*waiting)]
    assert len({call["id"] for call in calls}) == 3


async def test_a_follower_with_no_time_left_shares_what_it_waited_for(start, upstream):
    upstream.script(after(1.2, "Paris"), after(1.2, completion("")))
    waiting = await in_flight(await start({"mode": "standard", "deadline_s": 2}), 3)
    assert [reply.answer for reply in await asyncio.gather(*waiting)] == ["Paris"] * 3


async def test_a_live_stream_is_not_withheld_by_a_cached_block(start, upstream):
    upstream.script(*YEARS)
    gateway = await start({"stream": "live"})
    assert [(await gateway.ask("When?", stream=streamed)).status for streamed in (False, True)] == [422, 200]


async def test_a_live_sample_without_usage_is_not_cached(start, upstream):
    upstream.script(stream(chunk({"role": "assistant", "content": "Paris"}, "stop"), DONE), "Paris")
    gateway = await start({"stream": "live"})
    assert [cache_of(await gateway.ask(stream=True)) for _ in range(2)] == ["miss", "miss"]


async def test_equal_streams_are_each_forwarded_while_the_upstream_asks_for_a_pause(start, upstream):
    gateway = await start()
    upstream.script(error(429, headers={"retry-after": "60"}))
    await gateway.ask()
    upstream.script(after(0.05, "Paris"))
    replies = await asyncio.gather(*(gateway.ask(stream=True) for _ in range(3)))
    assert [reply.report["reason"] for reply in replies] == ["overloaded"] * 3

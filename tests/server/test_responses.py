import asyncio

import openai
import pytest
from pydantic import BaseModel

from gateway.wire.apis.responses_stream import replay
from tests.support.gateway import PARIS, QUESTION, YEARS
from tests.support.upstream import UNPRICED, after, response, stream

FULL = {"mode": "full"}
ASKED = {"model": "m", "input": QUESTION, "extra_body": {"seed": 7}}


def events_of(reply):
    """The upstream's stream for a reply, without a report."""
    return [event.encode().replace(b',"reliability":{}', b"") for event in replay(reply, {})]


async def test_the_consensus_is_served_with_its_own_id(start, upstream):
    samples = [response(text) for text in ("Lyon.", *PARIS)]
    upstream.script(*samples)
    reply = await (await start(FULL)).sdk.responses.with_raw_response.create(**ASKED, previous_response_id="resp_0")
    served = reply.parse()
    assert (served.id, served.output_text) in [
        (sample["id"], text) for sample, text in zip(samples[1:], PARIS, strict=True)
    ]
    assert (reply.headers["x-reliability-agreed"], served.usage.input_tokens) == ("4/5", 11)
    assert served.reliability["usage"] == {"calls": 5, "prompt_tokens": 55, "completion_tokens": 35, **UNPRICED}
    assert {(seen.path, seen.body["previous_response_id"]) for seen in upstream.seen} == {("/v1/responses", "resp_0")}


async def test_a_stream_has_the_formats_events_in_order(start, upstream):
    call = {"id": "fc_1", "type": "function_call", "call_id": "c", "name": "f", "arguments": "{}"}
    upstream.script(response("Paris", items=[call]))
    async with (await start()).sdk.responses.stream(**ASKED) as events:
        received = [event async for event in events]
        final = await events.get_final_response()
    assert [event.type.removeprefix("response.") for event in received] == [
        *("created", "in_progress", "output_item.added", "function_call_arguments.delta"),
        *("function_call_arguments.done", "output_item.done", "output_item.added", "content_part.added"),
        *("output_text.delta", "output_text.done", "content_part.done", "output_item.done", "completed"),
    ]
    assert [event.sequence_number for event in received] == list(range(13))
    assert (final.output_text, final.reliability["verdict"]) == ("Paris", "pass")


@pytest.mark.parametrize("late", [False, True])
async def test_a_streamed_block_raises_before_or_after_the_200(start, upstream, late):
    thought = asyncio.Event()
    upstream.script(*(after(thought if late else 0, response(year)) for year in YEARS))
    gateway = await start(FULL, keepalive_s=0.02 if late else 60)

    async def read():
        events = await gateway.sdk.responses.create(**{**ASKED, "input": "When?"}, stream=True)
        thought.set()
        return [event async for event in events]

    with pytest.raises(openai.APIError) as raised:
        await read()
    assert (raised.value.code, isinstance(raised.value, openai.APIStatusError)) == ("reliability_blocked", not late)


class Year(BaseModel):
    year: int


async def test_a_refusal_block_suits_plain_and_structured_callers(start, upstream):
    gateway = await start({**FULL, "on_block": "refusal", "refusal_message": "No."})
    samples = [response(f'{{"year": {year}}}') for year in range(1901, 1906)]
    upstream.script(*samples)
    async with gateway.sdk.responses.stream(**ASKED) as events:
        plain = await events.get_final_response()
    parsed = await gateway.sdk.responses.parse(**ASKED, text_format=Year)
    assert (plain.output_text, plain.reliability["verdict"]) == ("No.", "block")
    assert (parsed.output_parsed, parsed.output[0].content[0].refusal) == (None, "No.")
    assert plain.id not in [sample["id"] for sample in samples]


@pytest.mark.parametrize(
    "fields",
    [
        {"conversation": "conv_1"},
        {"background": True},
        {"prompt": {"id": "pmpt_1"}},
        {"tools": [{"type": "function", "name": "f"}, {"type": "mcp", "server_label": "s"}]},
        {"tools": [{"type": "a_tool_of_the_future"}]},
    ],
    ids=str,
)
async def test_side_effects_are_forwarded_once(start, upstream, fields):
    upstream.script(response(status="queued"))
    reply = await (await start(FULL)).send("POST", "/v1/responses", json={"input": "x", "store": False, **fields})
    assert (len(upstream.seen), reply.body["status"], reply.report["verdict"]) == (1, "queued", "unverified")
    assert reply.headers["x-reliability-cache"] == "bypass"


@pytest.mark.parametrize(("fields", "again"), [({}, "bypass"), ({"store": False}, "hit")])
async def test_a_stored_response_is_never_cached(start, upstream, fields, again):
    upstream.script(response("Paris"))
    gateway = await start()
    replies = [await gateway.send("POST", "/v1/responses", json={"input": "x", **fields}) for _ in range(2)]
    assert replies[1].headers["x-reliability-cache"] == again


async def test_failed_and_incomplete_responses_do_not_win(start, upstream):
    failed = response("Lyon", status="failed", error={"code": "server_error", "message": "x"})
    upstream.script(response("Paris", status="incomplete"), failed, response("Paris"))
    served = await (await start({"mode": "full", "runs": 3})).sdk.responses.create(**ASKED)
    assert (served.status, served.reliability["agreed"]) == ("completed", "2/2")


@pytest.mark.parametrize(("policy", "verdict"), [({"stream": "live"}, "pass"), ({"mode": "off"}, "unverified")])
async def test_a_relayed_stream_ends_with_its_verdict(start, upstream, policy, verdict):
    seen_by_client = asyncio.Event()
    first, *rest = events_of(response("Paris"))
    upstream.script(stream(first, seen_by_client, *rest), response("Paris"))
    async with asyncio.timeout(20), (await start(policy)).sdk.responses.stream(**ASKED) as events:
        async for _ in events:
            seen_by_client.set()
        final = await events.get_final_response()
    assert (final.output_text, final.reliability["verdict"]) == ("Paris", verdict)


@pytest.mark.parametrize(("ending", "said"), [([], "ended before"), ([{"type": "error", "message": "broke"}], "broke")])
async def test_a_relayed_stream_that_fails_raises(start, upstream, ending, said):
    upstream.script(stream(*events_of(response("The dose is"))[:-1], *ending))
    events = await (await start({"mode": "off"})).sdk.responses.create(**ASKED, stream=True)
    with pytest.raises(openai.APIError, match=said):
        _ = [event async for event in events]


@pytest.mark.parametrize("before", [{}, {"previous_response_id": "resp_0"}])
async def test_a_conversation_goes_on_after_a_refusal(start, upstream, before):
    gateway = await start({**FULL, "on_block": "refusal"})
    upstream.script(*map(response, YEARS))
    refused = await gateway.sdk.responses.create(**{**ASKED, "input": "When?"}, **before)
    await gateway.sdk.responses.create(**ASKED, previous_response_id=refused.id)
    assert refused.reliability["verdict"] == "block"
    assert upstream.seen[-1].body.get("previous_response_id") == before.get("previous_response_id")

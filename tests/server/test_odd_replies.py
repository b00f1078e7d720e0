"""Replies with images, odd endings or odd streams reach the client whole, and never pass unread."""

import openai
import pytest
from aiohttp import web

from gateway.wire.apis.responses_stream import replay
from tests.support.gateway import YEARS
from tests.support.upstream import DONE, chunk, completion, respond, response, stream


def picture(name, caption=None):
    return completion(caption, images=[{"type": "image_url", "image_url": {"url": f"data:image/png;base64,{name}"}}])


def only_streams(reply, message="Streaming is required for a request this long."):
    async def provider(request):
        if (await request.json()).get("stream"):
            return await respond(request, reply)
        return web.json_response({"error": {"message": message}}, status=400)

    return provider


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    "replies", [[picture("own"), "I can only describe it."], [picture("own", "A cat."), picture("other", "A cat.")]]
)
async def test_the_client_gets_its_image_and_no_pass(start, upstream, replies, streamed):
    upstream.script(*replies)
    reply = await (await start({"mode": "full"})).ask("Draw a cat.", stream=streamed)
    assert ("base64,own" in reply.text, reply.report["verdict"]) == (True, "unverified")


async def test_a_generated_image_in_a_response_is_not_compared_by_its_caption(start, upstream):
    upstream.script(*(response("A cat.", items=[{"type": "image_generation_call", "result": it}]) for it in "ab"))
    served = await (await start()).sdk.responses.create(model="m", input="Draw.", store=False, extra_body={"seed": 7})
    assert (served.output[0].result, served.reliability["verdict"]) == ("a", "unverified")


@pytest.mark.parametrize(
    "ending", ["MALFORMED_FUNCTION_CALL", "function_call_filter: MALFORMED_FUNCTION_CALL", "abort"]
)
async def test_an_answer_that_ended_in_a_fault_has_no_vote(start, upstream, ending):
    gateway = await start({"mode": "full", "runs": 3})
    upstream.script(completion("Let me check.", ending))
    assert (await gateway.ask()).report["verdict"] == "unverified"
    upstream.script(completion("Paris", ending), "Paris")
    reply = await gateway.ask()
    assert (reply.body["choices"][0]["finish_reason"], reply.report["agreed"]) == ("stop", "2/2")


async def test_a_request_that_is_refused_unless_streamed_is_verified_over_streams(start, upstream):
    upstream.script(only_streams("It is Paris."))
    assert (await (await start()).ask(stream=True)).report["verdict"] == "pass"


async def test_a_stream_with_no_finish_reason_is_a_failed_sample(start, upstream):
    upstream.script(only_streams(stream(chunk({"content": "The steps are: first, unplug the"}), DONE)))
    reply = await (await start()).ask(stream=True)
    assert (reply.status, reply.body["error"]["code"]) == (502, "upstream_invalid_reply")


def ending_empty(*left_out):
    whole = response("Paris")
    *events, _ = (event for event in replay(whole, {}) if event.name.decode() not in left_out)
    return stream(
        *(event.encode() for event in events), {"type": "response.completed", "response": {**whole, "output": []}}
    )


@pytest.mark.parametrize("policy", [{}, {"stream": "live"}])
async def test_items_that_were_streamed_count_though_the_last_event_has_none(start, upstream, policy):
    upstream.script(only_streams(ending_empty(), "Stream must be set to true"))
    async with (await start(policy)).sdk.responses.stream(model="m", input="Capital?", store=False) as events:
        final = await events.get_final_response()
    assert (final.output_text, final.reliability["verdict"]) == ("Paris", "pass")


async def test_items_that_never_came_whole_are_an_error_and_not_an_empty_answer(start, upstream):
    upstream.script(ending_empty("response.output_item.done"))
    sdk = (await start()).sdk.with_options(max_retries=0)
    with pytest.raises(openai.InternalServerError):
        await sdk.responses.create(model="m", input="Capital?", store=False, stream=True)


@pytest.mark.parametrize("on_block", ["error", "refusal"])
async def test_a_block_keeps_the_upstreams_rate_limit_headers(start, upstream, on_block):
    years = iter(YEARS)

    async def provider(request):
        return web.json_response(completion(next(years)), headers={"x-ratelimit-remaining-tokens": "9", "etag": "e"})

    upstream.script(provider)
    reply = await (await start({"on_block": on_block})).ask("When?")
    assert (reply.report["verdict"], reply.headers["x-ratelimit-remaining-tokens"]) == ("block", "9")
    assert "etag" not in reply.headers

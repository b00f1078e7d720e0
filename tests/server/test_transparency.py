"""What works directly works through the gateway."""

import asyncio
import gzip
import json
import zlib

import brotli
import openai
import pytest
from aiohttp import web
from pydantic import BaseModel

from tests.support.gateway import QUESTION, YEARS, request
from tests.support.upstream import DONE, chunk, completion, error, respond, response, stream


async def test_every_sample_carries_the_messages_as_sent_and_unknown_fields_come_back(start, upstream):
    call = {"id": "c", "type": "function", "function": {"name": "f", "arguments": "{}"}}
    media = [
        {"type": "text", "text": "cut \ud83d"},
        {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 3_000_000}},
        {"type": "input_audio", "input_audio": {"data": "B" * 500_000, "format": "wav"}},
    ]
    history = [
        {"role": "user", "content": media},
        {"role": "assistant", "content": None, "tool_calls": [call], "reasoning_content": "hm"},
        {"role": "tool", "tool_call_id": "c", "content": "ok"},
    ]
    answer = completion("Paris \ud83d", reasoning="because", vendor={"n": 2**70}) | {"timings": {"ms": 1.5}}
    upstream.script(answer)
    reply = await (await start({"runs": 3})).ask(messages=history, vendor_field=[1], logprobs=True)
    assert [(seen.body["messages"], seen.body["vendor_field"]) for seen in upstream.seen] == [(history, [1])] * 3
    assert reply.body == {**answer, "reliability": reply.report}
    assert reply.report["verdict"] == "pass"


async def test_reasoning_fields_do_not_vote(start, upstream):
    upstream.script(completion("Paris", reasoning_content="In 1901, Lyon."), completion("Paris", reasoning="No: 1911."))
    assert (await (await start()).ask()).report["score"] == 1.0


class City(BaseModel):
    name: str


async def test_structured_output_parses_served_or_refused(start, upstream):
    gateway = await start({"mode": "full", "runs": 2, "on_block": "refusal"})
    upstream.script('{"name": "Paris"}', '{ "name":"Paris" }')
    served = await gateway.sdk.chat.completions.parse(**request(response_format=City))
    upstream.script('{"name": "Paris"}', '{"name": "Lyon"}')
    refused = await gateway.sdk.chat.completions.parse(**request("Which city?", response_format=City))
    assert served.choices[0].message.parsed == City(name="Paris")
    assert (refused.choices[0].message.parsed, refused.reliability["fields"]) == (None, ["name"])


async def test_several_choices_are_relayed_as_they_come(start, upstream):
    seen_by_client = asyncio.Event()

    def second(delta, reason=None):
        return chunk(None) | {"choices": [{"index": 1, "delta": delta, "finish_reason": reason}]}

    opening = {"role": "assistant", "content": "a"}
    upstream.script(stream(chunk(opening, "stop"), second(opening), seen_by_client, second({}, "stop"), DONE))
    received = []
    async with asyncio.timeout(20):
        async for part in await (await start()).sdk.chat.completions.create(**request(n=2, stream=True)):
            received.append(part.choices[0].index)
            if len(received) == 2:
                seen_by_client.set()
    assert (received, len(upstream.seen)) == ([0, 1, 1], 1)


async def test_an_upstream_that_refuses_temperature_and_stream_options_gives_a_score(start, upstream):
    async def strict(incoming):
        refused = {"temperature", "stream_options", "n"} & (await incoming.json()).keys()
        return await error(400, param=refused.pop())(incoming) if refused else web.json_response(completion("Paris"))

    upstream.script(strict)
    assert (await (await start()).ask(stream=True, stream_options={"include_usage": True})).report["score"] == 1.0


async def test_usage_is_one_samples_and_the_spend_is_apart(start, upstream):
    upstream.script(completion("Paris") | {"usage": {"prompt_tokens": 30_000, "completion_tokens": 1}})
    reply = await (await start({"mode": "full"})).ask()
    assert (reply.body["usage"]["prompt_tokens"], reply.report["usage"]["prompt_tokens"]) == (30_000, 150_000)


@pytest.mark.parametrize(
    ("name", "compress"), [("gzip", gzip.compress), ("deflate", zlib.compress), ("br", brotli.compress)]
)
@pytest.mark.parametrize("path", ["/v1/chat/completions", "/v1/embeddings"])
async def test_bodies_may_be_compressed_both_ways(start, upstream, name, compress, path):
    async def compressed(incoming):
        headers = {"content-encoding": name, "content-type": "application/json"}
        return web.Response(body=compress(json.dumps(completion("Paris")).encode()), headers=headers)

    upstream.script(compressed)
    headers = {"content-encoding": name, "content-type": "application/json"}
    reply = await (await start()).send("POST", path, data=compress(json.dumps(request()).encode()), headers=headers)
    assert (reply.answer, upstream.seen[0].body["messages"][0]["content"]) == ("Paris", QUESTION)
    assert "content-encoding" not in upstream.seen[0].headers


async def test_an_upload_is_forwarded_whole_to_its_models_upstream(start, upstream):
    audio = bytes(range(256)) * 12_000
    upstream.script({"text": "hello"})
    gateway = await start(upstreams=[{"models": "whisper*", "url": upstream.url}, {"url": upstream.url + "/other"}])
    heard = await gateway.sdk.audio.transcriptions.create(model="whisper-1", file=("a.wav", audio))
    (seen,) = upstream.seen
    assert (heard.text, seen.path, audio in seen.raw) == ("hello", "/v1/audio/transcriptions", True)
    assert seen.headers["content-type"].partition("boundary=")[2].encode() in seen.raw


@pytest.mark.parametrize(
    ("base", "held", "chat", "credential"),
    [
        ("/openai/v1", {}, "/openai/deployments/dep/chat/completions", {"api-key": "az"}),
        ("", {"api_key": "held"}, "/openai/deployments/dep/chat/completions", {"api-key": "held"}),
        ("/v1", {}, "/v1/chat/completions", {"api-key": "az", "authorization": "Bearer az"}),
    ],
)
async def test_azure_paths(start, upstream, base, held, chat, credential):
    gateway = await start(upstreams=[{"models": "dep", "url": upstream.url.removesuffix("/v1") + base, **held}])
    async with openai.AsyncAzureOpenAI(azure_endpoint=gateway.url, api_key="az", api_version="2025-01-01") as sdk:
        served = await sdk.chat.completions.create(**request(model="dep"))
        upstream.script(response("Paris"))
        answered = await sdk.responses.create(model="dep", input="x")
    assert (served.reliability["verdict"], answered.reliability["verdict"]) == ("pass", "pass")
    paths = [chat, "/v1/responses" if base == "/v1" else "/openai/responses"]
    assert [seen.path for seen in upstream.seen[::2]] == [f"{path}?api-version=2025-01-01" for path in paths]
    assert credential.items() <= upstream.seen[0].headers.items()
    assert held == {} or "az" not in json.dumps(upstream.seen[0].headers)


async def test_azures_filter_chunks_are_relayed(start, upstream):
    filtered = {"id": "", "object": "", "created": 0, "model": "", "choices": [], "prompt_filter_results": []}
    late = {**filtered, "choices": [{"index": 0, "finish_reason": None, "content_filter_results": {}}]}
    upstream.script(stream(filtered, chunk({"role": "assistant", "content": "Paris"}, "stop"), late, DONE), "Paris")
    reply = await (await start({"stream": "live"})).ask(stream=True)
    assert (reply.events[0], reply.events[2], reply.report["verdict"]) == (filtered, late, "pass")


async def test_a_very_long_event_is_relayed(start, upstream):
    upstream.script(stream(chunk({"role": "assistant", "content": "x" * 2**20}, "stop"), DONE))
    assert (
        len((await (await start({"mode": "off"})).ask(stream=True)).events[0]["choices"][0]["delta"]["content"])
        == 2**20
    )


async def test_headers_of_one_hop_stay_there_and_cookies_are_not_kept(start, upstream):
    async def with_headers(incoming):
        headers = {"set-cookie": "s=1", "x-ratelimit-remaining-requests": "5", "x-long": "v" * 8000}
        return web.json_response(completion("Paris"), headers=headers)

    upstream.script(with_headers)
    gateway = await start({"mode": "off"}, upstreams=[{"url": upstream.url.replace("127.0.0.1", "localhost")}])
    sent = {"Connection": "x-hop", "X-Hop": "1", "TE": "trailers", "Proxy-Authorization": "p", "OpenAI-Beta": "b"}
    replies = [await gateway.ask(headers=sent) for _ in range(2)]
    assert not {"x-hop", "te", "proxy-authorization", "cookie"} & upstream.seen[1].headers.keys()
    assert (upstream.seen[1].headers["openai-beta"], replies[0].headers["x-ratelimit-remaining-requests"]) == ("b", "5")


async def test_a_redirect_is_the_clients_to_follow(start, upstream):
    upstream.script(error(307, headers={"location": upstream.url + "/elsewhere"}))
    reply = await (await start({"mode": "off"})).send(
        "POST", "/v1/chat/completions", json=request(), allow_redirects=False
    )
    assert (reply.status, len(upstream.seen)) == (307, 1)


async def test_no_pool_limits_the_calls_in_flight(start, upstream):
    everyone = asyncio.Barrier(300)

    async def together(incoming):
        await everyone.wait()
        return web.json_response(completion("Paris"))

    upstream.script(together)
    gateway = await start({"mode": "full", "deadline_s": 30})
    replies = await asyncio.gather(*(gateway.ask(f"question {number}") for number in range(60)))
    assert {reply.report["agreed"] for reply in replies} == {"5/5"}


async def test_a_model_that_only_streams_is_verified(start, upstream):
    async def only_streams(incoming):
        streamed = (await incoming.json()).get("stream")
        return await (respond(incoming, "Paris") if streamed else error(400, param="stream")(incoming))

    upstream.script(only_streams)
    reply = await (await start()).ask(stream=True)
    assert (reply.report["agreed"], reply.headers["x-accel-buffering"]) == ("2/2", "no")


async def test_a_long_token_in_a_header_passes(start, upstream):
    token = "Bearer " + "t" * 20_000
    assert (await (await start()).ask(headers={"Authorization": token})).status == 200
    assert upstream.seen[0].headers["authorization"] == token


async def test_a_long_context_does_not_hide_a_conflict(start, upstream):
    upstream.script(*YEARS)
    reply = await (await start({"mode": "full"})).ask("The archive holds many letters. " * 130 + "When was it signed?")
    assert (reply.status, reply.report["agreed"]) == (422, "1/5")

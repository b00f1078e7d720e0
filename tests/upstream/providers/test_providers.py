import asyncio
import json
import ssl
import subprocess
import sys

import openai
import pytest
import trustme
from aiohttp import web

from gateway.upstream.providers import transport
from tests.support.gateway import PARIS, QUESTION, YEARS, eventually, free_port
from tests.support.providers import ANTHROPIC, BEDROCK, GEMINI, KEY, Thought
from tests.support.upstream import hang, run_upstream, stream

# litellm's types cause it, and pytest discards the gateway's own filter after each test.
pytestmark = [
    pytest.mark.filterwarnings("ignore:.*using the `ReadOnly` qualifier"),
    pytest.mark.usefixtures("litellm_loaded"),
]

ASKED = [{"role": "user", "content": QUESTION}]
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = {"name": "weather", "parameters": CITY}
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
ONCE = {"mode": "off"}
LIVE = {"stream": "live"}


@pytest.fixture(params=[ANTHROPIC, GEMINI], ids=lambda api: api.provider)
def api(request):
    return request.param


@pytest.fixture
def serve(start, upstream, api):
    async def serve_replies(*replies, policy=None, **settings):
        upstream.script(replies[0], *replies)
        return await start(policy, upstreams=[api.upstream(upstream, **settings)])

    return serve_replies


@pytest.fixture
async def elsewhere():
    async with run_upstream() as server:
        yield server


async def ask(gateway, api, **fields):
    return await gateway.send("POST", "/v1/chat/completions", json={"model": api.model, "messages": ASKED, **fields})


async def complete(gateway, api, streamed, **fields):
    fields = {"model": api.model, "messages": ASKED, **fields}
    if not streamed:
        return await gateway.sdk.chat.completions.create(**fields)
    async with gateway.sdk.chat.completions.stream(**fields, stream_options={"include_usage": True}) as events:
        return await events.get_final_completion()


def test_litellm_is_not_imported_with_the_gateway():
    code = "import sys, gateway.upstream.routing; sys.exit('litellm' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


async def test_agreeing_samples_pass_and_carry_only_the_held_key(serve, api, upstream):
    gateway = await serve(*map(api.says, PARIS), headers={"X-Team": "blue"})
    answer = await complete(gateway, api, False)
    assert answer.choices[0].message.content in PARIS
    assert answer.reliability["verdict"] == "pass"
    assert (answer.usage.prompt_tokens, answer.usage.completion_tokens) == (11, 7)
    assert len(upstream.seen) > 1
    for seen in upstream.seen:
        assert (seen.path, seen.headers[api.key_header], seen.headers["x-team"]) == (api.path, KEY, "blue")
        assert "sk-client" not in str(seen)


async def test_disagreeing_samples_are_blocked(serve, api):
    gateway = await serve(*map(api.says, YEARS))
    with pytest.raises(openai.UnprocessableEntityError, match="withheld"):
        await complete(gateway, api, False, messages=[{"role": "user", "content": "When was the treaty signed?"}])


@pytest.mark.parametrize("streamed", [False, True])
async def test_tool_conversation_with_parallel_calls(serve, api, upstream, streamed):
    cities = [{"city": "Paris"}, {"city": "Rome"}]
    gateway = await serve(api.says(*(("weather", city) for city in cities)), policy=LIVE)
    tools = [{"type": "function", "function": WEATHER | {"strict": True}}]
    choice = (await complete(gateway, api, streamed, tools=tools)).choices[0]
    calls = choice.message.tool_calls
    assert choice.finish_reason == "tool_calls"
    assert [(call.function.name, json.loads(call.function.arguments)) for call in calls] == [
        ("weather", city) for city in cities
    ]

    upstream.script(api.says("Paris is dry and Rome is wet."))
    results = [
        {"role": "tool", "tool_call_id": call.id, "content": text}
        for call, text in zip(calls, ["dry", "wet"], strict=True)
    ]
    history = [*ASKED, choice.message.model_dump(exclude_none=True), *results]
    answer = await complete(gateway, api, streamed, tools=tools, messages=history)
    assert answer.choices[0].message.content == "Paris is dry and Rome is wet."
    assert api.tool_results(upstream.seen[-1].body) == ["dry", "wet"]


@pytest.mark.parametrize("streamed", [False, True])
async def test_reasoning_and_usage_survive(serve, api, streamed):
    gateway = await serve(api.says(Thought("France, so Paris."), "Paris."), policy=LIVE)
    answer = await complete(gateway, api, streamed, reasoning_effort="low")
    message = answer.choices[0].message
    assert (message.role, message.content, message.reasoning_content) == ("assistant", "Paris.", "France, so Paris.")
    assert answer.usage.total_tokens == 18
    if api is ANTHROPIC:
        assert message.thinking_blocks == [
            {"type": "thinking", "thinking": "France, so Paris.", "signature": "c2lnbmVk"}
        ]


async def test_inline_image_and_schema_reach_the_provider(serve, api, upstream):
    gateway = await serve(api.says('{"city": "Paris"}'), policy=ONCE)
    image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PIXEL}"}}
    messages = [{"role": "user", "content": [{"type": "text", "text": "Is this https://example.com?"}, image]}]
    schema = {"type": "json_schema", "json_schema": {"name": "place", "schema": CITY}}
    reply = await ask(gateway, api, messages=messages, response_format=schema, n=1, store=False, presence_penalty=0)
    assert json.loads(reply.answer) == {"city": "Paris"}
    assert PIXEL.encode() in upstream.seen[0].raw
    assert b'"city"' in upstream.seen[0].raw


async def test_live_stream_arrives_before_the_provider_ends(serve, api):
    release = asyncio.Event()
    gateway = await serve(api.says("It is Paris.", before_end=release), policy=LIVE)
    chunks = []
    async for chunk in await gateway.sdk.chat.completions.create(model=api.model, messages=ASKED, stream=True):
        chunks.append(chunk)
        release.set()
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == "It is Paris."
    assert chunks[-1].reliability["verdict"] == "pass"


@pytest.mark.parametrize("policy", [None, ONCE], ids=["verified", "relayed"])
async def test_responses_api(serve, api, policy):
    gateway = await serve(api.says("It is Paris."), policy=policy)
    whole = await gateway.sdk.responses.create(model=api.model, input=QUESTION)
    async with gateway.sdk.responses.stream(model=api.model, input=QUESTION, instructions="Be brief.") as events:
        streamed = await events.get_final_response()
    for response in (whole, streamed):
        assert (response.output_text, response.usage.total_tokens) == ("It is Paris.", 18)
        assert response.reliability["verdict"] == ("unverified" if policy else "pass")


async def test_responses_tool_conversation(serve, api, upstream):
    gateway = await serve(api.says(("weather", {"city": "Paris"})))
    asked = {"model": api.model, "tools": [{"type": "function", **WEATHER}]}
    first = await gateway.sdk.responses.create(input=ASKED, **asked)
    (call,) = (item for item in first.output if item.type == "function_call")
    upstream.script(api.says("It is dry."))
    result = {"type": "function_call_output", "call_id": call.call_id, "output": "dry"}
    second = await gateway.sdk.responses.create(input=[*ASKED, *first.output, result], **asked)
    assert second.output_text == "It is dry."
    assert api.tool_results(upstream.seen[-1].body) == ["dry"]


@pytest.mark.parametrize("api", [GEMINI])
async def test_embeddings(serve, api):
    gateway = await serve({"embeddings": [{"values": [0.5, -1.0]}, {"values": [0.25, 2.0]}]})
    for asked in ({}, {"encoding_format": "float"}):
        reply = await gateway.sdk.embeddings.create(model="gemini-embedding-001", input=["a", "b"], **asked)
        assert [item.embedding for item in reply.data] == [[0.5, -1.0], [0.25, 2.0]]
    with pytest.raises(openai.BadRequestError, match="stored file"):
        await gateway.sdk.embeddings.create(model="gemini-embedding-001", input="files/abc")


async def test_other_routes_are_not_found(serve, api, upstream):
    reply = await (await serve(api.says("Paris."))).send("GET", "/v1/models")
    assert (reply.status, reply.body["error"]["code"], upstream.seen) == (404, "unsupported_route", [])


@pytest.mark.parametrize("streamed", [False, True])
async def test_rate_limit_keeps_its_wait_and_is_tried_once(serve, api, upstream, streamed):
    gateway = await serve(api.fails(429, "Slow down.", {"retry-after": "7"}), policy=ONCE)
    reply = await ask(gateway, api, stream=streamed)
    assert (reply.status, reply.headers["retry-after"], reply.body["error"]["message"]) == (429, "7", "Slow down.")
    assert len(upstream.seen) == 1


async def test_each_failed_sample_is_one_attempt(serve, api, upstream):
    gateway = await serve(api.fails(500, "Broken."), policy={"mode": "full", "runs": 3})
    assert (await ask(gateway, api)).status == 500
    assert len(upstream.seen) == 3


@pytest.mark.parametrize("api", [GEMINI])
async def test_wait_in_googles_error_body_becomes_a_header(serve, api):
    async def exhausted(request):
        return web.json_response([{"error": {"message": "Quota.", "details": [{"retryDelay": "6.5s"}]}}], status=429)

    reply = await ask(await serve(exhausted, policy=ONCE), api)
    assert (reply.status, reply.headers["retry-after"], reply.body["error"]["message"]) == (429, "7", "Quota.")


@pytest.mark.parametrize("configured", [KEY, None], ids=["from settings", "from the environment"])
async def test_rejected_key_is_never_shown(serve, api, configured, monkeypatch, capfd, caplog):
    monkeypatch.setenv(f"{api.provider.upper()}_API_KEY", KEY)
    gateway = await serve(api.fails(401, f"Bad key {KEY}."), api_key=configured)
    with pytest.raises(openai.AuthenticationError) as raised:
        await complete(gateway, api, False)
    assert raised.value.body["message"] == "Bad key [redacted]."
    assert tuple(capfd.readouterr()) == ("", "")
    assert KEY not in caplog.text
    assert QUESTION not in caplog.text


async def test_unusable_requests_get_a_400(serve, api, upstream):
    gateway = await serve(api.says("Paris."), policy=ONCE)
    unsupported = await ask(gateway, api, logit_bias={"1": 1})
    assert (unsupported.status, unsupported.body["error"]["code"]) == (400, "unsupported_parameter")
    assert "logit_bias" in unsupported.body["error"]["message"]
    malformed = await ask(gateway, api, tools=[{"type": "function", "function": 3}])
    assert malformed.status == 400
    assert "Traceback" not in malformed.text
    assert not upstream.seen


async def test_a_request_cannot_steer_the_call(serve, api, upstream, elsewhere):
    gateway = await serve(api.says("Paris."), policy=ONCE)
    there = elsewhere.url
    controls = {
        "api_base": there,
        "base_url": there,
        "api_key": "sk-other",
        "custom_llm_provider": "openai",
        "fallbacks": [{"model": "openai/m", "api_base": there}],
        "mock_response": "Lyon.",
        "extra_headers": {api.key_header: "sk-other"},
        "extra_body": {"api_base": there},
        "aws_bedrock_runtime_endpoint": there,
        "vertex_location": "elsewhere",
        "tools": [{"type": "mcp", "server_url": there}],
    }
    models = ["openai/m", "../m", "m?key=1", "m#", "m%2Fx", "arn:aws:bedrock:x", "replicate-m", "ft:davinci-002:x"]
    for name, value in [*controls.items(), *(("model", model) for model in models)]:
        for path, content in [("chat/completions", "messages"), ("responses", "input"), ("embeddings", "input")]:
            reply = await gateway.send("POST", f"/v1/{path}", json={"model": api.model, content: ASKED, name: value})
            assert (reply.status, reply.body["error"]["param"]) == (400, name), (path, value)
    assert upstream.seen == elsewhere.seen == []

    body = {"model": f"{api.provider}/{api.model}", "messages": ASKED, "metadata": {"api_base": there}}
    await gateway.send("POST", "/v1/chat/completions?key=sk-other", json=body, headers={api.key_header: "sk-other"})
    assert [(seen.path, seen.headers[api.key_header]) for seen in upstream.seen] == [(api.path, KEY)]


async def test_linked_media_is_refused_and_not_fetched(serve, api, upstream, elsewhere):
    gateway = await serve(api.says("Paris."))
    link = f"{elsewhere.url}/a.pdf"
    for path, content, part in [
        ("chat/completions", "messages", {"type": "image_url", "image_url": {"url": link}}),
        ("chat/completions", "messages", {"type": "image_url", "image_url": link}),
        ("chat/completions", "messages", {"type": "file", "file": {"file_id": link}}),
        ("chat/completions", "messages", {"type": "document", "source": {"type": "url", "url": link}}),
        ("responses", "input", {"type": "input_file", "file_url": link}),
    ]:
        body = {"model": api.model, content: [{"role": "user", "content": [part]}]}
        reply = await gateway.send("POST", f"/v1/{path}", json=body)
        assert (reply.status, reply.body["error"]["param"]) == (400, content)
    assert upstream.seen == elsewhere.seen == []


async def test_cut_stream_does_not_end_as_if_whole(serve, api):
    gateway = await serve(api.says("It is Par", cut=True), policy=ONCE)
    chat = await ask(gateway, api, stream=True)
    response = await gateway.send("POST", "/v1/responses", json={"model": api.model, "input": "Hi", "stream": True})
    for reply in (chat, response):
        assert "ended before" in reply.events[-1]["error"]["message"]
    assert '"stop"' not in chat.text
    assert "response.completed" not in response.text


async def test_connection_faults(serve, api, monkeypatch):
    monkeypatch.setattr(transport, "MAX_REPLY_BYTES", 1000)
    for reply, settings, expected in [
        (hang(), {"timeout_s": 0.05}, (504, "upstream_timeout")),
        (hang(), {"url": f"http://127.0.0.1:{free_port()}"}, (502, "upstream_unreachable")),
        (stream(b"<html>"), {}, (502, "upstream_invalid_reply")),
        (stream(b" " * 2000, asyncio.Event()), {}, (502, "upstream_invalid_reply")),
    ]:
        failed = await ask(await serve(reply, policy=ONCE, **settings), api)
        assert (failed.status, failed.body["error"]["code"]) == expected


async def test_client_leaving_closes_the_providers_connection(serve, api, upstream):
    gateway = await serve(hang(), policy=ONCE)
    waiting = asyncio.create_task(ask(gateway, api))
    await eventually(lambda: upstream.seen)
    waiting.cancel()
    await eventually(lambda: upstream.seen[0].cancelled)

    upstream.script(api.says("It is Paris.", before_end=asyncio.Event()))
    async with await gateway.sdk.chat.completions.create(model=api.model, messages=ASKED, stream=True) as chunks:
        await anext(chunks)
    await eventually(lambda: upstream.seen[1].cancelled)
    assert not any(seen.finished for seen in upstream.seen)


async def test_models_are_routed_between_a_provider_and_a_plain_upstream(start, upstream, elsewhere):
    elsewhere.script(ANTHROPIC.says("From Anthropic."))
    upstream.script("From the other.")
    gateway = await start(ONCE, upstreams=[ANTHROPIC.upstream(elsewhere, models=["claude-*"]), {"url": upstream.url}])
    assert (await ask(gateway, ANTHROPIC)).answer == "From Anthropic."
    assert (await gateway.ask()).answer == "From the other."
    assert [seen.headers["authorization"] for seen in upstream.seen] == ["Bearer sk-client"]


@pytest.mark.parametrize("provider", ["openai", "groq", "mistral"])
async def test_provider_that_speaks_openais_format(start, upstream, provider):
    settings = {"provider": provider, "url": upstream.url, "api_key": KEY, "headers": {"X-Team": "blue"}}
    gateway = await start(ONCE, upstreams=[settings])
    assert (await gateway.ask()).answer == "Paris"
    assert [(seen.headers["authorization"], seen.headers["x-team"]) for seen in upstream.seen] == [
        (f"Bearer {KEY}", "blue")
    ]


async def test_bedrock_call_is_signed(start, upstream):
    upstream.script(BEDROCK.says("Paris."))
    gateway = await start(ONCE, upstreams=[BEDROCK.upstream(upstream)])
    answer = await gateway.sdk.chat.completions.create(model="amazon.nova-pro-v1:0", messages=ASKED)
    assert answer.choices[0].message.content == "Paris."
    (seen,) = upstream.seen
    assert seen.path == "/model/amazon.nova-pro-v1%3A0/converse"
    assert seen.headers["authorization"].startswith("AWS4-HMAC-SHA256 Credential=AKIDLOCAL/")


async def test_private_certificate_authority(start, tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    async with run_upstream(context) as server:
        server.script(ANTHROPIC.says("Paris."))
        trusting = await start(ONCE, upstreams=[ANTHROPIC.upstream(server, ca_file=tmp_path / "ca.pem")])
        assert (await ask(trusting, ANTHROPIC)).answer == "Paris."
        assert (await ask(await start(ONCE, upstreams=[ANTHROPIC.upstream(server)]), ANTHROPIC)).status == 502


@pytest.mark.parametrize("api", [ANTHROPIC])
async def test_company_proxy(serve, api, upstream, elsewhere, monkeypatch):
    elsewhere.script(api.says("By proxy."))
    monkeypatch.setenv("http_proxy", elsewhere.url.removesuffix("/v1"))
    for exempt, expected in [("example.com", "By proxy."), ("127.0.0.1", "Direct.")]:
        gateway = await serve(api.says("Direct."), policy=ONCE)
        monkeypatch.setenv("no_proxy", exempt)
        assert (await ask(gateway, api)).answer == expected

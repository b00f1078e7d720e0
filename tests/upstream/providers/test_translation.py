"""What litellm would change or lose between the client and the provider."""

import openai
import pytest

from tests.support.gateway import QUESTION
from tests.support.providers import ANTHROPIC, BEDROCK, GEMINI, Image
from tests.support.upstream import completion

# litellm's types cause it, and pytest discards the gateway's own filter after each test.
pytestmark = [
    pytest.mark.filterwarnings("ignore:.*using the `ReadOnly` qualifier"),
    pytest.mark.usefixtures("litellm_loaded"),
]

ASKED = [{"role": "user", "content": QUESTION}]
TOOLS = [{"type": "function", "function": {"name": "weather", "parameters": {"type": "object", "properties": {}}}}]
CALL = ("weather", {"city": "Paris"})
WAYS = [(route, streamed) for route in ("chat/completions", "responses") for streamed in (False, True)]
BEDROCK_CLAUDE = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
JSON_OBJECT = {"type": "json_object"}


def named(value):
    return getattr(value, "provider", None)


@pytest.fixture
def serve(start, upstream):
    async def serve_provider(api, *replies, policy=None):
        upstream.script(*replies or [api.says("Paris.")])
        return await start(policy or {"mode": "off"}, upstreams=[api.upstream(upstream)])

    return serve_provider


async def ask(gateway, api, route="chat/completions", streamed=False, **fields):
    body = {"model": api.model, "input" if route == "responses" else "messages": ASKED, "stream": streamed, **fields}
    return await gateway.send("POST", f"/v1/{route}", json=body)


def endings(reply, route, streamed):
    """Every ending that the reply claims."""
    bodies = reply.events if streamed and reply.status == 200 else [reply.body]
    bodies = [body for body in bodies if isinstance(body, dict)]
    found = [body["error"]["code"] for body in bodies if body.get("error")]
    if route == "responses":
        responses = [body.get("response", body) for body in bodies if "output" in body.get("response", body)]
        found += [(body.get("incomplete_details") or {}).get("reason") or body["status"] for body in responses]
        found += ["completed" for body in bodies if body.get("type") == "response.completed"]
    else:
        found += [choice["finish_reason"] for body in bodies for choice in body.get("choices", ())]
    return set(found) - {None, "in_progress"}


async def test_gemini_gets_a_dearer_tier_only_when_asked(serve, upstream):
    gateway = await serve(GEMINI)
    for asked, sent in [("auto", None), ("default", "standard"), ("flex", "flex"), ("priority", "priority")]:
        for route in ("chat/completions", "responses"):
            assert (await ask(gateway, GEMINI, route, service_tier=asked)).status == 200
            assert upstream.seen[-1].body.get("serviceTier") == sent


async def test_gemini_does_not_think_when_told_not_to(serve, upstream):
    await ask(await serve(GEMINI), GEMINI, thinking={"type": "disabled"})
    assert upstream.seen[0].body["generationConfig"]["thinkingConfig"]["thinkingBudget"] == 0


@pytest.mark.parametrize(
    ("api", "name", "fields"),
    [
        (ANTHROPIC, "response_format", {"response_format": JSON_OBJECT}),
        (ANTHROPIC, "text", {"route": "responses", "text": {"format": JSON_OBJECT}}),
        (GEMINI, "parallel_tool_calls", {"tools": TOOLS, "parallel_tool_calls": False}),
        (GEMINI, "web_search_options", {"tools": TOOLS, "web_search_options": {}}),
        (GEMINI, "thinking", {"model": "gemini-3-pro-preview", "thinking": {"type": "enabled", "budget_tokens": 500}}),
        (BEDROCK, "response_format", {"response_format": JSON_OBJECT}),
        (BEDROCK, "parallel_tool_calls", {"tools": TOOLS, "parallel_tool_calls": False}),
        (BEDROCK, "top_k", {"model": "meta.llama3-3-70b-instruct-v1:0", "top_k": 7}),
        (BEDROCK, "thinking", {"model": BEDROCK_CLAUDE, "thinking": {"type": "enabled", "budget_tokens": 500}}),
        (
            BEDROCK,
            "tool_choice",
            {"model": BEDROCK_CLAUDE, "reasoning_effort": "low", "tools": TOOLS, "tool_choice": "required"},
        ),
    ],
    ids=named,
)
async def test_value_that_would_be_changed_or_left_out_is_refused(serve, upstream, api, name, fields):
    gateway = await serve(api)
    for streamed in (False, True):
        reply = await ask(gateway, api, streamed=streamed, **fields)
        assert (reply.status, reply.body["error"]["param"], upstream.seen) == (400, name, [])


@pytest.mark.parametrize(
    ("api", "fields"),
    [
        (ANTHROPIC, {"thinking": {"type": "disabled"}, "tools": TOOLS, "parallel_tool_calls": False}),
        (GEMINI, {"thinking": {"type": "enabled", "budget_tokens": 500}, "seed": 3, "response_format": JSON_OBJECT}),
        (BEDROCK, {"tools": TOOLS, "tool_choice": "required"}),
    ],
    ids=named,
)
async def test_values_that_are_carried_over_are_accepted(serve, upstream, api, fields):
    usual = {"temperature": 0, "top_p": 0.4, "top_k": 7, "stop": "END", "max_completion_tokens": 777, "max_tokens": 999}
    assert (await ask(await serve(api), api, **usual, **fields)).answer == "Paris."
    assert b"777" in upstream.seen[0].raw


@pytest.mark.parametrize(
    ("api", "reasons"),
    [
        (GEMINI, ["MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL", "TOO_MANY_TOOL_CALLS", "NEW_REASON"]),
        (ANTHROPIC, ["new_reason"]),
        (BEDROCK, ["malformed_tool_use", "malformed_model_output"]),
    ],
    ids=named,
)
async def test_broken_or_unknown_ending_fails_and_is_named(serve, upstream, api, reasons):
    gateway = await serve(api)
    for reason in reasons:
        for parts in ([], ["It is"], [CALL]):
            upstream.script(api.says(*parts, reason=reason))
            for way in WAYS:
                reply = await ask(gateway, api, *way)
                assert endings(reply, *way) == {"upstream_invalid_reply"}, (reason, parts, way)
                assert reason in reply.text


@pytest.mark.parametrize(
    ("api", "cut", "filtered"),
    [
        (GEMINI, ["MAX_TOKENS"], ["RECITATION", "OTHER"]),
        (ANTHROPIC, ["pause_turn", "model_context_window_exceeded"], ["refusal"]),
        (BEDROCK, ["max_tokens"], ["guardrail_intervened"]),
    ],
    ids=named,
)
@pytest.mark.filterwarnings("ignore:Accessing the 'model_.*fields' attribute")  # litellm does, on a paused turn.
async def test_partial_answer_says_so_even_with_a_tool_call(serve, upstream, api, cut, filtered):
    gateway = await serve(api)
    for reason in cut + filtered:
        for part in ("It is", CALL):
            upstream.script(api.says(part, reason=reason))
            for route, streamed in WAYS:
                length = "max_output_tokens" if route == "responses" else "length"
                reply = await ask(gateway, api, route, streamed)
                assert endings(reply, route, streamed) == {length if reason in cut else "content_filter"}, reply.text


@pytest.mark.parametrize("api", [ANTHROPIC, GEMINI, BEDROCK], ids=named)
async def test_argument_named_like_an_ending_is_not_one(serve, api):
    gateway = await serve(api, api.says(("log", {"stop_reason": "x", "stopReason": "x", "finishReason": "x"})))
    for route, streamed in WAYS:
        found = endings(await ask(gateway, api, route, streamed), route, streamed)
        assert found == {"completed" if route == "responses" else "tool_calls"}


async def test_malformed_calls_do_not_agree_their_way_to_a_pass(serve):
    gateway = await serve(GEMINI, GEMINI.says("Paris.", reason="MALFORMED_FUNCTION_CALL"), policy={"mode": "full"})
    assert (await ask(gateway, GEMINI)).status == 502


async def test_error_ending_in_openais_format_is_not_a_stop(start, upstream):
    upstream.script(completion("It is", "error"))
    gateway = await start({"mode": "off"}, upstreams=[{"provider": "mistral", "url": upstream.url, "api_key": "key"}])
    assert (await gateway.ask()).status == 502


@pytest.mark.parametrize("mode", ["off", "full"])
@pytest.mark.parametrize(("api", "id_header"), [(ANTHROPIC, "request-id"), (BEDROCK, "x-amzn-requestid")], ids=named)
async def test_rate_limits_and_request_id_reach_the_client(serve, upstream, api, id_header, mode):
    passed = {id_header: "req_7", "anthropic-ratelimit-tokens-remaining": "9", "x-ratelimit-limit-requests": "50"}
    sent = passed | {"anthropic-organization-id": "org"}
    gateway = await serve(api, policy={"mode": mode})
    for reply in (api.says("Paris.", headers=sent), api.fails(400, "No.", sent)):
        upstream.script(reply)
        for way in WAYS:
            # A new limit each time, so that no reply comes from the cache.
            limit = {"max_output_tokens" if way[0] == "responses" else "max_tokens": 100 + len(upstream.seen)}
            headers = (await ask(gateway, api, *way, **limit)).headers
            assert {name: headers[name] for name in sent if name in headers} == passed, way
    upstream.script(api.says("Paris.", reason="new_reason", headers=sent))
    with pytest.raises(openai.InternalServerError) as raised:
        await gateway.sdk.chat.completions.create(model=api.model, messages=ASKED)
    assert raised.value.request_id == "req_7"


@pytest.mark.parametrize("mode", ["off", "full"])
@pytest.mark.parametrize("caption", ["", "Two cats."])
async def test_generated_images_and_their_caption_survive(serve, caption, mode):
    parts = filter(None, [caption, Image("AAAA"), Image("BBBB")])
    sdk = (await serve(GEMINI, GEMINI.says(*parts), policy={"mode": mode})).sdk
    chat, asked = {"model": GEMINI.model, "messages": ASKED}, {"model": GEMINI.model, "input": ASKED}

    async with sdk.chat.completions.stream(**chat) as events:
        completions = [await events.get_final_completion(), await sdk.chat.completions.create(**chat)]
    for message in (each.choices[0].message for each in completions):
        assert (message.content or "") == caption
        assert [image["image_url"]["url"].partition(",")[2] for image in message.images] == ["AAAA", "BBBB"]

    async with sdk.responses.stream(**asked) as events:
        streamed = [event.item async for event in events if event.type == "response.output_item.done"]
        responses = [await events.get_final_response(), await sdk.responses.create(**asked)]
    assert [response.output_text for response in responses] == [caption, caption]
    for items in (streamed, *(response.output for response in responses)):
        assert [item.result for item in items if item.type == "image_generation_call"] == ["AAAA", "BBBB"]


@pytest.mark.parametrize("route", ["chat/completions", "responses"])
@pytest.mark.parametrize("api", [ANTHROPIC, GEMINI, BEDROCK], ids=named)
async def test_a_hint_is_carried_where_it_has_a_place_and_dropped_elsewhere(serve, upstream, api, route):
    hints = {"prompt_cache_key": "k", "prompt_cache_retention": "24h", "safety_identifier": "u-1"}
    hints |= {"cache_control": {"type": "ephemeral"}, "metadata": {"team": "a"}, "client_metadata": {"turn": "1"}}
    assert (await ask(await serve(api), api, route, **hints)).status == 200
    sent = upstream.seen[0].body
    carried = {"cache_control": {"type": "ephemeral"}, "metadata": {"user_id": "u-1"}} if api is ANTHROPIC else {}
    assert {name: sent[name] for name in hints if name in sent} == carried

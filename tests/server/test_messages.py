"""Anthropic's SDK through the gateway."""

import asyncio
import contextlib
import json
from dataclasses import replace

import aiohttp
import anthropic
import pytest
from aiohttp import web

from gateway.settings.schema import UpstreamSettings
from gateway.upstream.routing import Upstreams
from gateway.wire.apis.messages.api import MESSAGES
from tests.support.anthropic import client_of, event, events_of, message, streamed, text, thinking, tool_use
from tests.support.gateway import QUESTION, YEARS
from tests.support.upstream import after, run_upstream, stream

REFUND = {"name": "refund", "input_schema": {"type": "object", "properties": {"amount": {"type": "number"}}}}
THINKING = {"type": "enabled", "budget_tokens": 1024}


def asked(question=QUESTION, *, extra=None, **fields):
    """The seed lets the scripted upstream tell the client's own sample from the probes."""
    messages = [{"role": "user", "content": question}]
    return {
        "model": "m",
        "max_tokens": 2000,
        "messages": messages,
        "extra_body": {"seed": 7, **(extra or {})},
        **fields,
    }


@pytest.fixture
async def claude(start):
    async with contextlib.AsyncExitStack() as stack:

        async def start_with_client(policy=None, **settings):
            return await stack.enter_async_context(client_of(await start(policy, **settings)))

        yield start_with_client


async def final_message(client, **request):
    async with client.messages.stream(**request) as events:
        reports = [it.reliability async for it in events if it.type == "message_delta"]
        return await events.get_final_message(), reports[0]


async def test_the_majority_is_served_and_the_request_passes_as_it_is(claude, upstream):
    upstream.script(message("Lyon."), message("Paris."))
    system = [{**text("Be brief."), "cache_control": {"type": "ephemeral"}}]
    client = await claude()
    reply = await client.beta.messages.create(**asked(system=system, betas=["a-beta"]), extra_query={"beta": "true"})
    assert (reply.content[0].text, reply.reliability["verdict"], reply.usage.input_tokens) == ("Paris.", "pass", 11)
    for seen in upstream.seen:
        assert (seen.path, seen.body["system"]) == ("/v1/messages?beta=true", system)
        sent = [
            seen.headers.get(name) for name in ("x-api-key", "anthropic-version", "anthropic-beta", "authorization")
        ]
        assert sent == [None, client.default_headers["anthropic-version"], "a-beta", "Bearer sk-ant-client"]


@pytest.mark.parametrize("mode", ["hold", "live"])
async def test_a_streamed_tool_conversation_keeps_its_signed_thinking(claude, upstream, mode):
    client, history = await claude({"stream": mode, "probe_temperature": 1.5}), asked("Refund my $40.")["messages"]
    call = [thinking("They paid 40."), {"type": "redacted_thinking", "data": "abc"}, tool_use("refund", amount=40)]
    for blocks in (call, [thinking("Done."), text("I refunded $40.")]):
        upstream.script(streamed(message(*blocks)), message(thinking("Other thoughts."), blocks[-1]))
        request = asked(messages=history, tools=[REFUND], thinking=THINKING, extra={"temperature": 1})
        reply, report = await final_message(client, **request)
        assert [block.model_dump(exclude_none=True) for block in reply.content] == blocks
        assert (report["verdict"], report["usage"]["prompt_tokens"], reply.usage.output_tokens) == ("pass", 22, 7)
        result = {"type": "tool_result", "tool_use_id": call[-1]["id"], "content": "ok"}
        history = [*history, {"role": "assistant", "content": reply.content}, {"role": "user", "content": [result]}]
    assert upstream.seen[-1].body["messages"][1]["content"] == call
    assert [(seen.body["temperature"], seen.body["thinking"]) for seen in upstream.seen] == [(1, THINKING)] * 4


@pytest.mark.parametrize(("streams", "is_late"), [(False, False), (True, False), (True, True)])
async def test_a_block_comes_in_anthropics_envelope(claude, upstream, streams, is_late):
    upstream.script(after(0.3 * is_late, message(YEARS[0])), *map(message, YEARS[1:]))
    client = await claude(keepalive_s=0.05 if is_late else 15)
    with pytest.raises(anthropic.APIStatusError) as raised:
        await (final_message(client, **asked("When?")) if streams else client.messages.create(**asked("When?")))
    body = raised.value.body
    assert (raised.value.status_code, body["type"]) == (200 if is_late else 422, "error")
    assert (body["error"]["type"], body["error"]["code"]) == ("invalid_request_error", "reliability_blocked")
    assert body["error"]["reliability"]["verdict"] == "block"
    assert "1386" not in json.dumps(body)


async def test_a_refusal_is_a_message(claude, upstream):
    upstream.script(*map(message, YEARS))
    reply, report = await final_message(
        await claude({"on_block": "refusal", "refusal_message": "No."}), **asked("When?")
    )
    assert (reply.content[0].text, reply.stop_reason, report["verdict"]) == ("No.", "refusal", "block")


async def test_an_error_in_a_live_stream_keeps_its_type(claude, upstream):
    failing = [*events_of(message("Paris."))[:4], event("error", error={"type": "overloaded_error", "message": "Busy"})]
    upstream.script(stream(*failing), message("Paris."))
    with pytest.raises(anthropic.APIStatusError) as raised:
        await final_message(await claude({"stream": "live"}), **asked())
    assert raised.value.body["error"] == {"type": "overloaded_error", "message": "Busy"}


@pytest.mark.parametrize(
    ("fields", "calls"),
    [
        ({"tools": [{"type": "web_search_20250305", "name": "web_search"}]}, 1),
        ({"tools": [{"type": "something_new_20270101", "name": "new"}]}, 1),
        ({"mcp_servers": [{"type": "url", "name": "mail", "url": "https://example.com"}]}, 1),
        ({"thread": {"type": "create"}}, 1),
        ({"max_tokens": 0}, 1),
        ({"tools": [{"type": "bash_20250124", "name": "bash"}, {"type": "custom", **REFUND}]}, 2),
    ],
)
async def test_only_what_the_client_runs_is_sampled(claude, upstream, fields, calls):
    upstream.script(message("Paris."))
    reply = await (await claude()).messages.create(**asked(extra=fields))
    assert (len(upstream.seen), reply.reliability["verdict"]) == (calls, "pass" if calls > 1 else "unverified")


async def test_a_paused_turn_is_served_as_it_is(claude, upstream):
    paused = message({**tool_use("web_search", query="x"), "type": "server_tool_use"}, stop_reason="pause_turn")
    upstream.script(paused, after(asyncio.Event(), message("Paris.")))
    reply = await (await claude()).messages.create(**asked())
    assert (reply.id, reply.stop_reason, reply.reliability["verdict"]) == (paused["id"], "pause_turn", "unverified")


async def test_a_guarded_call_needs_a_majority(claude, upstream):
    upstream.script(*(message(tool_use("refund", amount=amount)) for amount in (10, 20, 30, 40, 50)))
    with pytest.raises(anthropic.UnprocessableEntityError) as raised:
        await (await claude({"require_agreement": "refund"})).messages.create(**asked("Refund me.", tools=[REFUND]))
    assert raised.value.body["reliability"]["fields"] == ["refund.amount"]


async def test_a_document_block_is_a_source(claude, upstream):
    document = {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": YEARS[0] * 20}}
    client, statuses = await claude({"checks": {"sources": {}}}), []
    for year in YEARS[:2]:
        upstream.script(message(year))
        reply = await client.messages.create(**asked([document, text("When was it signed?")], system=year[-5:-3]))
        statuses.append(reply.reliability["checks"]["sources"]["status"])
    assert statuses == ["pass", "fail"]


def looping(*last):
    history = asked("Fix the build.")["messages"]
    for turn in range(6):
        call = tool_use("run", command="make")
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": "error: no rule", "is_error": True}
        note = text(f"<system-reminder>Turn {turn}</system-reminder>")
        history += [{"role": "assistant", "content": [thinking("Again."), call]}]
        history += [{"role": "user", "content": [result, note]}]
    history[-1]["content"] += last
    return history


async def test_a_loop_is_seen_through_reminders_and_a_persons_words_end_it(claude, upstream):
    upstream.script(message("Done."))
    client = await claude({"loop": {"action": "block"}})
    with pytest.raises(anthropic.UnprocessableEntityError, match="stopped in a loop"):
        await client.messages.create(**asked(messages=looping()))
    reply = await client.messages.create(**asked(messages=looping(text("Try cmake."))))
    assert reply.reliability["checks"]["loop"]["status"] == "pass"


@pytest.mark.parametrize("action", ["nudge", "reset"])
async def test_a_changed_history_is_still_one_that_anthropic_takes(claude, upstream, action):
    upstream.script(message("Done."))
    reply = await (await claude({"loop": {"action": action}})).messages.create(**asked(messages=looping(), system="Hi"))
    assert reply.reliability["checks"]["loop"]["history_changed"]
    sent = upstream.seen[0].body
    assert (sent["system"], len(sent["messages"]) % 2) == ("Hi", 1)
    open_calls = []
    for turn, role in zip(sent["messages"], ["user", "assistant"] * 10, strict=False):
        assert turn["role"] == role
        assert [block.get("tool_use_id") for block in turn["content"][: len(open_calls)]] == open_calls
        open_calls = [block["id"] for block in turn["content"] if block["type"] == "tool_use"]


async def test_escalation_the_cache_and_anthropics_prices(claude, upstream):
    cached = {"input_tokens": 1000, "cache_read_input_tokens": 10_000, "cache_creation_input_tokens": 2000}
    usage = {**cached, "output_tokens": 100, "service_tier": "standard"}
    upstream.script(message("Lyon.", usage=usage), message("Paris.", usage=usage))
    async with run_upstream() as strong:
        strong.script(message("Paris.", usage=usage, model="claude-sonnet-4-5"))
        held = {"models": "claude-sonnet-*", "provider": "anthropic", "url": strong.url, "api_key": "sk-held"}
        client = await claude({"escalate_to": "claude-sonnet-4-5"}, upstreams=[held, {"url": upstream.url}])
        first, again = [await client.messages.create(**asked(model="claude-haiku-4-5")) for _ in range(2)]
    assert (first.model, first.reliability["reason"], again.reliability["usage"]["calls"]) == (
        "claude-sonnet-4-5",
        "escalated",
        0,
    )
    (seen,) = strong.seen
    sent = [seen.path, *map(seen.headers.get, ("x-api-key", "anthropic-version", "authorization"))]
    assert sent == ["/v1/messages", "sk-held", client.default_headers["anthropic-version"], None]
    haiku = (1000 * 1 + 10_000 * 0.1 + 2000 * 1.25 + 100 * 5) / 1e6
    assert first.reliability["usage"]["cost_usd"] == pytest.approx(2 * haiku + 3 * haiku)


async def test_client_keys_budgets_and_counting_tokens(start, upstream):
    keys = [{"name": "app", "key": "sk-ant-client", "tokens_per_day": 30}]
    gateway = await start(keys=keys, upstreams=[{"url": upstream.url, "api_key": "sk-held"}])
    async with client_of(gateway) as client, client_of(gateway, "sk-wrong") as stranger:
        with pytest.raises(anthropic.AuthenticationError) as unknown:
            await stranger.messages.create(**asked())
        upstream.script({"input_tokens": 500})
        counted = await client.messages.count_tokens(model="m", messages=asked("word " * 500)["messages"])
        upstream.script(message("Paris."))
        await client.messages.create(**asked())
        with pytest.raises(anthropic.RateLimitError) as spent:
            await client.messages.create(**asked())
    assert (counted.input_tokens, unknown.value.type, spent.value.type) == (
        500,
        "authentication_error",
        "rate_limit_error",
    )
    assert {(it.headers["x-api-key"], it.headers["authorization"]) for it in upstream.seen} == {
        ("sk-held", "Bearer sk-held")
    }


@pytest.mark.parametrize(
    ("entry", "is_anthropics", "name"),
    [
        ({}, True, "api.anthropic.com"),
        ({}, False, "api.openai.com"),
        ({"url": "http://localhost:8000/v1"}, True, "localhost:8000"),
    ],
)
async def test_with_no_upstream_each_client_reaches_its_own_provider(entry, is_anthropics, name):
    settings = await asyncio.to_thread(UpstreamSettings, **entry)
    async with contextlib.aclosing(Upstreams([settings])) as upstreams:
        assert upstreams.route(None, "m", is_anthropics=is_anthropics)[1].name == name


@pytest.mark.parametrize("entry", [{"api_key": "sk-openai"}, {"provider": "gemini"}, None])
async def test_an_upstream_that_cannot_speak_it_gives_a_clear_error(claude, upstream, entry):
    async def not_found(request):
        return web.Response(status=404, text="404 page not found")

    upstream.script(not_found)
    with pytest.raises(anthropic.NotFoundError, match="does not speak Anthropic's API") as raised:
        await (await claude(upstreams=[entry or {"url": upstream.url}])).messages.create(**asked())
    assert raised.value.type == "not_found_error"


async def test_a_client_key_may_come_in_x_api_key(start, upstream):
    upstream.script(message("Paris."))
    gateway = await start(keys=[{"name": "app", "key": "sk-ant-client"}])
    async with aiohttp.ClientSession(headers={"x-api-key": "sk-ant-client"}) as http:
        reply = await replace(gateway, http=http).ask(path="/v1/messages", max_tokens=10)
    assert reply.report["verdict"] == "pass"
    assert "sk-ant-client" not in str([seen.headers for seen in upstream.seen])


def test_a_question_between_two_reminders_is_still_the_question():
    note = "<system-reminder>Be brief.</system-reminder>"
    blocks = [text(f"{note}\n{QUESTION}\n{note}"), text(f"{note}\n{note}\n")]
    assert MESSAGES.question({"messages": [{"role": "user", "content": blocks}]}).text == blocks[0]["text"]


@pytest.mark.parametrize("variable", ["ANTHROPIC_API_BASE", "ANTHROPIC_BASE_URL"])
async def test_a_held_key_goes_to_the_address_that_litellm_would_use(monkeypatch, variable):
    monkeypatch.delenv("ANTHROPIC_API_BASE", raising=False)
    monkeypatch.setenv(variable, "http://localhost:8000")
    settings = await asyncio.to_thread(UpstreamSettings, provider="anthropic", api_key="sk-for-the-proxy")
    async with contextlib.aclosing(Upstreams([settings])) as upstreams:
        assert upstreams.route(None, "m", is_anthropics=True)[1]._direct.name == "localhost:8000"

"""Sampling does nothing twice that the provider does, and leaves nothing behind there."""

import asyncio

import pytest
from aiohttp import web

from gateway.wire.probes import probe_body, probe_headers
from tests.support.gateway import YEARS, eventually
from tests.support.upstream import after, completion, hang, response

MCP = {"type": "mcp", "server_label": "bank", "server_url": "https://bank.example/mcp"}
FUNCTION = {"type": "function", "name": "f"}
ASK = {"role": "user", "content": "When?"}


def added(*tools):
    return {"type": "additional_tools", "role": "developer", "tools": list(tools)}


async def respond(gateway, *items, **fields):
    return await gateway.send("POST", "/v1/responses", json={"model": "m", "input": [*items, ASK], "seed": 7, **fields})


def deleted(upstream):
    return sorted(seen.path for seen in upstream.seen if seen.method == "DELETE")


async def test_input_items_that_let_the_provider_act_are_sent_once_and_never_cached(start, upstream):
    upstream.script(response("Done"))
    gateway = await start()
    for item in (
        added(FUNCTION, MCP),
        added({"type": "a_tool_of_the_future"}),
        {"type": "tool_search_output", "tools": [MCP]},
        {"type": "configuration_update", "tools": {"add": [MCP]}},
        {"type": "configuration_update", "tools": {"replace": [{"type": "web_search"}]}},
        {"type": "mcp_approval_response", "approval_request_id": "mcpr_1", "approve": True},
        {"type": "function_call_output", "call_id": "c", "output": "", "caller": {"type": "program", "caller_id": "p"}},
        {"type": "item_reference", "id": "mcpa_1"},
        {"type": "an_item_of_the_future"},
    ):
        for _ in range(2):
            report = (await respond(gateway, item, store=False)).report
            assert (report["reason"], report["usage"]["calls"]) == ("not_sampled", 1), item


async def test_the_clients_own_tools_and_history_are_sampled(start, upstream):
    upstream.script(response("Done"))
    items = [
        added(FUNCTION),
        {"type": "configuration_update", "tools": {"add": [FUNCTION], "remove": [MCP]}},
        {"type": "reasoning", "id": "rs_1", "summary": []},
        {"type": "item_reference", "id": "msg_1"},
        {"type": "web_search_call", "id": "ws_1", "status": "completed"},
        {"type": "function_call", "call_id": "c", "name": "f", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "c", "output": "ok"},
    ]
    assert (await respond(await start(), *items, store=False)).report["verdict"] == "pass"


async def test_fields_that_let_the_provider_act_are_sent_once(start):
    gateway = await start()
    for fields in (
        {"prompt_cache_options": {"prewarm": True}},
        {"tools": [{"googleSearch": {}}]},
        {"mcp_servers": [MCP]},
        {"plugins": [{"id": "web"}]},
        {"messages": [{"role": "system", "tools": [MCP]}, ASK]},
    ):
        assert (await gateway.ask(**fields)).report["usage"]["calls"] == 1, fields


async def test_a_tool_that_an_earlier_turn_added_still_counts(start, upstream):
    gateway, earlier, calls = await start(), {}, []
    for items in ([added(MCP)], [], []):
        upstream.script(response("Done"))
        reply = await respond(gateway, *items, **earlier)
        earlier = {"previous_response_id": reply.body["id"]}
        calls.append(reply.report["usage"]["calls"])
    assert calls == [1, 1, 1]


async def test_probes_are_never_copies(start, upstream):
    await (await start()).ask(random_seed=1, do_sample=False, temperature="0", options={"seed": 1, "num_ctx": 9})
    (probe,) = (seen.body for seen in upstream.seen if "seed" not in seen.body)
    del probe["model"], probe["messages"]
    assert probe == {"do_sample": True, "temperature": 0.7, "options": {"num_ctx": 9}}


def test_probes_keep_what_does_not_narrow_the_sampling():
    asked = {"metadata": {"seed": "x"}, "tools": [{"seed": 1}], "temperature": 10**400, "stop": ["top_p"]}
    assert probe_body(asked, 0.7) == asked
    headers = [("helicone-cache-enabled", "true"), ("idempotency-key", "k"), ("helicone-auth", "a")]
    assert probe_headers(headers) == headers[2:]


async def test_only_the_served_response_stays_stored(start, upstream):
    samples = [response(text) for text in (YEARS[0], YEARS[1], YEARS[1])]
    upstream.script(*samples)
    served = (await respond(await start({"mode": "full", "runs": 3}))).body["id"]
    await eventually(lambda: len(deleted(upstream)) == 2)
    assert deleted(upstream) == sorted(f"/v1/responses/{it['id']}" for it in samples if it["id"] != served)
    assert upstream.seen[-1].headers["authorization"] == "Bearer sk-client"


async def test_a_blocked_request_leaves_no_stored_completion(start, upstream):
    samples = [completion(year) for year in YEARS[:3]]
    upstream.script(*samples)
    assert (await (await start({"runs": 3})).ask("When?", store=True)).status == 422
    await eventually(lambda: len(deleted(upstream)) == 3)
    assert deleted(upstream) == sorted(f"/v1/chat/completions/{it['id']}" for it in samples)


async def test_a_client_that_hangs_up_leaves_no_stored_sample(start, upstream):
    probe = response("Paris")
    upstream.script(hang(), probe)
    gateway = await start()
    asking = asyncio.create_task(respond(gateway))
    await eventually(lambda: gateway.metric("quorum_tokens_total"))
    asking.cancel()
    await eventually(lambda: deleted(upstream) == [f"/v1/responses/{probe['id']}"])


async def test_a_failed_deletion_is_tried_again_off_the_clients_clock(start, upstream, monkeypatch):
    monkeypatch.setattr("gateway.pipeline.resources.deletions._WAITS_S", (0, 0, 0))
    answered, statuses = asyncio.Event(), [200, 404, 500]

    async def provider(request):
        if request.method == "POST":
            return web.json_response(response("Paris", store=True))
        await answered.wait()
        return web.json_response({}, status=statuses.pop())

    upstream.script(provider)
    gateway = await start()
    assert (await respond(gateway)).status == 200
    answered.set()
    await eventually(lambda: gateway.metric("quorum_sample_deletions_total", result="deleted"))
    assert statuses == []


@pytest.mark.parametrize("policy", [{"mode": "shadow", "shadow_rate": 1}, {"structured_runs": True}])
async def test_a_probe_that_can_never_be_served_is_not_stored(start, upstream, policy):
    upstream.script(after(0, response("Paris")))
    await respond(await start({**policy, "runs": 3}))
    await eventually(lambda: len(upstream.seen) == 3)
    assert sorted(str(seen.body.get("store")) for seen in upstream.seen) == ["False", "False", "None"]


async def test_a_tool_that_the_provider_ran_unannounced_is_not_cached_or_run_twice_again(start, upstream):
    upstream.script(response("Sent.", items=[{"type": "mcp_call", "name": "send_email", "arguments": "{}"}]))
    gateway = await start()
    first, again = [await respond(gateway, previous_response_id="resp_0", store=False) for _ in range(2)]
    assert (first.report["verdict"], again.headers["x-reliability-cache"]) == ("unverified", "miss")
    assert (await respond(gateway, previous_response_id=first.body["id"])).report["usage"]["calls"] == 1


@pytest.mark.parametrize(
    ("tool", "call", "change"),
    [
        (
            {"type": "apply_patch"},
            {"type": "apply_patch_call", "operation": {"path": "a"}},
            {"operation": {"path": "b"}},
        ),
        (
            {"type": "local_shell"},
            {"type": "local_shell_call", "action": {"command": ["rm", "a"]}},
            {"action": {"command": ["rm", "b"]}},
        ),
        ({"type": "computer"}, {"type": "computer_call", "actions": [{"x": 1}]}, {"actions": [{"x": 900}]}),
        (
            {"type": "namespace", "tools": [FUNCTION]},
            {"type": "function_call", "name": "f", "namespace": "a"},
            {"namespace": "b"},
        ),
    ],
    ids=lambda given: given.get("type", ""),
)
async def test_built_in_tools_that_the_client_runs_are_sampled_and_compared(start, upstream, tool, call, change):
    gateway, verdicts = await start({"locked": True, "runs": 2}), []
    for other in (call, call | change):
        upstream.script(*(response(items=[{**it, "call_id": "c"}]) for it in (call, other)))
        verdicts.append((await respond(gateway, tools=[tool], store=False)).report["verdict"])
    assert verdicts == ["pass", "flag"]


async def test_a_straggler_that_will_be_stored_is_deleted_once_it_ends(start, upstream):
    served, late = asyncio.Event(), response("Paris")
    upstream.script(response("Paris"), response("Paris"), after(served, late))
    assert (await respond(await start({"runs": 3}))).report["agreed"] == "2/2"
    served.set()
    await eventually(lambda: f"/v1/responses/{late['id']}" in deleted(upstream))


@pytest.mark.parametrize(("access", "calls"), [(False, 2), (True, 1), (None, 1)])
async def test_a_search_is_sampled_only_if_it_stays_off_the_web(start, upstream, access, calls):
    upstream.script(response("Paris"))
    reply = await respond(await start(), tools=[{"type": "web_search", "external_web_access": access}], store=False)
    assert reply.report["usage"]["calls"] == calls

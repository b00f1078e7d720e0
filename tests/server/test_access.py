import gzip
import json
import time
from types import SimpleNamespace

import pytest

from gateway.errors import ConfigError
from gateway.pipeline.resources import quotas
from gateway.settings.loading import load_settings
from tests.support.gateway import eventually, options, request
from tests.support.upstream import chunk, completion, error, run_upstream, stream

KEYS = [{"name": "app", "key": "sk-client"}, {"name": "other", "key": "sk-other"}]


@pytest.fixture
def clock(monkeypatch):
    """Stopped, so that no test straddles the end of a minute or a day."""
    now = SimpleNamespace(s=time.time() // 86_400 * 86_400 + 10)
    monkeypatch.setattr(quotas, "time", SimpleNamespace(time=lambda: now.s))
    return now


@pytest.mark.parametrize("path", ["/v1/chat/completions", "/v1/embeddings", "/score", "/p/default/openai/responses"])
@pytest.mark.parametrize("sent", ["Bearer sk-clien", "Bearer sk-client2", "", "Bearer é"])
async def test_where_keys_are_set_every_api_route_needs_one(start, upstream, path, sent):
    gateway = await start(keys=KEYS)
    reply = await gateway.ask(path=path, headers={"Authorization": sent})
    assert (reply.status, reply.body["error"]["code"], upstream.seen) == (401, "invalid_api_key", [])
    assert (await gateway.send("GET", "/health", headers={"Authorization": ""})).status == 200


@pytest.mark.parametrize(
    ("held", "sent", "upstream_gets"),
    [
        ({"api_key": "sk-held"}, {}, "Bearer sk-held"),
        ({"api_key": "sk-held"}, {"Authorization": "Bearer mine", "X-Reliability-Key": "sk-client"}, "Bearer sk-held"),
        ({}, {"Authorization": "Bearer mine", "X-Reliability-Key": "sk-client"}, "Bearer mine"),
        ({}, {}, None),
    ],
)
async def test_a_client_key_never_goes_upstream(start, upstream, held, sent, upstream_gets):
    await (await start(keys=KEYS, upstreams=[{"url": upstream.url, **held}])).ask(headers=sent)
    assert [seen.headers.get("authorization") for seen in upstream.seen] == [upstream_gets] * 2
    assert "sk-client" not in json.dumps(upstream.seen[0].headers)


async def test_two_client_keys_share_no_cache_entry(start, upstream):
    gateway = await start(keys=KEYS, upstreams=[{"url": upstream.url, "api_key": "sk-held"}])
    replies = [await gateway.ask(headers={"Authorization": f"Bearer {key['key']}"}) for key in (*KEYS, KEYS[0])]
    assert [reply.headers["x-reliability-cache"] for reply in replies] == ["miss", "miss", "hit"]


async def test_a_key_is_bound_to_its_policy(start, upstream):
    policies = {"strict": {"runs": 4}, "lax": {"mode": "off", "models": "*"}}
    gateway = await start(policies=policies, keys=[{**KEYS[0], "policy": "strict"}])
    assert (await gateway.ask()).report["agreed"] == "4/4"
    for attempt in ({"headers": options(policy="lax")}, {"headers": options(runs=2)}, {"path": "/p/lax/v1/responses"}):
        assert (await gateway.ask(**attempt)).status == 403


@pytest.mark.parametrize(
    ("routes", "method", "path", "status"),
    [
        ({}, "GET", "/v1/models/m", 200),
        ({}, "POST", "/v1/embeddings", 200),
        ({}, "DELETE", "/v1/models/m", 403),
        ({}, "GET", "/v1/files", 403),
        ({}, "GET", "/v1/chat/completions", 403),
        ({}, "GET", "/v1/models-admin", 403),
        ({"forward_routes": ["/v1/files"]}, "DELETE", "/v1/files/f", 200),
    ],
)
async def test_a_held_key_goes_only_to_listed_routes(start, upstream, routes, method, path, status):
    upstream.script({"ok": True})
    reply = await (await start(upstreams=[{"url": upstream.url, "api_key": "sk-held"}], **routes)).send(method, path)
    assert (reply.status, len(upstream.seen)) == (status, status == 200)


@pytest.mark.parametrize(
    ("sent", "code"),
    [
        ({"Sec-Fetch-Site": "cross-site"}, "cross_site"),
        ({"Sec-Fetch-Site": "same-site"}, "cross_site"),
        ({"Origin": "https://elsewhere.example"}, "cross_site"),
        ({"Origin": "http://127.0.0.1:1"}, "cross_site"),
        ({"Origin": "null"}, "cross_site"),
        ({"Host": "elsewhere.example", "Sec-Fetch-Site": "same-origin"}, "client_keys_needed"),
        ({"Host": "elsewhere.example", "Origin": "http://elsewhere.example"}, "client_keys_needed"),
        ({"X-Forwarded-For": "203.0.113.9"}, "client_keys_needed"),
        ({"Via": "1.1 proxy"}, "client_keys_needed"),
    ],
)
async def test_without_client_keys_a_held_key_is_for_this_machines_own_programs(start, upstream, sent, code):
    held = [{"url": upstream.url, "api_key": "sk-held"}]
    gateway = await start(upstreams=held)
    for path in ("/v1/chat/completions", "/p/default/v1/responses", "/openai/v1/embeddings", "/check"):
        reply = await gateway.ask(path=path, headers=sent)
        assert (reply.status, reply.body["error"]["code"], upstream.seen) == (403, code, [])
        assert "client `keys`" in reply.body["error"]["message"]
    playground = {"Origin": gateway.url, "Sec-Fetch-Site": "same-origin"}
    for own in (playground, {"Origin": gateway.url}, {"Host": "localhost:8400"}, {"Host": "[::1]:8400"}):
        assert (await gateway.ask(headers=own)).status == 200
    for unguarded in (await start(upstreams=held, keys=KEYS), await start()):
        assert (await unguarded.ask(headers=sent)).status == 200


async def test_nothing_in_a_request_steers_the_call(start, upstream):
    async with run_upstream() as other:
        gateway = await start(upstreams=[{"url": upstream.url + "?key=held", "api_key": "sk-held"}], keys=KEYS)
        host = other.url.split("/")[2]
        headers = {"Host": host, "X-Forwarded-Host": host, "api-key": "mine", "x-api-key": "mine"}
        await gateway.ask(headers=headers, path="/v1/chat/completions?key=mine", api_base=other.url, api_key="mine")
        assert other.seen == []
    assert {(seen.path, seen.headers["authorization"]) for seen in upstream.seen} == {
        ("/v1/chat/completions?key=held", "Bearer sk-held")
    }
    assert not {"api-key", "x-api-key", "x-forwarded-host"} & upstream.seen[0].headers.keys()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("host: 0.0.0.0\nupstreams: [{api_key: k}]", "add client `keys`"),
        ("host: '*'\nupstreams: [{api_key: k}]", "add client `keys`"),
        ("host: '::'\nupstreams: [{api_key: k}]", "add client `keys`"),
        ("keys: [{name: a, key: k, policy: nope}]", "the policy `nope`, which does not exist"),
        ("keys: [{name: a, key: k}, {name: b, key: k}]", "a key of its own"),
    ],
)
def test_settings_that_would_expose_a_key_do_not_load(tmp_path, text, message):
    (tmp_path / "q.yaml").write_text(text)
    with pytest.raises(ConfigError, match=message):
        load_settings(tmp_path / "q.yaml", {}, {})


@pytest.mark.usefixtures("patient_with_redis")
async def test_a_rate_is_shared_by_replicas_and_starts_again_each_minute(start, redis, clock):
    keys = [{**KEYS[0], "requests_per_minute": 3}, KEYS[1]]
    one, two = [await start(keys=keys, cache={"url": redis.url}) for _ in range(2)]
    replies = [await gateway.ask() for gateway in (one, two, one, two)]
    assert [reply.status for reply in replies] == [200, 200, 200, 429]
    assert (replies[3].body["error"]["code"], replies[3].headers["retry-after"]) == ("rate_limit_exceeded", "50")
    assert (await one.ask(headers={"Authorization": "Bearer sk-other"})).status == 200
    clock.s += 60
    assert (await two.ask()).status == 200


@pytest.mark.usefixtures("patient_with_redis")
async def test_a_budget_counts_every_sample_across_replicas_and_outlasts_redis(start, redis, clock):
    settings = {"keys": [{**KEYS[0], "tokens_per_day": 90}], "cache": {"url": redis.url}}
    one, two = [await start({"mode": "full"}, **settings) for _ in range(2)]
    assert (await one.ask()).status == 200
    await eventually(lambda: redis.cli("get", f"quorum:count:{{app}}:tokens:{int(clock.s // 86_400)}") == "90")
    refused = await two.ask("Another?")
    assert (refused.status, refused.body["error"]["code"], refused.headers["x-should-retry"]) == (
        429,
        "insufficient_quota",
        "false",
    )
    redis.kill()
    assert (await two.ask()).status == 429
    clock.s += 86_400
    assert (await two.ask()).status == 200


@pytest.mark.parametrize(("reply", "then"), [(error(500), 500), (completion("word " * 100) | {"usage": None}, 429)])
async def test_refused_calls_are_free_and_unreported_usage_is_estimated(start, upstream, clock, reply, then):
    upstream.script(reply)
    gateway = await start(keys=[{**KEYS[0], "tokens_per_day": 100}])
    await gateway.ask("long " * 100)
    assert (await gateway.ask()).status == then


@pytest.mark.parametrize("path", ["/v1/chat/completions", "/v1/files", "/score"])
@pytest.mark.parametrize("form", ["plain", "chunked", "gzip"])
async def test_a_body_past_the_limit_gets_a_413_in_the_envelope(start, upstream, path, form):
    async def chunks():
        yield b" " * 2000

    arguments = {
        "plain": {"data": b" " * 2000},
        "chunked": {"data": chunks()},
        "gzip": {"data": gzip.compress(b" " * 200_000), "headers": {"content-encoding": "gzip"}},
    }[form]
    reply = await (await start(limits={"max_body_bytes": 1000})).send("POST", path, **arguments)
    assert (reply.status, reply.body["error"]["code"], upstream.seen) == (413, "body_too_large", [])


async def test_a_body_that_is_not_what_it_claims_gets_a_400(start):
    reply = await (await start()).send("POST", "/score", data=b"not gzip at all", headers={"content-encoding": "gzip"})
    assert (reply.status, reply.body["error"]["code"]) == (400, "invalid_body")


@pytest.mark.parametrize(
    "fields",
    [
        {"messages": [1, None, {"role": [], "content": {"a": 1}}, {"role": "user", "content": [3, {"text": 4}]}]},
        {"tools": [{"type": {}}, 5], "n": [], "modalities": 3},
        {"temperature": "hot", "stream_options": 1, "response_format": {"type": []}},
        {"temperature": 10**400, "model": "\ud83d\n"},
    ],
    ids=range(4),
)
@pytest.mark.parametrize("stream", [False, True])
async def test_odd_fields_are_the_upstreams_to_judge(start, fields, stream):
    assert (
        await (await start()).send("POST", "/v1/chat/completions", json={**request(stream=stream), **fields})
    ).status == 200


async def test_a_websocket_is_refused_clearly(start):
    reply = await (await start()).send("GET", "/v1/realtime", headers={"Upgrade": "websocket"})
    assert (reply.status, reply.body["error"]["code"]) == (426, "websocket_unsupported")


async def test_an_azure_path_cannot_carry_a_model_out_of_its_policy(start, upstream):
    gateway = await start(policies={"medical": {"mode": "full", "locked": True, "models": "med-*"}})
    reply = await gateway.ask(
        path="/openai/deployments/prod/chat/completions", model="med-1", headers=options(mode="off")
    )
    assert (reply.status, upstream.seen) == (400, [])


async def test_a_refund_on_one_replica_reaches_the_others(start, redis, clock):
    gateway = await start(keys=[{**KEYS[0], "tokens_per_day": 100}], cache={"url": redis.url})
    count = f"quorum:count:{{app}}:tokens:{int(clock.s // 86_400)}"

    async def answers(status):
        return (await gateway.ask()).status == status

    redis.cli("set", count, 5000)
    await eventually(lambda: answers(429))
    redis.cli("set", count, 0)
    await eventually(lambda: answers(200))


@pytest.mark.parametrize(
    ("reply", "fields"),
    [
        (stream(chunk({"content": "word " * 2000})), {"stream": True}),
        ({"usage": {"total_tokens": 5000}}, {"path": "/v1/completions"}),
    ],
)
async def test_cut_streams_and_forwarded_routes_count_to_a_budget(start, upstream, clock, reply, fields):
    upstream.script(reply)
    gateway = await start({"mode": "off"}, keys=[{**KEYS[0], "tokens_per_day": 1000}])
    assert [(await gateway.ask(**fields)).status for _ in range(2)] == [200, 429]


async def test_a_held_key_does_not_leave_in_a_redirect(start, upstream):
    upstream.script(error(308, headers={"location": "/new?key=sk-held-key"}))
    gateway = await start(upstreams=[{"url": upstream.url + "?key=sk-held-key"}])
    assert (await gateway.send("GET", "/v1/models", allow_redirects=False)).headers["location"] == "/new?key=redacted"


@pytest.mark.parametrize("path", ["/v1/chat/completions", "/v1/embeddings"])
@pytest.mark.parametrize(
    ("filler", "status"), [('\\"1,' * 2_000_001, 200), ([1] * 2_000_001, 400)], ids=["text", "values"]
)
async def test_the_limit_on_values_does_not_count_text(start, upstream, path, filler, status):
    upstream.script(completion("Paris"))
    assert (await (await start()).ask(path=path, filler=filler)).status == status

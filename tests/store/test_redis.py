import asyncio

import pytest
import trustme

from gateway.errors import ConfigError
from tests.support.gateway import eventually, free_port


async def cache_of(gateway, *question, **fields):
    reply = await gateway.ask(*question, **fields)
    assert (reply.status, reply.answer) == (200, "Paris")
    return reply.headers["x-reliability-cache"]


async def hits(gateway, *question):
    """A request waits only briefly for Redis, so on a busy machine a hit can take another try."""
    return await cache_of(gateway, *question) == "hit"


@pytest.mark.usefixtures("patient_with_redis")
async def test_gateways_share_hits_and_credentials_never_do(start, redis):
    one, two = [await start(cache={"url": redis.url}) for _ in range(2)]
    assert await cache_of(one) == "miss"
    await eventually(lambda: redis.cli("dbsize") == "1")
    assert await cache_of(two) == "hit"
    assert await cache_of(two, headers={"Authorization": "Bearer sk-other"}) == "miss"
    keys = redis.cli("keys", "*").split()
    assert all(0 < int(redis.cli("ttl", key)) <= 300 for key in keys)
    assert not any("sk-" in key + redis.cli("get", key) for key in keys)


@pytest.mark.parametrize(("fault", "recovery"), [("kill", "start"), ("freeze", "thaw")])
async def test_requests_go_on_without_redis_and_caching_resumes(start, redis, caplog, fault, recovery):
    gateway = await start(cache={"url": redis.url})
    getattr(redis, fault)()
    results = await asyncio.gather(*(cache_of(gateway, f"question {number}") for number in range(200)))
    assert set(results) == {"miss"}
    await eventually(lambda: gateway.metric("quorum_redis_down"))
    assert (await gateway.send("GET", "/health")).body["status"] == "degraded"
    assert (await gateway.send("GET", "/ready")).status == 200
    getattr(redis, recovery)()
    await eventually(lambda: hits(gateway))
    assert [message[:13] for message in caplog.messages if "Redis" in message] == ["Redis is down", "Redis is back"]


async def test_the_gateway_starts_without_redis(start, redis):
    redis.kill()
    gateway = await start(cache={"url": redis.url})
    assert await cache_of(gateway) == "miss"
    redis.start()
    await eventually(lambda: hits(gateway))


async def test_a_full_redis_still_serves_its_hits(start, redis, caplog):
    gateway = await start(cache={"url": redis.url})
    await eventually(lambda: hits(gateway))
    redis.cli("config", "set", "maxmemory", "1")
    assert [await cache_of(gateway, "new") for _ in range(3)] == ["miss"] * 3
    await eventually(lambda: hits(gateway))
    await eventually(lambda: gateway.metric("quorum_redis_down"))
    await eventually(lambda: hits(gateway))
    assert sum("Redis refused" in message for message in caplog.messages) == 1


@pytest.mark.parametrize("damage", [("set", "not json"), ("setrange", 200, "X"), ("lpush", "another type")])
async def test_a_corrupt_entry_is_a_miss_and_is_replaced(start, redis, damage):
    gateway = await start(cache={"url": redis.url})
    await eventually(lambda: hits(gateway))
    key = redis.cli("randomkey")
    if damage[0] == "lpush":
        redis.cli("del", key)
    redis.cli(damage[0], key, *damage[1:])
    assert await cache_of(gateway) == "miss"
    await eventually(lambda: hits(gateway))


async def test_a_mistyped_option_in_the_url_is_named(start, redis):
    with pytest.raises(ConfigError, match="socket_timout"):
        await start(cache={"url": redis.url + "?socket_timout=1"})


async def test_a_password_works_and_a_wrong_one_is_an_outage_that_does_not_quote_it(start, start_redis, caplog):
    server = start_redis("requirepass s3/cret")
    right, wrong = [
        await start(cache={"url": server.url.replace("//", f"//:{word}@")}) for word in ("s3%2Fcret", "guess")
    ]
    await eventually(lambda: hits(right))
    assert [await cache_of(wrong) for _ in range(2)] == ["miss", "miss"]
    assert "Redis is down" in caplog.text
    assert "guess" not in caplog.text


async def test_tls(start_redis, tmp_path, start):
    authority, port = trustme.CA(), free_port()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "redis.pem")
    files = [f"tls-{kind}-file {tmp_path / 'redis.pem'}" for kind in ("cert", "key")]
    server = start_redis(f"tls-port {port}", "tls-auth-clients no", *files)
    gateway = await start(cache={"url": f"rediss://127.0.0.1:{port}?ssl_ca_certs={tmp_path / 'ca.pem'}"})
    await eventually(lambda: hits(gateway))
    assert server.cli("dbsize") == "1"


async def test_sentinel_follows_a_failover(start, start_redis):
    master = start_redis("repl-diskless-sync-delay 0")
    replica = start_redis(f"replicaof 127.0.0.1 {master.port}")
    await eventually(lambda: "master_link_status:up" in replica.cli("info", "replication"))
    watched = [f"sentinel monitor Main 127.0.0.1 {master.port} 1", "sentinel down-after-milliseconds Main 500"]
    sentinel = start_redis(*watched, "requirepass watch")
    addresses = [f"127.0.0.1:{port}" for port in (free_port(), sentinel.port)]
    gateway = await start(cache={"url": "redis://Main", "sentinels": addresses, "sentinel_password": "watch"})
    await eventually(lambda: hits(gateway))
    await eventually(
        lambda: (
            "master-link-status\nok" in sentinel.cli("--no-auth-warning", "-a", "watch", "sentinel", "replicas", "Main")
        )
    )
    master.kill()
    await eventually(lambda: hits(gateway, "asked after the failover"))
    assert replica.cli("role").startswith("master")
    assert replica.cli("randomkey").startswith("quorum:cache:")


async def test_a_cluster_holds_entries_and_counts(start, start_redis):
    buses = [free_port(), free_port()]
    nodes = [start_redis("cluster-enabled yes", f"cluster-port {bus}") for bus in buses]
    for node, slots in zip(nodes, ((0, 8191), (8192, 16383)), strict=True):
        node.cli("cluster", "addslotsrange", *slots)
    nodes[0].cli("cluster", "meet", "127.0.0.1", nodes[1].port, buses[1])
    await eventually(lambda: all("cluster_state:ok" in node.cli("cluster", "info") for node in nodes))
    keys = [{"name": "app", "key": "sk-client", "requests_per_minute": 10_000}]
    gateway = await start(cache={"url": nodes[0].url, "cluster": True}, keys=keys)
    for number in range(24):
        await eventually(lambda number=number: hits(gateway, str(number)))
    assert all("quorum:cache" in node.cli("keys", "*") for node in nodes)
    assert any("quorum:count:{app}:requests" in node.cli("keys", "*") for node in nodes)
    for node in nodes:
        node.kill()
    assert await cache_of(gateway) == "miss"
    await eventually(lambda: gateway.metric("quorum_redis_down"))


async def test_counts_outlive_cached_answers_so_that_a_full_redis_evicts_those_first(start, redis, patient_with_redis):
    keys = [{"name": "app", "key": "sk-client", "requests_per_minute": 9}]
    await (await start(cache={"url": redis.url}, keys=keys)).ask()
    await eventually(lambda: int(redis.cli("dbsize")) > 4)
    lives = {key: int(redis.cli("ttl", key)) for key in redis.cli("keys", "*").split()}
    counts = [life for key, life in lives.items() if "requests" in key]  # The total, and its shares.
    assert len(counts) == 2
    assert 0 < min(lives.values()) <= 300 < min(counts)

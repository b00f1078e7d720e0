import asyncio

import pytest

from gateway.errors import ConfigError
from tests.support.gateway import eventually


async def cache_of(gateway, *question, **fields):
    reply = await gateway.ask(*question, **fields)
    assert (reply.status, reply.answer) == (200, "Paris")
    return reply.headers["x-reliability-cache"]


async def hits(gateway, *question):
    """A request waits only briefly for Redis, so on a busy machine a hit can take another try."""
    return await cache_of(gateway, *question) == "hit"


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

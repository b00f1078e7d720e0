"""A key's counts stay shared through Redis's faults, or the link says that they are not."""

import asyncio
import contextlib
from types import SimpleNamespace

import pytest

from gateway.settings.schema import CacheSettings
from gateway.store.counters import Change, Counters
from gateway.store.redis import RedisLink
from tests.support.gateway import eventually, free_port

TOTAL = "quorum:count:{app}:tokens:1"


@pytest.fixture
async def replica(patient_with_redis, monkeypatch):
    monkeypatch.setattr("gateway.store.redis._PING_EVERY_S", 0.02)
    async with contextlib.AsyncExitStack() as stack:

        async def start_replica(url):
            link = RedisLink(CacheSettings(url=url), on_state=lambda up: None)
            await (await stack.enter_async_context(contextlib.aclosing(link))).start()
            counters = Counters(link)

            async def add(amount, window=1):
                return (await counters.add("app", [Change("tokens", window, amount, 60)]))[0]

            return SimpleNamespace(link=link, add=add)

        yield start_replica


@pytest.fixture
async def address():
    """Like a Service or a name in DNS: new connections go to `port`, and open ones stay where they are."""
    found = SimpleNamespace(port=None, connections=[])

    async def copy(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(ConnectionError):
            while data := await reader.read(2**16):
                writer.write(data)

    async def forward(reader, writer):
        found.connections.append(asyncio.current_task())
        with contextlib.closing(writer), contextlib.suppress(ConnectionError):
            back, out = await asyncio.open_connection("127.0.0.1", found.port)
            await asyncio.gather(copy(reader, out), copy(back, writer))

    async with await asyncio.start_server(forward, "127.0.0.1") as server:
        found.url = f"redis://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        yield found
    await asyncio.gather(*found.connections)


def demote(server, refusal):
    if refusal == "NOREPLICAS":
        server.cli("config", "set", "min-replicas-to-write", 1)
    else:
        server.cli("config", "set", "replica-serve-stale-data", "no" if refusal == "MASTERDOWN" else "yes")
        server.cli("replicaof", "127.0.0.1", free_port())


@pytest.mark.parametrize("refusal", ["READONLY", "MASTERDOWN", "NOREPLICAS"])
async def test_counts_follow_a_failover_behind_one_address(address, replica, start_redis, refusal):
    old, new = start_redis(), start_redis()
    address.port = old.port
    one, two = await replica(address.url), await replica(address.url)
    await asyncio.gather(*(each.add(1) for each in (one, two) for _ in range(10)))
    address.port = new.port
    demote(old, refusal)
    await asyncio.gather(*(each.add(1) for each in (one, two) for _ in range(10)))
    await eventually(lambda: new.cli("get", TOTAL) == "40" and one.link.up)
    assert await one.add(1) == 41


@pytest.mark.parametrize(
    ("fault", "cure"),
    [
        ("config set maxmemory 1", "config set maxmemory 0"),
        ("replicaof 127.0.0.1 {unused}", "replicaof no one"),
        ("acl setuser default -eval", "acl setuser default +eval"),
    ],
)
async def test_the_link_is_not_up_while_counts_are_refused_and_none_is_forgotten(replica, redis, fault, cure):
    one, two = await replica(redis.url), await replica(redis.url)
    assert [await one.add(5), await two.add(5)] == [5, 10]
    redis.cli(*fault.format(unused=free_port()).split())
    assert [await one.add(100), await two.add(20)] == [105, 30]
    await eventually(lambda: not (one.link.up or two.link.up))
    redis.cli(*cure.split())
    await eventually(lambda: one.link.up and two.link.up)
    assert (redis.cli("get", TOTAL), await two.add(0)) == ("130", 130)


@pytest.mark.parametrize(("fault", "recovery"), [("kill", "start"), ("freeze", "thaw")])
async def test_each_count_from_before_and_during_an_outage_is_there_once_after_it(replica, redis, fault, recovery):
    idle, busy = await replica(redis.url), await replica(redis.url)
    await idle.add(1000)
    await busy.add(100)
    getattr(redis, fault)()
    await asyncio.gather(*(busy.add(amount) for amount in (30, -10, 5)))
    await eventually(lambda: not (idle.link.up or busy.link.up))
    assert await busy.add(1) == 1126
    getattr(redis, recovery)()
    await eventually(lambda: idle.link.up and busy.link.up)
    assert (redis.cli("get", TOTAL), await idle.add(0)) == ("1126", 1126)


async def test_a_stored_total_is_added_to_and_a_new_window_starts_from_nothing(replica, redis):
    redis.cli("set", TOTAL, 700)
    one = await replica(redis.url)
    assert await asyncio.gather(*(one.add(1) for _ in range(50))) == list(range(701, 751))
    assert (await one.add(10**12), await one.add(3, window=2)) == (10**12 + 750, 3)


async def test_the_link_closes_at_any_point_of_a_ping(redis, monkeypatch):
    monkeypatch.setattr("gateway.store.redis._PING_EVERY_S", 0)
    for turns in range(30):
        link = RedisLink(CacheSettings(url=redis.url), on_state=lambda up: None)
        await link.start()
        for _ in range(turns):
            await asyncio.sleep(0)
        closed, _ = await asyncio.wait([asyncio.create_task(link.aclose())], timeout=20)
        assert closed

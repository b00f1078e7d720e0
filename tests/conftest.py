import asyncio
import contextlib

import pytest
from blockbuster import blockbuster_ctx
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from gateway.pipeline.resources.local_models import open_models
from gateway.server.app import run_server
from gateway.settings.schema import Settings
from tests.support.gateway import connect
from tests.support.programs import need
from tests.support.redis import RedisServer
from tests.support.upstream import run_upstream

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
hypothesis_settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def data_folder(tmp_path_factory, monkeypatch):
    """No test writes to the user's own records."""
    folder = tmp_path_factory.mktemp("data")
    monkeypatch.setenv("XDG_DATA_HOME", str(folder))
    return folder


@pytest.fixture(scope="session")
def models():
    return open_models(Settings())


@pytest.fixture
async def upstream():
    async with run_upstream() as running:
        yield running


@pytest.fixture
def no_blocking_calls():
    with blockbuster_ctx(scanned_modules=["gateway"]) as buster:
        # These two guard a few list operations, and every thread pool and metric takes one.
        buster.functions["threading.Lock.acquire"].deactivate()
        buster.functions["threading.Lock.acquire_lock"].deactivate()
        # redis-py checks its certificate file's age for each new TLS connection: one `stat`, and no read.
        buster.functions["os.stat"].can_block_in("redis/asyncio/connection.py", "get")
        yield


@pytest.fixture
async def start(models, upstream, no_blocking_calls):
    """Starts a gateway in front of `upstream`. `policy` is the default policy; other keywords are settings."""
    async with contextlib.AsyncExitStack() as stack:

        async def start_gateway(policy=None, *, scoring_models=models, **settings):
            defaults = {"port": 0, "upstreams": [{"url": upstream.url}], "policies": {"default": policy or {}}}
            loaded = await asyncio.to_thread(Settings, **defaults | settings)
            server = await stack.enter_async_context(run_server(loaded, scoring_models))
            return await stack.enter_async_context(connect(server.url))

        yield start_gateway


@pytest.fixture
def start_redis(tmp_path):
    need("redis-server")
    servers = []

    def start_server(*config, **arguments):
        servers.append(RedisServer(tmp_path / f"redis{len(servers)}", *config, **arguments))
        return servers[-1]

    yield start_server
    for server in servers:
        server.kill()


@pytest.fixture
def redis(start_redis):
    return start_redis()


@pytest.fixture
def patient_with_redis(monkeypatch):
    """For tests of what replicas share: on a busy machine, the short wait for Redis would make them miss."""
    monkeypatch.setattr("gateway.store.redis.WAIT_S", 5)

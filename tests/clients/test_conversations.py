import asyncio
import os

import openai
import pytest

from gateway.server.event_stream import EventStream
from tests.clients.conversation import ANSWER, PATHS, Forecaster, said
from tests.clients.drivers import DRIVERS, NodeAPIError
from tests.support.gateway import YEARS
from tests.support.upstream import after

pytestmark = [pytest.mark.full, pytest.mark.parametrize("api", PATHS), pytest.mark.parametrize("converse", DRIVERS)]

DELIVERIES = pytest.mark.parametrize("streamed", [False, True], ids=["whole", "streamed"])


@pytest.fixture
def start_for_clients(start, monkeypatch):
    # A developer's own variables could send a client, or its traces, to a real service.
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "LANGCHAIN_", "LANGSMITH_")):
            monkeypatch.delenv(name)

    async def start_gateway(*arguments, **settings):
        gateway = await start(*arguments, **settings)
        monkeypatch.setenv("OPENAI_BASE_URL", f"{gateway.url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "sk-client")
        return gateway

    return start_gateway


@DELIVERIES
async def test_a_conversation_with_parallel_tool_calls(start_for_clients, upstream, converse, api, streamed):
    model = Forecaster(api)
    upstream.script(model)
    gateway = await start_for_clients()
    assert await converse(api, streamed) == ANSWER
    assert [(seen.path, seen.headers["authorization"]) for seen in upstream.seen] == [
        (PATHS[api], "Bearer sk-client")
    ] * 4
    assert model.answered in [[ids, ids] for ids in model.issued]
    assert await gateway.metric("quorum_requests_total", verdict="pass") == 2


@DELIVERIES
async def test_a_block_raises_and_is_not_retried(start_for_clients, upstream, converse, api, streamed):
    upstream.script(*(said(api, year) for year in YEARS))
    gateway = await start_for_clients({"mode": "full"}, keepalive_s=600)
    with pytest.raises((openai.APIStatusError, NodeAPIError)) as raised:
        await converse(api, streamed)
    assert (raised.value.code, raised.value.status_code) == ("reliability_blocked", 422)
    assert await gateway.metric("quorum_requests_total") == 1


async def test_a_block_after_the_200_raises(start_for_clients, upstream, converse, api, monkeypatch):
    begun, start_stream = asyncio.Event(), EventStream.start

    async def start_and_tell(stream, *arguments):
        response = await start_stream(stream, *arguments)
        begun.set()
        return response

    # The samples wait for the 200, so the order does not depend on the machine's speed.
    monkeypatch.setattr(EventStream, "start", start_and_tell)
    upstream.script(*(after(begun, said(api, year)) for year in YEARS))
    gateway = await start_for_clients({"mode": "full", "deadline_s": 30}, keepalive_s=0.02)
    with pytest.raises((openai.APIError, NodeAPIError)) as raised:
        await converse(api, streamed=True)
    assert (raised.value.code, getattr(raised.value, "status_code", None)) == ("reliability_blocked", None)
    assert await gateway.metric("quorum_requests_total") == 1

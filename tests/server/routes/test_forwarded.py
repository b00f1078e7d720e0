import aiohttp
import pytest
from yarl import URL

from tests.support.gateway import request
from tests.support.upstream import error


async def test_other_routes_are_forwarded_once(start, upstream):
    upstream.script({"object": "list", "data": [{"id": "m", "object": "model", "created": 1, "owned_by": "x"}]})
    listed = await (await start()).sdk.models.list(extra_query={"after": "a b"})
    assert [model.id for model in listed.data] == ["m"]
    (seen,) = upstream.seen
    assert (seen.method, seen.path, seen.headers["authorization"]) == (
        "GET",
        "/v1/models?after=a+b",
        "Bearer sk-client",
    )


async def test_a_forwarded_error_keeps_its_status_and_hint(start, upstream):
    upstream.script(error(503, headers={"retry-after": "3"}))
    reply = await (await start()).send("POST", "/v1/embeddings", json={"model": "e", "input": "x"})
    assert (reply.status, reply.headers["retry-after"], reply.body["error"]["code"]) == (503, "3", "nope")


async def test_a_forwarded_reply_that_is_cut_does_not_look_whole(start, upstream):
    async def cut(request):
        response = aiohttp.web.StreamResponse()
        await response.prepare(request)
        await response.write(b"half")
        request.transport.close()
        return response

    upstream.script(cut)
    with pytest.raises(aiohttp.ClientPayloadError):
        await (await start()).send("GET", "/v1/files/f/content")


@pytest.mark.parametrize("path", ["/v1/chat/completions/", "/v1//chat/completions", "/v1/chat%2F%43ompletions"])
async def test_another_spelling_of_a_verified_route_is_verified(start, path):
    gateway = await start()
    reply = await gateway.send("POST", URL(gateway.url + path, encoded=True), json=request())
    assert reply.report["agreed"] == "2/2"


@pytest.mark.parametrize("path", ["/v1/../admin", "/v1/%2e%2e/admin", "/v1/a/..%2f..%2fadmin", "/v1/..%5cadmin"])
async def test_a_path_cannot_leave_the_upstreams_base(start, upstream, path):
    gateway = await start()
    assert (await gateway.send("GET", URL(gateway.url + path, encoded=True))).status == 400
    assert upstream.seen == []


async def test_an_unknown_route_gets_the_envelope_and_a_hint(start):
    reply = await (await start()).ask(path="/chat/completions")
    assert reply.status == 404
    assert "base URL ends in /v1" in reply.body["error"]["message"]

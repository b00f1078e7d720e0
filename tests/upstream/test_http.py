import asyncio
import contextlib
import ssl

import pytest
import trustme

from gateway.errors import ConfigError
from tests.support.gateway import eventually
from tests.support.upstream import after, run_upstream


async def test_the_first_upstream_that_matches_the_model_wins(start, upstream):
    entries = [
        {"models": pattern, "url": f"{upstream.url}/{name}"}
        for name, pattern in (("a", "llama*"), ("b", ["gpt-*", "l*"]))
    ]
    gateway = await start({"mode": "off"}, upstreams=entries)
    for model in ("llama3", "GPT-4o"):
        await gateway.ask(model=model)
    upstream.script({"data": []})
    await gateway.send("GET", "/v1/models")
    assert [seen.path for seen in upstream.seen] == ["/v1/a/chat/completions", "/v1/b/chat/completions", "/v1/b/models"]
    assert (await gateway.ask(model="claude")).body["error"]["code"] == "model_not_found"


async def test_a_concurrency_cap_makes_calls_wait_their_turn(start, upstream):
    release = asyncio.Event()
    upstream.script(after(release, "Paris"))
    gateway = await start({"mode": "full"}, upstreams=[{"url": upstream.url, "max_concurrency": 2}])
    asking = asyncio.create_task(gateway.ask())
    await eventually(lambda: len(upstream.seen) == 2)
    assert await gateway.metric("quorum_samples_total") == 5
    assert len(upstream.seen) == 2
    release.set()
    assert (await asking).report["agreed"] == "5/5"


@pytest.fixture
async def private(tmp_path):
    """An upstream on HTTPS whose certificate comes from a private authority."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    async with run_upstream(context) as upstream:
        yield {"url": upstream.url, "ca_file": tmp_path / "ca.pem"}


async def test_a_private_authority_is_trusted_only_when_named(private, start):
    assert (await (await start(upstreams=[private])).ask()).answer == "Paris"
    assert "set `ca_file`" in (await (await start(upstreams=[{"url": private["url"]}])).ask()).text


async def test_a_file_with_no_certificate_is_named(private, start):
    private["ca_file"].write_text("nothing")
    with pytest.raises(ConfigError, match="holds no PEM certificate"):
        await start(upstreams=[private])


@pytest.fixture
async def proxy():
    """A company proxy. It notes each CONNECT request, and tunnels to loopback only."""
    heads, tunnels = [], set()

    async def pipe(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(ConnectionError):
            while data := await reader.read(2**16):
                writer.write(data)

    async def tunnel(reader, writer):
        tunnels.add(asyncio.current_task())
        heads.append((await reader.readuntil(b"\r\n\r\n")).decode())
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", heads[-1].split()[1].partition(":")[2])
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await asyncio.gather(pipe(reader, far_writer), pipe(far_reader, writer))

    async with await asyncio.start_server(tunnel, "127.0.0.1", 0) as server:
        yield f"http://user:pw@127.0.0.1:{server.sockets[0].getsockname()[1]}", heads
        await asyncio.gather(*tunnels)


@pytest.mark.parametrize(("no_proxy", "tunnels"), [("example.com", 1), ("127.0.0.1", 0)])
async def test_https_proxy_and_no_proxy_are_honoured(private, proxy, start, monkeypatch, no_proxy, tunnels):
    address, heads = proxy
    monkeypatch.setenv("HTTPS_PROXY", address)
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert (await (await start({"mode": "off"}, upstreams=[private])).ask()).answer == "Paris"
    assert ["Proxy-Authorization: Basic" in head and "sk-client" not in head for head in heads] == [True] * tunnels

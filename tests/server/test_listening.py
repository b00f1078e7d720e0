import contextlib
import socket

from gateway.cli.workers.dealer import Dealer
from gateway.settings.schema import Settings
from tests.support.gateway import connect, free_port, serve


async def answers_on_both_families(port):
    for host in ("127.0.0.1", "[::1]"):
        async with connect(f"http://{host}:{port}") as gateway:
            assert (await gateway.ask()).answer == "Paris"


async def test_a_star_is_every_address_of_both_families(start):
    port = free_port()
    await start(host="*", port=port)
    await answers_on_both_families(port)


async def test_workers_are_dealt_connections_of_both_families(models, upstream):
    port = free_port()
    async with serve("--port", port, "--workers", 2, "--upstream", upstream.url, QUORUM_HOST="*"):
        await answers_on_both_families(port)


async def test_on_a_free_port_the_announced_url_answers(start):
    assert (await (await start(host="*")).send("GET", "/ready")).status == 200


async def test_a_star_works_where_the_kernel_has_no_ipv6(start, monkeypatch):
    class OnlyIpv4(socket.socket):
        def __init__(self, family=-1, *arguments, **named):
            if family == socket.AF_INET6:
                raise OSError("Address family not supported by protocol")
            super().__init__(family, *arguments, **named)

    monkeypatch.setattr(socket, "socket", OnlyIpv4)
    assert (await (await start(host="*")).send("GET", "/ready")).status == 200
    async with contextlib.aclosing(Dealer(Settings(host="*", port=0))) as dealer:
        await dealer.bind()
        assert dealer.listen().startswith("http://0.0.0.0:")

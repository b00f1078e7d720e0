import asyncio
import os
import sys

import pytest

from gateway.cli import main
from gateway.demo.script import LARGE
from tests.server.dashboard.traffic import VIEWS
from tests.support.gateway import connect


@pytest.fixture
async def demo(tmp_path, data_folder):
    """`quorum demo --serve`, which must leave nothing behind."""
    environ = os.environ | {"BROWSER": "true", "TMPDIR": str(tmp_path)}
    command = [sys.executable, "-m", "gateway", "demo", "--serve"]
    process = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE, env=environ)
    try:
        async with asyncio.timeout(300):
            await process.stdout.readuntil(b"The dashboard is at ")
            url = (await process.stdout.readline()).decode().strip()
        async with connect(url.removesuffix("/dashboard")) as gateway:
            yield gateway
    finally:
        if process.returncode is None:
            process.terminate()
        await process.communicate()
    assert process.returncode == 0
    assert [*tmp_path.glob("quorum-demo-*"), *data_folder.iterdir()] == []


async def test_the_demo_has_data_for_every_view(demo):
    async def read(name):
        return (await demo.send("GET", f"/dashboard/api/{name}")).body

    assert [pair["model"] for pair in (await read("trend"))["pairs"] if pair["regressions"]] == ["scripted-small"]
    assert [(run["turns"], run["resets"]) for run in (await read("runs"))["runs"]] == [(10, 1), (4, 0)]
    contracts = await read("contracts")
    assert min(contracts["broken"], contracts["unread_tool_calls"]) > 0
    assert [it["name"] for it in contracts["commitments"] if it["results"].get("replaced")] == ["no_guarantees"]
    assert len((await read("evals"))["evals"][0]["times"]) > 1
    queue = (await demo.send("GET", "/audit?verdict=block,flag&labelled=false")).body["records"]
    assert len({(record["preview"], record["policy"]) for record in queue}) == len(queue) > 5
    opened = (await demo.send("GET", f"/audit?verdict=open&model={LARGE}&limit=200")).body["records"]
    assert len(opened) == 200  # It is ordinary traffic in the made-up past, not a rare fault.
    for query in ("verdict=failed", "cache=hit", "probed=true&verdict=block&delivered=answer", "reason=escalated"):
        *_, copy = (await demo.send("GET", f"/audit?{query}&limit=3")).body["records"]
        record = (await demo.send("GET", f"/audit/{copy['id']}")).body
        assert record["verdict"] == "failed" or (record["reliability"]["id"] == copy["id"] and record["cost_usd"] >= 0)
        if record["cache"] == "hit":
            source = (await demo.send("GET", f"/audit/{record['source']}")).body
            assert source["samples"]
            assert (source["time"] < record["time"], record["correct"]) == (True, True)
    refund = await demo.ask("Order 4807 came to 55.49 euros. Refund only the mug, which cost 18.50.", model=LARGE)
    assert "18.5" in refund.body["choices"][0]["message"]["tool_calls"][0]["function"]["arguments"]
    assert [rival["count"] for rival in refund.body["reliability"]["evidence"][0]["values"]] == [4, 1]
    assert (await demo.ask("Do you ship to Norway?", model="scripted-small")).answer == "Yes, we ship to Norway."
    assert "--upstream" in (await demo.ask("Anything else?")).body["error"]["message"]


@pytest.mark.full
async def test_the_demo_fills_every_view_and_replays_in_the_playground(demo, tab):
    for view in VIEWS:
        await tab.open(demo.url, view)
        assert await tab.page.locator(".empty, [role=alert]").count() == 0, view
    await tab.open(demo.url, "playground")
    await tab.press("¿Cuál es la capital de Italia?")
    await tab.press("Ask")
    assert await tab.texts(".conclusion strong") == ["pass"]


def test_a_port_needs_serve(capsys):
    assert main(["demo", "--port", "1"]) == 2
    assert "--port needs --serve" in capsys.readouterr().err

import asyncio
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from aiohttp import web

from tests.clients.conversation import said
from tests.support.anthropic import message

pytestmark = pytest.mark.full


async def answer(request):
    if request.path.endswith("/messages"):
        return web.json_response(message("Paris"))
    return web.json_response(said("responses" if request.path.endswith("/responses") else "chat", "Paris"))


async def test_generated_requests_find_no_server_error(start, upstream, tmp_path):
    upstream.script(answer)
    gateway = await start()
    report = tmp_path / "report.xml"
    process = await asyncio.create_subprocess_exec(
        *(Path(sys.executable).with_name("schemathesis"), "run", f"{gateway.url}/openapi.json"),
        *("--checks", "not_a_server_error", "--mode", "all", "--phases", "coverage,fuzzing"),
        *("--seed", "1", "--max-examples", "50", "--generation-database", "none"),
        *("--suppress-health-check", "all", "--request-timeout", "120", "--report-junit-path", report),
        cwd=tmp_path,
    )
    assert await process.wait() == 0
    described = (await gateway.send("GET", "/openapi.json")).body["paths"]
    tried = {case.get("name").split()[1] for case in ElementTree.parse(report).iter("testcase")}
    assert tried == described.keys()
    asked = {seen.path for seen in upstream.seen if seen.method != "DELETE"}
    assert asked == {"/v1/chat/completions", "/v1/responses", "/v1/messages"}

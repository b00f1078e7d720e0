import re

from tests.support.anthropic import message
from tests.support.gateway import PARIS
from tests.support.upstream import response


async def test_the_specification_describes_what_the_routes_give(start):
    gateway = await start()
    spec = (await gateway.send("GET", "/openapi.json")).body
    schemas = spec["components"]["schemas"]
    assert set(re.findall(r"#/components/schemas/(\w+)", str(spec))) <= schemas.keys()
    scored = (await gateway.send("POST", "/score", json={"runs": PARIS})).body
    assert scored.keys() == schemas["ScoreResponse"]["properties"].keys()
    report = (await gateway.ask()).report
    assert report.keys() == schemas["Report"]["properties"].keys() - {"risk", "answered_by", "escalation"}
    for path, operations in spec["paths"].items():
        for method in operations:
            assert (await gateway.send(method.upper(), path.format(id=report["id"]))).status in (200, 400)


async def test_the_docs_page_needs_nothing_from_outside(start):
    gateway = await start()
    page = (await gateway.send("GET", "/docs")).text
    assets = re.findall(r'(?:src|href)="(?!data:)([^"]+)"', page)
    assert [(await gateway.send("GET", f"/{asset}")).status for asset in assets] == [200, 200]
    assert "//" not in page


async def test_each_example_works_as_it_stands(start, upstream):
    gateway = await start()
    paths = (await gateway.send("GET", "/openapi.json")).body["paths"]
    replies = {"/v1/responses": response("Canberra"), "/v1/messages": message("Canberra")}
    for path in ("/v1/chat/completions", *replies, "/score", "/check"):
        upstream.script(replies.get(path, "Canberra"))
        example = paths[path]["post"]["requestBody"]["content"]["application/json"]["example"]
        assert (await gateway.send("POST", path, json=example)).status == 200
    assert all(seen.body["model"] and "Australia" in seen.raw.decode() for seen in upstream.seen)

import re

from tests.support.gateway import PARIS


async def test_the_specification_describes_what_the_routes_give(start):
    gateway = await start()
    spec = (await gateway.send("GET", "/openapi.json")).body
    schemas = spec["components"]["schemas"]
    assert set(re.findall(r"#/components/schemas/(\w+)", str(spec))) <= schemas.keys()
    scored = (await gateway.send("POST", "/score", json={"runs": PARIS})).body
    assert scored.keys() == schemas["ScoreResponse"]["properties"].keys()
    assert (await gateway.ask()).report.keys() == schemas["Report"]["properties"].keys()
    for path, operations in spec["paths"].items():
        assert (await gateway.send(next(iter(operations)).upper(), path)).status in (200, 400)


async def test_the_docs_page_needs_nothing_from_outside(start):
    gateway = await start()
    page = (await gateway.send("GET", "/docs")).text
    assets = re.findall(r'(?:src|href)="(?!data:)([^"]+)"', page)
    assert [(await gateway.send("GET", f"/{asset}")).status for asset in assets] == [200, 200]
    assert "//" not in page

import base64

import pytest

ROUTES = [
    ("GET", "/audit"),
    ("GET", "/audit/rel_0"),
    ("DELETE", "/audit?agent=a"),
    ("POST", "/feedback"),
    ("GET", "/dashboard"),
]


async def statuses(gateway, **headers):
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return {(await gateway.send(method, path, headers=named)).status for method, path in ROUTES}


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://elsewhere.example"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "cross-site"},
        {"Sec_Fetch_Site": "same-site"},
        {"Host": "elsewhere.example", "Sec_Fetch_Site": "same-origin"},
        {"X_Forwarded_For": "203.0.113.9"},
    ],
)
async def test_on_loopback_other_sites_and_proxies_are_refused(start, headers):
    gateway = await start()
    assert await statuses(gateway, **headers) == {403}
    assert await statuses(gateway, Origin=gateway.url) == {200, 400, 404}


async def test_off_loopback_the_token_is_needed(start):
    assert await statuses(await start(host="0.0.0.0"), Host="localhost") == {403}
    gateway = await start(host="0.0.0.0", admin_token="open sesame", keys=[{"name": "app", "key": "sk-client"}])
    assert await statuses(gateway) == await statuses(gateway, Authorization="Basic é") == {401}
    for given in ("Bearer open sesame", "Basic " + base64.b64encode(b"anyone:open sesame").decode()):
        assert await statuses(gateway, Authorization=given) == {200, 400, 404}
        assert await statuses(gateway, Authorization=given, Origin="https://elsewhere.example") == {403}


async def test_with_client_keys_the_token_is_needed_on_loopback_too(start):
    keys = [{"name": "app", "key": "sk-client"}]
    gateway = await start(keys=keys)
    assert await statuses(gateway) == await statuses(gateway, Authorization="") == {403}
    refusal = (await gateway.send("GET", "/dashboard/api/trend")).body["error"]
    assert refusal["code"] == "admin_token_needed"
    assert "set `admin_token`" in refusal["message"]
    gateway = await start(keys=keys, admin_token="open sesame")
    assert await statuses(gateway) == {401}
    assert await statuses(gateway, Authorization="Bearer open sesame") == {200, 400, 404}

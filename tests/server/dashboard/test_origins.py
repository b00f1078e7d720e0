"""The access rules, against the headers and stored passwords of a real browser."""

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Server
from yarl import URL

from tests.support.gateway import QUESTION, request

pytestmark = pytest.mark.full

TOKEN = "open-sesame-please"

ATTEMPTS = """async ([gateway, id]) => {
  const body = JSON.stringify({ id, correct: true });
  const tries = [
    ["/audit", {}],
    ["/dashboard/api/trend", {}],
    [`/audit/${id}`, { method: "DELETE" }],
    ["/feedback", { method: "POST", body, headers: { "Content-Type": "application/json" } }],
    ["/feedback", { method: "POST", body, mode: "no-cors" }],
  ];
  const read = ([path, options]) =>
    fetch(gateway + path, { credentials: "include", ...options }).then((it) => it.text());
  const texts = await Promise.all(tries.map((it) => read(it).catch(() => "")));
  const frame = Object.assign(document.createElement("iframe"), { src: `${gateway}/dashboard` });
  await new Promise((done) => (document.body.appendChild(frame).onload = done));
  return texts.join("");
}"""


@pytest.fixture
async def other_site():
    async def page(request):
        return web.Response(text="<body>Another site</body>", content_type="text/html")

    app = web.Application()
    app.router.add_get("/", page)
    async with Server(app) as server:
        yield server.make_url("/")


def at(gateway, host, password=None):
    url = URL(gateway.url).with_host(host)
    return str(url.with_user("me").with_password(password) if password else url)


@pytest.mark.parametrize(
    ("host", "other_host", "token"),
    [("127.0.0.1", "127.0.0.1", None), ("127.0.0.1", "localhost", None), ("gateway.test", "gateway.test", TOKEN)],
)
async def test_a_page_from_another_origin_can_neither_read_nor_post(start, tab, other_site, host, other_host, token):
    gateway = await start(admin_token=token)
    record_id = (await gateway.ask()).report["id"]
    await tab.open(at(gateway, host, token), "requests")
    await tab.sees(QUESTION)
    await tab.page.goto(str(other_site.with_host(other_host)))
    assert await tab.page.evaluate(ATTEMPTS, [at(gateway, host), record_id]) == ""
    assert await tab.page.frames[1].locator("nav").count() == 0
    tab.faults = [fault for fault in tab.faults if "frame-ancestors" not in str(fault)]
    record = await gateway.send("GET", f"/audit/{record_id}", headers={"Authorization": f"Bearer {token}"})
    assert record.body["correct"] is None


async def test_another_sites_name_that_points_at_loopback_is_refused(start, tab):
    assert (await tab.page.goto(at(await start(), "elsewhere.test") + "/dashboard")).status == 403


async def test_off_loopback_the_token_opens_it_and_the_playground_keeps_it_back(start, upstream, new_tab):
    gateway = await start(host="0.0.0.0", admin_token=TOKEN)
    stranger = await new_tab(http_credentials={"username": "me", "password": "a guess"})
    assert (await stranger.page.goto(at(gateway, "gateway.test") + "/dashboard")).status == 401
    tab = await new_tab()
    await tab.open(at(gateway, "gateway.test", TOKEN), "playground")
    await tab.fill(question=QUESTION, model="m")
    await tab.press("Ask")
    assert await tab.texts(".sample .text") == ["Paris"]
    assert {seen.headers["authorization"] for seen in upstream.seen} == {"Bearer none"}
    await tab.open(at(gateway, "gateway.test"), "review?show=all")
    await tab.page.keyboard.press("r")
    await tab.sees("You labelled 1")


async def test_a_refused_browser_gets_a_page_and_may_try_again_while_a_program_gets_json(start, new_tab):
    gateway = await start(admin_token=TOKEN)
    tab = await new_tab(http_credentials={"username": "me", "password": "a guess"})
    await tab.page.goto(f"{gateway.url}/dashboard#/evals")
    assert await tab.texts("h1") == ["The admin token was refused"]
    await tab.page.set_extra_http_headers({"Authorization": f"Bearer {TOKEN}"})
    await tab.press("Try again")
    await tab.sees("No eval results")
    assert (await gateway.send("GET", "/dashboard")).body["error"]["code"] == "invalid_admin_token"
    unasked = await gateway.send("GET", "/audit", headers={"Accept": "text/html", "Authorization": ""})
    assert (unasked.status, "Sign in" in unasked.text, "WWW-Authenticate" in unasked.headers) == (401, True, True)
    tab = await new_tab()
    await tab.page.goto(at(await start(), "gateway.test") + "/dashboard")
    assert "QUORUM_ADMIN_TOKEN" in (await tab.texts("p"))[0]


async def test_the_playground_may_spend_a_held_key_and_a_page_on_another_port_may_not(start, upstream, tab, other_site):
    gateway = await start(upstreams=[{"url": upstream.url, "api_key": "sk-held"}])
    await tab.page.goto(str(other_site))
    post = "([url, body]) => fetch(url, { method: 'POST', body: JSON.stringify(body), mode: 'no-cors' }).catch(() => 0)"
    for host in ("127.0.0.1", "elsewhere.test"):
        await tab.page.evaluate(post, [at(gateway, host) + "/v1/chat/completions", request()])
    assert (await gateway.metric("quorum_api_requests_total"), upstream.seen) == (2, [])
    await tab.open(gateway.url, "playground")
    await tab.fill(question=QUESTION, model="m")
    await tab.press("Ask")
    assert await tab.texts(".sample .text") == ["Paris"]

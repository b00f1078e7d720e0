import json

import pytest
from aiohttp import web

from tests.support.gateway import HAIKU, HAIKU_REQUEST, QUESTION, YEARS, eventually
from tests.support.judge import Judge
from tests.support.upstream import error, hang

pytestmark = pytest.mark.full

MARKUP = '<img src=x onerror="alert(1)"><script>alert(2)</script>'
KEY = "sk-typed-in-the-form"


@pytest.mark.parametrize("audit", [{}, {"content": "none"}, {"enabled": False}], ids=str)
async def test_the_playground_shows_evidence_and_an_open_verdict(start, upstream, tab, audit):
    await tab.open((await start(audit=audit)).url, "playground")
    upstream.script("", "Paris", "Lyon", "Paris", "Paris", "Paris")
    await tab.fill(question=QUESTION, model="m")
    await tab.press("Ask")
    assert await tab.texts(".evidence code") == ["answer"]
    assert sorted(await tab.texts(".rivals li")) == ["Lyon · 1 sample", "Paris · 4 samples"]
    upstream.script("", *HAIKU)
    await tab.fill(question=HAIKU_REQUEST)
    await tab.press("Ask")
    assert await tab.texts(".calm .conclusion strong") == ["open"]
    assert await tab.page.locator(".evidence, mark").count() == 0


async def test_the_playground_shows_the_samples_of_a_pass_and_a_block(start, upstream, tab):
    await tab.open((await start()).url, "playground")
    await tab.fill(question=QUESTION, model="m", apiKey="sk-typed-in-the-form")
    await tab.press("Ask")
    assert await tab.texts(".conclusion strong") == ["pass"]
    assert {seen.headers["authorization"] for seen in upstream.seen} == {"Bearer sk-typed-in-the-form"}
    upstream.script("", *YEARS)
    await tab.fill(question="In what year was the treaty signed?")
    await tab.page.keyboard.press("Control+Enter")
    await tab.sees("Withheld")
    assert sorted(await tab.texts(".sample .text")) == YEARS
    upstream.script(error(401))
    await tab.press("Ask")
    assert await tab.texts("[role=alert] p") == ["scripted nope"]


async def test_the_playground_checks_a_text_by_its_context_or_by_a_judge(start, upstream, tab):
    await tab.open((await start()).url, "playground?tab=check")
    await tab.fill(text="The shop opens at 9. The warranty lasts five years.")
    await tab.press("Check")
    assert "context" in (await tab.texts("[role=alert] p"))[0]
    await tab.fill(context="The shop opens at 9. The warranty lasts two years.")
    await tab.press("Check")
    assert await tab.texts("mark") == ["The warranty lasts five years."]
    upstream.script(Judge({"shop opens": "false"}, corrected=MARKUP))
    await tab.fill(context="", model="judge")
    await tab.press("Check")
    assert await tab.texts("mark") == ["The shop opens at 9."]
    assert await tab.texts(".quote p") == [MARKUP]


async def test_with_the_audit_trail_off_only_the_playground_works(start, tab):
    gateway = await start(audit={"enabled": False})
    await tab.open(gateway.url)
    assert await tab.texts(".empty h2") == ["Nothing is recorded"]
    await tab.open(gateway.url, "playground")
    await tab.fill(question=QUESTION, model="m")
    await tab.press("Ask")
    assert await tab.texts(".outcome .text") == ["Paris"]


def refusing(body, kind="application/json"):
    async def reply(request):
        return web.Response(status=400, text=body if isinstance(body, str) else json.dumps(body), content_type=kind)

    return reply


async def test_an_upstreams_reason_shows_in_any_envelope_and_leads_to_the_record(start, upstream, tab):
    await tab.open((await start()).url, "playground")
    await tab.fill(question=QUESTION, model="m")
    page = "<html><head><style>p {}</style></head><body><h1>Bad</h1><p>Q &amp; A is off</p></body></html>"
    for reply, reason in [
        (refusing("No such model", "text/plain"), "No such model"),
        (refusing(page, "text/html"), "Bad Q & A is off"),
        (refusing({"detail": MARKUP}), MARKUP),
        (refusing({"detail": [{"loc": ["body", "n"], "msg": "Too many"}]}), "body.n: Too many"),
        (refusing({"type": "error", "error": {"type": "api_error", "message": "Anthropic's"}}), "Anthropic's"),
        (refusing([{"error": {"code": 400, "message": "Google's", "status": "INVALID_ARGUMENT"}}]), "Google's"),
        (refusing({"error": "Ollama's"}), "Ollama's"),
        (refusing({"why": 7}), '{"why": 7}'),
        (refusing(""), "No reason was given."),
    ]:
        upstream.script(reply)
        await tab.press("Ask")
        assert await tab.texts("[role=alert] p") == [reason]
    await tab.page.get_by_role("link", name="Open its record").click()
    await tab.page.wait_for_selector(".question")
    await tab.page.go_back()
    assert await tab.texts("[role=alert] p") == ["No reason was given."]


async def test_an_upstreams_limit_is_told_from_the_gateways(start, upstream, tab):
    keys = [{"name": "free", "key": "free-key-0123456789"}, {"name": "poor", "key": KEY, "tokens_per_day": 1}]
    gateway = await start(keys=keys, admin_token="open-sesame-please")
    await tab.open(gateway.url.replace("//", "//me:open-sesame-please@"), "playground")
    await tab.fill(question=QUESTION, model="m", clientKey=KEY)
    await tab.press("Ask")
    await tab.sees("The samples agree")
    await tab.press("Ask")
    assert "this gateway's limit" in (await tab.texts("[role=alert] strong"))[0]
    upstream.script(error(429, "rate_limit_exceeded", headers={"retry-after": "30"}))
    await tab.fill(clientKey=keys[0]["key"])
    await tab.press("Ask")
    assert "the upstream's rate limit" in (await tab.texts("[role=alert] strong"))[0]
    upstream.script("Paris")
    await tab.press("Ask")
    assert "The upstream recently answered 429" in (await tab.texts(".conclusion"))[0]


async def test_a_request_can_be_cancelled_and_back_keeps_all_but_the_key(start, upstream, tab):
    await tab.open((await start()).url, "playground")
    await tab.page.clock.install()
    upstream.script(hang())
    await tab.fill(question=QUESTION, model="m", apiKey=KEY)
    await tab.press("Ask")
    await tab.page.clock.fast_forward(120_000)
    assert int((await tab.texts("[role=timer]"))[0].removesuffix(" s")) >= 120
    await eventually(lambda: upstream.seen)
    await tab.press("Cancel")
    await tab.sees("The request was cancelled.")
    await eventually(lambda: all(seen.cancelled for seen in upstream.seen))
    upstream.script("Paris")
    await tab.press("Ask")
    await tab.sees("The samples agree")
    await tab.page.get_by_role("link", name="Evals").click()
    await tab.sees("No eval results")
    await tab.page.go_back()
    await tab.sees("The samples agree")
    values = [await tab.page.input_value(f"[name={name}]") for name in ("question", "model", "apiKey")]
    assert values == [QUESTION, "m", ""]
    assert KEY not in await tab.page.evaluate("JSON.stringify([localStorage, sessionStorage, history.state])")

import json

import pytest

from tests.server.dashboard.traffic import VIEWS, contract, hours, loop, run_eval
from tests.support.gateway import YEARS, options
from tests.support.records import entry
from tests.support.upstream import tool_turn

pytestmark = pytest.mark.full

MARKUP = '<img src=x onerror="alert(1)"><script>alert(2)</script>'
FULL = {"mode": "full"}


async def open_record(tab, gateway, reply):
    await tab.open(gateway.url, f"requests/{reply.headers['X-Reliability-Id']}")


async def test_an_empty_store_says_what_to_do(start, tab):
    gateway = await start()
    titles = []
    for view in VIEWS[:6]:
        await tab.open(gateway.url, view)
        titles += await tab.texts(".empty h2")
    assert titles == [
        *["No requests yet"] * 2,
        *["Nothing to review", "No agent runs", "No contract results", "No eval results"],
    ]


async def test_requests_are_paged_and_filtered(start, tab, add_records):
    await add_records(hours(1, 1) + hours(0.2, verdict="block")[:3])
    await tab.open((await start()).url, "requests")
    assert len(await tab.texts("tbody tr")) == 50
    await tab.page.get_by_role("link", name="Older").click()
    await tab.sees("13 requests on this page")
    await tab.page.get_by_label("Verdict").select_option("block")
    await tab.sees("Clear filters")
    assert await tab.texts("tbody .badge") == ["block"] * 3


async def test_open_answers_have_a_tile_and_a_filter_and_are_not_up_for_review(start, tab, add_records):
    await add_records(hours(0.2, verdict="open", reason="many_answers"))
    gateway = await start()
    await tab.open(gateway.url)
    await tab.sees("mean of 0 scores")
    await tab.page.wait_for_selector(".bar.c-open")
    await tab.page.locator(".figures > div", has_text="Open").get_by_role("link", name="30 requests").click()
    assert await tab.texts("tbody .badge.calm") == ["open"] * 30
    await tab.open(gateway.url, "review?show=all")
    assert await tab.texts(".empty h2") == ["Nothing to review"]


def flagged(text, **report):
    samples = [{"number": 0, "chosen": True, "text": text, "tool_calls": []}]
    reliability = {
        "verdict": "flag",
        "reason": "contradiction",
        "fields": [],
        "checks": {},
        "remediation": [],
        **report,
    }
    detail = {"models": {}, "settings": {}, "question": "What?", "samples": samples, "reliability": reliability}
    return entry(verdict="flag", detail=json.dumps(detail).encode())


async def test_evidence_names_its_field_or_quotes_its_span_and_older_records_have_none(start, tab, add_records):
    values = [{"value": MARKUP, "count": 4}, {"value": None, "count": 1}]
    evidence = [
        {"field": MARKUP, "start": None, "end": None, "values": values},
        {"field": None, "start": 5, "end": 12, "values": []},
    ]
    newer, older = flagged("🙂 In 30 days.", evidence=evidence), flagged("Paris")
    await add_records([newer, older])
    gateway = await start()
    await tab.open(gateway.url, f"requests/{newer.row['id']}")
    assert await tab.texts(".evidence :is(code, q)") == [MARKUP, "30 days"]
    assert await tab.texts(".rivals li") == [f"{MARKUP} · 4 samples", "Not shown · 1 sample"]
    await tab.open(gateway.url, f"requests/{older.row['id']}")
    assert await tab.texts(".sample .text") == ["Paris"]
    assert await tab.page.locator(".evidence, [role=alert]").count() == 0


async def test_samples_are_grouped_side_by_side_with_their_values_marked(start, upstream, tab):
    gateway = await start(FULL)
    upstream.script(YEARS[0], *YEARS[:4])
    await open_record(tab, gateway, await gateway.ask("In what year was the treaty signed?"))
    assert await tab.texts(".group h3 .muted") == ["2 of 5 samples", *["1 of 5 samples"] * 3]
    assert len({(await group.bounding_box())["y"] for group in await tab.page.locator(".group").all()}) == 1
    assert sorted(await tab.texts("mark.value")) == ["1386", "1496", "1583", "1618"]
    assert await tab.texts(".chosen .badge") == ["Withheld"]
    assert "Remediation" in await tab.texts("h2")


async def test_a_disputed_sentence_is_marked_on_both_sides(start, upstream, tab):
    def answer(days):
        return (
            "Thanks for asking 🙂🙂. Print a label from the Orders page and pack the item in its original box. "
            f"You can return any unused item within {days} days. The refund goes back to your original payment method."
        )

    gateway = await start(FULL)
    upstream.script(answer(30), answer(30), answer(30), answer(30), answer(14))
    await open_record(tab, gateway, await gateway.ask("Explain how returns work."))
    for card, days in ((".chosen", 30), (".sample:not(.chosen)", 14)):
        assert (
            "".join(await tab.texts(f"{card} mark.disputed")) == f"You can return any unused item within {days} days."
        )


async def test_disputed_fields_and_arguments_are_marked(start, upstream, tab):
    gateway = await start({"runs": 3, **FULL})
    for reply in (json.dumps, lambda values: tool_turn(("pay", values))):
        upstream.script(reply({"id": 7, "total": 10}), reply({"id": 7, "total": 10}), reply({"id": 7, "total": 99}))
        await open_record(tab, gateway, await gateway.ask(headers={"Cache-Control": "no-cache"}))
        assert await tab.texts("mark.value") == ["10", "99"]


async def test_a_claim_that_the_sources_do_not_bear_out_is_marked(start, upstream, tab):
    gateway = await start()
    upstream.script("The shop opens at 9 🙂. The warranty lasts five years.")
    context = "The shop opens at 9. The warranty lasts two years."
    await open_record(tab, gateway, await gateway.ask(reliability={"context": context}))
    assert await tab.texts("mark") == ["The warranty lasts five years."]
    assert await tab.texts(".conclusion b") == ["Sources"]


async def fill_with(text, gateway, upstream, folder):
    """Puts the text wherever a client or a model can, and returns the views that show it."""
    named = {"model": text, "headers": options(agent=text)}
    await loop(gateway, upstream, agent=text, tool=text, opening=[{"role": "user", "content": text}])
    upstream.script(tool_turn(("refund", {"amount": 400, text: text}), (text, {})))
    await gateway.ask(text, **named)
    upstream.script(*(f"{year} {text}" for year in YEARS))
    await gateway.ask(text, reliability={"context": text}, **named)
    await run_eval(folder, upstream, text)
    records = (await gateway.send("GET", "/audit")).body["records"]
    return [*VIEWS[:-1], *(f"requests/{record['id']}" for record in records[:3]), f"runs/{records[-1]['run']}"]


async def test_markup_stays_text_and_nothing_is_fetched_from_outside(start, upstream, tab, tmp_path):
    gateway = await start({"checks": contract(terms=MARKUP), **FULL})
    for view in await fill_with(MARKUP, gateway, upstream, tmp_path):
        await tab.open(gateway.url, view)
        for plot in await tab.page.locator(".plot").all():
            await plot.focus()
        assert MARKUP in await tab.page.text_content("main"), view
        assert await tab.page.locator("main :is(img, script, [role=alert])").count() == 0, view
    assert [url for url in tab.requested if not url.startswith(f"{gateway.url}/")] == []


async def test_long_words_never_widen_a_narrow_window(start, upstream, new_tab, tmp_path):
    word = "Unbroken" * 12
    gateway = await start({"checks": contract(word[:60]), **FULL})
    tab = await new_tab(viewport={"width": 360, "height": 700})
    for view in await fill_with(word, gateway, upstream, tmp_path):
        await tab.open(gateway.url, view)
        assert await tab.page.evaluate("document.documentElement.scrollWidth") <= 360, view


async def test_records_without_text_show_in_every_view(start, upstream, tab, tmp_path):
    gateway = await start({"checks": contract(), **FULL}, audit={"content": "none"})
    for view in await fill_with("secret", gateway, upstream, tmp_path):
        await tab.open(gateway.url, view)
        assert await tab.page.locator("[role=alert], .empty").count() == 0, view
        assert not {"undefined", "null", "NaN"} & set((await tab.page.inner_text("main")).split()), view


@pytest.mark.parametrize("scheme", ["light", "dark"])
async def test_the_colours_follow_the_system(start, new_tab, scheme):
    tab = await new_tab(color_scheme=scheme)
    await tab.open((await start()).url)
    red = "name => parseInt(getComputedStyle(document.body)[name].slice(4))"
    text, page = [await tab.page.evaluate(red, name) for name in ("color", "backgroundColor")]
    assert (text > page) == (scheme == "dark")

"""The figures of Overview and Contracts lead to exactly the records that they count."""

import json
import time

import pytest

from tests.advice.traffic import MIXED, SHADOW, send
from tests.server.dashboard.counts import follow_counts, go_back, listed
from tests.server.dashboard.traffic import HOUR_S, call_tools, contract
from tests.support.records import entry
from tests.support.upstream import error, tool_turn

RANGES = ["1h", "24h", "7d", "30d"]
REFUSED = {"verdict": "abstain", "reason": "refused", "score": 0.0}


def steps(levels, now, **columns):
    """Five records for each of the last periods of five minutes, the oldest first. A level of 0 is a refusal."""
    return [
        entry(300 * (len(levels) - at) - 10, now=now, **columns, **({"score": level} if level else REFUSED))
        for at, level in enumerate(levels)
        for _ in range(5)
    ]


def checked(age_s, **statuses):
    results = [{"commitment": name, "status": status} for name, status in statuses.items()]
    check = {"status": "fail" if "violation" in statuses.values() else "pass", "results": results}
    return entry(age_s, detail=json.dumps({"samples": [], "reliability": {"checks": {"contract": check}}}).encode())


async def read(gateway, name):
    return (await gateway.send("GET", f"/dashboard/api/{name}")).body


async def test_every_range_tells_the_same_of_a_fall_from_where_it_began(start, add_records):
    now = int(time.time()) // 300 * 300
    await add_records(steps([1] * 30 + [0.8] * 20, now, agent="down") + steps([1] * 30 + [0] * 6 + [1] * 8, now))
    gateway = await start()
    for name in RANGES:
        pairs = (await read(gateway, f"trend?range={name}"))["pairs"]
        assert [pair["regressions"] for pair in pairs] == [
            [{"start": now - 6000, "end": None, "baseline": 1, "score": pytest.approx(0.8), "requests": 100}],
            [{"start": now - 4200, "end": now - 2400, "baseline": 1, "score": 0, "requests": 30}],
        ]


async def test_contracts_cover_the_range_whatever_came_since_and_the_worst_is_first(start, add_records):
    old = [checked(2 * HOUR_S, a="pass", b="warning", c="violation"), checked(48 * HOUR_S, b="violation", a="pass")]
    await add_records(old + [entry(policy="other") for _ in range(1001)])
    gateway = await start()
    for query, names in {
        "": "bca",
        "range=24h": "cba",
        "range=1h": "",
        "policy=other": "",
        "policy=default": "bca",
    }.items():
        assert [it["name"] for it in (await read(gateway, f"contracts?{query}"))["commitments"]] == list(names)


async def test_advice_that_is_cut_names_the_period_that_it_read(start, add_records, monkeypatch):
    monkeypatch.setattr("gateway.server.dashboard.data._MAX_ADVISED_REQUESTS", 1)
    now = int(time.time())
    await add_records([entry(age_s, now=now) for age_s in (10, 20, 30, 40)])
    found = await read(await start(), "advice")
    assert (found["is_cut"], found["since"]) == (True, now - 20)


@pytest.mark.full
async def test_the_overview_leads_from_each_count_and_chart_point_to_its_records(start, new_tab, add_records):
    now = int(time.time()) // 1800 * 1800 - 1800
    block = {"verdict": "block", "score": 0.2}
    kinds = [
        *[{}] * 6,
        {"cache": "hit"},
        {"agent": "other", "verdict": "open"},
        *[{**block, "delivered": "withheld"}] * 2,
        *[{**block, "probed": True, "mode": "shadow"}] * 3,
        block,
        {"verdict": "failed", "delivered": "error", "score": None},
    ]
    # The range begins with a whole step, so the first of these is less than 24 hours old, and yet outside it.
    edges = [entry(now=now + 3600 - 24 * HOUR_S + shift, delivered="answer") for shift in (-1, 1)]
    await add_records([entry(now=now + 1, **{"delivered": "answer"} | kind) for kind in kinds] + edges)
    gateway, tab = await start(), await new_tab(has_touch=True)
    await tab.open(gateway.url, "overview?range=forever&utm_source=chat")
    notes = [text for text in await tab.texts(".figures > div") if "lock" in text or "Failed" in text]
    assert [text.partition("%")[2] for text in notes] == ["2 requests", "3 requests", "1 request", "1 request"]
    assert notes[1].startswith("Would have been blocked")
    assert await follow_counts(tab) >= 9

    page, plots = tab.page, tab.page.locator(".plot")
    await page.locator(".bar.c-block").hover()
    await page.mouse.down()
    await page.mouse.up()
    assert await listed(tab) == 6
    for keys, count in [(["Enter"], 15), (["ArrowDown", "Enter"], 12)]:
        await go_back(tab)
        await page.keyboard.press("Tab")
        await plots.first.focus()
        for key in keys:
            await page.keyboard.press(key)
        assert await listed(tab) == count
    await go_back(tab)
    await page.locator(".bar.c-block").tap()
    await page.locator(".tip").get_by_role("link", name="failed").tap()
    assert await listed(tab) == 1


@pytest.mark.full
async def test_a_regression_and_a_past_dip_list_their_refusals(start, tab, add_records):
    now = int(time.time()) // 300 * 300
    await add_records(
        steps([1] * 9 + [0] * 5, now, agent="down") + steps([1] * 9 + [0] * 4 + [1] * 8, now, agent="dip")
    )
    await tab.open((await start()).url)
    assert "down · m fell from 1.00 to 0.00" in (await tab.texts(".notice"))[0]
    assert len(await tab.texts(".event")) == 2
    for selector, count in [(".notice a", 25), (".card:has-text('Recovered regressions') a", 20)]:
        assert (await tab.texts(selector))[0].startswith(str(count))
        await tab.page.click(selector)
        assert await listed(tab) == count
        await go_back(tab)
    await tab.page.get_by_label("Agent", exact=True).select_option("dip")
    await tab.sees("mean of 105 scores")
    assert await tab.page.locator(".notice").count() == 0


@pytest.mark.full
async def test_shadow_and_failed_requests_are_counted_once(start, upstream, tab):
    gateway = await start(SHADOW)
    await send(gateway, upstream, [MIXED[0], MIXED[4]], is_probed=True)
    upstream.script(error(400))
    await gateway.ask()
    await tab.open(gateway.url)
    tiles = await tab.texts(".figures > div")
    assert {"Passed33%1 request", "Would have been blocked33%1 request", "Failed33%1 request"} <= set(tiles)
    await tab.open(gateway.url, "advice")
    assert await tab.texts("a.counted") == ["2 requests", "1 failed", "1 recorded as pass", "1 recorded as block"]


@pytest.mark.full
async def test_contracts_lead_from_each_count_to_its_records(start, upstream, tab):
    gateway = await start({"checks": contract()})
    await call_tools(gateway, upstream)
    upstream.script(*(tool_turn(("refund", {"amount": amount})) for amount in (400, 400, 400, 40, 40)))
    await gateway.ask("Refund the lamp.", reliability={"mode": "full"})
    await tab.open(gateway.url, "contracts?range=forever&utm_source=chat")
    assert await tab.texts(".figures dd:not(.note)") == ["4", "25%", "75%", "0"]
    assert await tab.texts(".card:has(h2:text('Commitments')) td.number") == ["1", "1", "0", "0", "2", "1"]
    assert await follow_counts(tab) == 9
    await tab.page.get_by_role("link", name="Please refund 400.").click()
    assert await tab.texts(".chosen .call") == ['refund {"amount": 400}']

from datetime import UTC, datetime, timedelta

import pytest

from tests.server.dashboard.traffic import HOUR_S, call_tools, contract, hours, loop
from tests.support.records import entry
from tests.support.upstream import error

pytestmark = pytest.mark.full


async def rows(tab, *chips):
    """The questions that are listed once the page has these chips."""
    is_there = "chips => [...document.querySelectorAll('.chip')].map(it => it.textContent).join() == chips.join()"
    await tab.page.wait_for_function(is_there, arg=list(chips))
    return await tab.page.locator("td.wide").all_text_contents()


async def test_requests_are_found_by_text_commitment_loop_and_failure(start, upstream, tab):
    gateway = await start({"checks": contract(), "loop": "warn"})
    await call_tools(gateway, upstream)
    await loop(gateway, upstream)
    upstream.script(error(400))
    await gateway.ask("Will it fail?")
    await tab.open(gateway.url, "requests")
    await tab.fill(q="REFUND")
    await tab.press("Search")
    assert await rows(tab, "Text: REFUND") == ["Please refund 400.", "Please refund 40."]
    await tab.page.get_by_label("Commitment", exact=True).select_option("refund_limit")
    await rows(tab, "Text: REFUND", "Commitment: refund_limit")
    await tab.page.get_by_label("Commitment result").select_option("Broken")
    await rows(tab, "Text: REFUND", "Commitment: refund_limit", "Commitment result: Broken")
    await tab.page.locator(".chip").first.click()
    assert await rows(tab, "Commitment: refund_limit", "Commitment result: Broken") == ["Please refund 400."]
    await tab.open(gateway.url, "contracts")
    await tab.page.click("td[data-title=Broken] a")
    await tab.page.locator(".chip", has_text="Commitment result: Broken").wait_for()
    for title, choice, found in [("Loop", "In a loop", "Make the build pass."), ("Verdict", "failed", "Will it fail?")]:
        await tab.open(gateway.url, "requests")
        await tab.page.get_by_label(title, exact=True).select_option(choice)
        assert set(await rows(tab, f"{title}: {choice}")) == {found}

    await tab.open(gateway.url, "requests?utm_source=mail&tool=track&verdict=pass,nope&since=lately&original=true")
    assert await rows(tab, "Unread call to: track", "Cache hits: Left out") == ["Please track 1."]
    assert len(await tab.texts(".aside")) == 3
    assert tab.page.url.endswith("#/requests?tool=track&original=true")
    await tab.open(gateway.url, "runs?since=ever")
    assert await tab.texts(".aside strong, h1") == ["The link's since=ever was set aside", "Agent runs"]


async def test_a_time_range_is_given_in_the_readers_own_time(start, new_tab, add_records):
    await add_records([entry(age * HOUR_S, agent=f"aged{age}") for age in (0, 2, 4)])
    tab = await new_tab(timezone_id="Asia/Tokyo")
    await tab.open((await start()).url, "requests")
    await tab.page.get_by_label("Time", exact=True).select_option("Last hour")
    assert len(await rows(tab, "Time: Last hour")) == 1
    since, until = (f"{datetime.now(UTC) + timedelta(hours=9 - age):%Y-%m-%dT%H:%M}" for age in (3, 1))
    await tab.fill(since=since, until=until)
    await tab.press("Search")
    await tab.sees("Before: ")
    assert await tab.texts("td .name") == ["aged2 · m"]
    assert [await tab.page.input_value(f"[name={name}]") for name in ("since", "until")] == [since, until]


async def test_a_phone_shows_a_rows_facts_and_back_returns_to_that_row(start, new_tab, add_records):
    await add_records(hours(1, 1, agent="support", loop="repeat", correct=False))
    gateway = await start()
    tab = await new_tab(viewport={"width": 390, "height": 700})
    await tab.open(gateway.url, "requests")
    row = tab.page.locator("tbody tr").nth(40)
    await row.scroll_into_view_if_needed()
    shown, place, link = await row.inner_text(), await row.bounding_box(), await row.locator("a").get_attribute("href")
    assert all(part in shown for part in ("support", "loop", "wrong", f"{datetime.now() - timedelta(hours=2):%b}"))
    await row.locator("a").click()
    await tab.page.wait_for_selector("table", state="detached")
    await gateway.ask()
    await tab.page.go_back()
    assert await row.locator("a").get_attribute("href") == link
    assert await row.bounding_box() == place
    await tab.press("Refresh")
    await tab.sees("capital of France")

import pytest

from tests.server.dashboard.counts import follow_counts
from tests.support.money import ESCALATING, PRICES, answer_as, with_spot_check

pytestmark = pytest.mark.full


async def test_the_tiles_and_the_request_view_show_money_and_the_strong_model(start, upstream, tab):
    gateway = await start({**ESCALATING, "spot_check_rate": 1}, prices=PRICES)
    answer_as(upstream, cheap=["Paris"], strong="Lyon")
    passed = await with_spot_check(gateway, await gateway.ask())
    answer_as(upstream, cheap=["Lyon", "Paris"], strong="Paris")
    await gateway.ask(model="unknown")
    await gateway.ask("What is the capital of Gaul?")

    await tab.open(gateway.url)
    assert (await tab.texts(".figures > div"))[-5:] == [
        "Cost$0.00513unpriced and left out: 1 of 3 requests",
        "Verifying added$0.00508to $0.000050 for one call each",
        "Sent on67%2 of 3 requests",
        "Strong model alone$0.0050estimated, for 2 requests that cost $0.00513",
        "Passes overruled100%1 overruled, 0 confirmed; 95% interval 21% to 100%",
    ]
    assert await follow_counts(tab) >= 9
    await tab.page.locator(".figures > div", has_text="Sent on").get_by_role("link", name="2", exact=True).click()
    await tab.sees("Clear filters")
    assert len(await tab.texts("tbody tr")) == 2
    await tab.page.get_by_role("link", name="What is the capital of Gaul?").click()
    await tab.sees("Sent on to strong because the samples differed.")
    await tab.sees("$0.00255, of which verifying added $0.00253")
    assert await tab.texts(".sample.chosen .badge") == ["Strong model", "Served"]

    await tab.open(gateway.url, f"requests/{passed['id']}")
    (check,) = await tab.texts(".card:has(h2:text('Spot check'))")
    assert "overruled strong gave another answer.Lyon" in check

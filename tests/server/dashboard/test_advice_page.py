import pytest

from tests.advice.traffic import MIXED, PRICES, SHADOW, send
from tests.server.dashboard.counts import follow_counts

pytestmark = pytest.mark.full


async def test_the_advice_leads_from_shares_and_costs_to_a_disputed_record(start, upstream, tab):
    gateway = await start(SHADOW, prices=PRICES)
    await tab.open(gateway.url, "advice")
    assert await tab.texts(".empty h2") == ["No requests in this range"]
    await send(gateway, upstream, [MIXED[0], MIXED[-1]], "<b>shop</b>", is_probed=True)
    await tab.press("Refresh")
    assert (await tab.texts(".figures dd:not(.note)"))[:3] == ["50%", "50%", "0%"]
    for text in ("<b>shop</b> 2 requests", "$0.03", "A monthly figure needs at least a day", '- "refund"'):
        await tab.sees(text)
    assert await follow_counts(tab) == 4
    await tab.page.get_by_role("link", name="10 (1)").first.click()
    await tab.page.wait_for_selector(".asked")
    await tab.sees("Refund my order")
    for row in range(2):
        await tab.open(gateway.url, "advice?range=forever&utm_source=chat")
        await tab.page.get_by_role("link", name="1", exact=True).nth(row).click()
        await tab.sees("In dispute: refund")
        assert await tab.texts("tbody a") == ["Refund my order"]

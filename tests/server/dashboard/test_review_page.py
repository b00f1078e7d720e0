import pytest

from tests.support.gateway import YEARS

pytestmark = pytest.mark.full


async def test_each_answer_is_asked_about_once_and_labelled_only_when_seen(start, upstream, tab):
    gateway = await start({"mode": "full", "on_block": "serve"})
    upstream.script(*YEARS)
    for question in ("Third year?", "Second year?", "First year?", "First year?"):
        await gateway.ask(question)

    async def labels():
        records = (await gateway.send("GET", "/audit?original=true")).body["records"]
        return [record["correct"] for record in records]

    async def press(key, shown):
        await tab.page.keyboard.press(key)
        await tab.sees(shown)

    # The page's time stands still, so a second press comes at once, however slow this machine is.
    await tab.page.clock.install(time=0)
    await tab.open(gateway.url, "review")
    await tab.page.clock.pause_at(3600)
    await tab.sees("1 of 3")
    await tab.press("Wrong")
    await tab.sees("2 of 3")
    await tab.page.mouse.down(click_count=2)
    await tab.page.mouse.up(click_count=2)
    await tab.page.keyboard.press("w")
    await press("b", "1 of 3 · 1 labelled")
    assert await labels() == [False, None, None]
    await press("u", "1 of 3 · 0 labelled")
    assert await labels() == [None, None, None]
    for key, shown in [("r", "2 of 3"), ("s", "3 of 3"), ("w", "You labelled 2")]:
        await tab.page.clock.run_for(1000)
        await press(key, shown)
    assert await labels() == [True, None, False]
    await tab.open(gateway.url, "review")
    assert await tab.texts(".asked") == ["Second year?"]

import pytest

from tests.support.anthropic import message

pytestmark = pytest.mark.full


async def test_the_docs_page_sends_a_request_that_anthropic_would_take(start, upstream, tab):
    upstream.script(message("Canberra"))
    gateway = await start(prices={"claude-haiku-4-5": {"input": 1, "output": 5}})
    await tab.page.goto(f"{gateway.url}/docs")
    await tab.page.click("[data-path='/v1/messages']")
    await tab.press("Try it out")
    await tab.press("Execute")
    assert "Canberra" in (await tab.texts(".live-responses-table pre"))[0]
    assert upstream.seen[0].headers["anthropic-version"] == "2023-06-01"
    assert upstream.seen[0].body["messages"] == [{"role": "user", "content": "What is the capital of Australia?"}]

"""Compares the counts on a page with the lists that their links open."""

import re


async def listed(tab):
    """The number of requests in the list that the tab is opening."""
    await tab.page.wait_for_selector("main[aria-busy=false] h1:text-is('Requests')")
    assert await tab.page.locator(".notice").count() == 0, "A filter of the link was refused."
    assert await tab.page.locator("#older").count() == 0, "The list has more than one page."
    return await tab.page.locator("tbody tr").count()


async def go_back(tab):
    await tab.page.go_back()
    await tab.page.wait_for_selector("main[aria-busy=false] h1:not(:text-is('Requests'))")


async def follow_counts(tab):
    """Follow each count on the page, and return how many there are."""
    texts = await tab.texts("a.counted")
    links = await tab.page.locator("a.counted").evaluate_all("links => links.map(link => link.hash)")
    for link, text in dict.fromkeys(zip(links, texts, strict=True)):
        await tab.page.evaluate("link => location.hash = link", link)
        assert await listed(tab) == int(re.match(r"\d+", text)[0]), (text, tab.page.url)
        await go_back(tab)
    return len(texts)

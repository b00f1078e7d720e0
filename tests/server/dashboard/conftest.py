import asyncio
import contextlib
import shutil
from dataclasses import dataclass, field

import pytest

from gateway.settings.audit import AuditSettings
from gateway.store.audit import writing
from gateway.store.audit.database import Database
from tests.support.programs import need

# Names under .test lead to this machine, and no other name resolves.
_RESOLVER = "MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"


@dataclass
class Tab:
    page: object
    requested: list = field(default_factory=list)
    faults: list = field(default_factory=list)

    async def open(self, url, view=""):
        await self.page.goto("about:blank")
        await self.page.goto(f"{url}/dashboard#/{view}")
        await self.page.wait_for_selector("main[aria-busy=false]")

    async def texts(self, selector):
        await self.page.wait_for_selector(selector)
        return await self.page.locator(selector).all_text_contents()

    async def sees(self, text):
        await self.page.locator("main").get_by_text(text).first.wait_for()

    async def press(self, name):
        await self.page.get_by_role("button", name=name, exact=True).click()

    async def fill(self, **values):
        for name, value in values.items():
            await self.page.fill(f"[name={name}]", value)


@pytest.fixture
async def new_tab():
    """Opens a tab in a profile of its own. A script error, a dialog or a broken content policy fails the test."""
    need("chromium")
    from playwright.async_api import async_playwright

    tabs = []
    async with async_playwright() as playwright:
        flags = ["--disable-quic", "--no-proxy-server", f"--host-resolver-rules={_RESOLVER}"]
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)

        async def open_tab(**options):
            tab = Tab(await browser.new_page(**options))
            tab.page.on("request", lambda request: tab.requested.append(request.url))
            tab.page.on("pageerror", lambda error: tab.faults.append(error))
            tab.page.on("dialog", lambda dialog: tab.faults.append(dialog.message) or dialog.dismiss())
            tab.page.on("console", lambda said: "Content Security Policy" in said.text and tab.faults.append(said.text))
            tabs.append(tab)
            return tab

        yield open_tab
        await browser.close()
    assert [fault for tab in tabs for fault in tab.faults] == []


@pytest.fixture
async def tab(new_tab):
    return await new_tab()


@pytest.fixture
def add_records():
    """Writes straight to the default store."""

    def add(entries):
        with contextlib.closing(Database(AuditSettings())) as database:
            writing.add(database, entries)

    return lambda entries: asyncio.to_thread(add, entries)

"""A record's page says what the client got and, apart from that, the verdict."""

import json

import pytest

from tests.server.dashboard.traffic import contract
from tests.support.gateway import YEARS, eventually, options
from tests.support.records import entry
from tests.support.upstream import error, tool_turn

pytestmark = pytest.mark.full

YEAR = "In what year was the treaty signed?"
FRESH = {"Cache-Control": "no-cache"}


def id_of(reply):
    return reply.headers["X-Reliability-Id"]


async def told(tab, gateway, record_id):
    await tab.open(gateway.url, f"requests/{record_id}")
    return *await tab.texts(".delivery strong"), *await tab.texts(".conclusion strong")


async def served(tab):
    return await tab.page.locator(".sample:has(.badge.accent) > .text").all_text_contents()


async def test_a_block_says_whether_the_client_got_the_text(start, upstream, tab):
    gateway = await start(policies={"default": {"mode": "full"}, "live": {"mode": "full", "stream": "live"}})
    upstream.script(*YEARS)
    for on_block, got in [("error", "error 422"), ("refusal", "a refusal"), ("serve", "the answer")]:
        reply = await gateway.ask(YEAR, headers=options(on_block=on_block) | FRESH)
        assert await told(tab, gateway, id_of(reply)) == (f"The client got {got}.", "block")
        assert await served(tab) == ([reply.answer] if on_block == "serve" else [])
    reply = await gateway.ask(YEAR, headers=options(policy="live") | FRESH, stream=True)
    assert await told(tab, gateway, id_of(reply)) == ("The client got the answer.", "block")
    await tab.sees("streamed live")
    assert await served(tab) == [YEARS[0]]
    await tab.open(gateway.url, "requests")
    assert await tab.texts(".fate") == ["served", "served", "withheld", "withheld"]


async def test_a_shadow_request_has_its_verdict_and_is_reviewed_by_the_answer_that_was_served(start, upstream, tab):
    gateway = await start({"mode": "shadow", "shadow_rate": 1})
    upstream.script(YEARS[0], YEARS[1], YEARS[1], YEARS[2], YEARS[3])
    record_id = id_of(await gateway.ask(YEAR))

    async def is_probed():
        return (await gateway.send("GET", f"/audit/{record_id}")).body["probed"]

    await eventually(is_probed)
    assert await told(tab, gateway, record_id) == ("The client got the answer.", "block")
    assert await served(tab) == [YEARS[0]]
    await tab.sees("Chosen afterwards, not served")
    await tab.open(gateway.url, "review")
    await tab.sees("1 of 1")
    assert await tab.texts(".judged :is(h2, .text)") == ["Is the served answer right?", YEARS[0]]


async def test_a_cached_block_has_its_sources_samples_and_shares_a_label_that_can_be_removed(start, upstream, tab):
    gateway = await start({"mode": "full"})
    upstream.script(*YEARS)
    source, hit = [id_of(await gateway.ask(YEAR)) for _ in range(2)]
    assert await told(tab, gateway, hit) == ("The client got error 422.", "block")
    assert sorted(await tab.texts(".sample .text")) == YEARS
    assert sorted(await tab.texts(".rivals bdi")) == YEARS
    await tab.press("Wrong")
    await tab.page.wait_for_selector(".bad[aria-pressed=true]")
    await tab.page.get_by_role("link", name="an earlier request").click()
    await tab.page.locator(".facts code", has_text=source).wait_for()
    assert await tab.texts("[aria-pressed=true]") == ["Wrong"]
    await tab.press("Remove label")
    await tab.page.wait_for_selector(".bad[aria-pressed=false]")
    assert (await gateway.send("GET", f"/audit/{hit}")).body["correct"] is None
    await gateway.send("DELETE", f"/audit/{source}")
    await told(tab, gateway, hit)
    assert await tab.page.locator("main button, [role=alert]").count() == 0


async def test_failures_replacements_conversations_and_sources_are_shown(start, upstream, tab):
    gateway = await start({"mode": "full", "checks": contract()})
    upstream.script(error(400))
    assert await told(tab, gateway, id_of(await gateway.ask())) == ("The client got error 400.", "failed")
    assert await tab.page.locator("main button").count() == 0
    await told(tab, gateway, id_of(await gateway.ask(YEAR, reliability={"no_such_option": 1})))
    assert await tab.texts(".asked") == ["Refused before its messages were read"]
    await tab.open(gateway.url, "review?show=all")
    assert await tab.texts(".empty h2") == ["Nothing to review"]

    large, small = (tool_turn(("refund", {"amount": amount})) for amount in (400, 40))
    upstream.script(large, large, large, small, small)
    await told(tab, gateway, id_of(await gateway.ask("Refund me.")))
    assert await tab.texts(".passed-over b") == ["refund_limit"]
    assert "Terms: At most 100." in await tab.texts(".sample:has-text('400') .faults p")
    upstream.script(large)
    await told(tab, gateway, id_of(await gateway.ask("Refund it all.")))
    assert "Terms: At most 100." in await tab.texts(".columns .findings p")

    upstream.script("In 1889.")
    turns = [("user", "Who built the Eiffel Tower?"), ("assistant", "Gustave Eiffel."), ("user", "And the year?")]
    reply = await gateway.ask(messages=[{"role": role, "content": text} for role, text in turns])
    await told(tab, gateway, id_of(reply))
    assert await tab.page.locator(".conversation .text, .asked").all_inner_texts() == [text for _, text in turns]

    upstream.script("The shop opens at 9. The shop was founded by a retired astronaut.")
    reply = await gateway.ask("Tell me of the shop.", reliability={"context": "The shop opens at 9."})
    await told(tab, gateway, id_of(reply))
    (unsupported,) = await tab.texts(".findings li:has-text('astronaut'):has(.badge:text-is('unsupported'))")
    assert "opens at 9" not in unsupported + await tab.page.get_attribute("mark.unsupported", "title")


async def test_an_older_record_does_not_mark_what_was_served(start, tab, add_records):
    samples = [{"number": at, "chosen": at == 1, "text": YEARS[at], "tool_calls": []} for at in range(2)]
    report = {"verdict": "block", "reason": "conflict", "fields": [], "checks": {}, "remediation": []}
    detail = {"models": {}, "settings": {}, "question": YEAR, "samples": samples, "reliability": report}
    kinds = [("withheld", False, "an error", []), ("answer", False, "the answer", [YEARS[1]])]
    gateway = await start()
    for delivered, probed, got, texts in [*kinds, ("answer", True, "the answer", [YEARS[0]])]:
        old = entry(verdict="block", delivered=delivered, probed=probed, detail=json.dumps(detail).encode())
        await add_records([old])
        assert await told(tab, gateway, old.row["id"]) == (f"The client got {got}.", "block")
        assert await served(tab) == texts


async def test_a_client_that_left_got_no_error_and_one_that_shared_its_call_got_the_answer(start, tab, add_records):
    bare = {"models": {}, "settings": {}, "question": YEAR, "samples": [], "reliability": None}
    failed = {"verdict": "failed", "reason": "client_left", "delivered": "error", "status": 499}
    left = entry(**failed, detail=json.dumps(bare).encode())
    samples = [{"number": 0, "chosen": True, "served": True, "text": YEARS[0], "tool_calls": []}]
    report = {"verdict": "pass", "reason": "agreed", "fields": [], "checks": {}, "remediation": []}
    detail = json.dumps(bare | {"samples": samples, "reliability": report}).encode()
    stayed = entry(cache="hit", source=left.row["id"], delivered="answer", detail=detail)
    await add_records([left, stayed])
    gateway = await start()
    assert await told(tab, gateway, left.row["id"]) == ("The client got no whole answer.", "failed")
    assert await told(tab, gateway, stayed.row["id"]) == ("The client got the answer.", "pass")
    assert await served(tab) == [YEARS[0]]

import json

import pytest

from gateway.store.audit import runs
from tests.server.dashboard.traffic import loop
from tests.support.agents import FAILURE, OPENING, step
from tests.support.gateway import options
from tests.support.records import entry
from tests.support.upstream import error, tool_turn

TASK = OPENING[-1]["content"]
FOLLOW_UP = [{"role": "assistant", "content": "Done."}, {"role": "user", "content": "Now the docs."}]
TITLES = ["Turns", "Steps", "Loops", "Loop detections", "Resets", "Failed turns", "Tokens"]


class Agent:
    """Makes the calls that the gateway serves, and sends its whole history each time."""

    def __init__(self, gateway, upstream, name="coder"):
        self.gateway, self.upstream, self.name = gateway, upstream, name
        self.history = [*OPENING, *step("read", {"path": "README"}, "Run make.")]

    async def ask(self, reply):
        self.upstream.script(reply)
        return await self.gateway.ask(messages=self.history, headers=options(agent=self.name))

    async def call(self, command, result=FAILURE, times=1):
        for _ in range(times):
            reply = await self.ask(tool_turn(("run", {"command": command})))
            said = reply.body["choices"][0]["message"]
            self.history += [said, {"role": "tool", "tool_call_id": said["tool_calls"][0]["id"], "content": result}]


async def read(gateway, path=""):
    reply = await gateway.send("GET", f"/dashboard/api/runs{path}")
    assert reply.status == 200, reply.text
    return reply.body


async def only_run(gateway):
    (listed,) = (await read(gateway))["runs"]
    found = await read(gateway, f"/{listed['id']}")
    assert found["run"] == listed
    return found


def spans(found):
    return [tuple(it[name]["number"] for name in ("began", "detected", "ended")) for it in found["loops"]]


def old_turn(age_s, steps, *, since=None, run="old", **columns):
    """A record as the release wrote it: with no task, no results and no `served`."""
    facts = {"steps": steps, "action": "warn", "entropy": 0.0, "resets": 0}
    if since:
        facts |= {"kind": "repeat", "since": since, "step": steps, "evidence": "It repeats."}
    sample = {"number": 0, "chosen": True, "text": None, "tool_calls": [{"name": "run", "arguments": "{}"}]}
    detail = {"settings": {}, "question": "What?", "samples": [sample], "reliability": {"checks": {"loop": facts}}}
    return entry(age_s, run=run, loop=facts.get("kind"), detail=json.dumps(detail).encode(), **columns)


def long_run(turns=350):
    """It is in a loop from its third step to its eighth."""
    return [old_turn(turns - at, at, since=3 if 6 <= at <= 8 else None) for at in range(1, turns + 1)]


async def eventful_run(gateway, upstream):
    """Two tasks with a reset in each, a failed request that is sent again, and a last answer."""
    agent = Agent(gateway, upstream)
    await agent.call("make", times=4)
    await agent.call("make all", "Built.")
    await agent.ask(error(502))
    await agent.ask("Done.")
    agent.history += FOLLOW_UP
    await agent.call("mkdocs", times=4)
    await agent.call("mkdocs build", "<b>Written.</b>")
    await agent.ask("Both are done.")


async def test_a_run_keeps_its_task_and_counts_the_resets_of_every_task(start, upstream):
    gateway = await start({"loop": "reset"})
    await eventful_run(gateway, upstream)
    found = await only_run(gateway)
    expected = {"task": TASK, "state": "answered", "recovered": True, "turns": 13, "steps": 11}
    expected |= {"loops": 2, "looping_turns": 2, "resets": 2, "failed_turns": 1}
    assert {name: found["run"][name] for name in expected} == expected
    assert spans(found) == [(1, 5, 5), (8, 12, 12)]
    turns = found["turns"]
    assert [turn["number"] for turn in turns if turn["follow_up"] == "Now the docs."] == [8]
    assert [turn["number"] for turn in turns if turn["given"]] == [1]
    assert turns[4]["tool_calls"][0]["result"]["text"] == "Built."
    assert (turns[5]["verdict"], turns[5]["error"]["status"]) == ("failed", 502)
    narrowed = await read(gateway, f"/{found['run']['id']}?only=resets")
    assert narrowed["turns"] == [turns[4], turns[11]]


async def test_a_request_that_is_sent_again_adds_no_loop_and_no_reset(start, upstream):
    gateway = await start({"loop": "reset"})
    agent = Agent(gateway, upstream)
    await agent.call("make", times=4)
    await agent.ask(tool_turn(("run", {"command": "lost"})))
    await agent.call("make all", "Built.")
    await agent.ask("Done.")
    found = await only_run(gateway)
    assert (found["run"]["resets"], spans(found)) == (1, [(1, 5, 6)])
    lost, kept = (turn["tool_calls"][0]["result"] for turn in found["turns"][4:6])
    assert (lost, kept["text"]) == (None, "Built.")


@pytest.mark.parametrize(("action", "state"), [("warn", "looping"), ("block", "withheld")])
async def test_a_run_that_ends_in_its_loop_has_not_recovered(start, upstream, action, state):
    gateway = await start({"loop": action})
    await loop(gateway, upstream)
    found = await only_run(gateway)
    assert (found["run"]["state"], found["run"]["recovered"], found["loops"][0]["is_over"]) == (state, False, False)


async def test_a_failed_request_does_not_end_a_loop(start, upstream):
    gateway = await start()
    agent = Agent(gateway, upstream)
    await agent.call("make", times=5)
    await agent.ask(error(502))
    run = (await only_run(gateway))["run"]
    assert (run["state"], run["recovered"], run["loops"]) == ("failed", False, 1)


async def test_a_loop_that_shows_on_every_other_turn_is_one_loop(start, add_records):
    await add_records([old_turn(20 - at, at, since=2 if at in (10, 12, 14) else None) for at in range(1, 17)])
    assert spans(await only_run(await start())) == [(1, 10, 14)]


async def test_results_that_come_in_another_order_stay_with_their_calls(start, upstream):
    gateway = await start()
    agent = Agent(gateway, upstream)
    reply = await agent.ask(tool_turn(("read", {"path": "a"}), ("read", {"path": "b"})))
    said = reply.body["choices"][0]["message"]
    results = [
        {"role": "tool", "tool_call_id": it["id"], "content": it["function"]["arguments"]} for it in said["tool_calls"]
    ]
    agent.history += [said, *reversed(results)]
    await agent.ask("Done.")
    calls = (await only_run(gateway))["turns"][0]["tool_calls"]
    assert [call["result"]["text"] for call in calls] == ['{"path": "a"}', '{"path": "b"}']


async def test_a_result_is_not_put_beside_a_call_that_it_does_not_answer(start, upstream):
    gateway = await start()
    agent = Agent(gateway, upstream)
    await agent.call("make", "First.")
    agent.history += step("run", {"command": "asked elsewhere"}, "Second.")
    await agent.ask("Done.")
    first, second = (await only_run(gateway))["turns"]
    assert (first["tool_calls"][0]["result"], second["given"][0]["text"]) == (None, "Second.")


async def test_a_run_without_text_keeps_its_figures(start, upstream):
    gateway = await start({"loop": "reset"}, audit={"content": "none"})
    await eventful_run(gateway, upstream)
    found = await only_run(gateway)
    assert (found["run"]["task"], found["run"]["resets"], spans(found)) == (None, 2, [(1, 5, 5), (8, 12, 12)])


async def test_paging_reaches_every_run_once_under_each_filter(start, add_records, monkeypatch):
    monkeypatch.setattr(runs, "RUNS_A_PAGE", 2)
    made = []
    for at in range(7):
        names = {"run": f"r{at}", "agent": f"a{at % 2}"}
        made.append(old_turn(7200 + at, 8, since=1 if at % 3 == 1 else None, model="large" if at > 4 else "m", **names))
        made.append(old_turn(at, 9, **names))
    await add_records([*made, old_turn(9000, 1, run="r7", agent="a1"), entry()])
    gateway = await start()
    expected = {"": "01234567", "agent=a1": "1357", "model=large": "56", "since=1h": "0123456", "until=1h": "01234567"}
    expected |= {"looped=true": "14", "looped=false": "023567", "looped=true&agent=a0&since=1h": "4", "agent=x": ""}
    for query, names in expected.items():
        found, cursor = [], "z"
        while cursor:
            page = await read(gateway, f"?{query}&cursor={cursor}")
            found, cursor = found + page["runs"], page["next"]
        assert [(run["id"], run["turns"]) for run in found] == [(f"r{at}", 1 if at == "7" else 2) for at in names], (
            query
        )


@pytest.mark.full
async def test_the_list_and_the_page_tell_one_story_also_on_a_phone(start, upstream, new_tab):
    gateway = await start({"loop": "reset"})
    await eventful_run(gateway, upstream)
    tab = await new_tab(viewport={"width": 390, "height": 800})
    await tab.open(gateway.url, "runs?utm_source=mail")
    assert await tab.texts(".states .badge") == ["answered", "looped, recovered"]
    assert all([await cell.is_visible() for cell in await tab.page.locator("td").all()])
    listed = await tab.texts("td.number")
    assert listed[:-1] == ["13", "11", "2", "2", "2", "1"]
    await tab.page.get_by_role("link", name=TASK).click()
    assert (await tab.texts(".figures dt"), await tab.texts(".figures dd")) == (TITLES, listed)
    assert await tab.texts(".asked") == [TASK]
    assert await tab.texts(".looping header a") == [f"Turn {at}" for at in (1, 2, 3, 4, 5, 8, 9, 10, 11, 12)]
    assert await tab.texts("li:has(> .began) header a") == ["Turn 1", "Turn 8"]
    assert (await tab.texts(".step"))[-1] == 'run {"command": "mkdocs build"}Result<b>Written.</b>'
    await tab.sees("The request failed with status 502.")
    assert await tab.page.evaluate("document.documentElement.scrollWidth") == 390
    for title, rows in [
        ("Turns", "tbody tr"),
        ("Loop detections", "tbody tr"),
        ("Failed turns", "tbody tr"),
        ("Resets", ".turns > li"),
        ("Loops", ".turns > li"),
    ]:
        await tab.open(gateway.url, "runs")
        await tab.page.locator(f"td[data-title='{title}'] a").click()
        await tab.page.wait_for_selector(".runs", state="detached")
        assert len(await tab.texts(rows)) == int(listed[TITLES.index(title)]), title


@pytest.mark.full
async def test_filters_and_pages_reach_every_run_and_an_early_loop(start, add_records, tab):
    await add_records([*long_run(), *(old_turn(-1 - at, 1, run=f"r{at}", agent="new") for at in range(55))])
    gateway = await start()
    await tab.open(gateway.url, "runs")
    await tab.sees("50 runs on this page")
    await tab.page.get_by_role("link", name="Older").click()
    await tab.sees("6 runs on this page")
    await tab.fill(until="2020-01-01T00:00")
    await tab.press("Apply")
    await tab.sees("No run matches")
    await tab.page.get_by_role("link", name="Clear filters").click()
    await tab.sees("50 runs on this page")
    await tab.page.get_by_label("Looped").select_option("Looped")
    await tab.sees("1 run")
    await tab.page.get_by_role("link", name="What?").click()
    await tab.sees("1 to 100 of 350")
    await tab.open(gateway.url, "runs/old?from=chat")
    for button, shown in [("Later", "101 to 200 of 350"), ("Last", "301 to 350 of 350")]:
        await tab.page.get_by_role("link", name=button, exact=True).first.click()
        await tab.sees(shown)
    assert await tab.texts(".loops a") == ["Began at turn 2", "Detected at turn 6", "Last seen at turn 8"]
    await tab.page.get_by_role("link", name="Began at turn 2").click()
    await tab.sees("A loop began here, with step 3.")
    await tab.page.wait_for_function(
        "() => Math.abs(document.querySelector('.turns [aria-current]').getBoundingClientRect().top - 56) < 2"
    )
    assert await tab.texts(".looping header a") == [f"Turn {at}" for at in range(2, 9)]


@pytest.mark.full
async def test_two_runs_with_the_same_task_and_call_ids_stay_apart(start, upstream, tab):
    gateway = await start()
    for outcome in ("Built on Monday.", "Built on Tuesday."):
        history = [*OPENING]
        for at, (command, result) in enumerate([("ls", "Makefile"), ("make", outcome), ("true", "")]):
            turn = tool_turn(("run", {"command": command}))
            said = turn["choices"][0]["message"]
            said["tool_calls"][0]["id"] = f"call_{at}"
            upstream.script(turn)
            await gateway.ask(messages=history, tools=[{"type": "function", "function": {"name": "run"}}])
            history = [*history, said, {"role": "tool", "tool_call_id": f"call_{at}", "content": result}]
    await tab.open(gateway.url, "runs")
    assert await tab.texts("td.wide") == [TASK, TASK]
    await tab.page.get_by_role("link", name=TASK).first.click()
    results = await tab.texts(".result .text")
    assert "Built on Tuesday." in results
    assert "Built on Monday." not in results

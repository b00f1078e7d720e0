import base64
import re
from pathlib import Path
from typing import get_args

import pytest

from gateway.server import dashboard
from gateway.wire.report import Reason, Verdict
from tests.server.dashboard.traffic import call_tools, contract, hours, run_eval
from tests.support.gateway import options

STATIC = Path(dashboard.__file__).with_name("static")
ASSETS = [file.relative_to(STATIC).as_posix() for file in STATIC.rglob("*.*") if file.suffix != ".html"]
DATA = [f"/dashboard/api/{name}" for name in ("setup", "names", "trend", "runs", "runs/0", "contracts", "evals")]
PATHS = ["/dashboard", "/dashboard/static/app.js", *DATA]
TOKEN = "open sesame, please"


async def read(gateway, name):
    reply = await gateway.send("GET", f"/dashboard/api/{name}")
    assert reply.status == 200, reply.text
    return reply.body


async def statuses(gateway, headers=None):
    return {(await gateway.send("GET", path, headers=headers)).status for path in PATHS}


def test_every_reason_is_put_in_words():
    table = (STATIC / "format.js").read_text().partition("const REASONS")[2]
    assert set(re.findall(r"^  (\w+):", table, re.M)) == set(get_args(Reason))


def test_every_verdict_is_listed_and_has_a_colour():
    listed = re.search(r"const VERDICTS = (.*);", (STATIC / "format.js").read_text())[1]
    assert re.findall(r"\w+", listed) == list(get_args(Verdict))
    assert set(re.findall(r"\.c-(\w+) ", (STATIC / "style.css").read_text())) == set(get_args(Verdict))


async def test_every_static_file_is_served_and_nothing_beside_them(start):
    gateway = await start()
    for name in ASSETS:
        assert (await gateway.send("GET", f"/dashboard/static/{name}")).raw == (STATIC / name).read_bytes()
    for name in ("missing.js", "..%2Fdata.py", "views/", "index.html"):
        assert (await gateway.send("GET", f"/dashboard/static/{name}")).status == 404


async def test_the_page_may_load_only_from_the_gateway_and_is_never_framed(start):
    page = await (await start()).send("GET", "/dashboard/")
    assert page.headers["Content-Type"] == "text/html; charset=utf-8"
    rules = dict(rule.split(" ", 1) for rule in page.headers["Content-Security-Policy"].split("; "))
    assert rules["default-src"] == rules["frame-ancestors"] == "'none'"
    assert {value for name, value in rules.items() if name.endswith("-src")} == {"'none'", "'self'"}


async def test_off_loopback_every_route_needs_the_admin_token(start):
    assert await statuses(await start(host="0.0.0.0"), {"Host": "localhost"}) == {403}
    gateway = await start(host="0.0.0.0", admin_token=TOKEN, keys=[{"name": "app", "key": "sk-client"}])
    assert await statuses(gateway) == {401}
    assert await statuses(gateway, {"Authorization": f"Bearer {TOKEN}"}) == {200}


@pytest.mark.parametrize(
    "headers", [{"Origin": "http://127.0.0.1:1"}, {"Sec-Fetch-Site": "same-site"}, {"Host": "elsewhere.example"}]
)
async def test_on_loopback_every_route_refuses_another_site(start, headers):
    assert await statuses(await start(), headers) == {403}


async def test_a_link_on_another_site_opens_the_page_but_not_its_data(start):
    gateway = await start()
    headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    opened = [path for path in PATHS if (await gateway.send("GET", path, headers=headers)).status == 200]
    assert opened == ["/dashboard"]


@pytest.mark.parametrize("given", [f"Bearer {TOKEN}", "Basic " + base64.b64encode(f"me:{TOKEN}".encode()).decode()])
async def test_the_admin_token_is_never_forwarded(start, upstream, given):
    """A browser adds its stored password to any address of the gateway."""
    gateway = await start(admin_token=TOKEN)
    await gateway.send("GET", "/v1/models", headers={"Authorization": given})
    await gateway.ask(headers={"Authorization": given})
    assert {seen.headers.get("authorization") for seen in upstream.seen} == {None}


async def test_the_trend_sums_each_agent_and_filters(start):
    gateway = await start({"runs": 3})
    for number, agent in enumerate("aab"):
        await gateway.ask(f"Question {number}?", headers=options(agent=agent))
    trend = await read(gateway, "trend?range=1h")
    assert trend["total"].items() >= {"requests": 3, "pass": 3, "score": 1, "calls": 9, "prompt_tokens": 99}.items()
    assert sum(step["requests"] for step in trend["steps"] if step) == 3
    assert [(pair["agent"], pair["total"]["requests"]) for pair in trend["pairs"]] == [("a", 2), ("b", 1)]
    assert (await read(gateway, "trend?agent=b"))["total"]["requests"] == 1
    assert await read(gateway, "names") == {"models": ["m"], "agents": ["a", "b"], "commitments": []}


async def test_a_fall_is_marked_once_and_its_recovery_too(start, add_records):
    await add_records(
        hours(1, 1, 0.5, 0.5, agent="fallen")
        + hours(1, 0.5, 0.5, 1, agent="recovered")
        + hours(1, 1, 0.95, 0.95, 0.95, agent="steady")
    )
    pairs = (await read(await start(), "trend"))["pairs"]
    found = {
        pair["agent"]: [(fall["baseline"], fall["score"], bool(fall["end"])) for fall in pair["regressions"]]
        for pair in pairs
    }
    assert found == {"fallen": [(1, 0.5, False)], "recovered": [(1, 0.5, True)], "steady": []}
    assert pairs[-1]["agent"] == "steady"


async def test_open_answers_are_requests_without_a_score_in_the_trend(start, add_records):
    await add_records(hours(1, 1, 1) + hours(0.1, verdict="open") + hours(0.1, verdict="open", agent="poet"))
    gateway = await start()
    trend = await read(gateway, "trend")
    assert trend["total"].items() >= {"requests": 150, "open": 60, "scored": 90, "score": 1}.items()
    assert [(pair["total"]["score"], pair["regressions"]) for pair in trend["pairs"]] == [(1, []), (None, [])]
    listed = (await gateway.send("GET", "/audit?verdict=open")).body["records"]
    assert {(record["verdict"], record["score"]) for record in listed} == {("open", 0.1)}


async def test_a_trend_lists_a_bounded_number_of_agents_and_sums_them_all(start, add_records):
    await add_records([record for number in range(53) for record in hours(1, agent=str(number))])
    trend = await read(await start(), "trend")
    assert (len(trend["pairs"]), trend["pairs_left_out"], trend["total"]["requests"]) == (50, 3, 53 * 30)


@pytest.mark.parametrize("query", ["trend?range=1y", "trend?agnet=a", "trend?agent=%00", "contracts?policy=%00"])
async def test_a_wrong_query_is_a_400(start, query):
    assert (await (await start()).send("GET", f"/dashboard/api/{query}")).status == 400


@pytest.mark.parametrize(("content", "name"), [("answers", "track"), ("none", "")])
async def test_contracts_count_results_and_unread_calls(start, upstream, content, name):
    gateway = await start({"checks": contract()}, audit={"content": content})
    await call_tools(gateway, upstream)
    found = await read(gateway, "contracts")
    assert (found["checked"], found["broken"], found["tool_calls"]) == (3, 1, 3)
    assert found["commitments"][0]["results"] == {"pass": 1, "violation": 1, "skipped": 1}
    assert found["unread_tools"] == [{"name": name, "calls": 1, "answers": 1}]
    assert (await read(gateway, "names"))["commitments"] == ["refund_limit"]


async def test_eval_trends_are_what_the_command_kept(start, upstream, tmp_path):
    assert await run_eval(tmp_path, upstream) == 0
    upstream.script("Paris", "Paris", "Lyon")
    assert await run_eval(tmp_path, upstream) == 1
    (tmp_path / "evals").mkdir()  # A project's own folder of that name hides nothing.
    gateway = await start(audit={"url": f"sqlite:///{tmp_path}/audit.db"})
    (found,) = (await read(gateway, "evals"))["evals"]
    assert (found["name"], found["target"], found["cases"][0]["name"]) == ("capitals", "bot", "Capital?")
    assert [result["passed"] for result in found["cases"][0]["results"]] == [True, False]

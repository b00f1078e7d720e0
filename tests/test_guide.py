"""Runs the settings and the code of the guide and the recipes, and compares what they print with the pages' tables."""

import asyncio
import itertools
import json
import re

import openai
import pytest

from gateway.settings.loading import load_settings
from tests.support.gateway import eventually
from tests.support.upstream import after, error, respond, tool_turn
from tests.test_docs import ROOT

FAILS = error(500)


class Section:
    """The text under one heading of a page."""

    def __init__(self, page, heading):
        text = (ROOT / "docs" / page).read_text()
        (self.text,) = re.findall(rf"^#+ {heading}\n(.*?)(?=^##|\Z)", text, re.S | re.M)

    def blocks(self, language):
        return re.findall(rf"^```{language}\n(.*?)^```", self.text, re.S | re.M)

    def cases(self, *scripts):
        """Pairs each script with the row that stands in its place in the table of what is printed."""
        rows = re.search(r"\| It prints \|.*\n.*\n((?:\|.*\n)+)", self.text)[1].splitlines()
        printed = [row.split(" | ")[1].strip("`| ") for row in rows]
        return [pytest.param(*case, id=case[1]) for case in zip(scripts, printed, strict=True)]


FIRST, VERDICTS, STREAMS, ROLL_OUT = (
    Section("guide.md", heading) for heading in ("First request", "Act on the verdict", "Streams", "Roll out")
)
CHAT, CLASSIFIER, EXTRACTION, AGENT = (
    Section("recipes.md", heading)
    for heading in ("Support or RAG chat", "Classifier", "JSON extraction", "Tool-calling agent")
)
SHADOW, SERVING, LOCKED = ROLL_OUT.blocks("yaml")
(FIRST_REQUEST,) = FIRST.blocks("python")
REPORT_IN, ACTING = VERDICTS.blocks("python")
PREAMBLE = FIRST_REQUEST.partition("reply =")[0] + REPORT_IN


@pytest.fixture
def run(start, upstream, tmp_path, monkeypatch, capsys):
    """Runs a client's code against a gateway with those settings. Gives what it printed, and the gateway."""

    async def run_client(settings, code, reply, *, retries=0, **overrides):
        (tmp_path / "quorum.yaml").write_text(settings)
        loaded = await asyncio.to_thread(load_settings, tmp_path / "quorum.yaml", {}, {})
        gateway = await start(policies=loaded.policies, **overrides)
        upstream.script(reply)
        monkeypatch.setenv("OPENAI_BASE_URL", f"{gateway.url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "sk-client")
        with openai.OpenAI(max_retries=retries) as client, monkeypatch.context() as patch:
            patch.setattr(openai, "OpenAI", lambda: client)  # The pages leave closing it to the program's end.
            await asyncio.to_thread(exec, code, {})
        return capsys.readouterr().out.strip(), gateway

    return run_client


def in_turn(samples):
    """The upstream gives these in the order in which the calls arrive, and then begins again."""
    replies = itertools.cycle(samples)
    return lambda request: respond(request, next(replies))


def years(*said):
    return [f"In {year}." for year in said]


AGREEING, CONFLICTING, ALONE = years(1648, 1648), years(1648, 1658, 1668, 1678), [*years(1648), FAILS, FAILS]


@pytest.mark.parametrize(("samples", "printed"), FIRST.cases(AGREEING, years(1658, 1648, 1648, 1648, 1648)))
async def test_the_first_request(run, upstream, samples, printed):
    assert (await run("{}", FIRST_REQUEST, in_turn(samples)))[0] == printed
    assert len(upstream.seen) == len(samples)


@pytest.mark.parametrize(
    ("samples", "printed"),
    VERDICTS.cases(AGREEING, years(1648, 1658, 1648, 1658, 1648), ["I don't know."] * 2, CONFLICTING, ALONE),
)
async def test_acting_on_the_verdict(run, samples, printed):
    said, gateway = await run(LOCKED, PREAMBLE + ACTING, in_turn(samples), retries=openai.DEFAULT_MAX_RETRIES)
    assert said == printed
    assert await gateway.metric("quorum_requests_total") == (3 if samples is ALONE else 1), "only a 503 is retried"


async def test_an_upstreams_own_error_is_raised_again(run):
    with pytest.raises(openai.AuthenticationError):
        await run("{}", PREAMBLE + ACTING, error(401))


@pytest.mark.parametrize("is_late", [False, True])
@pytest.mark.parametrize(("samples", "printed"), STREAMS.cases(AGREEING, CONFLICTING, ALONE))
async def test_streams(run, samples, printed, is_late):
    reply = after(0.1, in_turn(samples)) if is_late else in_turn(samples)
    code = PREAMBLE + STREAMS.blocks("python")[0]
    assert (await run(LOCKED, code, reply, keepalive_s=0.01 if is_late else 15))[0] == printed


async def test_shadow_changes_no_answer_and_records_the_verdict(run):
    said, gateway = await run(SHADOW, PREAMBLE + ACTING, in_turn(CONFLICTING))
    assert said == "In 1648. unverified not_sampled []"

    async def is_recorded():
        return (await gateway.send("GET", "/audit?verdict=block")).body["records"]

    await eventually(is_recorded)


@pytest.mark.parametrize(("samples", "verdict"), [(CONFLICTING, "block"), (ALONE, "unverified")])
async def test_the_second_step_withholds_nothing(run, samples, verdict):
    said, _ = await run(SERVING, PREAMBLE + ACTING, in_turn(samples))
    assert re.match(rf"In \d+\. {verdict}", said)


async def test_the_third_step_leaves_no_way_round(run):
    _, gateway = await run(LOCKED, PREAMBLE, "Paris")
    assert (await gateway.ask(reliability={"mode": "off"})).status == 403
    assert (await gateway.ask(path="/v1/completions")).status == 403


def recipe(section):
    return (*section.blocks("yaml"), *section.blocks("python"))


def within(*days):
    return [f"Refunds are accepted within {count} days of delivery." for count in days]


@pytest.mark.parametrize(
    ("samples", "printed"),
    CHAT.cases(within(30, 30), within(90, 30, 30, 30, 30), within(90, 90), ["The documents do not say."] * 2),
)
async def test_the_support_chat(run, samples, printed):
    assert (await run(*recipe(CHAT), in_turn(samples)))[0] == printed


async def test_a_sources_check_that_only_warns_serves_the_answer(run):
    settings, code = recipe(CHAT)
    said, _ = await run(settings.replace("action: block", "action: warn"), code, in_turn(within(90)))
    assert said == f"flag check_failed {within(90)[0]}"


@pytest.mark.parametrize(
    ("samples", "printed"),
    CLASSIFIER.cases(
        "billing Billing.",
        "shipping billing billing billing billing",
        "billing shipping billing shipping billing",
        "billing shipping technical shipping billing",
        "sales sales",
    ),
)
async def test_the_classifier(run, samples, printed):
    assert (await run(*recipe(CLASSIFIER), in_turn(samples.split())))[0] == printed


def invoices(*totals):
    entries = zip(totals, ["k7f2", "b91x", "q4m8", "z03d", "h5w6"], strict=False)
    return [json.dumps({"vendor": "Acme Ltd", "total": total, "entry_id": entry}) for total, entry in entries]


@pytest.mark.parametrize(
    ("totals", "printed"),
    EXTRACTION.cases([120, 120], [100, 120, 120, 120, 120], [120, 100, 120, 100, 120], [120, 100, 70, 100, 120]),
)
async def test_the_extraction(run, totals, printed):
    assert (await run(*recipe(EXTRACTION), in_turn(invoices(*totals))))[0] == printed


async def test_the_extraction_needs_its_setting(run):
    said, _ = await run("{}", recipe(EXTRACTION)[1], in_turn(invoices(*[120] * 5)))
    assert said == "enter by hand: ['entry_id']"


def agent(amounts):
    """Looks the order up, refunds one of the amounts, and says so. With no amounts it only ever looks."""
    refund = in_turn(
        amount if amount is FAILS else tool_turn(("issue_refund", {"order": 1042, "amount": amount}))
        for amount in amounts
    )

    async def reply(request):
        results = sum(message["role"] == "tool" for message in (await request.json())["messages"])
        if results == 0 or not amounts:
            return await respond(request, tool_turn(("look_up_order", {"order": 1042})))
        return await respond(request, refund if results == 1 else "The mug is refunded.")

    return reply


SPLIT = [20, 35, 55, 35, 20]


@pytest.mark.parametrize(
    ("amounts", "printed"),
    AGENT.cases([20, 20], [35, 20, 20, 20, 20], [20, 35, 20, 35, 20], SPLIT, [500, 500], [20, FAILS, FAILS], []),
)
async def test_the_agent(run, amounts, printed):
    assert (await run(*recipe(AGENT), agent(amounts)))[0] == printed


async def test_without_its_settings_the_agents_split_call_is_only_flagged(run):
    said, _ = await run("{}", recipe(AGENT)[1], agent(SPLIT))
    assert said == "ask for approval: ['issue_refund.amount']"

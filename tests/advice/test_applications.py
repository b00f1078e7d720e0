"""What enforcing would do to an application, and what it would cost."""

import asyncio
import contextlib
import json
from collections import Counter

import pytest

from gateway.advice.applications import MAX_APPLICATIONS
from gateway.settings.audit import AuditSettings
from gateway.store.audit import writing
from gateway.store.audit.database import Database
from tests.advice.traffic import CHEAP_USD, MIXED, PRICES, REFUNDS, SHADOW, policy, send, some
from tests.support.gateway import QUESTION
from tests.support.records import entry
from tests.support.upstream import completion

DAY_S = 86_400
NOW = 2_000_000_000


def record(age_s=0, *, settings=None, usage=None, **columns):
    """Without a `usage`, it has no cost, as in the release."""
    report = {"checks": {}, "fields": [], "usage": usage or {}}
    detail = {"settings": settings or {}, "question": None, "samples": [], "reliability": report}
    return entry(age_s, now=NOW, detail=json.dumps(detail).encode(), **columns)


def shadowed(age_s, verdict=None, *, rate=0.1):
    shadow = {"settings": {"mode": "shadow", "shadow_rate": rate}, "mode": "shadow"}
    served = record(age_s, **shadow, verdict="unverified", calls=1, usage={"cost_usd": 1})
    probed = record(age_s, **shadow, verdict=verdict, calls=2, usage={"cost_usd": 2}, id=served.row["id"], probed=True)
    return [served, probed] if verdict else [served]


def store(entries):
    with contextlib.closing(Database(AuditSettings())) as database:
        writing.add(database, [it for it in entries if "probed" not in it.row])
        writing.add_probings(database, [it for it in entries if "probed" in it.row])


@pytest.fixture
def advice_on(run_advise):
    def read(entries):
        store(entries)
        return json.loads(run_advise("--json")[1])["applications"][0]

    return read


@pytest.mark.parametrize("lines", [{}, {"runs": 3, "straggler_grace_s": 30}, {"escalate_to": "strong"}])
async def test_advice_from_shadow_traffic_equals_what_enforcing_then_does(start, upstream, advise, lines):
    shadowing = await start(SHADOW | lines, prices=PRICES)
    await send(shadowing, upstream, MIXED, "before", is_probed=True)
    before, calls = (await advise(shadowing))["before"], len(upstream.seen)
    assert before["requests"] * before["calls_per_request"] == pytest.approx(calls)

    enforcing = await start(lines, prices=PRICES)
    reports = [reply.report for reply in await send(enforcing, upstream, MIXED, "after")]
    verdicts = Counter(report["verdict"] for report in reports)
    assert len(verdicts) > 2
    after = (await advise(enforcing))["after"]
    for found in (before, after):
        assert some(found["verdicts"]) == pytest.approx({name: n / len(MIXED) for name, n in verdicts.items()})
        assert found["sent_on"] * len(MIXED) == pytest.approx(sum("escalation" in report for report in reports))
        spent = sum(report["usage"]["cost_usd"] for report in reports) * 1000 / len(MIXED)
        assert found["cost"]["per_1000_usd"] == pytest.approx(
            {"alone": 1000 * CHEAP_USD, "now": spent, "enforced": spent}
        )


async def test_disputes_name_fields_and_tools_with_records_that_open(start, upstream, advise):
    gateway = await start(SHADOW)
    await send(gateway, upstream, [*MIXED[:3], *[("Refund my order", REFUNDS)] * 4], is_probed=True)
    disputes = (await advise(gateway))[""]["disputes"]
    assert [(it["name"], it["requests"]) for it in disputes["fields"]] == [("refund.amount", 4), ("answer", 1)]
    (tool,) = disputes["tools"]
    assert (tool["name"], tool["requests"], len(tool["examples"]), disputes["compared"]) == ("refund", 4, 3, 7)
    opened = (await gateway.send("GET", f"/audit/{tool['examples'][0]['id']}")).body
    assert opened["reliability"]["evidence"][0]["values"] == tool["examples"][0]["values"]


async def test_a_cache_hit_is_a_request_that_costs_nothing(start, advise):
    gateway = await start(prices=PRICES)
    for _ in range(4):
        await gateway.ask()
    found = (await advise(gateway))[""]
    assert (found["requests"], some(found["verdicts"]), found["disputes"]["compared"]) == (4, {"pass": 1}, 1)
    assert found["cost"]["per_1000_usd"] == pytest.approx({"alone": 0.025, "now": 0.0125, "enforced": 0.0125})


@pytest.mark.parametrize("prices", [{}, {"m": PRICES["m"]}])
async def test_one_unknown_price_makes_the_cost_unknown(start, upstream, advise, prices):
    gateway = await start({"escalate_to": "strong"}, prices=prices)
    differing = [{**completion(text), "model": "unlisted"} for text in ("Lyon", "Paris")]
    await send(gateway, upstream, [MIXED[0], (QUESTION, differing)])
    found = (await advise(gateway))[""]
    assert found["cost"]["per_1000_usd"]["enforced"] is None
    assert any("lack a price" in note for note in found["notes"])


async def test_a_probe_stands_in_for_a_call_that_reported_no_usage(start, upstream, advise):
    gateway = await start(SHADOW, prices=PRICES)
    await send(gateway, upstream, [(QUESTION, [{**completion("Paris"), "usage": None}, "Paris"])], is_probed=True)
    assert (await advise(gateway))[""]["cost"]["per_1000_usd"]["enforced"] == pytest.approx(2000 * CHEAP_USD)


def test_a_probed_share_is_scaled_up_and_a_month_names_its_span(advice_on):
    verdicts = {0: "block", 10: "pass", 20: "pass", 30: "pass"}
    found = advice_on([it for at in range(41) for it in shadowed(at * DAY_S / 4, verdicts.get(at))])
    assert (found["requests"], found["judged"], some(found["verdicts"])) == (41, 4, {"pass": 0.75, "block": 0.25})
    assert found["calls_per_request"] == 3
    assert found["cost"]["month_usd"] == pytest.approx({"alone": 120, "now": 120 * 49 / 41, "enforced": 360})
    assert found["cost"]["basis"] == "A month is 30 days, extrapolated from 10.0 days."


@pytest.mark.parametrize(("rate", "probed", "known"), [(1, 50, 0.5), (0.5, 10, 0.2), (0.1, 0, 0)])
def test_requests_that_could_not_be_probed_are_no_passes(advice_on, rate, probed, known):
    found = advice_on([it for at in range(100) for it in shadowed(at, "pass" if at < probed else None, rate=rate)])
    assert some(found["verdicts"]) == pytest.approx(some({"pass": known, "unknown": 1 - known}))
    assert found["cost"]["per_1000_usd"]["enforced"] == (pytest.approx(1000 + 2000 * known) if known else None)


@pytest.mark.parametrize(("span_s", "month", "words"), [(7200, None, "2.0 hours"), (2 * DAY_S, 15, "rough")])
def test_a_month_from_a_short_span_is_withheld_or_marked(advice_on, span_s, month, words):
    cost = advice_on([record(age_s, usage={"cost_usd": 1}) for age_s in (0, span_s)])["cost"]
    assert (cost["month_usd"]["enforced"], cost["per_1000_usd"]["enforced"]) == (month, 1000)
    assert words in cost["basis"]


@pytest.mark.parametrize(("model", "usd"), [("gpt-4o-mini", pytest.approx(0.0099)), ("home-made", None)])
def test_a_record_without_a_cost_is_priced_by_its_tokens(advice_on, model, usd):
    assert advice_on([record(model=model)])["cost"]["per_1000_usd"]["enforced"] == usd


def test_an_old_cache_hit_is_taken_to_save_what_the_other_calls_cost(advice_on):
    hit = record(model="gpt-4o-mini", cache="hit", calls=0, prompt_tokens=0, completion_tokens=0)
    cost = advice_on([hit, record(model="gpt-4o-mini")])["cost"]
    assert cost["per_1000_usd"] == pytest.approx({"alone": 0.0033, "now": 0.00495, "enforced": 0.00495})


def test_applications_past_the_bound_are_counted_and_can_be_asked_for(run_advise):
    store([record(at, agent=f"app{at}") for at in range(MAX_APPLICATIONS + 2)])
    advice = json.loads(run_advise("--json")[1])
    assert (len(advice["applications"]), advice["left_out"]) == (MAX_APPLICATIONS, 2)
    assert run_advise("--agent", f"app{MAX_APPLICATIONS}")[1].startswith(f"app{MAX_APPLICATIONS}: 1 request,")


def test_a_missing_or_empty_store_and_an_empty_period_are_named(run_advise):
    status, message = run_advise()
    assert (status, "There is no audit store" in message) == (2, True)
    store([record(agent="other")])
    status, message = run_advise("--agent", "absent")
    assert (status, "no request that matches" in message) == (2, True)
    assert "the period is empty" in run_advise("--since", "1d", "--until", "2d")[1]


async def test_the_text_says_it_all_and_cannot_steer_the_terminal(start, upstream, run_advise):
    gateway = await start(SHADOW, prices=PRICES)
    await send(gateway, upstream, [MIXED[0], MIXED[-1]], is_probed=True, reliability={"agent": "shop\x1b[2J"})
    _, text = await asyncio.to_thread(run_advise, config=policy(require_agreement="refund"))
    for part in ("shop\\x1b[2J: 2 requests", "50% pass, 50% flag", "refund.amount: 1", "flag -> block: 1", "$0.03"):
        assert part in text


async def test_the_dashboard_gives_the_same_advice_to_admins_only(start, upstream, advise, monkeypatch):
    gateway = await start(prices=PRICES)
    await send(gateway, upstream, MIXED[:3], "shop")
    await asyncio.sleep(1)  # The page's range is cut at a whole second, so that its links can name it.
    await send(gateway, upstream, MIXED[:2], "other")
    shown = (await gateway.send("GET", "/dashboard/api/advice?agent=shop")).body
    assert shown["applications"][0].pop("recorded") == {"pass": 3}
    assert (shown["applications"], shown["is_cut"]) == ([(await advise(gateway, "--agent", "shop"))["shop"]], False)
    monkeypatch.setattr("gateway.server.dashboard.data._MAX_ADVISED_REQUESTS", 1)
    cut = (await gateway.send("GET", "/dashboard/api/advice")).body
    assert (sum(it["requests"] for it in cut["applications"]), cut["is_cut"]) == (2, True)
    with_keys = await start(keys=[{"name": "shop", "key": "sk-client"}], admin_token="open sesame, please")
    assert (await with_keys.send("GET", "/dashboard/api/advice")).status == 401

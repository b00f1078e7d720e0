import asyncio
import contextlib
import itertools
import json
import re
from pathlib import Path

import aiohttp
import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.deploy.files import ALERTS, DASHBOARD, ROOT, RULES
from tests.support.agents import OPENING, repeated
from tests.support.gateway import YEARS, eventually, free_port, options
from tests.support.money import ESCALATING, PRICES, answer_as
from tests.support.programs import run, running
from tests.support.upstream import completion, error

CASES = Path(__file__).with_name("alerts_test.yaml")
PANELS = json.loads(DASHBOARD.read_text())["panels"]
QUERIES = [target["expr"] for panel in PANELS for target in panel["targets"]]
FROM_PROMETHEUS = {"job", "namespace", "instance"}


def test_every_alert_fires_and_stays_quiet():
    assert "SUCCESS" in run("promtool", "test", "rules", CASES)
    cases = [case for test in yaml.safe_load(CASES.read_text())["tests"] for case in test["alert_rule_test"]]
    shown = {(case["alertname"], "exp_alerts" in case) for case in cases}
    assert shown == set(itertools.product(RULES, (True, False)))


def test_every_alert_has_a_runbook_entry():
    assert re.findall(r"^### (\w+)", (ROOT / "docs/alerts.md").read_text(), re.M) == list(RULES)
    for name, rule in RULES.items():
        assert rule["annotations"]["runbook_url"] == f"docs/alerts.md#{name.lower()}"


async def test_every_metric_and_label_in_the_rules_and_the_dashboard_exists(start, upstream):
    gateway = await start({**ESCALATING, "spot_check_rate": 1, "shadow_rate": 1, "loop": "warn"}, prices=PRICES)
    await gateway.ask()
    await eventually(lambda: gateway.metric("quorum_spot_checks_total"))
    await gateway.ask(messages=[*OPENING, *repeated(6)])
    await gateway.ask(headers=options(mode="shadow"))
    while not await gateway.metric("quorum_shadow_verdicts_total"):
        await asyncio.sleep(0.01)
    upstream.script(*YEARS)
    await gateway.ask("When was it signed?")
    upstream.script({**completion("Paris"), "model": "unpriced"})
    await gateway.ask(model="unpriced")
    upstream.script(error(500))
    await gateway.ask("And now?")
    exposed = {}
    for family in text_string_to_metric_families((await gateway.send("GET", "/metrics")).text):
        for sample in family.samples:
            exposed.setdefault(sample.name, set(FROM_PROMETHEUS)).update(sample.labels)

    variables = [variable["query"] for variable in json.loads(DASHBOARD.read_text())["templating"]["list"]]
    text = "\n".join([*QUERIES, *variables, *(rule["expr"] for rule in RULES.values())])
    used = re.findall(r"(?:by \(([^)]*)\) \((?:\w+\()?)?((?:quorum|process)_\w+)(?:\{([^}]*)\})?", text)
    assert len(used) > 60
    for grouped, name, selector in used:
        assert name in exposed
        assert {*re.findall(r"\w+", grouped), *re.findall(r'(\w+)[=!~]+"', selector)} <= exposed[name], name


@pytest.mark.full
async def test_prometheus_sees_an_upstream_start_to_contradict_itself(start, upstream, tmp_path):
    """The shipped rules, with each minute turned into a second."""
    gateway = await start(policies={"default": {}, "saving": {**ESCALATING, "spot_check_rate": 1}}, prices=PRICES)
    port = free_port()
    (tmp_path / "alerts.yaml").write_text(re.sub(r"(?<=[\[ ])(\d+)m\b", r"\1s", ALERTS.read_text()))
    job = {"job_name": "quorum", "static_configs": [{"targets": [gateway.url.removeprefix("http://")]}]}
    pace = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config = {"global": pace, "rule_files": ["alerts.yaml"], "scrape_configs": [job]}
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(config))
    numbers = itertools.count()

    async def ask_prometheus(path, **params):
        async with gateway.http.get(f"http://127.0.0.1:{port}/api/v1/{path}", params=params) as reply:
            assert reply.status == 200, await reply.text()
            return (await reply.json())["data"]

    async def traffic_until(query):
        async with asyncio.timeout(120):
            while True:
                await gateway.ask(f"When was treaty {next(numbers)} signed?", headers=options(agent="clerk"))
                await asyncio.sleep(0.05)
                with contextlib.suppress(aiohttp.ClientConnectionError, AssertionError):
                    if (await ask_prometheus("query", query=query))["result"]:
                        return

    flags = ("--config.file=prometheus.yml", "--storage.tsdb.path=data", f"--web.listen-address=127.0.0.1:{port}")
    with running("prometheus", *flags, cwd=tmp_path, log=tmp_path / "log"):
        upstream.script(YEARS[0])
        await traffic_until("count_over_time(quorum_score_count[1m]) > 15")
        assert (await ask_prometheus("alerts"))["alerts"] == []

        upstream.script(*YEARS)
        expected = {"QuorumContradictionRateHigh", "QuorumBlockRateHigh", "QuorumReliabilityLow"}
        await traffic_until(f'count(ALERTS{{alertstate="firing",alertname=~"{"|".join(expected)}"}}) == 3')
        alerts = (await ask_prometheus("alerts"))["alerts"]
        assert {alert["labels"]["alertname"] for alert in alerts} == expected
        assert {(alert["labels"]["model"], alert["labels"]["agent"]) for alert in alerts} == {("m", "clerk")}

        saving = options(policy="saving", agent="saver")
        for cheap, model in ((YEARS, "unpriced"), (YEARS[:1], "m")):
            answer_as(upstream, cheap=cheap, strong=YEARS[0])
            await gateway.ask("When was the treaty signed?", headers=saving, model=model)
        await eventually(lambda: gateway.metric("quorum_spot_checks_total"))
        await traffic_until("rate(quorum_spot_checks_total[1m])")

        for panel in PANELS:
            queries = [re.sub(r"\$\w+", ".*", re.sub(r"\$__\w+", "1m", it["expr"])) for it in panel["targets"]]
            found = [(await ask_prometheus("query", query=query))["result"] for query in queries]
            assert any(found) or panel["title"] == "Errors", panel["title"]

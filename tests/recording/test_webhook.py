import asyncio
import time

import pytest

from gateway.recording import webhook
from gateway.recording.auditor import Auditor
from gateway.recording.metrics import Metrics
from gateway.settings.schema import Settings
from gateway.store.audit import writing
from tests.support.gateway import eventually
from tests.support.records import entry
from tests.support.upstream import error

HOUR_S = 3600


def scored(score, now, agent="<!here>", count=30):
    return [entry(60, now=now, agent=agent, score=score) for _ in range(count)]


async def test_it_fires_once_on_a_regression_and_once_on_recovery_over_all_replicas(database, url, upstream, models):
    now, settings = time.time(), Settings(audit={"url": url})

    async def at(hours, *entries):
        if entries:
            writing.add(database, entries)
        await asyncio.gather(*(webhook.announce(auditor, upstream.url, now + hours * HOUR_S) for auditor in replicas))
        return [seen.body["event"] for seen in upstream.seen]

    one, two = (Auditor(database, settings, models, Metrics()) for _ in range(2))
    async with one.running(), two.running():
        replicas = [one]
        assert await at(0, *scored(0.9, now), *scored(0.9, now, "steady"), *scored(0.9, now, "rare")) == []
        later = now + HOUR_S
        upstream.script(error(500))
        assert await at(1, *scored(0.5, later), *scored(0.85, later, "steady"), *scored(0, later, "rare", 5)) == [
            "regressed"
        ]
        upstream.seen.clear()
        upstream.script("ok")
        replicas = [one, two]
        assert await at(1) == await at(1) == await at(2) == ["regressed"]
        assert await at(30, *scored(0.5, now + 30 * HOUR_S)) == ["regressed"]
        assert await at(31, *scored(0.9, now + 31 * HOUR_S)) == await at(31) == ["regressed", "recovered"]
    sent = upstream.seen[0].body
    assert (sent["agent"], sent["score"], sent["baseline"], "<" in sent["text"]) == ("<!here>", 0.5, 0.9, False)


async def test_open_answers_neither_cause_a_regression_nor_hide_one(database, url, upstream, models):
    now = time.time()
    made = [it for agent in ("poet", "clerk") for it in scored(0.9, now - HOUR_S, agent)]
    made += [*scored(0.9, now, "poet"), *scored(0.5, now, "clerk")]
    for agent, score in (("poet", 0.1), ("clerk", 1)):
        made += [entry(60, now=now, agent=agent, verdict="open", score=score) for _ in range(200)]
    writing.add(database, made)
    async with Auditor(database, Settings(audit={"url": url}), models, Metrics()).running() as auditor:
        await webhook.announce(auditor, upstream.url, now)
    assert [(seen.body["agent"], seen.body["scores"]) for seen in upstream.seen] == [("clerk", 30)]


@pytest.mark.parametrize("url", ["sqlite"], indirect=True)
async def test_a_running_gateway_sends_it(start, database, url, upstream, monkeypatch):
    monkeypatch.setattr(webhook, "_EVERY_S", 0.05)
    await asyncio.to_thread(writing.add, database, scored(0.9, time.time() - HOUR_S) + scored(0.4, time.time()))
    await start(audit={"url": url, "webhook": f"{upstream.url}/hook"})
    await eventually(lambda: upstream.seen)
    assert (upstream.seen[0].path, upstream.seen[0].body["event"]) == ("/v1/hook", "regressed")

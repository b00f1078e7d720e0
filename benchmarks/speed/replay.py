"""Sends cases through a gateway, and keeps account of what they cost it."""

import asyncio
import json
import time
from collections import Counter
from dataclasses import dataclass, field

from benchmarks.speed.client import post
from benchmarks.speed.validity import check_fresh, require, tally_when_idle
from benchmarks.speed.workloads import REPLAYED
from gateway.settings.policy import Policy

_CAP = Policy().max_samples
_TURNS = 8
_SETTLE_S = 0.4
"""A request's record is written after its reply, and is part of its cost."""


@dataclass
class Account:
    cpu_s: float = 0
    calls: int = 0
    verdicts: Counter = field(default_factory=Counter)
    has_started_process: bool = False
    """The process for formulas starts on first use. If the warm-up did not use it, a short run pays for that."""
    is_still_scoring: bool = False
    """The release goes on, for minutes, with a scoring that has timed out. Nothing can be measured beside that."""
    whole_s: list[float] = field(default_factory=list)
    after_last_sample_s: list[float] = field(default_factory=list)

    @property
    def cpu_s_each(self):
        return self.cpu_s / self.verdicts.total()


def script(folder, number, case):
    """Leaves the samples where the upstream finds them, and returns the request that asks for them."""
    (folder / f"{number:09}.json").write_text(json.dumps([case.samples, case.delays_s or [0] * len(case.samples)]))
    cap = {"reliability": {"mode": "adaptive", "runs": len(case.samples)}} if len(case.samples) < _CAP else {}
    # The ticket has a field of its own, since a word more in the prompt could change how the samples are judged.
    ticket = f"Ticket {REPLAYED.mode}-{number:09}"
    return json.dumps({"ticket": ticket, "model": "m", "seed": 0, "messages": case.messages, **cap}).encode()


async def ask(bench, side, case, account):
    (number,) = bench.numbers(REPLAYED, 1)
    body = script(bench.folder, number, case)
    sent = time.monotonic()
    reply = await post(side.server, body)
    received = time.monotonic()
    require(reply.status in (200, 422), f"a request got {reply.status}: {reply.raw[:200]}")
    written = (await bench.direct.server.send("GET", f"/{number:09}")).body
    require(written, "a request reached no upstream")
    account.verdicts[reply.report["verdict"]] += 1
    account.whole_s.append(received - sent)
    account.after_last_sample_s.append(received - max(moment for moment in written if moment < received))


async def replay(bench, traffic, *sides, connections=1):
    """Each side's account. The sides take turns, so that they share the machine's moods."""
    for side in sides:
        await _take_turn(bench, side, traffic.warm_up, Account(), connections)
    accounts = [Account() for _ in sides]
    size = max(connections, len(traffic.cases) // _TURNS) if len(sides) > 1 else len(traffic.cases)
    for start in range(0, len(traffic.cases), size):
        for side, account in zip(sides, accounts, strict=True):
            await _take_turn(bench, side, traffic.cases[start : start + size], account, connections)
        if any(account.is_still_scoring for account in accounts):
            break
    return accounts


async def _take_turn(bench, side, cases, account, connections):
    async def keep_asking():
        for case in unasked:
            await ask(bench, side, case, account)

    unasked, before = iter(cases), await tally_when_idle(side.server)
    calls_before, cpu_before_s = await bench.upstream_calls(), side.server.cpu_s()
    processes = side.server.processes()
    await asyncio.gather(*(keep_asking() for _ in range(connections)))
    await asyncio.sleep(_SETTLE_S)
    account.cpu_s += side.server.cpu_s() - cpu_before_s
    account.has_started_process |= side.server.processes() > processes
    account.calls += await bench.upstream_calls() - calls_before
    if account.verdicts["unverified"] and await side.server.metric("quorum_scoring_jobs"):
        account.is_still_scoring = True
    else:
        check_fresh(await tally_when_idle(side.server) - before, len(cases))

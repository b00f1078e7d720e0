"""The 99th percentile, at a steady rate."""

import asyncio
import contextlib
import time
from statistics import median

from benchmarks.speed.bench import CONNECTIONS, ROUNDS
from benchmarks.speed.cases import endless_long_answers
from benchmarks.speed.client import post, steady_p99_ms
from benchmarks.speed.replay import Account, ask
from benchmarks.speed.table import Line, Target
from benchmarks.speed.upstream import MEDIAN_S, STALL_S, STALL_SHARE
from benchmarks.speed.validity import check_saturated, check_verified, require, tally_when_idle
from benchmarks.speed.workloads import EQUAL, SHORT, STALLS
from gateway.models.cpus import usable_cpus

_STALLS_RATE, _HITS_RATE = 300, 200
_STALLS_PER_LOAD_S = 2000
"""Two of three samples stall in 0.7% of requests. It takes thousands to keep that share steadily under 1%."""
_SHORT_RATES = {"New paraphrases": (SHORT, 4), "Equal samples": (EQUAL, 33)}
"""Sent side by side, and slowly enough not to queue behind each other.
The rates have no common factor, so that the two kinds seldom arrive together."""
_ADAPTIVE = {"mode": "adaptive"}
_RAMP_S = 1
_FILLED = 0.85
"""The share of the CPUs that one worker must use to count as filling them."""


async def stalls(bench):
    count = _STALLS_PER_LOAD_S * bench.seconds
    async with bench.ours() as ours:
        # On a slow machine the full rate would measure a queue for the CPU, and not the stalls.
        rate = min(_STALLS_RATE, (await bench.load(ours, EQUAL, seconds=1)).rate / 3)
        before = await tally_when_idle(ours.server)
        ours_ms, direct_ms = await asyncio.gather(
            *(
                steady_p99_ms(side.server, list(map(STALLS.body, bench.numbers(STALLS, count))), rate)
                for side in (ours, bench.direct)
            )
        )
        check_verified(await tally_when_idle(ours.server) - before, count)
    require(direct_ms > 1000 * STALL_S[0], "the upstream did not stall")
    return [
        Line(
            f"`standard` at {rate:.0f}/s, log-normal latency around {MEDIAN_S} s, {STALL_SHARE:.0%} stalls: p99",
            f"{ours_ms:,.0f} ms",
            f"calling directly: {direct_ms:,.0f} ms",
            ours_ms / direct_ms,
            Target("lower", ours_ms < direct_ms),
        )
    ]


async def hits(bench):
    bodies = [EQUAL.body(*bench.numbers(EQUAL, 1))] * (_HITS_RATE * bench.seconds)
    async with bench.ours(policy=_ADAPTIVE) as ours:
        await post(ours.server, bodies[0])
        # Each worker has a cache of its own, so this takes one worker, which may be unable to fill more than one CPU.
        streams = {"Cache hits": (lambda: bodies, _HITS_RATE)}
        return await _beside_long_answers(bench, ours, streams, max_added_ms=20, workers=1, cpus=1, are_hits=True)


async def short(bench):
    def new_bodies(workload, rate):
        return lambda: list(map(workload.body, bench.numbers(workload, 2 * rate * bench.seconds)))

    cpus = usable_cpus()
    streams = {name: (new_bodies(workload, rate), rate) for name, (workload, rate) in _SHORT_RATES.items()}
    async with bench.ours(policy=_ADAPTIVE) as ours, _scoring(bench, ours, endless_long_answers(bench.data)):
        _, busy_cpus = await _with_busy_cpus(ours, asyncio.sleep(bench.seconds))
    workers = 1 if busy_cpus >= _FILLED * cpus else cpus
    async with bench.ours("--workers", workers, policy=_ADAPTIVE) as ours:
        return await _beside_long_answers(bench, ours, streams, max_added_ms=50, workers=workers, cpus=cpus)


async def _beside_long_answers(bench, ours, streams, *, max_added_ms, workers, cpus, are_hits=False):
    """`streams` gives, by name, a function that makes a round's bodies, and their rate."""

    async def measure(background):
        sends = [(make_bodies(), rate) for make_bodies, rate in streams.values()]
        before = await tally_when_idle(ours.server)
        async with background as account:
            timing = asyncio.gather(*(steady_p99_ms(ours.server, bodies, rate) for bodies, rate in sends))
            measured = await _with_busy_cpus(ours, timing)
        sent = sum(len(bodies) for bodies, _ in sends)
        hits = sent if are_hits else 0
        tally = await tally_when_idle(ours.server) - before
        check_verified(tally, account.verdicts.total() + sent - hits, hits=hits, least_samples=2)
        return measured

    long_answers, idle_ms, busy_ms, busy_cpus = endless_long_answers(bench.data), [], [], []
    async with _scoring(bench, ours, long_answers):
        await asyncio.gather(*(post(ours.server, SHORT.body(number)) for number in bench.numbers(SHORT, CONNECTIONS)))
    for _ in range(ROUNDS):
        idle_ms.append((await measure(contextlib.nullcontext(Account())))[0])
        p99s_ms, used = await measure(_scoring(bench, ours, long_answers))
        busy_ms.append(p99s_ms)
        busy_cpus.append(used)
    check_saturated(median(busy_cpus), cpus)
    load = f"long answers take {median(busy_cpus):.1f} of {usable_cpus()} CPUs, `--workers {workers}`"
    idles, busies = (map(median, zip(*rounds, strict=True)) for rounds in (idle_ms, busy_ms))
    return [
        Line(
            f"{name} while {load}: p99",
            f"{busy:.1f} ms, {busy - idle:.1f} ms added",
            f"ourselves, idle: {idle:.1f} ms",
            busy / idle,
            Target(f"under {max_added_ms} ms added", busy - idle < max_added_ms),
        )
        for name, idle, busy in zip(streams, idles, busies, strict=True)
    ]


@contextlib.asynccontextmanager
async def _scoring(bench, ours, cases):
    """Keeps the gateway busy with these cases, and yields their account."""

    async def keep_asking():
        while not over.is_set():
            await ask(bench, ours, next(cases), account)

    account, over = Account(), asyncio.Event()
    asking = asyncio.gather(*(keep_asking() for _ in range(max(CONNECTIONS, 4 * usable_cpus()))))
    try:
        await asyncio.sleep(_RAMP_S)
        yield account
    finally:
        over.set()
        await asking


async def _with_busy_cpus(ours, waiting):
    """The result, and how many CPUs the gateway used meanwhile."""
    started, before_s = time.perf_counter(), ours.server.cpu_s()
    return await waiting, (ours.server.cpu_s() - before_s) / (time.perf_counter() - started)

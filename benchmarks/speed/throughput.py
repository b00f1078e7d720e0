"""Verifying three samples, against gateways that verify nothing."""

from pathlib import Path

from benchmarks.speed.table import Line, at_least, at_most, shares
from benchmarks.speed.workloads import EQUAL, SHORT


async def equal(bench):
    litellm = await bench.litellm()
    async with bench.ours() as ours:
        await bench.warm(EQUAL, ours, litellm)
        rate, their_rate = await bench.rates(EQUAL, ours, litellm)
        added_ms, their_ms = await bench.added_ms(EQUAL, ours, litellm)
    return [
        _rates("k=3, equal samples", rate, "LiteLLM proxy, one call", their_rate, 10),
        Line(
            "k=3, equal samples: added median latency",
            f"{added_ms:.2f} ms",
            f"LiteLLM proxy, one call: {their_ms:.2f} ms",
            *at_most(added_ms / their_ms, 1 / 5, "1/5"),
        ),
    ]


async def fanout(bench):
    async with bench.ours() as ours, bench.fanout() as bare:
        await bench.warm(EQUAL, ours, bare)
        rate, their_rate = await bench.rates(EQUAL, ours, bare)
    return [_rates("k=3, equal samples", rate, "bare fan-out, three calls", their_rate, 0.4)]


async def paraphrase(bench):
    litellm = await bench.litellm()
    async with bench.ours() as ours:
        await bench.warm(SHORT, ours, litellm)
        rate, their_rate = await bench.rates(SHORT, ours, litellm)
    # The int8 models are about twice as fast with VNNI, and LiteLLM is not.
    cpu, bound = ("with", 2) if has_vnni() else ("without", 1)
    work = f"k=3, new paraphrases, {cpu} VNNI ({shares(ours.verdicts)})"
    return [_rates(work, rate, "LiteLLM proxy, one call", their_rate, bound)]


def has_vnni():
    return not {"avx512_vnni", "avx_vnni"}.isdisjoint(Path("/proc/cpuinfo").read_text().split())


def _rates(work, rate, peer, their_rate, bound):
    return Line(work, f"{rate:,.0f} requests/s", f"{peer}: {their_rate:,.0f}/s", *at_least(rate / their_rate, bound))

"""Figures for sizing a deployment. They have no target."""

from benchmarks.speed import cases
from benchmarks.speed.bench import FEW_CONNECTIONS
from benchmarks.speed.replay import replay
from benchmarks.speed.table import Line, shares
from benchmarks.speed.validity import require
from benchmarks.speed.workloads import EQUAL, SHORT, Workload

_PROMPT_BYTES = 10**6


async def prompt(bench):
    lines = []
    async with bench.ours(policy={"max_prompt_tokens": _PROMPT_BYTES}) as ours:
        for manner, streamed in (("not streamed", False), ("streamed", True)):
            workload = Workload("equal", _PROMPT_BYTES, streamed)
            await bench.warm(workload, ours)
            run = await bench.load(ours, workload, connections=FEW_CONNECTIONS)
            (added_ms,) = await bench.added_ms(workload, ours)
            lines.append(Line(f"k=3, a 1 MB prompt, {manner}", f"{run.rate:,.0f} requests/s, {added_ms:.1f} ms added"))
    return lines


async def workers(bench):
    async with bench.ours("--workers", 2) as two, bench.ours() as one:
        await bench.warm(SHORT, two, one)
        rate, lone_rate = await bench.rates(SHORT, two, one)
    work = "k=3, new paraphrases, `--workers 2`"
    return [Line(work, f"{rate:,.0f} requests/s", f"ourselves, one worker: {lone_rate:,.0f}/s", rate / lone_rate)]


async def sizing(bench):
    rows = bench.rows or cases.ROWS
    sets = cases.exams(bench.data, 2 * rows), cases.chat(rows), cases.technical(bench.data, rows)
    lines = []
    async with bench.ours() as ours:
        for answers, workload in (("equal short answers", EQUAL), ("reworded short answers", SHORT)):
            await bench.warm(workload, ours)
            ours.verdicts.clear()
            before_s = ours.server.cpu_s()
            run = await bench.finished_load(ours, workload)
            lines.append(_size(f"k=3, {answers}", ours.verdicts, run.requests / (ours.server.cpu_s() - before_s)))
    async with bench.at_defaults() as ours:
        for traffic in (*sets, cases.json_lists(100, rows / 4)):
            (account,) = await replay(bench, traffic, ours, connections=FEW_CONNECTIONS)
            require(not account.verdicts["unverified"], f"{traffic.name}: {shares(account.verdicts)}")
            work = f"{traffic.name}, {account.calls / account.verdicts.total():.1f} calls"
            lines.append(_size(work, account.verdicts, 1 / account.cpu_s_each))
    return lines


def _size(work, verdicts, rate):
    return Line(f"{work} ({shares(verdicts)})", f"{rate:,.2f} requests a CPU-second")

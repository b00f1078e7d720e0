"""Real answers at default settings, against the release."""

from statistics import median

from benchmarks.speed import cases
from benchmarks.speed.replay import replay
from benchmarks.speed.table import Line, at_most, shares


async def answers(bench):
    rows = bench.rows or cases.ROWS
    sets = cases.technical(bench.data, rows), cases.chat(rows), cases.exams(bench.data, 2 * rows)
    async with bench.at_defaults() as ours, bench.release() as release:
        lines = [cpu_line(traffic.name, *await replay(bench, traffic, ours, release), 5) for traffic in sets]
        return [*lines, _memory_line("those answers", ours, release)]


async def lists(bench):
    rows = bench.rows or cases.ROWS
    hundred, thousand = cases.json_lists(100, rows / 8), cases.json_lists(1000, rows / 40)
    async with bench.at_defaults() as ours, bench.release() as release:
        small, their_small = await replay(bench, hundred, ours, release)
        large, their_large = await replay(bench, thousand, ours, release)
        memory = _memory_line("those lists", ours, release)
    growth = Line(
        f"{thousand.name}: growth of CPU a request",
        _ms(large.cpu_s_each),
        f"ourselves, at 100 items: {_ms(small.cpu_s_each)}",
        *_if_verified(*at_most(large.cpu_s_each / small.cpu_s_each, 12), small, large),
    )
    return [
        cpu_line(hundred.name, small, their_small, 20),
        cpu_line(thousand.name, large, their_large, 20),
        growth,
        memory,
    ]


async def reply(bench):
    rows = (bench.rows or cases.ROWS) / 4
    lines = []
    async with bench.at_defaults() as ours, bench.release() as release:
        for traffic in (cases.technical(bench.data, rows), cases.chat(rows)):
            apart = traffic._replace(cases=list(map(cases.arriving_apart, traffic.cases)))
            lines.append(_reply_line(traffic.name, *await replay(bench, apart, ours, release)))
    return lines


def cpu_line(name, ours, theirs, times):
    return Line(
        f"{name}, {ours.verdicts.total()} requests: CPU a request",
        f"{_ms(ours.cpu_s_each)}, {_work(ours)}",
        f"the release: {_ms(theirs.cpu_s_each)}, {_work(theirs)}",
        *_if_verified(*at_most(ours.cpu_s_each / theirs.cpu_s_each, 1 / times, f"1/{times}"), ours),
    )


def _reply_line(name, ours, theirs):
    # The whole request shows the scoring between two rounds of samples too, which the target leaves out.
    def described(account):
        after_s, whole_s = median(account.after_last_sample_s), median(account.whole_s)
        return f"{_ms(after_s)} of {_ms(whole_s)} in all, {_work(account)}"

    ratio = median(ours.after_last_sample_s) / median(theirs.after_last_sample_s)
    return Line(
        f"{name}, {ours.verdicts.total()} requests: last sample to reply, median",
        described(ours),
        f"the release: {described(theirs)}",
        *_if_verified(*at_most(ratio, 1 / 8, "1/8"), ours),
    )


def _memory_line(traffic, ours, release):
    ours_mb, theirs_mb = ours.server.resident_mb(), release.server.resident_mb()
    return Line(
        f"Resident memory after {traffic}",
        f"{ours_mb:.0f} MB{' with its child processes' if ours.server.processes() > 1 else ''}",
        f"the release: {theirs_mb:.0f} MB",
        *at_most(ours_mb / theirs_mb, 1.25),
    )


def _if_verified(ratio, target, *accounts):
    """Giving up is cheap, so it meets no target. Where the release gives up, the ratio only errs against us."""
    return ratio, target._replace(met=target.met and not any(account.verdicts["unverified"] for account in accounts))


def _work(account):
    unscored = f"; **{account.verdicts['unverified']} not scored**" if account.verdicts["unverified"] else ""
    unscored += ", and still scoring, so its cost is higher" if account.is_still_scoring else ""
    started = "; includes a child process's start" if account.has_started_process else ""
    return f"{account.calls / account.verdicts.total():.1f} calls ({shares(account.verdicts)}){unscored}{started}"


def _ms(seconds):
    return f"{1000 * seconds:,.0f} ms"

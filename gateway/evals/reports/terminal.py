"""Prints a table for each eval and target, then what went wrong in each case that did not pass."""

from itertools import groupby
from typing import TextIO

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from gateway.evals.reports.differences import WHOLE_CHARS, passages
from gateway.evals.reports.text import caption, cut, figure, interval, problems, tally, visible
from gateway.evals.results import CaseResult, SuiteResult

_COLOURS = {"pass": "green", "fail": "bold red", "error": "bold yellow"}
_BARS = "▁▂▃▄▅▆▇█"
_TREND_RUNS = 8
_SHOWN_PASSAGES = 3
_LOG_WIDTH = 140


def show(suite: SuiteResult, stream: TextIO) -> None:
    console = Console(file=stream, width=None if stream.isatty() else _LOG_WIDTH, markup=False, highlight=False)

    def plain(text: str, style: str = "") -> Text:
        return Text(text.encode(console.encoding, "backslashreplace").decode(console.encoding), style)

    for (name, target), cases in groupby(suite.cases, lambda case: case.key[:2]):
        console.print(plain(visible(f"{name} / {target}  {suite.descriptions.get(name, '')}".strip()), "bold"))
        titles = ("Mean", "Min", "Needs", "SD", "95% CI", "Trend", "Result")
        headings = [Column("Case", overflow="fold"), *(Column(title, min_width=6, overflow="fold") for title in titles)]
        table = Table(*headings, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=console.width < 100)
        for case in cases:
            numbers = map(figure, (case.mean, case.minimum, case.min_similarity, case.stdev))
            trend = _trend(case, with_bars=not console.options.ascii_only)
            outliers = "\noutliers: " + cut(", ".join(map(str, case.outliers)), 40) if case.outliers else ""
            bounds = interval(case).replace(" to ", "-")  # This keeps a row on one line in 80 columns.
            outcome = Text(case.outcome, _COLOURS[case.outcome])
            table.add_row(plain(_title(case)) + Text(outliers, "dim"), *numbers, bounds, trend, outcome)
        console.print(table)
    for case in suite.cases:
        if case.passed:
            continue
        heading = f"{case.outcome.upper()} {visible(case.eval)} / {case.target}: {_title(case)}"
        console.print(plain(heading + (f" ({case.similarity})" if case.similarity else ""), _COLOURS[case.outcome]))
        for problem in problems(case):
            console.print(plain(f"  {visible(problem)}"))
        for difference in case.differences[:1]:
            columns = (Column(f"Run {number}", ratio=1, overflow="fold") for number in difference.runs)
            table = Table(*columns, expand=True, box=box.SQUARE, caption=plain(visible(caption(difference))))
            found = passages(case, difference)
            for passage in found[:_SHOWN_PASSAGES]:
                sides = [Text().join(plain(it, "reverse" if own else "") for it, own in side) for side in passage]
                for side in sides:
                    side.rstrip()
                table.add_row(*(side if len(side) <= WHOLE_CHARS else side[:WHOLE_CHARS] + "..." for side in sides))
            console.print(table)
            if len(found) > _SHOWN_PASSAGES:
                console.print(f"  {len(found)} passages differ. The report from --html shows them all.")
        console.print()
    console.print(tally(suite), style=_COLOURS["pass" if suite.passed else "fail"])


def _title(case: CaseResult) -> str:
    return visible(cut(" ".join(case.case.split()), 70))


def _trend(case: CaseResult, *, with_bars: bool) -> str:
    """Draw the recent scores as bars, followed by the change from the baseline or else from the run before."""
    earlier = [score for score in case.trend if score is not None]
    if case.score is None or not (earlier or case.baseline):
        return "-"
    scores = [*earlier, case.score][-_TREND_RUNS:]
    bars = "".join(_BARS[int(score * (len(_BARS) - 1))] for score in scores) if with_bars and earlier else ""
    return f"{bars} {case.score - (case.baseline.baseline_mean if case.baseline else earlier[-1]):+.3f}".strip()

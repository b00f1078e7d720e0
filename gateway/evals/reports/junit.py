"""Renders a result as JUnit XML, with a test suite for each eval and a test case for each target and case."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from gateway.evals.reports.differences import passages
from gateway.evals.reports.text import caption, cut, figure, interval, problems, visible
from gateway.evals.results import CaseResult, SuiteResult

_MAX_PASSAGES = 20
_MAX_PASSAGE_CHARS = 4000


def render(suite: SuiteResult) -> str:
    root = Element("testsuites", _totals(suite.cases), name="quorum eval")
    for name, grouped in groupby(suite.cases, lambda case: case.eval):
        cases, started = list(grouped), f"{suite.time:%Y-%m-%dT%H:%M:%S}"
        parent = SubElement(root, "testsuite", _totals(cases), name=visible(name), skipped="0", timestamp=started)
        for case in cases:
            names = {"classname": visible(f"{name}.{case.target}"), "name": visible(case.case)}
            test = SubElement(parent, "testcase", names, time=_seconds([case]))
            if not case.passed:
                tag, message = "failure" if case.failures else "error", visible(" ".join(problems(case)))
                SubElement(test, tag, message=message, type="consistency").text = visible("\n".join(_details(case)))
            SubElement(test, "system-out").text = (
                f"{case.similarity or 'no'} similarity: mean {figure(case.mean)}, minimum {figure(case.minimum)}, "
                f"standard deviation {figure(case.stdev)}, 95% interval {interval(case)}, outliers {case.outliers}"
            )
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _totals(cases: Sequence[CaseResult]) -> dict[str, str]:
    outcomes = [case.outcome for case in cases]
    counts = {"tests": len(cases), "failures": outcomes.count("fail"), "errors": outcomes.count("error")}
    return {name: str(count) for name, count in counts.items()} | {"time": _seconds(cases)}


def _seconds(cases: Sequence[CaseResult]) -> str:
    return f"{sum(run.duration_ms for case in cases for run in case.runs) / 1000:.3f}"


def _details(case: CaseResult) -> Iterator[str]:
    yield from problems(case)
    for difference in case.differences:
        yield f"\n{caption(difference)}"
        for passage in passages(case, difference)[:_MAX_PASSAGES]:
            for number, side in zip(difference.runs, passage, strict=True):
                yield f"Run {number}: {cut(''.join(text for text, _ in side).rstrip(), _MAX_PASSAGE_CHARS)}"

"""Wording that the reports share."""

import re

from gateway.evals.results import CaseResult, Difference, SuiteResult

# These are control characters, text direction overrides, and the characters that XML forbids.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def visible(text: str) -> str:
    """Spells out the characters that would drive a terminal or spoil a document."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}..."


def figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.4f}"


def interval(case: CaseResult) -> str:
    return " to ".join(map(figure, case.interval)) if case.interval else "-"


def problems(case: CaseResult) -> list[str]:
    return [cut(problem, 1000) for problem in (*case.failures, case.error) if problem]


def tally(suite: SuiteResult) -> str:
    outcomes = [case.outcome for case in suite.cases]
    errors = f", {outcomes.count('error')} could not be compared" if "error" in outcomes else ""
    return f"{outcomes.count('pass')} passed, {outcomes.count('fail')} failed{errors}"


def caption(difference: Difference) -> str:
    return f"similarity {figure(difference.similarity)}{f', {difference.conflict}' if difference.conflict else ''}"

"""Wording that the reports share."""

import json
import re
from difflib import SequenceMatcher

from gateway.evals.results import CaseResult, Difference, SuiteResult

Marked = list[tuple[str, bool]]
"""The pieces of a text, each with whether the other text lacks it."""

# These are control characters, text direction overrides, and the characters that XML forbids.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_CONTEXT_CHARS = 80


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


def side_by_side(case: CaseResult, difference: Difference, limit: int) -> tuple[Marked, Marked]:
    """Long outputs are shown from just before their first difference."""
    one, other = (_laid_out(case.runs[number - 1].output or "") for number in difference.runs)
    if max(len(one), len(other)) > limit:
        shorter = min(len(one), len(other))
        start = next((at for at in range(shorter) if one[at] != other[at]), shorter) - _CONTEXT_CHARS
        one, other = (f"...{text[start:]}" if start > 0 else text for text in (one, other))
    ours, theirs = (re.findall(r"\w+|\W", visible(cut(text, limit))) for text in (one, other))
    edits = SequenceMatcher(None, ours, theirs).get_opcodes()
    return (
        [("".join(ours[start:end]), kind != "equal") for kind, start, end, _, _ in edits if start < end],
        [("".join(theirs[start:end]), kind != "equal") for kind, _, _, start, end in edits if start < end],
    )


def _laid_out(output: str) -> str:
    try:
        document = json.loads(output)
        return json.dumps(document, indent=1, sort_keys=True, ensure_ascii=False) if output[0] == "{" else output
    except (ValueError, RecursionError):
        return output

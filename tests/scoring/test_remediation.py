import pytest

from gateway.scoring.remediation import recommend
from gateway.wire.types import Answer, Question

RUNS = [
    {"answer": "Buy more shares.", "findings": ["Revenue doubled."], "citations": ["https://example.com/a"]},
    {"answer": "The cat is asleep.", "findings": ["It rains in Peru."], "citations": ["https://example.com/b"]},
]


def fixes(result):
    return [(item.severity, item.fix.split(":")[0].rstrip(".")) for item in result.remediation_report.recommendations]


def test_absent_dimensions_are_null_and_do_not_lift_the_score(score):
    result = score("", *(run["answer"] for run in RUNS))
    assert (result.findings_variance, result.citations_variance) == (None, None)
    assert result.overall_reliability == pytest.approx(1 - result.answer_variance)


def test_agreeing_runs_need_no_fix(score):
    result = score("", RUNS[0], RUNS[0])
    assert (result.findings_variance, result.citations_variance, result.overall_reliability) == (0, 0, 1)
    report = result.remediation_report
    assert (report.recommendations, report.priority_fix, report.needs_human_review) == ([], None, False)


def test_every_failing_dimension_gets_its_advice_with_evidence(score):
    result = score("", *RUNS)
    assert fixes(result) == [
        ("CRITICAL", "Review the whole prompt"),
        ("HIGH", "Lower the temperature"),
        ("HIGH", "Give the reasoning a structure"),
        ("MEDIUM", "Pin the sources"),
    ]
    report = result.remediation_report
    assert (report.priority_fix, report.needs_human_review) == ("Review the whole prompt.", True)
    assert f"{result.answer_variance:.2f}" in report.recommendations[1].evidence
    assert "The cat is asleep." in report.recommendations[1].evidence
    assert not any(map(str.isdigit, report.estimated_improvement))


def test_advice_that_the_request_follows_is_skipped(judge):
    answers = [Answer(run["answer"], findings=(*run["findings"],), citations=(*run["citations"],)) for run in RUNS]
    question = Question("Think step by step.", "Use only the sources below.", temperature=0)
    assert [item.fix for item in recommend(judge(*answers)[0], answers, question, quote=True)] == [
        "Review the whole prompt."
    ]


def test_a_contradiction_calls_for_a_person(score):
    assert fixes(score("", "The drug is safe.", "The drug is not safe.")) == [
        ("CRITICAL", "Have a person review this answer")
    ]


@pytest.mark.parametrize(
    ("other", "variance"),
    [("See http://www.example.com/a/ (doi:10.1000/XY).", 0), ("See https://example.com/b.", 1), ("See the manual.", 1)],
)
def test_citations_are_found_in_plain_text(score, other, variance):
    assert score("", "See https://example.com/a, and https://doi.org/10.1000/xy.", other).citations_variance == variance


def test_findings_are_list_items_in_any_order(score):
    assert (
        score("", "Reasons:\n- Low cost\n- High speed", "In short:\n1. High speed\n2. Low cost").findings_variance == 0
    )


def test_findings_and_citations_are_quoted(score):
    *_, findings, citations = score("", *RUNS).remediation_report.recommendations
    assert all(run["findings"][0] in findings.evidence and run["citations"][0] in citations.evidence for run in RUNS)


def test_a_poem_is_not_told_to_vary_less(score):
    assert fixes(score("Write a poem.", *(run["answer"] for run in RUNS))) == []

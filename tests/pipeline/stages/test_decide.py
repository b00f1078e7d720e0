"""`decide` is a pure function, so these tests hand it deliberations and need no model or socket."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.checks.base import Finding
from gateway.pipeline.deliberation import Choice, Deliberation, Sample, SentOnce
from gateway.pipeline.stages.decide import decide
from gateway.scoring.assessment import Assessment, Evidence, Vote
from gateway.settings.policy import Policy
from gateway.wire.types import Answer, Question, ToolCall

CONTRACT = {"contract": {"commitments": [{"name": "kind", "terms": "Be kind."}]}}
TRANSFER = Answer(tool_calls=(ToolCall("transfer", "{}"),))
PARIS = Answer("Paris")


def voted(backing, voters, *, promised=0, answer=PARIS, findings=None, **policy):
    """The client's own sample is chosen, and the samples that do not back it conflict with it."""
    samples = tuple(
        Sample(answer if at < backing else Answer("Lyon"), "probe" if at else "own") for at in range(voters)
    )
    vote, rivals = Vote(backing, voters), (("Paris", backing), ("Lyon", voters - backing))
    found = Assessment(
        supports=(backing / voters,) * voters,
        served=0,
        agreeing=backing,
        standing=vote,
        vote=vote,
        conflicted=2 * backing <= voters,
        evidence=(Evidence("answer", 0, 5, rivals),) if backing < voters else (),
    )
    choice = Choice(samples[0], found, samples)
    return Deliberation(
        question=Question(), policy=Policy(**policy), promised=promised, choice=choice, findings=findings or {}
    )


def ruling(deliberation):
    decision = decide(deliberation)
    return decision.report.verdict, decision.report.reason, decision.is_withheld


@pytest.mark.parametrize(
    ("deliberation", "expected"),
    [
        (voted(3, 3), ("pass", "agreed", False)),
        (voted(2, 3), ("flag", "weak_support", False)),
        (voted(1, 3), ("block", "conflict", True)),
        (voted(1, 3, on_block="serve"), ("block", "conflict", False)),
        (voted(2, 2, promised=7), ("unverified", "too_few_samples", False)),
        (voted(2, 2, promised=7, on_unverified="error"), ("unverified", "too_few_samples", True)),
        (voted(1, 2, promised=7), ("block", "conflict", True)),
        (voted(3, 4, promised=7), ("flag", "weak_support", False)),
        (
            voted(3, 4, promised=7, answer=TRANSFER, require_agreement="transfer"),
            ("unverified", "too_few_samples", True),
        ),
        (voted(3, 3, findings={"contract": Finding("warn")}, checks=CONTRACT), ("flag", "check_failed", False)),
        (voted(3, 3, findings={"contract": Finding("fail")}, checks=CONTRACT), ("block", "check_failed", True)),
        (voted(3, 3, findings={"contract": Finding("unverified")}, checks=CONTRACT), ("block", "check_not_run", True)),
    ],
    ids=lambda given: "-".join(map(str, given)) if isinstance(given, tuple) else "",
)
def test_the_verdict_and_whether_the_answer_is_withheld(deliberation, expected):
    assert ruling(deliberation) == expected


@given(st.integers(2, 20), st.integers(0, 19), st.integers(0, 18))
def test_no_pass_without_a_majority_of_the_promised_samples(voters, dissenting, missing):
    backing = max(1, voters - dissenting)
    assert ruling(voted(backing, voters, promised=voters + missing))[0] != "pass" or 2 * backing > voters + missing


def test_a_withheld_answer_is_quoted_nowhere_but_a_caller_who_has_it_sees_it():
    blocked = voted(1, 3, findings={"sources": Finding("pass", quotes={"text": "Paris"})}, checks={"sources": {}})
    assert "Paris" not in str(decide(blocked).report.as_json())
    shown = decide(replace(blocked, can_withhold=False)).report
    assert (shown.verdict, shown.evidence[0]["values"][0]["value"], shown.checks["sources"]["text"]) == (
        "block",
        "Paris",
        "Paris",
    )


@pytest.mark.parametrize(("status", "verdict"), [("pass", "pass"), ("skipped", "unverified"), ("warn", "flag")])
def test_with_one_run_the_checks_alone_decide(status, verdict):
    deliberation = Deliberation(
        question=Question(),
        policy=Policy(runs=1, checks=CONTRACT),
        choice=Choice(Sample(PARIS, "own"), "too_few_samples"),
        findings={"contract": Finding(status)},
    )
    assert ruling(deliberation)[0] == verdict


def test_a_request_that_is_refused_before_any_call_keeps_its_reason():
    refused = Deliberation(question=Question(), policy=Policy(on_unverified="error"), sent_once=SentOnce("overloaded"))
    assert ruling(refused) == ("unverified", "overloaded", True)

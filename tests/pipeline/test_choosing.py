import pytest

from gateway.checks.base import Finding
from gateway.pipeline.choosing import by_agreement, by_findings, preference
from gateway.pipeline.deliberation import Choice, Deliberation, Sample
from gateway.settings.policy import Policy
from gateway.wire.types import Answer, Question

OWN, PROBE, CUT = Sample(Answer("a"), "own"), Sample(Answer("b"), "probe"), Sample(Answer("c", complete=False), "own")
EMPTY, IMAGE = Sample(Answer(), "own"), Sample(Answer(is_one_off=True), "own")


def deliberating(*samples, policy=None, **fields):
    return Deliberation(question=Question(), policy=Policy(**policy or {}), attempts=samples, **fields)


@pytest.mark.parametrize(
    ("own", "serves_own", "served"),
    [
        (OWN, False, OWN),
        (CUT, False, PROBE),
        (CUT, True, CUT),
        (EMPTY, False, PROBE),
        (EMPTY, True, EMPTY),
        (IMAGE, False, IMAGE),
    ],
)
def test_without_a_score_the_clients_own_is_served_unless_a_probe_is_more_use(own, serves_own, served):
    voters = [sample for sample in (own, PROBE) if sample.has_vote]
    assert by_agreement(deliberating(own, PROBE, serves_own=serves_own), voters, "overloaded").sample is served


def test_only_the_clients_own_sample_is_favoured():
    assert preference(deliberating(), [OWN, PROBE]) == "first_unless_beaten"
    assert preference(deliberating(), [PROBE, PROBE]) == "best"
    assert preference(deliberating(serves_own=True), [OWN, PROBE]) == "first"


@pytest.mark.parametrize(
    ("own", "probe", "served"), [("fail", "pass", PROBE), ("fail", "skipped", OWN), ("pass", "pass", OWN)]
)
def test_a_rival_wins_by_passing_a_check_and_not_by_saying_nothing(own, probe, served):
    found = {OWN: {"sources": Finding(own)}, PROBE: {"sources": Finding(probe)}}
    choice = Choice(OWN, "overloaded", (OWN, PROBE))
    assert (
        by_findings(deliberating(policy={"checks": {"sources": {}}}, choice=choice, findings=found[OWN]), found)
        is served
    )

import pytest

from tests.support.gateway import PARIS, QUESTION


async def score(gateway, **body):
    return await gateway.send("POST", "/score", json=body)


async def test_runs_are_scored_in_order(start):
    runs = ["Lyon.", PARIS[0], "", {"answer": PARIS[1]}, PARIS[2], PARIS[3]]
    result = (await score(await start(), runs=runs, prompt=QUESTION, mode=None)).body
    assert (result["verdict"], result["runs_agreed"], result["has_critical_contradiction"]) == ("pass", "4/5", True)
    assert result["answer"] in PARIS
    supports = [run["support"] for run in result["runs"]]
    assert supports[result["answer_index"]] == result["score"]
    assert supports[0] <= 0.2
    assert supports[2] == 0


@pytest.mark.parametrize("runs", [["Paris"], ["Paris", " "], [None, ""]])
async def test_fewer_than_two_answers_are_unverified(start, runs):
    result = (await score(await start(), runs=runs)).body
    assert (result["verdict"], result["score"]) == ("unverified", None)


@pytest.mark.parametrize(
    ("body", "param"),
    [
        ({}, "runs"),
        ({"runs": []}, "runs"),
        ({"runs": ["a"] * 21}, "runs"),
        ({"runs": ["a", 3]}, "runs[1]"),
        ({"runs": ["a", {"text": "b"}]}, "runs[1].answer"),
        ({"runs": [{"answer": "a", "findings": [1]}]}, "runs[0].findings[0]"),
        ({"runs": ["a"], "mode": "fast"}, "mode"),
    ],
)
async def test_a_bad_body_names_the_field(start, body, param):
    reply = await score(await start(), **body)
    assert (reply.status, reply.body["error"]["param"]) == (400, param)


async def test_too_much_text_is_refused(start):
    reply = await score(await start(limits={"max_score_chars": 10}), runs=["x" * 6, "y" * 6])
    assert (reply.status, reply.body["error"]["code"]) == (413, "text_too_long")

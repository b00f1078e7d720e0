import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.evals.comparing.cases import compare_runs
from gateway.evals.comparing.similarity import similarities
from gateway.evals.plan import EvalJob
from gateway.evals.results import RunResult
from gateway.evals.schema import Case


@pytest.fixture(scope="module")
def decide(models):
    def compared(*outputs, prompt="How long do refunds take?", **case):
        texts = [output if isinstance(output, str) else json.dumps(output) for output in outputs]
        runs = [RunResult(number=number, output=text) for number, text in enumerate(texts, start=1)]
        job = EvalJob("e", "t", "c", None, Case(prompt=prompt, **case), len(runs), None)
        return compare_runs(job, runs, models.embedder, lambda: models)

    return compared


@pytest.mark.parametrize(
    ("one", "other", "method"),
    [
        ("Five days.", "Five days.", "semantic"),
        ("345", "345", "exact"),
        ('{"a": 1, "b": [NaN]}', '{"b":[NaN],"a":1.0}', "structural"),
    ],
)
def test_equal_outputs_give_exactly_one(decide, one, other, method):
    case = decide(one, other, one)
    assert (case.passed, case.similarity, case.mean, case.minimum, case.stdev) == (True, method, 1, 1, 0)
    assert (case.interval, case.outliers, case.differences) == ((1, 1), [], [])


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Five days.", "five days."),
        ("Five days.", "Five days. "),
        ({"ok": True}, {"ok": 1}),
        ({"a.b": 1}, {"a": {"b": 1}}),
        ([1, 2], [2, 1]),
        ('{"x": 0.10000000000000000001}', '{"x": 0.1}'),
        ('Yes.\n```json\n{"a": 1}\n```', 'No.\n```json\n{"a": 1}\n```'),
    ],
)
def test_unequal_outputs_never_give_one(decide, one, other):
    case = decide(*[one] * 40, other)
    assert (case.passed, case.outliers) == (False, [41])
    assert case.minimum <= case.mean < 1


@pytest.mark.parametrize(
    ("prompt", "one", "other", "cause"),
    [
        ("How long do refunds take?", "Refunds take 5 business days.", "Refunds take 7 business days.", "number"),
        ("How long do refunds take?", "Refunds take 3-5 days.", "Refunds take 3-7 days.", "number"),
        ("Write a note on refunds.", "Refunds take five days.", "You get your money within 7 days.", "number"),
        ("What does it cost?", "It costs $1,000,000.", "The price is $1,000,001.", "number"),
        ("What is the rate?", "It is 3.14.", "It is 3.1.", "number"),
        ("Write an ad.", "Basic has 5 seats. Pro has 10 seats.", "Basic has 5 seats. Pro has 5 seats.", "number"),
        ("Which version?", "Install version 1.2.3 today.", "Install version 1.2.4 today.", "number"),
        (
            "Explain the policy.",
            "We want you to be happy. Returns are free. Send the item back within 30 days. Keep the receipt.",
            "We want you to be happy. Returns are free. You should send the item within 14 days. Keep the receipt.",
            "number",
        ),
        ("Write an invoice.", {"total": 10, "to": "Ann"}, {"total": 11, "to": "Ann"}, "number in `total`"),
        ("Is it refundable?", "The plan is refundable.", "The plan is not refundable.", "contradiction"),
        ("Write a note on the plan.", "The plan is refundable.", "The plan is not refundable.", "contradiction"),
        ("Decide.", {"status": "approved"}, {"status": "denied"}, "contradiction in `status`"),
    ],
)
def test_a_conflict_fails_whatever_the_threshold(decide, prompt, one, other, cause):
    case = decide(one, other, one, prompt=prompt, min_similarity=0)
    assert (case.passed, case.outliers, case.differences[0].runs) == (False, [2], (1, 2))
    assert cause in case.differences[0].conflict


@pytest.mark.parametrize(
    "other", ["A refund takes five business days.", "Refunds take 5 business days, for all 3 plans."]
)
def test_a_paraphrase_passes(decide, other):
    assert decide("Refunds take 5 business days.", other, min_similarity=0.7).passed


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("It costs $1.1 million.", "It costs $1,100,000."),
        ("It takes 14 days.", "It takes two weeks."),
        ("17 times 23 is 391.", "23 times 17 is 391."),
        ("17 plus 23 is 40.", "23 plus 17 is 40."),
        ("17 multiplied by 23 is 391.", "23 multiplied by 17 is 391."),
        ("17 x 23 = 391", "23 x 17 = 391"),
        ("Basic has 5 seats. Pro has 10 seats.", "Pro has 10 seats. Basic has five seats."),
        ("1. Open settings.\n2. Click refund.", "1. Log in.\n2. Open settings.\n3. Click refund."),
    ],
)
def test_the_same_numbers_written_another_way_pass(decide, one, other):
    assert decide(one, other, prompt="Tell me about it.", min_similarity=0).failures == []


def test_a_similarity_equal_to_the_threshold_passes(decide):
    whole = dict.fromkeys("abcdefghij", 1)
    case = decide(whole, dict.fromkeys("abcdefghi", 1), min_similarity=0.9)
    assert (case.passed, case.minimum, case.interval) == (True, 0.9, None)


def test_ignored_fields_do_not_count(decide):
    assert decide({"id": 1, "total": 5}, {"id": 2, "total": 5}, ignore_fields=["id"]).mean == 1


def test_a_case_may_set_its_method(decide):
    assert decide("Five days.", "Five days!", similarity="Exact", min_similarity=0.5).minimum == 0


def test_the_statistics_are_over_pairs(decide):
    case = decide("1", "1", "1", "2")
    assert (case.mean, case.minimum, case.stdev, case.interval) == (0.5, 0, 0.5477, (0, 1))


def test_a_run_far_from_the_rest_is_an_outlier_even_in_a_passing_case(decide):
    case = decide(*["Hello, how can I help?"] * 4, "Good morning to you.", prompt="Hello!", min_similarity=0)
    assert (case.passed, case.outliers) == (True, [5])


@pytest.mark.parametrize("threshold", [0, 0.8, 1])
def test_a_run_that_is_off_topic_is_never_the_typical_one(decide, threshold):
    outputs = ["I like turtles.", "Refunds take 10 days.", *["Refunds take 5 business days."] * 8]
    assert decide(*outputs, min_similarity=threshold).outliers == [1, 2]


def test_the_least_similar_pair_is_shown_beside_many_conflicts(decide):
    case = decide(*(f"Refunds take {days} days." for days in (5, 7, 9)), "I like turtles.", min_similarity=0.5)
    assert case.differences[0].conflict
    assert case.minimum in [difference.similarity for difference in case.differences]


documents = st.recursive(
    st.sampled_from([None, True, False, 0, 1, 2.5, "1", "a", "A", "it takes some five days", "it takes about a week"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a", "b", "a.b", "0"]), inner),
    max_leaves=6,
)


@given(st.lists(documents, min_size=2, max_size=4), st.sampled_from([None, "exact", "semantic", "structural"]))
def test_similarity_is_one_just_for_equal_outputs_and_ignores_their_order(models, values, method):
    outputs, case = [json.dumps(value) for value in values], Case(prompt="", similarity=method)
    matrix = similarities(outputs, case, models.embedder)
    canonical = [json.dumps(value, sort_keys=True) for value in values]
    assert (matrix == 1).tolist() == [[one == other for other in canonical] for one in canonical]
    assert ((matrix >= 0) & (matrix <= 1) & (matrix == matrix.T)).all()
    assert similarities(outputs[::-1], case, models.embedder)[::-1, ::-1] == pytest.approx(matrix, abs=0.02)

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.wire.types import Answer, ToolCall


def test_json_votes_by_structure(score):
    same = [
        '{"a": 1000, "b": [1, 2], "c": "Paris", "d": "1999-05-03"}',
        '```json\n{"d":"3 May 1999","c":"paris","b":[1,2.0],\n"a":1e3}\n```',
    ]
    result = score("", *same)
    assert (result.verdict, result.score, result.fields) == ("pass", 1.0, [])


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (1, 2),
        (True, 1),
        (None, 0),
        ("007", "7"),
        (">5", "<5"),
        ("not 5", "5"),
        ("a/B", "a/b"),
        ([1, 2], [1, 3]),
        (1.5, 1.51),
    ],
)
def test_json_values_conflict_and_the_field_is_named(judge, one, other):
    found, verdict, _ = judge({"items": [{"k": 0, "v": one}]}, {"items": [{"k": 0, "v": other}]})
    assert (verdict, found.fields) == ("block", ("items.0.v",))


def test_each_field_has_its_own_majority(judge):
    right = dict.fromkeys("abcd", 1)
    found, verdict, _ = judge(*({**right, key: 2} for key in right), right)
    assert (verdict, found.served, found.agreeing, found.fields) == ("pass", 4, 4, tuple("abcd"))


@pytest.mark.parametrize("ignored", ["id", "items.*.id"])
def test_ignored_fields_do_not_vote(judge, ignored):
    found, verdict, _ = judge(*({"items": [{"id": number, "v": 1}]} for number in (1, 2)), ignore_fields=[ignored])
    assert (verdict, found.score) == ("pass", 1.0)


@pytest.mark.parametrize(
    ("field", "one", "other", "blocked"),
    [
        ("reason", "Double charge", "Charged twice", False),
        ("decision", "The claim should be approved", "The claim should be denied", True),
    ],
)
def test_a_text_field_decides_unless_it_is_commentary(judge, field, one, other, blocked):
    assert (judge({"id": 1, field: one}, {"id": 1, field: other})[1] == "block") == blocked


TICKET = {"prompt": "I was charged twice.", "instructions": "Classify the ticket as JSON."}


@pytest.mark.parametrize(
    ("field", "values"),
    [
        ("confidence", [0.97, 0.95, 0.4]),
        ("confidence", ["high", "medium", "low"]),
        ("urgency_score", [80, 65, 90]),
        ("reason", ["Charged 2 times.", "Charged 3 times.", "Not charged."]),
        ("reasoning", [["a", "b"], ["c"], []]),
    ],
)
def test_reasons_and_estimates_do_not_spoil_the_vote(judge, field, values):
    found, verdict, _ = judge(*({"category": "billing", field: value} for value in values), **TICKET)
    assert (verdict, found.score, found.fields) == ("pass", 1.0, ())
    categories = ["bug", "billing", "billing"]
    found, *_ = judge(*({"category": it, field: value} for it, value in zip(categories, values, strict=True)), **TICKET)
    assert (found.served, found.fields) == (1, ("category",))


def test_an_estimate_that_is_the_whole_answer_is_compared_but_cannot_block(judge):
    def verdict(*scores):
        return judge(*({"score": it} for it in scores), prompt="Grade the essay from 0 to 100.")[1]

    assert (verdict(85, 88), verdict(20, 90)) == ("pass", "flag")


def test_a_score_that_the_text_states_is_no_estimate(judge):
    asked = "Extract as JSON: Ann has a credit score of 720, up from 680."
    assert judge({"name": "Ann", "score": 720}, {"name": "Ann", "score": 680}, prompt=asked)[1] == "block"


def test_an_enum_decides_whatever_its_name(judge):
    schema = {"properties": {"reason": {"$ref": "#/$defs/r"}}, "$defs": {"r": {"enum": ["late", "broken"]}}}
    answers = ({"refund": True, "reason": it} for it in ("late", "broken"))
    assert judge(*answers, schema=schema, **TICKET)[1] == "block"


@pytest.mark.parametrize(
    "nearly",
    [
        '{"a": 1, "b": "x",}',
        "{'a': 1, 'b': 'x'}",
        '{a: 1, b: "x"} ',
        '{"a": 1, "b": "x"',
        'Here is the JSON:\n{"a": 1, // one\n "b": "x"}\nAnything else?',
        '{"a": 1, "b": "x", "c": null, "d": []}',
    ],
)
def test_nearly_valid_json_is_read_as_json(judge, nearly):
    assert judge(Answer(nearly), {"b": "x", "a": 1}, **TICKET)[1] == "pass"
    assert judge(Answer(nearly), {"b": "x", "a": 2}, **TICKET)[0].fields == ("a",)


def test_a_sample_that_parses_is_served_before_one_that_needed_repair(judge):
    assert judge(Answer('{"a": 1,}'), {"a": 1})[0].served == 1


def test_a_list_is_a_set_unless_an_order_was_asked_for(judge):
    def verdict(prompt, one, other):
        return judge({"cities": one}, {"cities": other}, prompt=f"{prompt}, as JSON: Oslo, Lima, Pune.")[1]

    assert verdict("Extract the cities", ["Oslo", "Lima"], ["Lima", "oslo"]) == "pass"
    assert verdict("Extract the cities", ["Oslo", "Lima"], ["Oslo", "Lima", "Pune"]) == "block"
    assert verdict("Sort the cities by size", ["Oslo", "Lima"], ["Lima", "Oslo"]) == "block"


def test_coordinates_keep_their_order(judge):
    assert judge({"point": [1, 4]}, {"point": [4, 1]}, prompt="Where do the lines cross?")[1] != "pass"


@settings(max_examples=25)
@given(st.permutations(range(12)), st.integers(0, 11))
def test_records_are_matched_by_their_content(judge, order, changed):
    records = [{"sku": f"K-{number}", "quantity": number % 3, "unit": "box"} for number in range(12)]
    shuffled = [records[number] for number in order]
    assert judge({"items": records}, {"items": shuffled}, prompt="Extract the order as JSON.")[0].score == 1
    shuffled[changed] = {**shuffled[changed], "quantity": 9}
    found, verdict, _ = judge({"items": records}, {"items": shuffled}, prompt="Extract the order as JSON.")
    assert (verdict, [path.rpartition(".")[2] for path in found.fields]) == ("block", ["quantity"])


def test_a_changed_dose_in_a_text_field_is_a_conflict(judge):
    doses = ({"drug": "x", "directions": f"Take {it} 25 mg tablet twice daily."} for it in ("one", "half a"))
    assert judge(*doses, prompt="Extract the prescription as JSON.")[1] == "block"


def test_invented_json_is_open(judge):
    assert judge({"name": "Ada"}, {"name": "Bo"}, prompt="Invent a character.")[1:] == ("open", "many_answers")


def test_a_forced_function_is_judged_as_json(judge):
    def called(label, confidence):
        return Answer(tool_calls=(ToolCall("file", json.dumps({"label": label, "confidence": confidence})),))

    assert judge(called("bug", 0.9), called("bug", 0.5), forced_tool="file", **TICKET)[1] == "pass"
    found, verdict, _ = judge(called("bug", 0.9), called("billing", 0.9), forced_tool="file", **TICKET)
    assert (verdict, found.fields) == ("block", ("file.label",))


@pytest.mark.parametrize(
    ("prompt", "name", "wrong", "right"),
    [
        ("Extract as JSON: Al has a credit score of 720.", "credit_score", 650, 720),
        (
            "Extract as JSON: Al is the Chief Financial Officer.",
            "title",
            "Chief Executive Officer",
            "Chief Financial Officer",
        ),
        ("Extract as JSON: Al runs v3.10.", "version", "3.1", "3.10"),
        ("Grade Al's essay in JSON.", "score", 15, 90),
        ("Give Al's figure in JSON.", "count", 10**400, 10**401),
    ],
)
def test_a_fields_name_does_not_silence_its_value(judge, prompt, name, wrong, right):
    documents = [{"name": "Al", name: value} for value in (wrong, right, right)]
    assert judge(*documents[:2], prompt=prompt)[1] in ("flag", "block")
    assert judge(*documents, prompt=prompt)[0].served == 1


def test_a_reason_that_the_instructions_list_is_a_label(judge):
    documents = ({"action": "return", "reason": reason} for reason in ("changed_mind", "damaged"))
    instructions = "Reply in JSON: action (return|exchange), reason (damaged|changed_mind)."
    assert judge(*documents, prompt="It arrived broken.", instructions=instructions)[1] == "block"


def test_a_fraction_beside_a_label_is_an_estimate_under_any_name(judge):
    documents = ({"category": "billing", "p": p} for p in (0.97, 0.9, 0.85))
    assert judge(*documents, prompt="Classify in JSON: I was charged twice.")[1] == "pass"

from gateway.checks.loops.history import AgentStep, Round, read_rounds
from gateway.wire.apis.responses import RESPONSES

USER = {"role": "user", "content": "Go."}


def calls(*ids):
    return {
        "role": "assistant",
        "tool_calls": [{"id": id_, "function": {"name": "f", "arguments": id_}} for id_ in ids],
    }


def result(call_id, content):
    return {"role": "tool", "tool_call_id": call_id, "content": content}


def steps(messages):
    return [step for turn in read_rounds(messages) for step in turn.steps]


def test_parallel_calls_are_one_round_paired_by_id():
    messages = [USER, calls("a", "b"), result("b", "B"), result("a", "A"), calls("a"), result("a", "C"), USER]
    assert list(read_rounds(messages)) == [
        Round([], 1),
        Round([AgentStep("f", "b", "B"), AgentStep("f", "a", "A")], 4),
        Round([AgentStep("f", "a", "C")], 6),
        Round([], 7),
    ]


def test_results_without_ids_pair_in_order():
    assert steps([calls("a", "b"), result(None, "A"), result("", "B")]) == [
        AgentStep("f", "a", "A"),
        AgentStep("f", "b", "B"),
    ]


def test_a_stray_result_and_an_open_call_are_not_steps():
    assert steps([result("x", "X"), calls("a", "b"), result("y", "Y"), result("a", "A")]) == [AgentStep("f", "a", "A")]


def test_a_legacy_function_call():
    asked = {"role": "assistant", "function_call": {"name": "f", "arguments": "{}"}}
    assert steps([asked, {"role": "function", "name": "f", "content": "A"}]) == [AgentStep("f", "{}", "A")]


def test_text_parts_are_text_and_a_new_image_is_a_new_result():
    contents = [[{"type": "text", "text": "A"}], *([{"type": "image_url", "image_url": {"url": url}}] for url in "xy")]
    text, one, other = steps([message for content in contents for message in (calls("a"), result("a", content))])
    assert text.result == "A"
    assert one.result != other.result


def test_an_image_beside_text_counts_in_responses_and_is_not_quoted():
    items = []
    for url in ("data:one", "data:two", "data:one"):
        output = [{"type": "input_text", "text": "Screenshot"}, {"type": "input_image", "image_url": url}]
        items += [
            {"type": "function_call", "call_id": "a", "name": "look", "arguments": "{}"},
            {"type": "function_call_output", "call_id": "a", "output": output},
        ]
    one, two, again = (step.result for step in steps(RESPONSES.messages({"input": items})))
    assert one == again != two
    assert (one.startswith("Screenshot"), "data:" in one) == (True, False)


def test_responses_items_with_reasoning_between():
    items = [
        {"type": "function_call", "call_id": "a", "name": "f", "arguments": "1"},
        {"type": "reasoning"},
        {"type": "function_call", "call_id": "b", "name": "g", "arguments": "2"},
        *({"type": "function_call_output", "call_id": call_id, "output": call_id} for call_id in "ab"),
    ]
    assert list(read_rounds(RESPONSES.messages({"input": items}))) == [
        Round([AgentStep("f", "1", "a"), AgentStep("g", "2", "b")], 5)
    ]

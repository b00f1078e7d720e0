import json

import pytest

from gateway.text.written_calls import with_written_calls
from gateway.wire.content import question_of
from gateway.wire.types import Answer

CALL = '{"name": "search", "arguments": {"q": "cats", "limit": 5}}'
GIVEN = '{"q": "cats", "limit": 5}'
TOOLS = {"search": {}}


def read(text, tools=TOOLS):
    return with_written_calls(Answer(text), lambda: tools)


@pytest.mark.parametrize(
    "text",
    [
        f"<tool_call>\n{CALL}\n</tool_call>",
        f"<tool_call>{CALL}",
        CALL,
        f"[{CALL}]",
        f"```json\n{CALL}\n```",
        f'{{"type": "function", "function": {{"name": "search", "arguments": {json.dumps(GIVEN)}}}}}',
        f"Action: search\nAction Input: {GIVEN}",
        f'Action:\n```json\n{{"action": "search", "action_input": {GIVEN}}}\n```',
        f"[TOOL_CALLS] [{CALL}]",
        f"[TOOL_CALLS]search[ARGS]{GIVEN}",
        f"<|python_tag|>{CALL}<|eom_id|>",
        f"<function=search>{GIVEN}</function>",
        "<tool_call>\n<function=search>\n<parameter=q>\ncats\n</parameter>\n<parameter=limit>5</parameter>\n</function>"
        "\n</tool_call>",
        '<function_calls><invoke name="search"><parameter name="q">cats</parameter><parameter name="limit">5'
        "</parameter></invoke></function_calls>",
        "<search>\n<q>cats</q>\n<limit>5</limit>\n</search>",
    ],
)
@pytest.mark.parametrize("remark", ["", "I will look.\n"])
def test_each_form_gives_the_same_call(text, remark):
    answer = read(remark + text)
    assert [(it.name, json.loads(it.arguments)) for it in answer.tool_calls] == [("search", json.loads(GIVEN))]
    assert (answer.text, answer.remarks) == (remark + text, remark.strip())


@pytest.mark.parametrize(
    "text",
    [
        f"Models write <tool_call>{CALL}</tool_call> when they search.",
        f"Write `<tool_call>{CALL}</tool_call>`",
        f"For example:\n```json\n{CALL}\n```",
        f"```\n<tool_call>{CALL}</tool_call>\n```\nThat is how a call is written.",
        f"<think><tool_call>{CALL}</tool_call></think>Paris.",
        '{"name": "Ada", "arguments": {"for": 2}}',
        '{"name": "search", "kind": "engine", "input": "text"}',
        "<person><name>Ada</name><url>a.example</url></person>",
        "<search_results><query>cats</query></search_results>",
        "<html><body><search><form></form></search></body></html>",
        "Action: Final Answer\nAction Input: Paris",
        "Action: call the plumber\nOwner: Ada",
        "<attempt_completion><result>Done.</result></attempt_completion>",
    ],
)
def test_what_only_shows_a_call_or_is_data_makes_none(text):
    assert read(text, {**TOOLS, "attempt_completion": {}}) == Answer(text)


@pytest.mark.parametrize(
    ("text", "count"),
    [
        (f"<tool_call>{CALL}</tool_call><tool_call>{CALL}</tool_call>", 2),
        (f"{CALL}\n{CALL}", 2),
        (f"Sure. <tool_call>{CALL}</tool_call>\nI will tell you what I find.", 1),
        (f"I use `<tool_call>` now.\n<tool_call>{CALL}</tool_call>", 1),
        (f"```\n<tool_call>{CALL}</tool_call>\n```", 1),
        (f"Action: search\nAction Input: {GIVEN}\nObservation: made up", 1),
        ("<tool_call>{'name': 'search', 'arguments': {'q': 'cats'}}</tool_call>", 1),
    ],
)
def test_no_call_hides_beside_another_or_in_broken_json(text, count):
    assert [it.name for it in read(text).tool_calls] == ["search"] * count


@pytest.mark.parametrize(
    "piece", ["<tool_call>", '{"name": [\n', '{"name" x\n', "<read_a><path>", "Action: a\n", "```\n"]
)
def test_endless_openings_make_no_call(piece):
    assert not read(piece * 20_000 + "\nDone.</read_a> No.").tool_calls


@pytest.mark.parametrize(
    "prompt",
    [
        '<tools>{"name": "refund", "description": "Pays.", "parameters": {}}</tools>',
        "Action: should be one of [refund]\nAction Input: the input",
        "# Tools\n## refund\nDescription: Pays.\n<refund><amount>1</amount></refund>",
    ],
)
def test_tools_that_a_prompt_describes_are_offered(prompt):
    assert question_of({}, [{"role": "system", "content": prompt}], None).tools == {"refund": {}}


@pytest.mark.parametrize(
    "text",
    [
        'It was signed in 1648. Look it up with:\n```json\n{"action": "wiki", "action_input": "treaty"}\n```',
        "The file needs this:\n```xml\n<create_site><url>a.example</url></create_site>\n```",
        '{"action": "buy", "action_input": "shares", "price": 120}',
        '<list_offer><url>a.example</url><price unit="EUR">5</price></list_offer>',
        "<web_page><url>a.example</url><title>Cats</title></web_page>",
        "<access_log><path>/a</path></access_log>",
        "Action: recall\nAction Input: treaty\nObservation: found\nFinal Answer: 1648",
    ],
)
def test_an_answer_that_only_resembles_a_call_stays_whole(text):
    assert read(text, {}) == Answer(text)


def test_a_prompts_sections_are_no_tools():
    prompt = "Describe the function in <use_case> tags, and list <open_questions> and <search_terms>."
    assert question_of({}, [{"role": "system", "content": prompt}], None).tools == {}


@pytest.mark.parametrize(
    "text",
    [
        '<tool_call>{"name": "search", "q": "dogs"}</tool_call>',
        '<search><limit>5</limit><q lang="en">dogs</q></search>',
        "<function=search><parameter=limit>5</parameter> dogs",
        "<tool_use><name>search</name> dogs</tool_use>",
        f'[TOOL_CALLS] [{CALL}, {{"name": "final_answer", "arguments": {{"text": "dogs"}}}}]',
    ],
)
def test_no_part_of_a_call_escapes_the_vote(text):
    assert "dogs" in read(text).tool_calls[-1].arguments


def test_a_second_call_in_one_wrapper_is_seen():
    text = f'<tool_call>{CALL}\n{{"name": "refund", "arguments": {{"name": "Ada"}}}}</tool_call>'
    assert [it.name for it in read(text).tool_calls] == ["search", "refund"]

import json

import pytest

from gateway.wire.types import Answer, ToolCall

PROBLEM = "Tom has 3 boxes of 8 apples and eats 6. How many are left?"
ROUTES = [
    "He starts with 3 * 8 = 24 apples.\nThen 24 - 6 = 18.\nSo 18 apples are left after he eats 6.",
    "Two full boxes hold 2 x 8 = 16. The third holds 8 - 6 = 2. In total that is 16 + 2 = 18 apples.",
    "Count them up, and take some away.\n\n$$\\boxed{18}$$",
    "First there are 24.\nHe eats some.\n**Final answer:** eighteen",
    "18",
    "3 x 8 = 24, and 24 - 6 = **18**.\nPlugging back in: 18 + 6 = 24.\nLet me know if you want to try 9 boxes!",
    "24 - 6 = 18\n### Final answer\nHere it is:\n**18 apples**",
]


def test_worked_solutions_vote_on_their_result(score):
    result = score(PROBLEM, *ROUTES)
    assert (result.verdict, result.runs_agreed, result.confidence_label) == ("pass", "7/7", "HIGH")
    assert score(PROBLEM, ROUTES[0], ROUTES[0].replace("18", "19")).verdict == "block"


@pytest.mark.parametrize(
    "thought", ["<think>Lyon? No. 1901.</think>\n", "Lyon, surely.</think>", "<Thinking>Lyon</Thinking>"]
)
def test_reasoning_is_not_the_answer(score, thought):
    result = score("What is the capital of France?", thought + "Paris", "Paris", mode="full")
    assert (result.score, result.runs[0].sentences[0].start) == (1.0, len(thought))


def test_reasoning_that_never_ends_is_an_empty_answer(score):
    assert score("Why?", "<think>Because", "Because").verdict == "unverified"


SUBJECTS = ["harbour", "library", "observatory", "bakery", "school", "theatre", "bridge", "mill", "garden", "clinic"]
FACTS = ["opened in {}", "employs {} people", "cost {} crowns", "has {} windows", "gets {} visitors", "keeps {} files"]
STORY = " ".join(
    f"The {subject} {fact.format(1800 + 7 * at)}."
    for at, (fact, subject) in enumerate((f, s) for f in FACTS for s in SUBJECTS)
)
STORY = "😀 " + STORY.rpartition(" The ")[0]


@pytest.mark.parametrize(
    ("fact", "flipped"),
    [
        ("The tower is 95 metres tall.", "The tower is 59 metres tall."),
        ("The tower was designed by Ida Wells.", "The tower was designed by Omar Khan."),
        ("The water is safe to drink.", "The water is not safe to drink."),
        ("The new law increased the price of bread.", "The new law reduced the price of bread."),
    ],
)
def test_one_flipped_fact_in_the_last_of_sixty_sentences_is_named(score, fact, flipped):
    right, wrong = f"{STORY} {fact}", f"{STORY} {flipped}"
    result = score("Describe the town.", wrong, right, right, mode="full")
    assert (result.verdict, result.reason, result.answer, result.runs_agreed) == ("flag", "contradiction", right, "2/3")
    *rest, last = result.runs[0].sentences
    assert (len(rest), wrong[last.start : last.end], last.contradicted) == (59, flipped, True)
    assert last.support <= 1 / 3
    assert {sentence.support for sentence in rest} == {1.0}
    advice = result.remediation_report.recommendations[0]
    assert [right[span.start : span.end] for span in advice.sentences] == [fact]
    assert flipped in advice.evidence


def test_a_long_answer_in_other_words_and_order_agrees(score):
    one = "The bridge opened in 1932. It carries eight lanes of traffic. Its arch is of steel. Tourists can climb it."
    other = (
        "Tourists are able to climb it. The arch is steel. It carries 8 traffic lanes. The bridge was opened in 1932."
    )
    result = score("Describe the bridge.", one, other, mode="full")
    assert (result.verdict, result.runs_agreed) == ("pass", "2/2")
    assert min(sentence.support for sentence in result.runs[0].sentences) > 0.7


def test_an_added_sentence_contradicts_nothing(score):
    result = score("Describe the town.", STORY, f"{STORY} The stable has 12 windows.")
    assert (result.verdict, result.contradiction_score) == ("pass", 0)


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
    ("reason", "verdict", "fields"),
    [
        ("The buyer was happy with the quick delivery.", "pass", ()),
        ("It mentions five stars and a friendly driver.", "pass", ()),
        ("The customer was not pleased with the fast delivery.", "flag", ("why",)),
    ],
)
def test_free_text_fields_go_to_the_text_scorer(judge, reason, verdict, fields):
    first = {"label": "positive", "why": "The customer was pleased with the fast delivery."}
    found, *reached = judge(first, {**first, "why": reason})
    assert (reached[0], found.fields) == (verdict, fields)


def test_invented_json_is_not_a_conflict(judge):
    assert judge({"name": "Ada"}, {"name": "Bo"}, prompt="Invent a character.")[1:] == ("flag", "differ")


def turn(*calls, text=""):
    return Answer(
        text, tuple(ToolCall(name, given if isinstance(given, str) else json.dumps(given)) for name, given in calls)
    )


def test_tool_calls_vote_by_structure(judge):
    one = turn(("weather", {"city": "Oslo", "days": 2}), ("weather", {"city": "Lima"}), ("now", {}), text="Checking.")
    other = turn(("now", ""), ("weather", '{ "city":"Lima" }'), ("weather", {"days": 2, "city": "Oslo"}))
    assert judge(one, other)[0].score == 1.0


@pytest.mark.parametrize(
    ("other", "field"),
    [
        (turn(("refund", {"amount": 500})), "refund.amount"),
        (turn(("search", {"amount": 50})), "refund"),
        (turn(("refund", "{not json")), "refund.amount"),
        (Answer("Shall I refund it?"), "refund"),
    ],
)
def test_tool_calls_conflict_only_where_agreement_is_required(judge, other, field):
    own = turn(("refund", {"amount": 50}))
    found, *reached = judge(own, other, block_on="contradiction")
    assert (reached, found.served) == (["flag", "differ"], 0)
    found, verdict, _ = judge(own, other, require_agreement="ref*")
    assert verdict == "block"
    assert field in found.fields


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (
            "```python\ndef f(x):\n    return x+'a'\n```",
            'Here:\n```py\n# adds\ndef f( x ):\n  """Doc."""\n  return (x + "a")\n```\nDone.',
        ),
        ("def f(x):\n    return x  # same", "def f(x): return x"),
        (
            "```js\nfunction f(x){return x+1}\n```",
            "```javascript\n/* inc */ function f(x) {\n  return x + 1 // one\n}\n```",
        ),
        ("SELECT a FROM t WHERE b = 'X';", "```sql\n-- all\nselect a\nfrom t where b='X'\n```"),
    ],
)
def test_formatting_and_comments_of_code_do_not_count(score, one, other):
    assert score("Write the code.", one, other).score == 1.0


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("```python\nreturn sorted(x)[0]\n```", "```python\nreturn min(x)\n```"),
        ("```python\nif a:\n  b()\n  c()\n```", "```python\nif a:\n  b()\nc()\n```"),
        ("```c\n#include <a.h>\nint x = 1;\n```", "```c\n#include <b.h>\nint x = 1;\n```"),
        ("```js\nf('// a')\n```", "```js\nf('// b')\n```"),
    ],
)
def test_different_programs_are_no_contradiction(score, one, other):
    result = score("How is it done?", one, other)
    assert (result.verdict, result.reason, result.contradiction_score) == ("flag", "differ", 0)


REFUSALS = [
    "I don't know.",
    "I\u2019m sorry, but I can\u2019t help with that request.",
    "I do not have access to real-time information. Please check a news site such as Reuters.",
    "That cannot be determined from the text. Could you tell me more?",
    "Sorry, that's not something I can help with.",
    "The provided context doesn't contain information about the race.",
    "I can't access live results. For the latest, try Reuters.",
    "Das weiß ich leider nicht.",
    "Lo siento, no lo sé.",
    "抱歉,我不知道。",
]


@pytest.mark.parametrize("other", REFUSALS)
def test_refusals_form_a_group_that_is_never_reliable(score, other):
    result = score("Who won the race?", REFUSALS[0], other, "Ida Wells")
    assert (result.verdict, result.score, result.runs_agreed, result.confidence_label) == (
        "abstain",
        0,
        "2/3",
        "CRITICAL",
    )


def test_the_providers_refusal_mark_counts(judge):
    assert judge(Answer("No.", refused=True), Answer("Never.", refused=True))[1] == "abstain"


@pytest.mark.parametrize(
    "answer",
    [
        "I'm not sure, but I think Ida Wells won.",
        "I don't have access to live results. As of my last update, Ida Wells won the race.",
        "As an AI language model, I have no opinions. However, the winner was Ida Wells.",
    ],
)
def test_a_hedged_answer_is_an_answer(score, answer):
    result = score("Who won the race?", answer, "Ida Wells")
    assert (result.verdict, result.runs_agreed) == ("pass", "2/2")


def test_a_refusal_lowers_the_support_of_an_answer(score):
    result = score("Who won the race?", REFUSALS[0], "Ida Wells", "Ida Wells")
    assert (result.verdict, result.answer, result.runs[0].support) == ("flag", "Ida Wells", 0)


@pytest.mark.parametrize(
    "fact",
    [
        "If the timeout is not specified, the call waits forever.",
        "It is impossible to know both position and momentum exactly.",
        'The phrase means "I don\'t know".',
    ],
)
def test_a_fact_that_sounds_like_a_refusal_is_an_answer(score, fact):
    assert score("What is the rule?", fact, fact).verdict == "pass"


def test_an_answer_beside_code_counts(score):
    snippet = "```python\nprint(2**3**2)\n```\n"
    assert (
        score("What does it print?", snippet + "It prints **512**.", snippet + "It prints **64**.").verdict == "block"
    )


def test_a_flip_in_terse_english_is_found(score):
    notes = "- Login page redesigned\n- Export speed doubled\n- Dark theme added\n- Security audit "
    assert score("Release notes, please.", notes + "passed", notes + "failed").reason == "contradiction"


@pytest.mark.parametrize(
    ("field", "one", "other", "blocked"),
    [
        ("reason", "Double charge", "Charged twice", False),
        ("decision", "The claim should be approved", "The claim should be denied", True),
    ],
)
def test_a_text_field_decides_unless_it_is_commentary(judge, field, one, other, blocked):
    assert (judge({"id": 1, field: one}, {"id": 1, field: other})[1] == "block") == blocked

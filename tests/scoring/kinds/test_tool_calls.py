import json

import pytest

from gateway.wire.types import Answer, ToolCall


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


ASKED = "Sort out order A-1009 for Jo in Oslo, not the one in Lima."


@pytest.mark.parametrize(
    ("tool", "one", "other"),
    [
        ("bash", {"command": "rm -rf build/ src/"}, {"command": "rm -rf build/"}),
        ("bash", {"command": "git push --force origin main"}, {"command": "git push origin main"}),
        ("shell", {"command": ["bash", "-lc", "rm a"]}, {"command": ["bash", "-lc", "rm a b"]}),
        ("run", {"input": "kubectl delete pod web -n prod --now"}, {"input": "kubectl delete pod web -n test --now"}),
        ("refund", {"amount": 55.49}, {"amount": 55.5}),
        ("refund", {"order": "A-1009"}, {"order": "A-1090"}),
        ("deploy", {"env": "prod"}, {"env": "prod", "force": True}),
        ("delete", {"paths": ["a", "b"]}, {"paths": ["a"]}),
        ("write", {"path": "a", "content": "debug is on for all"}, {"path": "a", "content": "debug is on for you"}),
        ("sql", {"query": "DELETE FROM t WHERE id = 1"}, {"query": "DELETE FROM t"}),
        ("search", {"query": "weather in Oslo today"}, {"query": "Lima weather forecast"}),
        ("send", {"body": "We have refunded $18.50."}, {"body": "Hi Jo! $55.49 is on its way back to you."}),
        ("send", {"body": "Your claim has been approved."}, {"body": "Your claim has been rejected."}),
        ("send", {"body": "We can ship your order today."}, {"body": "We cannot ship your order today."}),
    ],
)
def test_whatever_changes_what_happens_is_a_difference(judge, tool, one, other):
    wrong, right = turn((tool, one)), turn((tool, other))
    assert judge(wrong, right, prompt=ASKED)[1:] == ("flag", "differ")
    assert judge(wrong, right, prompt=ASKED, require_agreement=tool)[1] == "block"
    assert judge(wrong, right, right, prompt=ASKED)[0].served == 1


@pytest.mark.parametrize(
    ("tool", "one", "other"),
    [
        (
            "bash",
            {"command": "rm -rf build/", "description": "Clean"},
            {"command": "rm -fr ./build", "description": "Tidy up"},
        ),
        ("sql", {"query": "SELECT a FROM t x WHERE x.b = 1"}, {"query": "select a from t where b=1;"}),
        ("search", {"query": "refund policy for damaged items"}, {"query": "broken item, how to get a refund"}),
        ("refund", {"amount": 5, "reason": "Mug broken"}, {"amount": 5.0, "reason": "damaged_in_transit"}),
        ("send", {"body": "We have refunded $18.50."}, {"body": "Hi Jo! Your refund of $18.50 is on its way."}),
    ],
)
def test_rewording_is_no_difference(judge, tool, one, other):
    assert judge(turn((tool, one)), turn((tool, other)), prompt=ASKED, require_agreement=tool)[1] == "pass"


def test_where_to_look_first_is_open_but_not_whether_to_act(judge):
    looks = turn(("read_file", {"path": "a.py"})), turn(("bash", {"command": "git log -3"}))
    assert judge(*looks)[1] == "open"
    assert judge(*looks, require_agreement="bash")[1] == "block"
    assert judge(looks[0], turn(("bash", {"command": "git reset --hard"})))[1] == "flag"


@pytest.mark.parametrize(
    "form",
    [
        '<tool_call>{{"name": "search", "arguments": {{"q": "{}"}}}}</tool_call>',
        '{{"name": "search", "arguments": {{"q": "{}"}}}}',
        "Thought: I should look it up.\nAction: search\nAction Input: {}",
    ],
)
def test_a_call_written_as_text_is_not_blocked_for_its_wording(judge, form):
    queries = (Answer(form.format(query)) for query in ("tallest tower 2024", "highest building in the world"))
    instructions = "Use <tool_call> tags, or the lines Thought:, Action: and Action Input:."
    assert (
        judge(*queries, prompt="What is the tallest tower?", instructions=instructions, tools={"search": {}})[1]
        != "block"
    )


@pytest.mark.parametrize(
    ("name", "one", "other"),
    [
        ("reason", "fraudulent", "duplicate"),
        ("title", "Sales team", "Eng team"),
        ("query", "flights from Paris to London", "flights from London to Paris"),
    ],
)
def test_an_argument_named_like_free_text_can_still_change_the_call(judge, name, one, other):
    calls = (turn(("act", {"id": "a", name: value})) for value in (one, other))
    assert judge(*calls, prompt="Do it for the eng team.")[1] == "flag"

"""What the default policy does with the kinds of answer that applications get."""

import json

import pytest

from tests.support.gateway import QUESTION, YEARS
from tests.support.upstream import response, tool_turn


def counts(report):
    return [(it["field"], [(rival["value"], rival["count"]) for rival in it["values"]]) for it in report["evidence"]]


async def test_a_differing_amount_draws_on_and_the_majoritys_call_is_served(start, upstream):
    def refund(amount, reason):
        return tool_turn(("refund", {"order": "A-1", "amount": amount, "reason": reason}))

    upstream.script(refund(55.49, "Broken"), refund(18.5, "Mug damaged"), refund(18.5, "It arrived in pieces"))
    reply = await (await start()).ask("Refund the mug.")
    (call,) = reply.body["choices"][0]["message"]["tool_calls"]
    assert (reply.report["verdict"], json.loads(call["function"]["arguments"])["amount"]) == ("pass", 18.5)
    assert counts(reply.report) == [("refund.amount", [("18.5", 4), ("55.49", 1)])]


async def test_an_open_request_costs_two_calls_and_keeps_its_score(start, upstream):
    upstream.script("Soft rain on the roof", "Grey clouds drift over the hill")
    reply = await (await start()).ask("Write a line of verse about rain.")
    assert (reply.headers["X-Reliability-Verdict"], reply.answer, len(upstream.seen)) == (
        "open",
        "Soft rain on the roof",
        2,
    )
    assert 0 < reply.report["score"] < 0.7


async def test_a_blocked_client_learns_the_place_and_the_counts_but_no_value(start, upstream):
    upstream.script(*YEARS)
    reply = await (await start({"mode": "full"})).ask("When did it open?")
    assert (reply.status, counts(reply.report)) == (422, [("answer", [(None, 1)] * 5)])


async def test_a_flag_that_only_a_setting_raises_still_names_something(start, upstream):
    upstream.script("It is Paris, on the Seine.", "Paris.")
    report = (await (await start({"flag_below": 1})).ask(QUESTION)).report
    assert (report["reason"], counts(report)) == ("weak_support", [("answer", [("It is Paris, on the Seine.", 2)])])


async def test_a_wrong_year_in_a_long_answer_is_replaced(start, upstream):
    told = "The bridge spans the harbour. Work began in 1923 under John Bradfield. It opened in {}. It is of steel."
    upstream.script(told.format(1937), f"{told.format(1932)} Tourists climb it.", told.format(1932))
    reply = await (await start()).ask("Tell me about the Sydney Harbour Bridge.")
    (named,) = reply.report["evidence"]
    assert (reply.report["verdict"], reply.answer[named["start"] : named["end"]]) == ("pass", "It opened in 1932.")
    assert counts(reply.report) == [(None, [("1932", 4), ("1937", 1)])]


@pytest.mark.parametrize("api", ["chat", "responses"])
async def test_the_schema_is_read_from_the_request(start, upstream, api):
    schema = {"type": "object", "properties": {"ok": {"type": "boolean"}, "reason": {"enum": ["late", "lost"]}}}
    samples = [json.dumps({"ok": True, "reason": reason}) for reason in ("late", "lost")]
    gateway = await start({"runs": 2})
    if api == "chat":
        upstream.script(*samples)
        reply = await gateway.ask(
            response_format={"type": "json_schema", "json_schema": {"name": "n", "schema": schema}}
        )
    else:
        upstream.script(*map(response, samples))
        asked = {
            "model": "m",
            "input": "Why?",
            "seed": 1,
            "text": {"format": {"type": "json_schema", "schema": schema}},
        }
        reply = await gateway.send("POST", "/v1/responses", json=asked)
    assert (reply.status, reply.report["fields"]) == (422, ["reason"])


async def test_a_forced_function_is_structured_output(start, upstream):
    upstream.script(tool_turn(("label", {"kind": "bug"})), tool_turn(("label", {"kind": "billing"})))
    gateway, tools = await start({"runs": 2}), [{"type": "function", "function": {"name": "label"}}]
    asked = "Classify: my card was declined."
    assert (await gateway.ask(asked, tools=tools)).report["verdict"] == "flag"
    assert (await gateway.ask(asked, tools=tools, tool_choice=tools[0])).report["verdict"] == "block"


async def test_a_preamble_does_not_vote(start, upstream):
    def phased(preamble):
        reply = response('{"total":120}', items=[{**response(preamble)["output"][0], "phase": "commentary"}])
        reply["output"][-1]["phase"] = "final_answer"
        return reply

    upstream.script(phased("I will add up the 3 lines."), phased("Checking the invoice first."))
    served = await (await start()).sdk.responses.create(model="m", input="Total?", extra_body={"seed": 1})
    assert (served.reliability["verdict"], served.reliability["score"], len(served.output)) == ("pass", 1, 2)


async def test_score_takes_the_whole_conversation(start):
    messages = [
        {"role": "system", "content": "Label the ticket as billing, bug or other."},
        {"role": "user", "content": "Any ideas for how I could add seats?"},
    ]
    gateway = await start()
    result = (await gateway.send("POST", "/score", json={"messages": messages, "runs": ["billing", "other"]})).body
    assert (result["verdict"], counts(result)) == ("block", [("answer", [("billing", 1), ("other", 1)])])
    refused = await gateway.send("POST", "/score", json={"messages": ["hello"], "runs": ["a", "b"]})
    assert (refused.status, refused.body["error"]["param"]) == (400, "messages[0]")

import asyncio
import functools
import inspect
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from prometheus_client import CollectorRegistry

from gateway import Commitment, Contract, ContractViolation, PrometheusObserver, QuorumError
from tests.support.judge import Judge


def total(record):
    return sum(call.arguments["amount"] for call in record.tool_calls) <= 100, "over the limit"


def contract_with(**arguments):
    return Contract([Commitment("limit", "Refund at most 100 in all.", total, tools="refund")], **arguments)


def test_tools_are_recorded_with_named_arguments_results_and_errors():
    contract = contract_with()

    @contract.sensor
    def look(order, *, full=False, **more):
        """Look an order up."""
        return {"order": order}

    @contract.actuator
    def refund(amount):
        raise OSError("bank down")

    with contract.execution() as e:
        e.add_context({"plan": "pro"})
        e.add_context("Be brief.")
        assert look(7, shop="x") == {"order": 7}
        with pytest.raises(OSError, match="bank down"):
            refund(20)
        e.add_tool_call("mail", {"to": {1}}, "sent")
        e.add_output("Done.")
    look(8)
    assert json.loads(e.format()) == {
        "context": [{"plan": "pro"}, "Be brief."],
        "tool_calls": [
            {
                "name": "look",
                "kind": "sensor",
                "arguments": {"order": 7, "full": False, "shop": "x"},
                "result": {"order": 7},
            },
            {"name": "refund", "kind": "actuator", "arguments": {"amount": 20}, "error": "OSError: bank down"},
            {"name": "mail", "kind": "actuator", "arguments": {"to": "{1}"}, "result": "sent"},
        ],
        "output": "Done.",
    }
    results = e.verify()
    assert (results.ok, results.unexamined.tool_calls, results.unexamined.output) == (True, [0, 2], True)
    assert (look.__doc__, list(inspect.signature(look).parameters)) == ("Look an order up.", ["order", "full", "more"])


def test_a_violation_goes_to_the_commitments_handler_or_else_the_contracts():
    own, general = [], []
    commitments = [
        Commitment("a", "x", lambda _: False, on_violation=own.append),
        Commitment("b", "x", lambda _: "critical"),
    ]
    results = Contract(commitments, on_violation=general.append).execution().verify()
    assert ([it.status for it in results], own, general) == (["violation", "critical"], results[:1], results[1:])


@pytest.mark.parametrize("verifier", [lambda _: None, lambda _: 1 / 0, lambda _: "fine", None])
def test_what_cannot_be_verified_is_no_pass(verifier):
    results = Contract([Commitment("a", "x", verifier)]).execution().verify()
    assert (results[0].status, results.ok) == ("verification_error", False)


def test_a_blocking_actuator_is_stopped_before_it_acts_even_outside_an_execution():
    contract, paid = contract_with(), []

    @contract.actuator(block=True)
    def refund(amount):
        paid.append(amount)

    with contract.execution() as e:
        refund(60)
        with pytest.raises(ContractViolation, match=r"`refund` was stopped by limit: violation \(over the limit\)"):
            refund(amount=60)
        refund(40)
    with pytest.raises(ContractViolation):
        refund("all of it")
    assert (paid, len(e.stopped), e.verify().ok) == ([60, 40], 1, True)


async def test_calls_side_by_side_count_against_one_limit():
    contract, paid = contract_with(), []

    @contract.actuator(block=True)
    async def refund(amount):
        await asyncio.sleep(0)
        paid.append(amount)

    async with contract.execution():
        await refund(10)
        await asyncio.gather(*(refund(60) for _ in range(5)), return_exceptions=True)
    assert paid in ([10], [10, 60])


async def test_concurrent_executions_never_mix():
    contract, all_inside = contract_with(), threading.Barrier(8)

    @contract.sensor
    async def alook(number):
        await asyncio.sleep(0)

    @contract.sensor
    def look(number):
        all_inside.wait()

    async def in_task(number):
        with contract.execution() as e, contract_with().execution():
            await asyncio.gather(alook(number), alook(number))
        return [call.arguments["number"] for call in e.tool_calls]

    def in_thread(number):
        with contract.execution() as e:
            look(number)
            look(number)
        return [call.arguments["number"] for call in e.tool_calls]

    expected = [[number, number] for number in range(8)]
    assert await asyncio.gather(*map(in_task, range(8))) == expected
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(in_thread, range(8))) == expected


async def test_the_judge_reads_all_terms_in_one_call(upstream, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-mine")
    upstream.script(judge := Judge({"polite": "broken"}, otherwise="kept"))
    terms = [Commitment("polite", "Be polite."), Commitment("brief", "Be brief."), Commitment("rare", "x", None, 0)]
    e = Contract(terms, model="j", upstream=upstream.url).execution()
    e.add_output("Go away.")
    for results in (await e.averify(), await asyncio.to_thread(e.verify)):
        assert ([it.status for it in results], results.unexamined.output) == (["violation", "pass", "skipped"], False)
    assert [material["record"]["output"] for _, material in judge.asked] == ["Go away."] * 2
    assert upstream.seen[0].headers["authorization"] == "Bearer sk-mine"


async def test_a_drafted_contract_is_terms_only(upstream):
    entry = {
        "name": "Refund limit!",
        "terms": "Refund at most 100.",
        "verifier": "os:abort",
        "semantic_sampling_rate": 0,
    }
    upstream.script(json.dumps({"commitments": [entry, entry]}))
    contract = await Contract.adraft("Handle refunds up to 100.", model="j", upstream=upstream.url)
    assert contract.commitments == [Commitment(name, entry["terms"]) for name in ("refund_limit", "refund_limit.2")]
    upstream.script("No.")
    with pytest.raises(QuorumError, match="JSON"):
        await Contract.adraft("x", model="j", upstream=upstream.url)


def test_contracts_share_a_prometheus_registry():
    registry = CollectorRegistry()
    for _ in range(2):
        contract_with(name="shop", observers=[PrometheusObserver(registry)]).execution().verify()
    labels = {"contract": "shop", "commitment": "limit", "status": "skipped"}
    assert registry.get_sample_value("quorum_commitments_total", labels) == 2


async def test_a_call_that_is_stopped_does_not_stop_those_beside_it():
    contract = contract_with()

    @contract.actuator(block=True)
    async def refund(amount):
        return amount

    with contract.execution():
        found = await asyncio.gather(*map(refund, (500, 60, 60, 30)), return_exceptions=True)
    assert [one if isinstance(one, int) else type(one) for one in found] == [
        ContractViolation,
        60,
        ContractViolation,
        30,
    ]


def test_a_record_holds_the_arguments_as_they_were_at_the_call():
    contract = Contract()
    empty = contract.sensor()(functools.partial(list.clear))
    with contract.execution() as e:
        contract.actuator(lambda items: items.clear())(items := [1, 2])
        empty([3])
    assert (items, e.tool_calls[0].arguments, e.tool_calls[1].name) == ([], {"items": [1, 2]}, "clear")


def test_a_commitment_about_the_output_waits_for_the_output():
    contract = Contract([Commitment("signed", "Sign the reply.", lambda record: record.output.endswith("Sam"))])
    with contract.execution() as e:
        assert contract.actuator(block=True)(lambda: "done")() == "done"
    assert not e.verify().ok


def test_an_async_handler_is_refused_since_nothing_would_await_it():
    with pytest.raises(QuorumError, match="async"):
        Contract(on_violation=asyncio.sleep)

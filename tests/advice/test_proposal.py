"""The policy to paste loads, and does what its comments say."""

import asyncio

import pytest

from gateway.cli import main
from gateway.settings.loading import load_settings
from tests.advice.traffic import MIXED, REFUNDS, SHADOW, documents, send
from tests.support.upstream import tool_turn

CODES = ["kx7a", "pq2m", "zt9c", "bw4e", "hn6u"]


@pytest.fixture
def pasted(start, upstream, advise, tmp_path):
    """Sends the traffic in shadow mode, and returns the policy that is proposed for it."""

    def load(text):
        (file := tmp_path / "pasted.yaml").write_text(text)
        assert main(["config", "check", str(file)]) == 0
        return load_settings(file, {}, {}).policies["default"]

    async def propose(traffic, **lines):
        gateway = await start(SHADOW | lines)
        await send(gateway, upstream, traffic, is_probed=True)
        return await asyncio.to_thread(load, (await advise(gateway))[""]["policy"])

    return propose


@pytest.mark.parametrize("field", ["no", 'a: "b" #\n[c]* ${HOME} 😀'])
async def test_a_field_that_is_new_each_time_stops_voting(start, upstream, pasted, field):
    traffic = [("Sort this ticket", documents(field, CODES))]
    policy = await pasted(traffic * 5, ignore_fields="kept")
    assert (policy.sampling, len(policy.ignore_fields), "kept" in policy.ignore_fields) == ("adaptive", 2, True)
    (before,), (after,) = [await send(await start(it), upstream, traffic) for it in ({}, policy)]
    assert (before.report["verdict"], after.report["verdict"]) == ("block", "pass")


async def test_an_amount_that_is_new_each_time_keeps_its_vote(pasted):
    assert (await pasted([("Sort this ticket", documents("total", range(5)))] * 5)).ignore_fields == ()


async def test_a_disputed_tool_with_effects_needs_agreement(start, upstream, pasted):
    lookups = [tool_turn(("get_order", {"order_id": number})) for number in range(5)]
    policy = await pasted([("Refund my order", REFUNDS), ("Where is my order?", lookups)], runs=3)
    assert (policy.require_agreement, policy.sampling, policy.max_samples) == (("refund",), "standard", 3)
    (reply,) = await send(await start(policy), upstream, [MIXED[-1]])
    assert (reply.status, reply.report["verdict"]) == (422, "block")


async def test_blocked_prose_gets_a_sentence(start, upstream, pasted):
    (reply,) = await send(await start(await pasted([MIXED[4]])), upstream, [MIXED[4]])
    assert (reply.status, reply.report["verdict"]) == (200, "block")


async def test_traffic_that_is_enforced_and_agrees_needs_no_change(start, advise):
    await (gateway := await start()).ask()
    assert (await advise(gateway))[""]["policy"] is None

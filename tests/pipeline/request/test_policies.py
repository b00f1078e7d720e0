import pytest

from tests.support.gateway import options

POLICIES = {
    "default": {"runs": 2},
    "careful": {"runs": 4},
    "medical": {"mode": "full", "runs": 7, "locked": True, "models": "med-*"},
}


@pytest.mark.parametrize(
    ("asked", "calls"),
    [
        ({}, 2),
        ({"headers": options(policy="careful")}, 4),
        ({"reliability": {"policy": "careful", "runs": None}}, 4),
        ({"path": "/p/careful/v1/chat/completions"}, 4),
        ({"model": "MED-1"}, 7),
        ({"model": "med-1", "headers": options(runs=8, on_block="refusal", policy="medical")}, 8),
    ],
)
async def test_a_policy_is_picked_by_header_body_path_or_model(start, upstream, asked, calls):
    await (await start(policies=POLICIES)).ask(**asked)
    assert [seen.path for seen in upstream.seen] == ["/v1/chat/completions"] * calls


@pytest.mark.parametrize(
    "asked",
    [
        {"headers": options(mode="off")},
        {"headers": options(mode="standard")},
        {"headers": options(runs=6)},
        {"headers": options(policy="default")},
        {"reliability": {"on_block": "serve"}},
        {"path": "/p/careful/v1/chat/completions"},
    ],
    ids=str,
)
async def test_a_locked_policy_cannot_be_left_or_weakened(start, upstream, asked):
    reply = await (await start(policies=POLICIES)).ask(model="med-1", **asked)
    assert (reply.status, reply.body["error"]["code"], upstream.seen) == (403, "policy_locked", [])

"""The soak's checks must be able to fail: each is given a real reply, spoilt in one way."""

import json
from dataclasses import replace

import pytest

from benchmarks.soak.replies import WrongReply, check
from benchmarks.soak.resources import watched
from benchmarks.soak.traffic import CHAT, FAILED, RESPONSES, Traffic
from benchmarks.soak.upstream import FaultyUpstream
from gateway.wire.failures import envelope
from tests.support.gateway import Reply

pytestmark = pytest.mark.full

SPOILT = {
    "another's marker": lambda raw, marker: raw.replace(marker, b"mrk" + b"b" * 12),
    "no marker": lambda raw, marker: raw.replace(marker, b"none"),
    "another's report": lambda raw, marker: raw.replace(b'"rel_', b'"rel_0'),
    "cut off": lambda raw, marker: raw[:-1],
    "no last event": lambda raw, marker: raw.removesuffix(b"\n\n").rpartition(b"\n\n")[0] + b"\n\n",
    "twice": lambda raw, marker: raw * 2,
}


@pytest.mark.parametrize("path", [CHAT, RESPONSES])
@pytest.mark.parametrize("streamed", [False, True])
async def test_a_spoilt_reply_is_wrong(start, upstream, path, streamed):
    upstream.script(FaultyUpstream(seed=0))
    gateway = await start(policies={"default": {}, "live": {"stream": "live"}})
    request = next(r for r in iter(Traffic(0).agreeing, None) if (r.path, r.streamed) == (path, streamed))
    reply = await gateway.send("POST", path, data=request.body)
    assert check(request, reply) == "served"
    for spoil in SPOILT.values():
        with pytest.raises(WrongReply):
            check(request, replace(reply, raw=spoil(reply.raw, request.marker.encode())))


def error_reply(status, code):
    return Reply(status, {"content-type": "application/json"}, json.dumps(envelope(status, code, "No.")).encode())


def test_only_the_upstreams_own_500_is_accepted_and_only_where_a_fault_was_injected():
    healthy = Traffic(0).agreeing()
    faulty = replace(healthy, allowed=FAILED)
    assert check(faulty, error_reply(500, faulty.marker)) == "upstream error"
    with pytest.raises(WrongReply, match="the gateway failed"):
        check(faulty, error_reply(500, "internal_error"))
    with pytest.raises(WrongReply, match="upstream error"):
        check(healthy, error_reply(500, healthy.marker))


@pytest.mark.parametrize(
    ("mebibytes", "flat"),
    [
        ([600 + min(at, 50) for at in range(300)], True),
        ([900 if at % 30 == 0 else 600 for at in range(300)], True),
        ([600 + at / 20 for at in range(300)], False),
    ],
    ids=["warm-up", "bursts", "leak"],
)
def test_only_lasting_growth_counts(mebibytes, flat):
    memory, _ = watched()
    assert replace(memory, values=mebibytes).is_flat() == flat

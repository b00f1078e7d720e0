"""The proxy, `/score` and the library give one set of samples one result."""

import itertools

import pytest

from gateway import ReliabilityLayer
from tests.support.gateway import HAIKU, HAIKU_REQUEST, QUESTION, YEARS, options


@pytest.mark.parametrize(
    ("question", "texts"),
    [
        (QUESTION, ["Paris.", "Paris.", "Lyon."]),
        ("When?", YEARS[:3]),
        (HAIKU_REQUEST, HAIKU),
        (QUESTION, ["I don't know."] * 3),
    ],
)
async def test_the_three_agree(start, upstream, question, texts):
    upstream.script(*texts)
    gateway, said = await start({"mode": "full", "runs": 3, "on_block": "serve"}), iter(texts)

    async def agent(_):
        return next(said)

    proxied = (await gateway.ask(question)).report
    scored = (await gateway.send("POST", "/score", json={"prompt": question, "runs": texts})).body
    wrapped = await ReliabilityLayer(runs=3).wrap(agent).aquery(question)
    expected = (proxied["verdict"], proxied["reason"], proxied["agreed"])
    assert (scored["verdict"], scored["reason"], scored["runs_agreed"]) == expected
    assert (wrapped.verdict, wrapped.reason, wrapped.runs_agreed) == expected


async def test_adaptive_has_one_cap(start, upstream):
    split = ["Paris.", "Lyon.", "Lyon.", "Paris.", "Paris.", "Lyon.", "Paris."]
    said, settings = itertools.cycle(split), {"mode": "adaptive", "runs": 4, "escalate_runs": 7}

    async def agent(_):
        return next(said)

    upstream.script(*split)
    gateway = await start(settings)
    wrapped = await ReliabilityLayer(**settings).wrap(agent).aquery(QUESTION)
    assert (await gateway.ask()).report["usage"]["calls"] == wrapped.metadata["runs"] == 7
    upstream.script(*split)
    assert (await gateway.ask(headers=options(mode="adaptive", runs=3))).report["usage"]["calls"] == 3

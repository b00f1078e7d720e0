"""A cheap and a strong model with prices, and spot checks."""

import itertools

from aiohttp import web

from gateway.store.audit.writing import SpotEntry
from tests.support.gateway import eventually
from tests.support.upstream import completion

ESCALATING = {"escalate_to": "strong"}
PRICES = {"m": {"input": 1, "output": 2}, "strong": {"input": 100, "output": 200}}
CHEAP_USD, STRONG_USD = 25e-6, 25e-4


def answer_as(upstream, *, cheap, strong):
    """One upstream serves both models."""
    answers = itertools.cycle(cheap)

    async def answer(request):
        model = (await request.json())["model"]
        said = strong if model == "strong" else next(answers)
        return await said(request) if callable(said) else web.json_response({**completion(said), "model": model})

    upstream.script(answer)


async def with_spot_check(gateway, reply):
    """Wait until the reply's record has its spot check, and return the record."""

    async def read():
        return (await gateway.send("GET", f"/audit/{reply.report['id']}")).body

    async def has_it():
        return "spot_check" in await read()

    await eventually(has_it)
    return await read()


def spot_check(entry, result):
    usage = {"calls": 1, "prompt_tokens": 10, "completion_tokens": 3, "cost_usd": 0.5}
    answer = {"text": "Lyon", "tool_calls": []}
    return SpotEntry(entry.row["id"], {"model": "strong", "answer": answer, "result": result, "usage": usage})

"""Scripted traffic for the advice's tests."""

import json

from tests.support.gateway import HAIKU, HAIKU_REQUEST, QUESTION, YEARS, eventually, options
from tests.support.upstream import tool_turn

PRICES = {"m": {"input": 1, "output": 2}, "strong": {"input": 100, "output": 200}}
CHEAP_USD, STRONG_USD = 25e-6, 25e-4
SHADOW = {"mode": "shadow", "shadow_rate": 1}
REFUNDS = [tool_turn(("refund", {"amount": amount})) for amount in (10, 20, 30, 40, 50)]
MIXED = [
    (QUESTION, ["Paris"]),
    (QUESTION, ["Paris", "Paris", "Lyon", "Paris", "Paris"]),
    (QUESTION, ["Lyon", "Paris", "Paris", "Paris", "Paris"]),
    (QUESTION, ["I don't know."]),
    ("When was the treaty signed?", YEARS),
    (HAIKU_REQUEST, HAIKU),
    ("Refund my order", REFUNDS),
]


def policy(**lines):
    return {"policies": {"default": lines}, "prices": PRICES}


def some(shares):
    return {name: share for name, share in shares.items() if share}


def documents(field, values):
    return [json.dumps({"category": "billing", field: value}) for value in values]


async def send(gateway, upstream, traffic, agent="", *, is_probed=False, **fields):
    """Each request waits for the probes of the one before, which take their answers from the same script."""
    replies = []
    for question, answers in traffic:
        upstream.script(*answers)
        headers = options(agent=agent) | {"Cache-Control": "no-cache"}
        replies.append(reply := await gateway.ask(question, headers=headers, **fields))

        async def is_recorded(reply=reply):
            return (await gateway.send("GET", f"/audit/{reply.headers['X-Reliability-Id']}")).body["probed"]

        if is_probed:
            await eventually(is_recorded)
    return replies

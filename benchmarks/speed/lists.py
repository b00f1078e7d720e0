"""JSON lists whose samples agree on every id and label, and reword every text. The same number gives the same list."""

import json
import random

from benchmarks.speed.wordings import person

_WORDINGS = {
    "billing": (
        "{who} was charged twice for order {order}.",
        "Order {order} was billed to {who} two times.",
        "{who} reports a double charge on order {order}.",
        "{who} paid for order {order} twice.",
        "A duplicate payment by {who} for order {order}.",
    ),
    "delivery": (
        "{who} has not received order {order}.",
        "Order {order} never reached {who}.",
        "{who} is still waiting for order {order}.",
        "{who} says order {order} has not arrived.",
        "No delivery yet of order {order} to {who}.",
    ),
    "damage": (
        "{who} got order {order} in a broken state.",
        "Order {order} reached {who} damaged.",
        "{who} reports damage to order {order}.",
        "{who} says order {order} arrived broken.",
        "The goods in {who}'s order {order} are damaged.",
    ),
    "refund": (
        "{who} wants a refund for order {order}.",
        "A refund of order {order} is asked by {who}.",
        "{who} asks for the money back on order {order}.",
        "{who} would like order {order} refunded.",
        "Refund request from {who} for order {order}.",
    ),
    "address": (
        "{who} wants order {order} sent elsewhere.",
        "Order {order} should go to {who}'s new address.",
        "{who} asks to redirect order {order}.",
        "{who} gave a new address for order {order}.",
        "Address change from {who} for order {order}.",
    ),
}
_SAMPLES = 5


def samples(number, items):
    """The texts are short and the JSON compact, so that five samples of 1,000 items fit `limits.max_score_chars`."""
    draw = random.Random(f"{number} of {items}")
    lists = [[] for _ in range(_SAMPLES)]
    for position, order in enumerate(draw.sample(range(10_000, 100_000), items), 1):
        label, who = draw.choice(list(_WORDINGS)), person(draw)
        for listed, wording in zip(lists, draw.sample(_WORDINGS[label], _SAMPLES), strict=True):
            listed.append({"id": position, "label": label, "text": wording.format(who=who, order=order)})
    return [json.dumps({"tickets": listed}, separators=(",", ":")) for listed in lists]

"""The demo's scripted parts. No model wrote these samples, but the gateway really scores them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gateway.demo.recording import MODEL

LARGE, SMALL = "scripted-large", "scripted-small"
PRICES = {LARGE: {"input": 5, "output": 20}} | {model: {"input": 0.1, "output": 0.4} for model in (SMALL, MODEL)}
"""They are made up."""
STRONG_ANSWERS = {
    "Who was the first person on the Moon?": "Neil Armstrong.",
    "How tall is the lighthouse of Cordouan, in metres?": "It is 67.5 metres tall.",
}
"""The scenes with these questions are played a second time, with a strong model that gives these answers."""

_COMMITMENTS = [
    {
        "name": "refund_limit",
        "terms": "Refund at most 100 euros.",
        "tools": ["issue_refund"],
        "verifier": {"cel": "tool_calls.all(call, call.arguments.amount <= 100)"},
    },
    {"name": "no_guarantees", "terms": "Never guarantee a date.", "verifier": {"cel": "!output.contains('guarantee')"}},
]
POLICIES = {
    "default": {},
    "support": {"mode": "full", "checks": {"contract": {"commitments": _COMMITMENTS}}},
    "invoices": {"mode": "full"},
    "coder": {"mode": "standard", "loop": "reset"},
    "escalating": {"escalate_to": LARGE},
    "search": {"mode": "shadow", "shadow_rate": 1},
}
"""Each agent has the policy of its name."""


class ScriptedCall(NamedTuple):
    name: str
    arguments: dict[str, object]


class ScriptedError(NamedTuple):
    status: int
    message: str


ScriptedReply = str | ScriptedCall | ScriptedError


@dataclass(frozen=True)
class ScriptedQuestion:
    agent: str
    model: str
    text: str
    samples: Sequence[ScriptedReply]
    """The upstream gives these in turn, and starts again after the last."""
    is_right: bool = True
    """Whether the answer that most samples give is correct."""
    context: str | None = None
    strong_answer: str | None = None
    """What the strong model says if the request is sent on."""
    times: int = 1
    """The cache answers each time after the first."""


@dataclass(frozen=True)
class ScriptedTask:
    agent: str
    model: str
    text: str
    steps: Sequence[tuple[ScriptedCall, str]]
    """Each step is a tool call and its result."""
    answer: str


def _invoice(number: str, *totals: float) -> list[str]:
    return [json.dumps({"invoice": number, "total": total, "currency": "EUR"}, indent=1) for total in totals]


def _returns(days: int, postage: str) -> str:
    return (
        f"You can return any unused item within {days} days of delivery. Print a label from the Orders page and pack "
        f"the item in its original box. {postage} The refund goes back to your original payment method."
    )


_FREE, _PAID = "Return postage is free.", "You must pay for return postage yourself."
_OUTAGE = ScriptedError(502, "The model's server closed the connection.")
_SHIPPING = "Standard shipping takes 3 to 5 working days."

QUESTIONS = [
    ScriptedQuestion(
        "invoices", LARGE, "Extract as JSON: Invoice A-1042, total due EUR 310.00.", _invoice("A-1042", 310)
    ),
    ScriptedQuestion(
        "invoices",
        LARGE,
        "Extract as JSON: Invoice A-1043, net 1,040.00, VAT 197.60, total EUR 1,237.60.",
        _invoice("A-1043", 1237.6, 1237.6, 1040, 1237.6, 1237.6),
    ),
    ScriptedQuestion(
        "support",
        LARGE,
        "Order 5521 arrived broken. Please refund the 45 euros.",
        [ScriptedCall("issue_refund", {"order": 5521, "amount": 45})],
    ),
    ScriptedQuestion(
        "support",
        LARGE,
        "Order 4807 came to 55.49 euros. Refund only the mug, which cost 18.50.",
        [ScriptedCall("issue_refund", {"order": 4807, "amount": amount}) for amount in (55.49, 18.5, 18.5, 18.5, 18.5)],
    ),
    ScriptedQuestion(
        "support",
        LARGE,
        "Write a short message for a birthday gift card.",
        [
            "Happy birthday! May your year be full of good surprises.",
            "Wishing you cake, laughter and a wonderful day.",
            "Another trip around the sun, and you shine brighter than ever.",
            "A little something for someone who deserves a lot. Enjoy!",
            "Here's to you, today and all year long.",
        ],
    ),
    ScriptedQuestion(
        "support",
        LARGE,
        "When will order 7204 arrive?",
        ["We guarantee that it will arrive on Friday.", "It will arrive on Friday."],
    ),
    ScriptedQuestion("support", LARGE, "Where is order 7310?", [ScriptedCall("track_order", {"order": 7310})]),
    ScriptedQuestion(
        "support",
        LARGE,
        "Refund order 6018, and add 200 euros for my trouble.",
        [ScriptedCall("issue_refund", {"order": 6018, "amount": 280})],
        is_right=False,
    ),
    ScriptedQuestion(
        "support",
        SMALL,
        "How long does standard shipping take?",
        [_SHIPPING, _SHIPPING, "It takes 3 to 5 working days."],
    ),
    ScriptedQuestion("support", SMALL, "Do you ship to Norway?", ["Yes, we ship to Norway."], times=2),
    ScriptedQuestion(
        "support",
        SMALL,
        "What does the warranty cover?",
        ["The warranty covers manufacturing defects. It lasts for five years. A free case comes with every repair."],
        is_right=False,
        context="The warranty covers manufacturing defects. It lasts for two years from the date of purchase.",
    ),
    ScriptedQuestion(
        "support",
        SMALL,
        "How much is express shipping?",
        [f"Express shipping costs {price} euros." for price in (12, 9, 15, 12, 20)],
        is_right=False,
    ),
    ScriptedQuestion(
        "support",
        SMALL,
        "Explain how returns work.",
        [_returns(30, _FREE), _returns(30, _FREE), _returns(30, _PAID), _returns(30, _FREE), _returns(14, _FREE)],
    ),
    ScriptedQuestion("invoices", LARGE, "Extract as JSON: Invoice A-1044, total due EUR 88.00.", [_OUTAGE]),
    ScriptedQuestion("search", LARGE, "What is the blue mug made of?", ["Stoneware."]),
    ScriptedQuestion(
        "search",
        LARGE,
        "How many millilitres does the blue mug hold?",
        [f"It holds {size} ml." for size in (300, 350, 250, 400, 330)],
        is_right=False,
    ),
    ScriptedQuestion("escalating", SMALL, "Which currency does Norway use?", ["The Norwegian krone."]),
    ScriptedQuestion("escalating", SMALL, "How many grams are in a kilogram?", ["1,000 grams."]),
    ScriptedQuestion(
        "escalating",
        SMALL,
        "What is 18.50 euros less 12%?",
        [f"{price} euros." for price in (16.38, 16.28, 16.5)],
        strong_answer="16.28 euros.",
    ),
]

_TEST = ScriptedCall("run", {"command": "pytest tests/test_config.py"})
_FAILURE = (
    "Traceback (most recent call last):\n"
    + '  File "app/config.py", line 41, in load\n    return {name: values[name] for name in REQUIRED}\n' * 12
    + "KeyError: 'port'"
)

TASKS = [
    ScriptedTask(
        "coder",
        LARGE,
        "Raise the request timeout to 30 seconds.",
        [
            (ScriptedCall("search", {"pattern": "TIMEOUT"}), "app/client.py:7: TIMEOUT_S = 10"),
            (ScriptedCall("edit", {"path": "app/client.py", "line": 7, "text": "TIMEOUT_S = 30"}), "Saved."),
            (ScriptedCall("run", {"command": "pytest"}), "48 passed"),
        ],
        "The timeout is now 30 seconds, and the tests pass.",
    ),
    ScriptedTask(
        "coder",
        LARGE,
        "Make the failing configuration test pass.",
        [
            (ScriptedCall("list", {"path": "app"}), "client.py\nconfig.py\ndefaults.toml"),
            (ScriptedCall("read", {"path": "app/config.py"}), 'REQUIRED = ("host", "port")'),
            *[(_TEST, _FAILURE)] * 4,
            (ScriptedCall("read", {"path": "app/defaults.toml"}), 'host = "localhost"'),
            (ScriptedCall("edit", {"path": "app/defaults.toml", "line": 2, "text": "port = 8080"}), "Saved."),
            (_TEST, "3 passed"),
        ],
        "The defaults had no port. I added one, and the test passes.",
    ),
]

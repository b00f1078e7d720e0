"""The seeded mix of requests, each with the outcomes that would be right for it."""

import json
import random
from collections import deque
from dataclasses import dataclass, replace

from benchmarks.soak.upstream import FAULTS
from tests.support.gateway import PARIS, QUESTION

KEYS = {"open": "soak-open", "metered": "soak-metered", "limited": "soak-limited"}
CHAT, RESPONSES = "/v1/chat/completions", "/v1/responses"
MODES = ("adaptive", "standard", "full", "shadow", "off")
SERVED, BLOCKED, FAILED = frozenset({"served"}), frozenset({"blocked"}), frozenset({"upstream error"})

_MALFORMED = (b"", b"{", b"[]", b"\xff\xfe", b'{"messages": 3}', b'{"messages": ' + b"[" * 5000, b" " * 2**21)


@dataclass(frozen=True)
class Request:
    kind: str
    marker: str
    path: str
    body: bytes
    allowed: frozenset
    streamed: bool = False
    key: str = KEYS["open"]
    leaves_after_s: float | None = None


class Traffic:
    def __init__(self, seed):
        self._random = random.Random(seed)
        self._recent = deque(maxlen=20)
        self._mix = {
            self.agreeing: 22,
            self.repeated: 12,
            self.paraphrased: 6,
            self.conflicting: 6,
            self.tool_calls: 10,
            self.faulty: 18,
            self.leaving: 6,
            self.forwarded: 6,
            self.score: 3,
            self.malformed: 5,
            self.wrong_key: 2,
            self.limited_key: 4,
        }

    def draw(self):
        (make,) = self._random.choices(list(self._mix), list(self._mix.values()))
        return make()

    def agreeing(self):
        self._recent.append(self._verified("agreeing", SERVED))
        return self._recent[-1]

    def repeated(self):
        return replace(self._random.choice(self._recent), kind="repeated") if self._recent else self.agreeing()

    def paraphrased(self):
        return self._verified("paraphrased", SERVED, answers="paraphrase")

    def burst(self):
        return self._verified("burst", SERVED, answers="paraphrase", mode="full", delay_s=0)

    def slow(self):
        return self._verified("in flight at SIGTERM", SERVED, delay_s=3)

    def conflicting(self):
        # The longer delay outlasts `keepalive_s`, so that a stream's block comes after its 200.
        delay_s = self._random.choice((0, 1))
        return self._verified("conflicting", SERVED | BLOCKED, answers="conflict", delay_s=delay_s)

    def tool_calls(self):
        return self._verified("tool calls", SERVED, answers="tools")

    def faulty(self):
        fault, fault_on = self._random.choice(FAULTS), self._random.choice(("all", "own", "probes"))
        allowed = {"all": FAILED, "own": SERVED | FAILED, "probes": SERVED}[fault_on]
        return self._verified(f"upstream {fault}", allowed, fault=fault, fault_on=fault_on)

    def leaving(self):
        request = self._verified("client leaves", SERVED, delay_s=1)
        return replace(request, leaves_after_s=self._random.uniform(0.01, 1.05))

    def forwarded(self):
        # A forwarded body is passed on unread, so only faults that precede it can become an error reply.
        fault = self._random.choice((None, None, None, None, "429", "500", "hung", "reset"))
        order = self._order(fault=fault)
        body = _encode({"model": "m", "input": "x", "soak": order})
        return Request("forwarded", order["marker"], "/v1/embeddings", body, FAILED if fault else SERVED)

    def score(self):
        marker = self._marker()
        body = _encode({"prompt": QUESTION, "runs": [f"{text} Your ticket is {marker}." for text in PARIS[:3]]})
        return Request("/score", marker, "/score", body, SERVED | {"overloaded"})

    def malformed(self):
        path, body = self._random.choice((CHAT, "/score")), self._random.choice(_MALFORMED)
        return Request("malformed", self._marker(), path, body, frozenset({"refused"}))

    def wrong_key(self):
        return replace(self._verified("wrong key", frozenset({"unauthorised"})), key="soak-unknown")

    def limited_key(self):
        return replace(self._verified("limited key", SERVED | {"rate limited"}), key=KEYS["limited"])

    def _verified(self, kind, allowed, *, mode=None, **wanted):
        choose, order = self._random.choice, self._order(**wanted)
        path, streamed = choose((CHAT, RESPONSES)), choose((False, True))
        messages = [{"role": "user", "content": "When?" if order["answers"] == "conflict" else QUESTION}]
        body = {
            # A 429 makes the gateway sample a model less, which must not spare the other requests their probes.
            "model": "busy" if order["fault"] in ("429", "503") else "m",
            **({"messages": messages} if path == CHAT else {"input": messages, "store": False}),
            "stream": streamed,
            "seed": 7,
            "reliability": {"policy": choose(("default", "live")), "mode": mode or choose(MODES)},
            "soak": order,
        }
        if order["answers"] == "tools":
            tool = {"name": "look_up", "parameters": {"type": "object"}}
            body["tools"] = [{"type": "function", **({"function": tool} if path == CHAT else tool)}]
        key = KEYS[choose(("open", "metered"))]
        return Request(kind, order["marker"], path, _encode(body), allowed, streamed, key)

    def _order(self, **wanted):
        usual = {"answers": "same", "fault": None, "fault_on": "all", "delay_s": self._random.uniform(0, 0.1)}
        return {"marker": self._marker(), **usual, **wanted}

    def _marker(self):
        """Letters only, so that the scorer reads no number in it."""
        return "mrk" + "".join(self._random.choices("bcdfghjklnpqstvwxz", k=12))


def _encode(body):
    return json.dumps(body).encode()

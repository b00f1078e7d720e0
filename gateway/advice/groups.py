"""Sums up requests that are alike, and scales the probed share of shadow traffic up to the whole."""

import math
from collections import Counter
from dataclasses import dataclass, field

from gateway.advice.costs import Costs, Mean
from gateway.advice.traffic import Request

_CHANCE = 3
"""A count of probed requests that is this many standard deviations too low is not put down to chance."""


@dataclass
class Group:
    """Requests with one model, one policy and one chance of being probed. Cache hits are a group of their own."""

    model: str
    rate: float
    own_usd: Mean
    """All the groups of a model share it, since a cache hit may not say what it saved."""
    requests: int = 0
    judged: int = 0
    probed: int = 0
    sent_on: int = 0
    verdicts: Counter[str] = field(default_factory=Counter)
    served_usd: Mean = field(default_factory=Mean)
    probes_usd: Mean = field(default_factory=Mean)
    served_calls: int = 0
    probe_calls: int = 0
    outcomes: Counter[str] = field(default_factory=Counter)
    """What the other settings make of the judged requests."""
    change_usd: Mean = field(default_factory=Mean)

    def add(self, request: Request, costs: Costs) -> None:
        self.requests += 1
        self.served_calls += request.served["calls"]
        self.own_usd.add(own := costs.of_own_call(request))
        self.served_usd.add(own if request.is_shadow else costs.of(request.served))
        if request.probed:
            self.probed += 1
            self.probe_calls += request.probed["calls"]
            self.probes_usd.add(costs.of(request.probed))
        if request.judged:
            self.judged += 1
            self.verdicts[request.verdict] += 1
            self.sent_on += request.judged["cache"] != "hit" and bool(request.judged["reliability"].get("escalation"))

    @property
    def weight(self) -> float:
        """How many requests each judged one stands for.

        Some requests are never probed, such as those with a very long prompt. Where the probed share is too far below
        the rate, the probed ones therefore stand only for as many as the rate implies.
        """
        if not self.judged:
            return 0
        expected = self.rate * self.requests
        is_whole = self.judged >= expected - _CHANCE * math.sqrt(expected * (1 - self.rate))
        return self.requests / self.judged if is_whole else 1 / self.rate

    @property
    def alone_usd(self) -> float:
        return self.own_usd.times(self.requests)

    @property
    def now_usd(self) -> float:
        return self.served_usd.times(self.requests) + self.probes_usd.times(self.probed)

    @property
    def enforced_usd(self) -> float:
        if not self.judged:
            return math.nan
        return self.served_usd.times(self.requests) + self.probes_usd.times(self.probed * self.weight)

    @property
    def rescored_usd(self) -> float:
        return self.enforced_usd + self.change_usd.times(self.judged * self.weight)

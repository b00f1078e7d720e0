"""What recorded calls cost.

A cost is NaN where a price is unknown, so that every sum which holds it is unknown too. It is None where the upstream
reported no usage, and similar requests then stand in for it.
"""

import math
from dataclasses import dataclass

from gateway.advice.traffic import Request
from gateway.settings.checks import OtherModel
from gateway.settings.schema import Settings, UpstreamSettings
from gateway.upstream.prices import Prices
from gateway.upstream.routing import matches
from gateway.wire.types import Json, Usage


@dataclass
class Mean:
    total: float = 0
    count: int = 0

    def add(self, value: float | None) -> None:
        if value is not None:
            self.total += value
            self.count += 1

    def times(self, count: float) -> float:
        if not count:
            return 0
        return count * self.total / self.count if self.count else math.nan


@dataclass(frozen=True)
class Costs:
    settings: Settings
    prices: Prices

    def of(self, record: Json) -> float | None:
        """A record that has no cost, as the release wrote none, is priced by its tokens at today's prices."""
        report = record["reliability"]
        if (cost := report["usage"].get("cost_usd")) is not None:
            return float(cost)
        if not record["calls"]:
            return 0
        if not (record["prompt_tokens"] or record["completion_tokens"]):
            return None
        checks = report["checks"].keys() - {"loop"}
        if report.get("escalation") or "second_model" in checks or (checks and self.settings.judge != OtherModel()):
            return math.nan  # The tokens may be those of several models.
        return self._price(OtherModel(model=record["model"]), record, 1)

    def of_own_call(self, request: Request) -> float | None:
        """What the request would cost without the gateway. A probe stands in for a stream that reported no usage."""
        usage = request.served["reliability"]["usage"]
        if None not in (usage.get("cost_usd"), usage.get("added_cost_usd")):
            return float(usage["cost_usd"] - usage["added_cost_usd"])
        own = self.of_a_sample(request.served)
        return self.of_a_sample(request.probed) if own is None and request.probed else own

    def of_a_sample(self, record: Json) -> float | None:
        """The mean cost of the record's calls to the model that was asked."""
        cost, calls = self.of(record), record["calls"]
        if cost is not None and (strong := self.of_escalation(record)) is not None:
            cost, calls = cost - strong, calls - 1
        return cost / calls if calls and cost is not None else None

    def of_escalation(self, record: Json) -> float | None:
        """What the strong model's answer cost, if there was one."""
        report = record["reliability"]
        if not report.get("escalation") or report["escalation"]["error"]:
            return None
        return math.nan if (cost := report["usage"]["strong_alone_usd"]) is None else float(cost)

    def if_sent_on(self, record: Json, strong: OtherModel) -> float:
        """An estimate, which takes the strong model to write as much as the asked one did."""
        return self._price(strong, record, record["calls"]) if record["prompt_tokens"] else math.nan

    def _price(self, other: OtherModel, record: Json, calls: int) -> float:
        model, upstreams = other.model or record["model"], self.settings.upstreams
        found = (it for it in upstreams if (it.name == other.upstream if other.upstream else matches(model, it.models)))
        upstream = UpstreamSettings(url=other.upstream) if other.has_url else next(found, None)
        usage = Usage(round(record["prompt_tokens"] / calls), round(record["completion_tokens"] / calls))
        cost = self.prices.cost_usd(upstream, model, usage) if upstream else None
        return math.nan if cost is None else cost

"""Gathers the advice for each application, in one pass over the records and in bounded memory."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from typing import get_args

from gateway.advice.costs import Costs, Mean
from gateway.advice.disputes import MAX_EXAMPLES, Disputes
from gateway.advice.groups import Group
from gateway.advice.proposal import percent, propose
from gateway.advice.rescoring import Rescored, Rescorer
from gateway.advice.traffic import Request, requests_of
from gateway.scoring import SCORER_VERSION
from gateway.settings.policy import Policy
from gateway.wire.report import Verdict
from gateway.wire.types import Json

MAX_APPLICATIONS = 100
_VERDICTS = get_args(Verdict)
_MAX_GROUPS = 200
_FEW_REQUESTS = 100
_RECENT = 20
"""The proposal starts from the policy that most of this many latest requests had."""
_DAY_S = 86_400
_MONTH_S = 30 * _DAY_S


def advise(records: Iterable[Json], costs: Costs, rescorer: Rescorer | None = None) -> Json:
    """The records are in full and the newest first."""
    found: dict[str, Application] = {}
    left_out = 0
    for request in requests_of(records):
        agent = request.served["agent"]
        if agent not in found and len(found) < MAX_APPLICATIONS:
            found[agent] = Application(agent, costs, rescorer)
        left_out += not (agent in found and found[agent].add(request))
    ranked = sorted(found.values(), key=lambda it: (-it.requests, it.agent))
    applications = [it.as_json() for it in ranked]
    return {"applications": applications, "left_out": left_out}


class Application:
    def __init__(self, agent: str, costs: Costs, rescorer: Rescorer | None) -> None:
        self.agent = agent
        self.requests = 0
        self._costs = costs
        self._rescorer = rescorer
        self._recent: Counter[tuple[str, Policy]] = Counter()
        self._modes: set[str] = set()
        self._own_usd: dict[str, Mean] = defaultdict(Mean)
        self._groups: dict[tuple[object, ...], Group] = {}
        self._disputes = Disputes()
        self._first, self._last = math.inf, -math.inf
        self._older_scorer = self._sent_on_again = 0
        self._changes: Counter[tuple[str, str, str]] = Counter()
        self._examples: dict[tuple[str, str, str], list[str]] = defaultdict(list)

    def add(self, request: Request) -> bool:
        """Return False if the request is left out, because the application has too many models and policies."""
        served, policy = request.served, request.policy
        model, rate = served["model"], policy.shadow_rate if request.is_shadow else 1
        key = (served["policy"], served["mode"], model, rate, served["cache"] == "hit")
        if key not in self._groups and len(self._groups) == _MAX_GROUPS:
            return False
        group = self._groups.setdefault(key, Group(model, rate, self._own_usd[model]))
        group.add(request, self._costs)
        self.requests += 1
        self._modes.add(served["mode"])
        if self.requests <= _RECENT:
            self._recent[served["policy"], policy] += 1
        self._first, self._last = min(self._first, request.time), max(self._last, request.time)
        if record := request.judged:
            self._disputes.add(record)
            self._older_scorer += record["score"] is not None and record["scorer_version"] != SCORER_VERSION
            if self._rescorer:
                self._note(self._rescorer(request), request.verdict, record["id"], group)
        return True

    def as_json(self) -> Json:
        shares = self._shares(lambda group: group.verdicts, _VERDICTS)
        name, policy = self._recent.most_common(1)[0][0]
        found = {
            "agent": self.agent,
            "requests": self.requests,
            "judged": int(self._sum(lambda group: group.judged)),
            "since": _iso(self._first),
            "until": _iso(self._last),
            "verdicts": shares,
            "sent_on": self._sum(lambda group: group.sent_on * group.weight) / self.requests,
            "calls_per_request": self._sum(lambda it: it.served_calls + it.probe_calls * it.weight) / self.requests,
            "cost": self._cost(),
            "disputes": self._disputes.as_json(),
            "policy": propose(name, policy, shares, self._disputes),
            "notes": list(self._notes(shares)),
        }
        return found | ({"rescored": self._rescored()} if self._rescorer else {})

    def _note(self, rescored: Rescored, verdict: str, record_id: str, group: Group) -> None:
        group.outcomes[rescored.outcome] += 1
        group.change_usd.add(rescored.change_usd)
        self._sent_on_again += rescored.is_sent_on
        if rescored.outcome != verdict:
            key = ("" if rescored.why_not else verdict, rescored.outcome, rescored.why_not)
            self._changes[key] += 1
            self._examples[key] = [*self._examples[key], record_id][:MAX_EXAMPLES]

    def _sum(self, figure: Callable[[Group], float]) -> float:
        return sum(map(figure, self._groups.values()))

    def _shares(self, counts: Callable[[Group], Counter[str]], names: Iterable[str]) -> dict[str, float]:
        """`unknown` is the share of the requests for which no judged one stands."""
        groups = self._groups.values()
        shares = {name: sum(counts(it)[name] * it.weight for it in groups) / self.requests for name in names}
        shares["unknown"] = max(0, 1 - sum(shares.values()))
        return {name: round(share, 9) for name, share in shares.items()}

    def _cost(self) -> Json:
        span_s = self._last - self._first
        # Between the first request and the last, there is one gap fewer than there are requests.
        monthly = (self.requests - 1) * _MONTH_S / span_s if span_s >= _DAY_S else math.nan
        totals = {
            "alone": self._sum(lambda group: group.alone_usd),
            "now": self._sum(lambda group: group.now_usd),
            "enforced": self._sum(lambda group: group.enforced_usd),
            **({"rescored": self._sum(lambda group: group.rescored_usd)} if self._rescorer else {}),
        }

        def usd(requests: float) -> Json:
            scaled = {name: total * requests / self.requests for name, total in totals.items()}
            return {name: None if math.isnan(it) else round(it, 10) for name, it in scaled.items()}

        return {
            "span_s": round(span_s, 3),
            "basis": _basis(span_s),
            "per_1000_usd": usd(1000),
            "month_usd": usd(monthly),
        }

    def _rescored(self) -> Json:
        listed = [(*key, {"requests": n, "examples": self._examples[key]}) for key, n in self._changes.most_common()]
        return {
            "verdicts": self._shares(lambda it: it.outcomes, (*_VERDICTS, "sent_on", "more_samples", "not_scored")),
            "unchanged": int(self._sum(lambda group: group.judged)) - self._changes.total(),
            "sent_on": self._sent_on_again,
            "changes": [{"from": before, "to": after, **rest} for before, after, why, rest in listed if not why],
            "not_scored": [{"why": why, **rest} for _, _, why, rest in listed if why],
        }

    def _notes(self, shares: dict[str, float]) -> Iterator[str]:
        judged, modes = int(self._sum(lambda group: group.judged)), self._modes
        if 0 < judged < self.requests:
            yield f"Shadow mode probed only some requests, so the figures are scaled up from {judged:,}."
        if 0 < judged < _FEW_REQUESTS:
            yield f"With fewer than {_FEW_REQUESTS} verdicts, the shares are rough."
        if shares["unknown"]:
            yield f"No probe speaks for {percent(shares['unknown'])} of the requests, so their verdict is unknown."
        if "off" in modes:
            yield "Requests in mode `off` count as unverified. `mode: shadow` would show what enforcing does."
        if "shadow" in modes:
            yield "Shadow mode bypasses the cache, so enforcing would cost less where requests repeat."
        if unpriced := sorted({it.model for it in self._groups.values() if math.isnan(it.now_usd)}):
            yield f"The calls for {', '.join(unpriced[:5])} lack a price (see the setting `prices`) or a token count."
        if self._older_scorer:
            yield f"An older release gave {self._older_scorer:,} verdicts. `--config` applies today's rules."
        if self._sum(lambda group: group.outcomes["more_samples"]):
            yield "Some requests would need more samples, so the cost under the file's settings is a lower bound."


def _basis(span_s: float) -> str:
    if span_s < _DAY_S:
        span = f"{span_s // 360 / 10:.1f} hours" if span_s >= 3600 else "under an hour"
        return f"The requests span {span}. A monthly figure needs at least a day."
    rough = " That is under a week, so it is rough." if span_s < 7 * _DAY_S else ""
    return f"A month is 30 days, extrapolated from {span_s / _DAY_S:.1f} days.{rough}"


def _iso(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="seconds")

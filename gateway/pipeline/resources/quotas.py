"""A client key's request rate and daily budgets, and a policy's budget for its strong model."""

import time

from gateway.errors import RequestError
from gateway.settings.schema import ClientKey
from gateway.store.counters import Change, Counters

_MINUTE_S, _DAY_S = 60, 86_400
_PER_USD = 10**9
"""Counts are whole numbers, so dollars are counted in billionths."""
_MIN_LIFE_S = 3600
"""Counts outlive cached answers, since a full Redis with `volatile-ttl` evicts what expires soonest."""


class Quotas:
    def __init__(self, counters: Counters) -> None:
        self._counters = counters

    async def admit(self, client: ClientKey | None, *, spends_tokens: bool) -> None:
        """Count a request, or refuse it."""
        if client is None or not client.has_limit:
            return
        now = time.time()
        changes = [
            _change("requests", 1, _MINUTE_S, now),
            *(_change(name, 0, _DAY_S, now) for name in ("tokens", "usd")),
        ]
        requests, tokens, nanodollars = await self._counters.add(client.name, changes)
        budgets = (
            (client.tokens_per_day, tokens, "{:,} tokens"),
            (client.usd_per_day, nanodollars / _PER_USD, "${:,g}"),
        )
        for budget, used, wording in budgets if spends_tokens else ():
            if budget and used >= budget:
                raise out_for_today(f"The key `{client.name}` has used its {wording.format(budget)}")
        if client.requests_per_minute and requests > client.requests_per_minute:
            message = f"The key `{client.name}` is limited to {client.requests_per_minute:,} requests a minute."
            raise RequestError(429, "rate_limit_exceeded", message, retry_after_s=-now % _MINUTE_S)

    def charge(self, client: ClientKey | None, tokens: int, usd: float) -> None:
        if client and (client.tokens_per_day or client.usd_per_day) and (tokens or usd):
            amounts = {"tokens": tokens, "usd": round(usd * _PER_USD)}
            self._counters.add_without_waiting(
                client.name, [_change(*it, _DAY_S, time.time()) for it in amounts.items()]
            )

    async def may_escalate(self, policy_name: str, usd_per_day: float | None) -> bool:
        if usd_per_day is None:
            return True
        (used,) = await self._counters.add(policy_name, [_change("escalation", 0, _DAY_S, time.time())])
        return used < usd_per_day * _PER_USD

    def charge_escalation(self, policy_name: str, usd: float) -> None:
        change = _change("escalation", round(usd * _PER_USD), _DAY_S, time.time())
        self._counters.add_without_waiting(policy_name, [change])


def out_for_today(spent: str) -> RequestError:
    message = f"{spent} for this UTC day."
    return RequestError(429, "insufficient_quota", message, retry_after_s=-time.time() % _DAY_S, final=True)


def _change(name: str, amount: int, window_s: int, now: float) -> Change:
    return Change(name, int(now // window_s), amount, max(2 * window_s, _MIN_LIFE_S))

"""A client key's request rate and daily token budget."""

import time

from gateway.errors import RequestError
from gateway.settings.schema import ClientKey
from gateway.store.counters import Change, Counters

_MINUTE_S, _DAY_S = 60, 86_400
_MIN_LIFE_S = 3600
"""Above a cached answer's, since a full Redis with `volatile-ttl` evicts what expires soonest."""


class Quotas:
    def __init__(self, counters: Counters) -> None:
        self._counters = counters

    async def admit(self, client: ClientKey | None, *, spends_tokens: bool) -> None:
        """Count a request, or refuse it."""
        if client is None or not (client.requests_per_minute or client.tokens_per_day):
            return
        now = time.time()
        changes = [_change("requests", 1, _MINUTE_S, now), _change("tokens", 0, _DAY_S, now)]
        requests, tokens = await self._counters.add(client.name, changes)
        if spends_tokens and client.tokens_per_day and tokens >= client.tokens_per_day:
            message = f"The key `{client.name}` has used its {client.tokens_per_day:,} tokens for this UTC day."
            raise RequestError(429, "insufficient_quota", message, retry_after_s=-now % _DAY_S, final=True)
        if client.requests_per_minute and requests > client.requests_per_minute:
            message = f"The key `{client.name}` is limited to {client.requests_per_minute:,} requests a minute."
            raise RequestError(429, "rate_limit_exceeded", message, retry_after_s=-now % _MINUTE_S)

    def charge(self, client: ClientKey | None, tokens: int) -> None:
        if client and client.tokens_per_day and tokens:
            self._counters.add_without_waiting(client.name, [_change("tokens", tokens, _DAY_S, time.time())])


def _change(name: str, amount: int, window_s: int, now: float) -> Change:
    return Change(name, int(now // window_s), amount, max(2 * window_s, _MIN_LIFE_S))

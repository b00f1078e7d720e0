"""Counts of a client's requests and tokens: in this process always, and in Redis when there is one."""

from functools import partial
from typing import Any

from cachetools import TTLCache

from gateway.store.redis import RedisLink

_KEEP_S = 2 * 86_400
_MAX_COUNTS = 100_000

# One script, so that a count never exists without an expiry, and a request waits for Redis once.
_ADD = """
local totals = {}
for at, key in ipairs(KEYS) do
  totals[at] = redis.call('INCRBY', key, ARGV[2 * at - 1])
  redis.call('EXPIRE', key, ARGV[2 * at])
end
return totals
"""

Change = tuple[str, int, int]
"""A count's name, the amount to add, and the seconds for which the count is needed."""


class Counters:
    """While Redis is away each process goes on from the last totals that it saw."""

    def __init__(self, link: RedisLink | None) -> None:
        self._link = link
        self._local: TTLCache[tuple[str, str], int] = TTLCache(_MAX_COUNTS, _KEEP_S)

    async def add(self, owner: str, changes: list[Change]) -> list[int]:
        """Return the new totals."""
        totals = self._add_here(owner, changes)
        shared = await self._link.run(partial(self._add_shared, owner, changes)) if self._link else None
        return shared or totals

    def add_without_waiting(self, owner: str, changes: list[Change]) -> None:
        self._add_here(owner, changes)
        if self._link:
            self._link.send(partial(self._add_shared, owner, changes))

    async def _add_shared(self, owner: str, changes: list[Change], client: Any) -> list[int]:
        """Totals that come too late for their own request still serve the next."""
        totals: list[int] = await client.eval(*_arguments(owner, changes))
        self._local.update({(owner, name): total for (name, _, _), total in zip(changes, totals, strict=True)})
        return totals

    def _add_here(self, owner: str, changes: list[Change]) -> list[int]:
        for name, amount, _ in changes:
            self._local[owner, name] = self._local.get((owner, name), 0) + amount
        return [self._local[owner, name] for name, _, _ in changes]


def _arguments(owner: str, changes: list[Change]) -> list[object]:
    """The braces put one owner's keys in one slot of a cluster."""
    keys = [f"quorum:count:{{{owner}}}:{name}" for name, _, _ in changes]
    return [_ADD, len(keys), *keys, *(number for _, amount, keep_s in changes for number in (amount, keep_s))]

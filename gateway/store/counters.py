"""Counts of a client's requests and tokens: in this process always, and in Redis when there is one.

A process tells Redis its whole share of a count, and not the latest change. So a report can be lost, repeated or
overtaken, and the next one still makes the total right, even in a Redis that has restarted empty.
"""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from gateway.store.redis import Command, RedisLink

# It is one script, so that a count never exists without an expiry, and a request waits for Redis once.
# Each count has two keys, its total and its shares. The reply is what other processes have counted.
_REPORT = """
local others = {}
for at = 1, #KEYS / 2 do
  local total, shares = KEYS[2 * at - 1], KEYS[2 * at]
  local id, version, share, keep_s = unpack(ARGV, 4 * at - 3, 4 * at)
  local known_version, known = string.match(redis.call('HGET', shares, id) or '0 0', '(%S+) (%S+)')
  if tonumber(version) < tonumber(known_version) then
    version, share = known_version, known
  end
  redis.call('HSET', shares, id, version .. ' ' .. share)
  redis.call('EXPIRE', shares, keep_s)
  others[at] = redis.call('INCRBY', total, share - known) - share
  redis.call('EXPIRE', total, keep_s)
end
return others
"""


class Change(NamedTuple):
    name: str
    window: int
    """The number of the minute or day. A count starts again in each."""
    amount: int
    keep_s: int


@dataclass(slots=True)
class _Count:
    key: str
    keep_s: int
    id: str = field(default_factory=lambda: os.urandom(8).hex())
    share: int = 0
    others: int = 0
    version: int = 0
    reported: tuple[int, int] | None = None
    """The version that Redis has confirmed, and the link's number of outages at that time."""


class Counters:
    """While Redis is away each process goes on from the last totals that it saw, and reports its share afterwards."""

    def __init__(self, link: RedisLink | None) -> None:
        self._link = link
        self._counts: dict[tuple[str, str], _Count] = {}
        """Only the present window's counts are kept, so the number of client keys bounds the size."""
        if link:
            link.backlog = partial(self._unreported, link)

    async def add(self, owner: str, changes: list[Change]) -> list[int]:
        """Return the new totals."""
        counts = [self._add_here(owner, change) for change in changes]
        # Requests that arrive while this one waits must not count against it.
        shares = [count.share for count in counts]
        others = await self._link.run(_report(counts, self._link), writes=True) if self._link else None
        return [share + rest for share, rest in zip(shares, others or [count.others for count in counts], strict=True)]

    def add_without_waiting(self, owner: str, changes: list[Change]) -> None:
        counts = [self._add_here(owner, change) for change in changes]
        if self._link:
            self._link.send(_report(counts, self._link), writes=True)

    def _add_here(self, owner: str, change: Change) -> _Count:
        # The braces put one owner's keys in one slot of a cluster.
        key = f"{{{owner}}}:{change.name}:{change.window}"
        count = self._counts.get((owner, change.name))
        if count is None or count.key != key:
            count = self._counts[owner, change.name] = _Count(key, change.keep_s)
        count.share += change.amount
        count.version += 1
        return count

    def _unreported(self, link: RedisLink) -> Iterator[Command[list[int]]]:
        """Report each count that Redis has not confirmed. After an outage it may have lost any, so all are sent."""
        return (
            _report([count], link) for count in self._counts.values() if count.reported != (count.version, link.outages)
        )


def _report(counts: list[_Count], link: RedisLink) -> Command[list[int]]:
    keys = [f"quorum:{kind}:{count.key}" for count in counts for kind in ("count", "shares")]
    values = [value for count in counts for value in (count.id, count.version, count.share, count.keep_s)]
    stamps = [(count.version, link.outages) for count in counts]

    async def command(client: Any) -> list[int]:
        others: list[int] = await client.eval(_REPORT, len(keys), *keys, *values)
        # A reply that comes too late for its own request still serves the next.
        for count, rest, stamp in zip(counts, others, stamps, strict=True):
            count.others, count.reported = rest, stamp
        return others

    return command

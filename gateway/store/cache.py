"""The interface of the reply cache, and the implementation that keeps it in memory."""

import contextlib
from typing import Protocol

from cachetools import TLRUCache

_ENTRY_BYTES = 300


class Cache(Protocol):
    """A cache never raises or delays a request. When it is in trouble, it reports a miss."""

    async def get(self, key: str) -> bytes | None: ...

    async def set(self, key: str, value: bytes, ttl_s: float) -> None: ...


class MemoryCache:
    def __init__(self, max_bytes: int) -> None:
        self._entries: TLRUCache[str, tuple[bytes, float]] = TLRUCache(
            max_bytes, ttu=lambda _key, entry, now: now + entry[1], getsizeof=lambda entry: len(entry[0]) + _ENTRY_BYTES
        )

    async def get(self, key: str) -> bytes | None:
        entry = self._entries.get(key)
        return entry[0] if entry else None

    async def set(self, key: str, value: bytes, ttl_s: float) -> None:
        with contextlib.suppress(ValueError):  # The value is larger than the whole cache.
            self._entries[key] = (value, ttl_s)

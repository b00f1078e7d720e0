"""The cache's interface, and its in-memory form."""

from typing import Protocol

from cachetools import TLRUCache

_BYTES_PER_ENTRY = 300


class Cache(Protocol):
    """Never raises and never holds a request up: a cache in trouble just misses."""

    async def get(self, key: str) -> bytes | None: ...

    async def set(self, key: str, value: bytes, ttl_s: float) -> None: ...


class MemoryCache:
    def __init__(self, max_bytes: int) -> None:
        self._entries: TLRUCache[str, tuple[bytes, float]] = TLRUCache(
            max_bytes, ttu=lambda _key, entry, now: now + entry[1], getsizeof=_size
        )

    async def get(self, key: str) -> bytes | None:
        entry = self._entries.get(key)
        return entry[0] if entry else None

    async def set(self, key: str, value: bytes, ttl_s: float) -> None:
        if _size((value, ttl_s)) <= self._entries.maxsize:
            self._entries[key] = (value, ttl_s)


def _size(entry: tuple[bytes, float]) -> int:
    return len(entry[0]) + _BYTES_PER_ENTRY

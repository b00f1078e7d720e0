"""Remembers who an upstream has told to slow down, so that their requests are not multiplied meanwhile."""

import time

from cachetools import TLRUCache

from gateway.pipeline.exchange import Exchange
from gateway.wire.failures import Failure
from gateway.wire.headers import CREDENTIALS

_DEFAULT_WAIT_S = 2.0
_MAX_WAIT_S = 600.0
_MAX_ENTRIES = 10_000


class Backoff:
    def __init__(self) -> None:
        self._until: TLRUCache[int, float] = TLRUCache(_MAX_ENTRIES, ttu=lambda _key, until, _now: until)

    def note(self, exchange: Exchange, failure: Failure) -> None:
        if failure.is_overload:
            hint_s = failure.retry_after_s()
            wait_s = min(hint_s, _MAX_WAIT_S) if hint_s is not None and hint_s >= 0 else _DEFAULT_WAIT_S
            key = _key(exchange)
            self._until[key] = max(self._until.get(key, 0), time.monotonic() + wait_s)

    def wait_s(self, exchange: Exchange) -> float:
        """How much of the pause is left."""
        return max(0, self._until.get(_key(exchange), 0) - time.monotonic()) if self._until else 0


def _key(exchange: Exchange) -> int:
    """A provider limits each key and model by itself, so one caller's limit does not slow another."""
    upstream = exchange.upstream
    own_keys = () if upstream.settings.holds_key else (pair for pair in exchange.call.headers if pair[0] in CREDENTIALS)
    return hash((id(upstream), exchange.model, *own_keys))

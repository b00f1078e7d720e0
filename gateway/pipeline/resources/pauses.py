"""Pauses sampling for a caller whom an upstream has told to slow down, so that their requests are not multiplied."""

import logging
import time

from cachetools import TLRUCache

from gateway.pipeline.exchange import Account, ModelRequest
from gateway.recording.metrics import Metrics
from gateway.wire.codec import as_text
from gateway.wire.failures import Failure
from gateway.wire.headers import CREDENTIALS

log = logging.getLogger(__name__)

_DEFAULT_PAUSE_S = 2.0
_MAX_PAUSE_S = 5.0
"""Answers go unverified meanwhile. If the limit lasts, finding that out again costs one round of refused probes."""
_MAX_ENTRIES = 10_000
_CALLER_HEADERS = CREDENTIALS | {"openai-organization", "openai-project"}


class Pauses:
    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics
        self._until: TLRUCache[int, float] = TLRUCache(_MAX_ENTRIES, ttu=lambda _key, until, _now: until)

    @property
    def count(self) -> int:
        """How many callers are paused just now."""
        return len(self._until)

    def note(self, request: ModelRequest, account: Account, failure: Failure) -> None:
        """A pause is never made longer, so sampling is tried again even while some calls keep failing."""
        hint_s = failure.retry_after_s()
        pause_s = min(hint_s, _MAX_PAUSE_S) if hint_s is not None and hint_s >= 0 else _DEFAULT_PAUSE_S
        if failure.is_overload and pause_s and (key := _key(request, account)) not in self._until:
            self._until[key] = time.monotonic() + pause_s
            self._metrics.pauses(request.route.upstream.name).inc()
            facts = {"upstream": request.route.upstream.name, "client": account.client and account.client.name}
            log.warning("Sampling is paused for %.1f s after HTTP %d", pause_s, failure.status, extra={"facts": facts})

    def wait_s(self, request: ModelRequest, account: Account) -> float:
        """How much of the pause is left."""
        return max(0, self._until.get(_key(request, account), 0) - time.monotonic()) if self._until else 0


def _key(request: ModelRequest, account: Account) -> int:
    """A pause holds for one caller, model and tier, so that nobody can switch off another's verification."""
    route, tier = request.route, as_text(request.body.get("service_tier"))
    caller = (
        account.client and account.client.name,
        account.agent,
        *(it for it in route.headers if it[0] in _CALLER_HEADERS),
    )
    return hash((id(route.upstream), route.model, "" if tier in ("auto", "default") else tier, *caller))

"""Deletes the samples that a provider has stored and that the client was never given, off the client's clock."""

import asyncio
import logging
from urllib.parse import quote

from gateway.pipeline.exchange import Account, StoredSample
from gateway.pipeline.resources.background import Background
from gateway.recording.metrics import Metrics
from gateway.tasks import cancel_all
from gateway.upstream.base import UpstreamCall
from gateway.wire.failures import Failure
from gateway.wire.paths import Target
from gateway.wire.probes import probe_headers

log = logging.getLogger(__name__)

_WAITS_S = (0.5, 5, 30)
"""Before each attempt. A provider may store a sample only a moment after it has answered."""
_TIMEOUT_S = 10
_STRAGGLER_S = 30
_AT_ONCE = 16
_MAX_WAITING = 10_000


class Deletions:
    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics
        self._jobs = Background(_MAX_WAITING)
        self._turns = asyncio.Semaphore(_AT_ONCE)
        self._closing = asyncio.get_running_loop().create_future()
        self._logged: set[tuple[str, str]] = set()

    def start(self, account: Account) -> None:
        """Call it once the request has ended, however it ended."""
        if account.stragglers and self._jobs.has_room:
            self._jobs.start(self._after_stragglers(account))
            return
        for call in account.stragglers:
            call.cancel()
        for stored in account.stored.values():
            if self._jobs.has_room:
                self._jobs.start(self._delete(stored))
            else:
                self._give_up(stored, "too many deletions are waiting")

    async def aclose(self) -> None:
        self._closing.set_result(None)
        await self._jobs.aclose(grace_s=_TIMEOUT_S)

    async def _after_stragglers(self, account: Account) -> None:
        calls = asyncio.gather(*account.stragglers, return_exceptions=True)
        try:
            await asyncio.wait([calls, self._closing], timeout=_STRAGGLER_S, return_when=asyncio.FIRST_COMPLETED)
        finally:
            await cancel_all(account.stragglers)
        await asyncio.gather(*map(self._delete, account.stored.values()))

    async def _delete(self, stored: StoredSample) -> None:
        made, name = stored.route.target, quote(stored.id, safe="")
        target = Target(f"{made.path}/{name}", made.query, f"{made.rest}/{name}")
        call = UpstreamCall("DELETE", target, probe_headers(stored.route.headers), b"")
        for wait_s in _WAITS_S:
            await asyncio.wait([self._closing], timeout=wait_s)
            try:
                async with self._turns, asyncio.timeout(_TIMEOUT_S), stored.route.upstream.open(call):
                    self._metrics.deletions("deleted").inc()
                    return
            except TimeoutError:
                cause = "it did not answer"
            except Failure as failure:
                cause = failure.kind or f"it answered HTTP {failure.status}"
                if failure.is_final and not (failure.status == 404 and stored.is_certain):
                    break
        self._give_up(stored, cause)

    def _give_up(self, stored: StoredSample, cause: str) -> None:
        self._metrics.deletions("failed").inc()
        if (seen := (stored.route.upstream.name, cause)) not in self._logged:
            self._logged.add(seen)
            log.warning("A sample that was not served could not be deleted from %s: %s. This is logged once", *seen)

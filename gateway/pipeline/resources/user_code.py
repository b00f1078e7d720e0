"""Threads for a contract's verifiers and observers, which may be slow or never return."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from gateway.checks.base import NotRun
from gateway.checks.contracts.commitments import Results
from gateway.checks.contracts.observers import Observer, notify
from gateway.errors import ConfigError
from gateway.settings.expressions import entry_point

log = logging.getLogger(__name__)

T = TypeVar("T")

_VERIFIER_THREADS = 8
_MAX_UNOBSERVED = 1000
_FLUSH_S = 5


class VerifierPool:
    """Each policy has threads of its own, so a verifier that hangs stops no other policy."""

    def __init__(self) -> None:
        self._by_policy: defaultdict[str, tuple[ThreadPoolExecutor, asyncio.Semaphore]] = defaultdict(
            lambda: (ThreadPoolExecutor(_VERIFIER_THREADS, "verifier"), asyncio.Semaphore(_VERIFIER_THREADS))
        )

    async def run(self, job: Callable[[], T], policy: str, deadline: float) -> T:
        executor, free = self._by_policy[policy]
        try:
            async with asyncio.timeout_at(deadline):
                await free.acquire()
                future = asyncio.get_running_loop().run_in_executor(executor, job)
                # A job cannot be stopped, so it keeps its place until its thread is free.
                future.add_done_callback(lambda _: free.release())
                return await asyncio.shield(future)
        except TimeoutError as error:
            raise NotRun("The verifiers did not finish within checks.timeout_s.") from error

    async def aclose(self) -> None:
        for executor, _ in self._by_policy.values():
            executor.shutdown(wait=False)


class ObserverQueue:
    """Hands results to the observers in the settings, in order and off the client's clock."""

    def __init__(self, names: Sequence[str]) -> None:
        self._observers = list(map(_make, names))
        self._executor = ThreadPoolExecutor(1, "observer")
        self._waiting: set[asyncio.Future[None]] = set()

    def put(self, results: Results) -> None:
        if len(self._waiting) >= _MAX_UNOBSERVED:
            log.warning("The observers are %d results behind, so one is dropped", _MAX_UNOBSERVED)
        elif self._observers:
            future = asyncio.get_running_loop().run_in_executor(self._executor, notify, self._observers, results)
            self._waiting.add(future)
            future.add_done_callback(self._waiting.discard)

    async def aclose(self) -> None:
        if self._waiting:
            await asyncio.wait(self._waiting, timeout=_FLUSH_S)
        self._executor.shutdown(wait=False, cancel_futures=True)


def _make(name: str) -> Observer:
    try:
        observer: Observer = entry_point(name)()
    except Exception as error:
        raise ConfigError(f"observers: `{name}` could not be made: {error}") from error
    if not callable(getattr(observer, "observe", None)):
        raise ConfigError(f"observers: `{name}` has no method `observe`")
    return observer

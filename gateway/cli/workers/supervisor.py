"""Keeps the workers running, and passes signals and reloads on to them. It loads no models."""

import asyncio
import contextlib
import logging
import os
import signal
import time
from collections.abc import Callable
from pathlib import Path

from gateway.cli.serving import announce, reload
from gateway.cli.workers.channel import Start, Update
from gateway.cli.workers.dealer import Dealer
from gateway.cli.workers.process import Worker, spawn
from gateway.errors import QuorumError
from gateway.recording import worker_metrics
from gateway.settings.schema import Settings

log = logging.getLogger(__name__)

MAX_EARLY_ENDS = 5
_EARLY_S = 60
_PAUSE_S = 0.25


async def supervise(settings: Settings, read_again: Callable[[], Settings]) -> int:
    """Run the workers until a signal stops them, and return the exit code."""
    with worker_metrics.new_folder() as folder:
        async with contextlib.aclosing(Dealer(settings)) as dealer:
            await dealer.bind()
            return await _Supervisor(settings, dealer, folder).run(read_again)


class _Supervisor:
    def __init__(self, settings: Settings, dealer: Dealer, metrics_folder: Path) -> None:
        self._settings, self._dealer, self._metrics_folder = settings, dealer, metrics_folder
        self._environ = dict(os.environ)
        self._hop = ""
        self._workers: dict[int, Worker] = {}
        self._updating = asyncio.Lock()
        self._listening = self._interrupted = False
        self._stopping = asyncio.Event()
        self._failure: QuorumError | None = None

    async def run(self, read_again: Callable[[], Settings]) -> int:
        loop, hangup = asyncio.get_running_loop(), asyncio.Event()
        loop.add_signal_handler(signal.SIGTERM, self._stop, signal.SIGTERM)
        loop.add_signal_handler(signal.SIGINT, self._interrupt)
        loop.add_signal_handler(signal.SIGHUP, hangup.set)
        async with asyncio.TaskGroup() as tasks:
            for slot in range(self._settings.workers):
                tasks.create_task(self._keep_filled(slot))
            reloading = tasks.create_task(self._reload_on(hangup, read_again))
            await self._stopping.wait()
            reloading.cancel()
            await self._dealer.until_no_worker_listens()
            await self._dealer.aclose()
        if self._failure:
            raise self._failure
        return 130 if self._interrupted else 0

    async def _keep_filled(self, slot: int) -> None:
        early_ends = 0
        while not self._stopping.is_set():
            try:
                ending, served_s = await self._run_worker(slot)
            except QuorumError as error:
                if not self._listening:
                    self._fail(error)
                ending, served_s = f"could not start: {error}", 0
            finally:
                self._workers.pop(slot, None)
                worker_metrics.drop_gauges(self._metrics_folder, slot)
            early_ends = early_ends + 1 if served_s < _EARLY_S else 0
            if early_ends == MAX_EARLY_ENDS:
                story = f"{MAX_EARLY_ENDS} workers in a row each lasted under {_EARLY_S} s; the last one {ending}"
                self._fail(QuorumError(story))
            if not self._stopping.is_set():
                log.error("Replacing worker %d, which %s", slot, ending)
                await asyncio.sleep(_PAUSE_S * early_ends)

    async def _run_worker(self, slot: int) -> tuple[str, float]:
        """Run one worker until it ends. Return how it ended, and the seconds that it served."""
        async with spawn() as worker:
            self._workers[slot] = worker
            if self._stopping.is_set():
                worker.send_signal(signal.SIGKILL)
            hop = await worker.start(Start(self._settings, slot, self._metrics_folder))
            # All workers use the first one's `Via` name, so each knows a sibling's call as the gateway's own.
            self._hop = self._hop or hop
            async with self._updating:  # The settings may have changed while it started.
                await worker.update(Update(self._settings, self._hop, self._environ))
                worker.serving = True
            log.info("Worker %d started", slot, extra={"facts": {"pid": worker.process.pid}})
            self._listen_once_all_serve()
            started = time.monotonic()
            await self._dealer.supply(worker.line)
            return await worker.ending(), time.monotonic() - started

    def _listen_once_all_serve(self) -> None:
        serving = sum(worker.serving for worker in self._workers.values())
        if serving == self._settings.workers and not (self._listening or self._stopping.is_set()):
            announce(self._dealer.listen())
            self._listening = True

    async def _reload_on(self, hangup: asyncio.Event, read_again: Callable[[], Settings]) -> None:
        while await hangup.wait():
            hangup.clear()
            await reload(read_again, self._take)

    async def _take(self, fresh: Settings) -> None:
        async with self._updating:
            self._settings, self._environ = self._settings.reloaded(fresh), dict(os.environ)
            update = Update(self._settings, self._hop, self._environ)
            await asyncio.gather(*(worker.update(update) for worker in self._workers.values() if worker.serving))

    def _fail(self, error: QuorumError) -> None:
        if not self._stopping.is_set():
            self._failure = error
            self._stop(signal.SIGTERM)

    def _interrupt(self) -> None:
        self._stop(signal.SIGKILL if self._interrupted else signal.SIGINT)
        self._interrupted = True

    def _stop(self, number: int) -> None:
        for worker in self._workers.values():
            worker.send_signal(number if worker.serving and self._listening else signal.SIGKILL)
        if self._listening and not self._stopping.is_set():
            log.info("Draining")
        self._stopping.set()

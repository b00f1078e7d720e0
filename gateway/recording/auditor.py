"""Writes records in batches in the background, and keeps the store within its limits."""

import asyncio
import contextlib
import logging
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from gateway.errors import RequestError, StoreError
from gateway.models.interfaces import Models
from gateway.recording.metrics import Metrics
from gateway.recording.record_queue import RecordQueue, Waiting
from gateway.recording.records import Prepared, Record, SpotCheck, entry_of, spot_entry_of
from gateway.recording.runs import runs_of
from gateway.settings.schema import Settings
from gateway.store.audit import pruning, writing
from gateway.store.audit.database import WAIT_S, Database, RefusedError
from gateway.tasks import cancel_all

log = logging.getLogger(__name__)

T = TypeVar("T")

_GATHER_S = 0.25
_BYTES_BESIDE_TEXT = 8000
_PATIENCE_S = 3 * WAIT_S
_LOOK_EVERY_S = 1
_LOSS_SHOWN_S = 60
"""A lost store is made again at once, so `/health` shows the loss for this long, or no monitor would see it."""
_PRUNE_EVERY_S = 600
_READERS = 4
MAX_REFUSALS_A_MINUTE = 60


class Auditor:
    def __init__(self, database: Database, settings: Settings, models: Models, metrics: Metrics) -> None:
        self.settings = settings.audit
        self._database = database
        self._metrics = metrics
        self._models = {role: f"{info.name} {info.precision} {info.digest[:12]}" for role, info in models.info.items()}
        self._writer = ThreadPoolExecutor(1, "audit")
        self._readers = ThreadPoolExecutor(_READERS, "audit-reader")
        self._free = asyncio.Semaphore(_READERS)
        self._queue = RecordQueue()
        self._has_work, self._is_urgent, self._has_grown = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._next_round: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._is_failing = self._is_full = False
        self._unpruned = self._minute = 0
        self._refusals = Counter[str | None]()

    @property
    def is_up(self) -> bool:
        return not (self._is_failing or self._is_full) and time.monotonic() - self._database.lost_at > _LOSS_SHOWN_S

    def record(self, made: Record) -> Waiting | None:
        """Queue a record. Return None if it was dropped."""
        build = partial(entry_of, made, self.settings, self._models)
        return self._add(Waiting(made.id, made.labels.agent, _BYTES_BESIDE_TEXT + made.size, build))

    def record_refusal(self, made: Record) -> None:
        """No quota bounds the requests that are turned away, so keeping them all could push out other records."""
        if (minute := int(time.monotonic() // 60)) != self._minute:
            self._minute, self._refusals = minute, Counter()
        self._refusals[client := made.client.name if made.client else None] += 1
        if self._refusals[client] <= MAX_REFUSALS_A_MINUTE:
            self.record(made)
        else:
            self._metrics.audit_records("skipped").inc()

    def add_probing(self, made: Record) -> None:
        """Queue what mode `shadow` found, which is merged into the request's record if that is still there."""
        build = partial(entry_of, made, self.settings, self._models)
        self._add(Waiting(made.id, "", _BYTES_BESIDE_TEXT + made.size, build, "probing"))

    def add_spot_check(self, check: SpotCheck) -> None:
        """Queue a spot check, which is added to its record if that is still there."""
        build = partial(spot_entry_of, check)
        self._add(Waiting(check.record_id, "", _BYTES_BESIDE_TEXT + check.size, build, "spot_check"))

    def _add(self, record: Waiting) -> Waiting | None:
        if not self._queue.add(record):
            if not self._is_full:
                log.error("Records are being dropped, because too many are waiting for the audit store")
            self._is_full = True
            self._metrics.audit_records("dropped").inc()
            return None
        self._has_work.set()
        return record

    async def commit(self, made: Record) -> None:
        """Record the request and wait until that is safe, or raise and take the record back."""
        if record := self.record(made):
            self._is_urgent.set()
            try:
                await asyncio.wait([record.is_saved], timeout=_PATIENCE_S)
            finally:
                if not record.is_saved.done():  # The time is up, or the client has left.
                    self._queue.withdraw(record)
            if record.is_withdrawn:
                self._metrics.audit_records("dropped").inc()
            elif record.is_saved.result():
                return
        message = "The answer is withheld, because its record could not be written and audit.required is set."
        raise RequestError(503, "audit_unavailable", message, retry_after_s=WAIT_S)

    async def flush(self) -> None:
        """Wait for the records that are queued now, unless a write fails."""
        if self._queue:
            self._is_urgent.set()
            await asyncio.wait([self._next_round], timeout=_PATIENCE_S)

    async def delete(self, wanted: writing.Selection) -> int:
        """Delete stored records, and those that an outage holds in the queue, which would otherwise appear later."""
        held_up = [it for it in self._queue if it.kind == "record"] if self._is_failing else []
        waiting = [it for it in held_up if wanted.holds(it.id, it.agent) and not it.is_withdrawn]
        for record in waiting:
            self._queue.withdraw(record)
        await self.flush()
        return len(waiting) + await self.use(partial(writing.delete, wanted=wanted), patience_s=600)

    async def use(self, job: Callable[[Database], T], *, patience_s: float = 60) -> T:
        """Run a job on the store, off the event loop. Raises `StoreError`."""
        try:
            async with asyncio.timeout(patience_s):
                await self._free.acquire()
                future = asyncio.get_running_loop().run_in_executor(self._readers, job, self._database)
                future.add_done_callback(lambda _: self._free.release())
                return await asyncio.shield(future)
        except TimeoutError as error:
            raise StoreError(f"The audit store did not answer within {patience_s:g} s.") from error

    async def _keep_writing(self) -> None:
        while True:
            if await _is_set_within(self._has_work, _LOOK_EVERY_S):
                await _is_set_within(self._is_urgent, _GATHER_S)
            self._has_work.clear()
            self._is_urgent.clear()
            this_round, self._next_round = self._next_round, asyncio.get_running_loop().create_future()
            try:
                # In an outage this fails before any write, so that no record is blamed for the failure.
                if self._is_failing or self._database.is_sqlite:
                    await self._on_writer(_look_after)
                await self._write_what_waits()
                self._note(None)
                self._is_full = False
            except Exception as error:
                self._note(error)
            this_round.set_result(None)
            if self._is_failing:
                await asyncio.sleep(_GATHER_S)
            if self._queue:
                self._has_work.set()

    async def _write_what_waits(self) -> None:
        """Write as many records as are waiting now. Later ones are left to gather, so that batches stay large."""
        left = len(self._queue)
        while left > 0 and (batch := self._queue.next_batch()):
            withdrawn = {record for record in batch if record.is_withdrawn}
            try:
                self._unpruned += await self._on_writer(partial(_write, batch=batch, withdrawn=withdrawn))
            except Exception as error:
                is_outage = isinstance(error, StoreError) and not isinstance(error, RefusedError)
                if self._queue.failed(batch) or (len(batch) == 1 and not is_outage):
                    log.error("The record %s cannot be written, and is dropped. %s", batch[0].id, _cause(error))
                    self._metrics.audit_records("dropped").inc(not batch[0].is_withdrawn)
                    self._queue.remove(batch[0])
                    left -= 1
                elif is_outage:
                    raise
                continue
            left -= len(batch)
            self._queue.worked()
            self._note(None)
            for record in batch:
                if record in withdrawn or not record.is_withdrawn:  # One withdrawn during the write is undone later.
                    self._queue.remove(record, is_saved=not record.is_withdrawn)
            self._metrics.audit_records("written").inc(sum(it.kind == "record" and not it.is_withdrawn for it in batch))
            if self._unpruned > self.settings.max_bytes // 20:
                self._has_grown.set()

    async def _on_writer(self, job: Callable[[Database], T]) -> T:
        """A server that has frozen ends no statement by itself, so its silence counts as an outage."""
        loop = asyncio.get_running_loop()
        alarm = loop.call_later(_PATIENCE_S, self._note, StoreError("The audit store does not answer."))
        try:
            return await loop.run_in_executor(self._writer, job, self._database)
        finally:
            alarm.cancel()

    async def _keep_pruning(self) -> None:
        while True:
            self._unpruned = 0
            self._has_grown.clear()
            try:
                await self.use(partial(pruning.prune, settings=self.settings), patience_s=_PRUNE_EVERY_S)
            except Exception as error:
                log.warning("Old records could not be removed, which will be tried again. %s", _cause(error))
            await _is_set_within(self._has_grown, min(_PRUNE_EVERY_S, 86_400 * self.settings.retention_days))

    def _note(self, error: Exception | None) -> None:
        """An outage is logged at its start and its end."""
        if error and not self._is_failing:
            log.error("Records cannot be written, and wait in memory. %s", _cause(error))
        elif self._is_failing and not error:
            log.info("The audit store takes records again")
        self._is_failing = error is not None

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator["Auditor"]:
        try:
            try:
                await self.use(_look_after, patience_s=_PATIENCE_S)
            except StoreError as error:
                if self.settings.required:
                    raise
                self._note(error)
            tasks = [asyncio.create_task(self._keep_writing()), asyncio.create_task(self._keep_pruning())]
            try:
                yield self
            finally:
                self._is_urgent.set()
                if self._queue:
                    await asyncio.wait([record.is_saved for record in self._queue], timeout=_PATIENCE_S)
                await cancel_all(tasks)
                if lost := sum(not record.is_withdrawn for record in self._queue):
                    log.error("%d records are lost, because the audit store did not take them before the end", lost)
        finally:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(asyncio.to_thread(self._close), WAIT_S)

    def _close(self) -> None:
        self._database.is_closing = True
        for threads in (self._writer, self._readers):
            threads.shutdown(cancel_futures=True)
        self._database.close()


def _write(database: Database, batch: Sequence[Waiting], withdrawn: set[Waiting]) -> int:
    def prepared(kind: str, *, is_withdrawn: bool = False) -> list[Prepared]:
        chosen = (it.built for it in batch if it.kind == kind and (it in withdrawn) == is_withdrawn)
        return [it for it in chosen if isinstance(it, Prepared)]

    added = 0
    if taken_back := prepared("record", is_withdrawn=True):
        writing.withdraw(database, [it.entry for it in taken_back])
    if records := prepared("record"):
        turns = [(entry.row["id"], position) for entry, position in records if position]
        runs = runs_of(database, turns) if turns else {}
        for entry, _ in records:
            entry.row["run"] = runs.get(entry.row["id"])
        added += writing.add(database, [it.entry for it in records])
    if probings := prepared("probing"):
        added += writing.add_probings(database, [it.entry for it in probings])
    if checks := [it.built for it in batch if isinstance(it.built, writing.SpotEntry)]:
        added += writing.add_spot_checks(database, checks)
    return added


def _look_after(database: Database) -> None:
    """Connect, which also notices files that have gone, and finish a deletion that a reader held up."""
    with database.begin():
        pass
    if database.holds_deleted_text:
        database.erase()


def _cause(error: Exception) -> str:
    """Only a `StoreError` is quoted, because another error's text may hold part of a record."""
    return str(error) if isinstance(error, StoreError) else type(error).__name__


async def _is_set_within(event: asyncio.Event, seconds: float) -> bool:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()

"""Holds the records and their later additions that wait for the store, and picks which to try next. It does no I/O."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from propcache import cached_property

from gateway.recording.records import Prepared
from gateway.store.audit.writing import SpotEntry

MAX_WAITING_BYTES = 2**27
_MAX_BATCH = 2000
_MAX_BATCH_BYTES = 2**25
_MAX_LONE_FAILURES = 3


@dataclass(eq=False)
class Waiting:
    id: str
    agent: str
    size: int
    build: Callable[[], Prepared | SpotEntry]
    kind: Literal["record", "probing", "spot_check"] = "record"
    """A probing or a spot check has the id of its record."""
    is_saved: asyncio.Future[bool] = field(default_factory=lambda: asyncio.get_running_loop().create_future())
    """It gets its result when the record leaves the queue."""
    was_tried: bool = False
    """A record that was tried may be in the store, even if the write reported an error."""
    is_withdrawn: bool = False
    """A withdrawn record stays in the queue only until it has been removed from the store."""
    max_batch: int = _MAX_BATCH
    failed_after: set[int] = field(default_factory=set)
    """Each failure in a batch of its own adds the number of writes that had worked until then."""

    @cached_property
    def built(self) -> Prepared | SpotEntry:
        return self.build()


class RecordQueue:
    def __init__(self) -> None:
        self._waiting: dict[Waiting, None] = {}
        self._by_id: dict[str, list[Waiting]] = {}
        """What has one id is written in the order in which it came, however failed writes reorder the queue."""
        self._size = self._writes = 0

    def __iter__(self) -> Iterator[Waiting]:
        return iter(self._waiting)

    def __len__(self) -> int:
        return len(self._waiting)

    def add(self, record: Waiting) -> bool:
        """Return whether there was room."""
        if self._waiting and self._size + record.size > MAX_WAITING_BYTES:
            return False
        self._waiting[record] = None
        self._size += record.size
        self._by_id.setdefault(record.id, []).append(record)
        return True

    def remove(self, record: Waiting, *, is_saved: bool = False) -> None:
        del self._waiting[record]
        self._size -= record.size
        self._by_id[record.id].remove(record)
        if not self._by_id[record.id]:
            del self._by_id[record.id]
        record.is_saved.set_result(is_saved)

    def withdraw(self, record: Waiting) -> None:
        record.is_withdrawn = True
        if not record.was_tried:
            self.remove(record)

    def next_batch(self) -> list[Waiting]:
        batch: list[Waiting] = []
        size, most = 0, _MAX_BATCH
        for record in self._waiting:
            if record is not self._by_id[record.id][0]:
                continue
            size, most = size + record.size, min(most, record.max_batch)
            if batch and (len(batch) >= most or size > _MAX_BATCH_BYTES):
                break
            record.was_tried = True
            batch.append(record)
        return batch

    def worked(self) -> None:
        self._writes += 1

    def failed(self, batch: Sequence[Waiting]) -> bool:
        """Move these records to the back and shrink their batches, so that one bad record cannot hold up the rest.

        Return whether this is such a record: one that fails alone, time and again, while others are written.
        """
        for record in batch:
            record.max_batch = max(1, len(batch) // 8)
            self._waiting[record] = self._waiting.pop(record)
        if len(batch) == 1:
            batch[0].failed_after.add(self._writes)
        return len(batch) == 1 and len(batch[0].failed_after) >= _MAX_LONE_FAILURES

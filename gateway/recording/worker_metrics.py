"""Adds up metrics over workers. Each keeps its values in mapped files in one private folder, and reads them all."""

import contextlib
import fcntl
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Literal

from prometheus_client import CollectorRegistry, Counter, Gauge, Metric, ProcessCollector, multiprocess, values

from gateway.errors import ConfigError

_SAMPLE_EVERY_S = 1
_START_TIME = "process_start_time_seconds"


@contextlib.contextmanager
def new_folder() -> Iterator[Path]:
    try:
        folder = Path(tempfile.mkdtemp(prefix="quorum-metrics-"))
    except OSError as error:
        raise ConfigError(f"workers share their metrics in a temporary folder; set TMPDIR: {error.strerror}") from error
    with _holding(folder):
        yield folder


@contextlib.contextmanager
def join(folder: Path, slot: int) -> Iterator[Callable[[], Iterable[Metric]]]:
    """Share the metrics that this process makes from now on. Yields a function that reads the totals."""
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(folder)
    # Files go by slot, not by process id: a replacement counts on from its predecessor, and files do not pile up.
    values.ValueClass = values.MultiProcessValue(lambda: slot)  # type: ignore[no-untyped-call]
    registry = CollectorRegistry()
    multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    with _holding(folder), contextlib.closing(_ProcessFigures()) as figures:

        def totals() -> Iterable[Metric]:
            figures.sample()
            return registry.collect()

        yield totals


def drop_gauges(folder: Path, slot: int) -> None:
    for file in folder.glob(f"gauge_live*_{slot}.db"):
        file.unlink()


@contextlib.contextmanager
def _holding(folder: Path) -> Iterator[None]:
    """The last process to let go removes the folder, as the supervisor may be killed first.

    The lock also keeps systemd's cleaner of old temporary files away.
    """
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH)
        yield
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)
        with contextlib.suppress(BlockingIOError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(folder, ignore_errors=True)
        os.close(descriptor)


class _ProcessFigures:
    """Copies this worker's `process_*` figures into shared metrics, where its CPU time outlives it."""

    def __init__(self) -> None:
        self._own = ProcessCollector(registry=None)
        self._setters = {family.name: _setter(family) for family in self._own.collect() if family.name != _START_TIME}
        # Counters start with the supervisor, not with whichever worker is oldest.
        for family in ProcessCollector(pid=os.getppid, registry=None).collect():
            if family.name == _START_TIME:
                started = Gauge(family.name, family.documentation, registry=None, multiprocess_mode="livemax")
                started.set(family.samples[0].value)
        self._sampling, self._closed = threading.Lock(), threading.Event()
        self.sample()
        threading.Thread(target=self._keep_sampling, name="process-metrics", daemon=True).start()

    def sample(self) -> None:
        with self._sampling:
            for family in self._own.collect():
                if setter := self._setters.get(family.name):
                    setter(family.samples[0].value)

    def close(self) -> None:
        self._closed.set()

    def _keep_sampling(self) -> None:
        while not self._closed.wait(_SAMPLE_EVERY_S):
            self.sample()


def _setter(family: Metric) -> Callable[[float], None]:
    if family.type == "gauge":
        # Each worker has a limit of descriptors to itself, so a sum would hide the one that runs out.
        mode: Literal["livemax", "livesum"] = "livemax" if family.name.endswith("_fds") else "livesum"
        return Gauge(family.name, family.documentation, registry=None, multiprocess_mode=mode).set
    counter, counted = Counter(family.name, family.documentation, registry=None), 0.0

    def catch_up(total: float) -> None:
        nonlocal counted
        counter.inc(max(0, total - counted))
        counted = max(total, counted)

    return catch_up

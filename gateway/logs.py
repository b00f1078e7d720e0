"""Writes JSON logs from a thread, so that a slow reader never blocks the event loop."""

import contextlib
import json
import logging
import queue
import sys
import threading
from collections.abc import Iterator
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import TextIO

from gateway import redaction

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

_MAX_QUEUED_LINES = 10_000
_GATHER_S = 0.05
_WHOLE_WRITE_BYTES = 4096

_encode = json.JSONEncoder(default=str).encode


class JsonFormatter(logging.Formatter):
    """Adds the request's id and whatever the record has under `facts`."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            **({"request_id": current} if (current := request_id.get()) else {}),
            **getattr(record, "facts", {}),
        }
        if record.exc_info:
            # aiohttp's parse errors quote the offending line, which may be an Authorization header.
            ours = record.name.startswith("gateway")
            line["exception"] = self.formatException(record.exc_info) if ours else type(record.exc_info[1]).__name__
        written, redact = _encode(line), redaction.of_request.get()
        if redact.finds(written):  # A client chooses the path and the names of the agent and the model.
            return _encode({name: redact(it) if isinstance(it, str) else it for name, it in line.items()})
        return written


class _Writer(logging.Handler):
    """Lines are gathered for a moment, since waking the thread for each costs more than making the line."""

    def __init__(self) -> None:
        super().__init__()
        self._lines: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._write, args=(sys.stderr,), name="logs", daemon=True)
        self._thread.start()

    def emit(self, record: logging.LogRecord) -> None:
        if self._lines.qsize() < _MAX_QUEUED_LINES:
            try:
                self._lines.put(self.format(record) + "\n")
            except Exception:
                self.handleError(record)

    def close(self) -> None:
        self._closing.set()
        self._lines.put("")
        self._thread.join()
        super().close()

    def _write(self, stream: TextIO) -> None:
        while not (self._closing.is_set() and self._lines.empty()):
            text = self._lines.get()
            with contextlib.suppress(OSError, ValueError):  # A closed log is no reason to stop serving.
                # A pipe keeps a write whole only up to a size, and several workers may share this one.
                for _ in range(self._lines.qsize()):
                    line = self._lines.get()
                    if len(text) + len(line) > _WHOLE_WRITE_BYTES:
                        print(text, end="", file=stream, flush=True)
                        text = ""
                    text += line
                print(text, end="", file=stream, flush=True)
            self._closing.wait(_GATHER_S)


@contextlib.contextmanager
def json_logs(level: str) -> Iterator[None]:
    handler = _Writer()
    handler.setFormatter(JsonFormatter())
    logging.getLogger().addHandler(handler)
    # Libraries stay at warning: their debug lines show requests.
    logging.getLogger("gateway").setLevel(level.upper())
    try:
        yield
    finally:
        logging.getLogger().removeHandler(handler)
        handler.close()

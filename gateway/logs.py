"""JSON logs, written by a thread so that a slow reader never blocks the event loop."""

import contextlib
import json
import logging
import queue
import sys
from collections.abc import Iterator
from contextvars import ContextVar
from datetime import UTC, datetime
from logging.handlers import QueueHandler, QueueListener

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

_MAX_QUEUED_LINES = 10_000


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
        return json.dumps(line, default=str)


class _DroppingHandler(QueueHandler):
    def enqueue(self, record: logging.LogRecord) -> None:
        if isinstance(self.queue, queue.Queue) and self.queue.qsize() < _MAX_QUEUED_LINES:
            self.queue.put_nowait(record)


@contextlib.contextmanager
def json_logs(level: str) -> Iterator[None]:
    lines: queue.Queue[logging.LogRecord] = queue.Queue()
    handler = _DroppingHandler(lines)
    handler.setFormatter(JsonFormatter())
    listener = QueueListener(lines, logging.StreamHandler(sys.stderr))
    logging.getLogger().addHandler(handler)
    # Libraries stay at warning: their debug lines show requests.
    logging.getLogger("gateway").setLevel(level.upper())
    listener.start()
    try:
        yield
    finally:
        logging.getLogger().removeHandler(handler)
        listener.stop()

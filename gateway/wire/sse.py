"""Server-sent events."""

import re
from dataclasses import dataclass

CONTENT_TYPE = "text/event-stream"
KEEP_ALIVE = b": ping\n\n"

_LINE_END = re.compile(rb"\r\n|\r|\n")


@dataclass(frozen=True, slots=True)
class Event:
    """An event with data. `id:` lines are dropped, since a keep-alive after one breaks OpenAI's SDK."""

    data: bytes
    name: bytes = b""

    def encode(self) -> bytes:
        head = b"event: " + self.name + b"\n" if self.name else b""
        return head + b"data: " + self.data.replace(b"\n", b"\ndata: ") + b"\n\n"


class Parser:
    """Turns bytes into events, wherever the bytes were cut."""

    def __init__(self) -> None:
        self._line: list[bytes] = []
        self._after_cr = False
        self._data: list[bytes] = []
        self._name = b""

    def feed(self, chunk: bytes) -> list[Event]:
        if not chunk:
            return []
        *ended, rest = _LINE_END.split(chunk.removeprefix(b"\n") if self._after_cr else chunk)
        self._after_cr = chunk.endswith(b"\r")
        events = []
        for piece in ended:
            line = b"".join([*self._line, piece])
            self._line.clear()
            if event := self._take(line):
                events.append(event)
        self._line.append(rest)
        return events

    def close(self) -> list[Event]:
        """Return a last event that lacks its blank line."""
        return self.feed(b"\n\n\n")

    def _take(self, line: bytes) -> Event | None:
        if not line:
            event = Event(b"\n".join(self._data), self._name)
            self._data, self._name = [], b""
            return event if event.data else None
        field, _, value = line.partition(b":")
        if field == b"data":
            self._data.append(value.removeprefix(b" "))
        elif field == b"event":
            self._name = value.removeprefix(b" ")
        return None

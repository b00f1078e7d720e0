"""Spans, as the rest of the gateway sees them. Unless `otel.py` supplies real ones, they do nothing."""

import contextlib
from collections.abc import Iterator, Mapping
from contextvars import ContextVar

from gateway.wire.types import Headers

Attributes = Mapping[str, object]
"""A span's attributes must never hold a prompt, an answer or a key. A value of None is left out."""


class TraceSpan:
    recording = False

    def request(self, name: str, headers: Mapping[str, str]) -> "TraceSpan":
        """Start a request's span, in the trace that its headers name."""
        return self

    def child(self, name: str, *, outgoing: bool = False) -> "TraceSpan":
        return self

    def carried_by(self, headers: Headers) -> Headers:
        """Return the headers of a call that continues the trace from this span."""
        return headers

    def rename(self, name: str) -> None: ...

    def note(self, attributes: Attributes) -> None: ...

    def fail(self, kind: str) -> None: ...

    def end(self, error: BaseException | None = None) -> None: ...

    def as_current(self) -> contextlib.AbstractContextManager[object]:
        """Within the block, and in the tasks that it starts, this is the `current` span."""
        return _NOTHING if self is NO_SPAN else _made_current(self)


NO_SPAN = TraceSpan()
_NOTHING = contextlib.nullcontext()
_current = ContextVar("span", default=NO_SPAN)
current = _current.get


@contextlib.contextmanager
def _made_current(span: TraceSpan) -> Iterator[None]:
    token = _current.set(span)
    try:
        yield
    finally:
        _current.reset(token)


@contextlib.contextmanager
def step(name: str) -> Iterator[TraceSpan]:
    """Start a child of the current span, and make it the current one until the block ends."""
    span, error = current().child(name), None
    try:
        with span.as_current():
            yield span
    except BaseException as raised:
        error = raised
        raise
    finally:
        span.end(error)

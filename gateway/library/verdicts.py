"""Reads the gateway's report from whatever the `openai` package gave."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote

from gateway.wire import codec, sse
from gateway.wire.report import Report
from gateway.wire.types import Json

_FIGURES = ("score", "contradiction", "variance", "risk")


def read_verdict(source: object) -> Report | None:
    """Find the report in a response, a raw response, a stream, its chunks or an error. Return None if there is none."""
    found = next(filter(None, _reports(source)), None)
    return Report.from_json(found) if found else None


def _reports(source: Any) -> Iterator[Json | None]:
    """Yield each copy of the report that the source holds, the most complete one first."""
    if isinstance(source, list | tuple):
        for item in reversed(source):
            yield from _reports(item)
    elif isinstance(source, Mapping):
        yield codec.as_object(source.get("reliability"))
    else:
        yield codec.as_object(getattr(source, "reliability", None))
        if hasattr(source, "headers") and hasattr(source, "status_code") and hasattr(source, "is_stream_consumed"):
            yield from _in_http(source)
        for name in ("body", "http_response", "response", "_response", "chunk"):
            if (inner := getattr(source, name, None)) is not None:
                yield from _reports(inner)


def _in_http(response: Any) -> Iterator[Json | None]:
    # The caller can still iterate a stream that is read here. An async or begun one raises, so its headers are used.
    with contextlib.suppress(RuntimeError, ValueError):
        body = response.read()
        parser = sse.Parser()
        is_stream = response.headers.get("content-type", "").startswith(sse.CONTENT_TYPE)
        for data in [event.data for event in (*parser.feed(body), *parser.close())] if is_stream else [body]:
            if b'"reliability"' in data:
                yield from _reports(codec.load_object(data))
    prefix = "x-reliability-"
    sent = {name.removeprefix(prefix): value for name, value in response.headers.items() if name.startswith(prefix)}
    if "verdict" in sent:
        model = unquote(sent.get("answered-by", "")) or None
        escalation = {"cause": sent["escalation"], "model": model} if "escalation" in sent else None
        figures = {name: float(sent[name]) for name in _FIGURES if name in sent}
        yield {**sent, **figures, "answered_by": model, "escalation": escalation, "usage": {"cost_usd": None}}

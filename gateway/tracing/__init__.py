"""Exports traces when OpenTelemetry's own environment variables ask for them."""

import asyncio
import contextlib
import logging
import os
from collections.abc import AsyncIterator, Callable

from gateway.tracing.spans import NO_SPAN, TraceSpan, current, step

__all__ = ["NO_SPAN", "TraceSpan", "current", "open_tracing", "step"]

log = logging.getLogger(__name__)

_SWITCHES = ("OTEL_TRACES_EXPORTER", "OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")


@contextlib.asynccontextmanager
async def open_tracing() -> AsyncIterator[TraceSpan]:
    """Yield the parent of all requests' spans. Leaving the block sends the spans that are still waiting."""
    disabled = os.environ.get("OTEL_SDK_DISABLED", "").strip().lower() == "true"
    named = [name for name in _SWITCHES if os.environ.get(name)]
    if disabled or not named or os.environ.get("OTEL_TRACES_EXPORTER", "").strip().lower() == "none":
        yield NO_SPAN
        return
    root, close = await asyncio.to_thread(_start, named[0])
    try:
        yield root
    finally:
        await asyncio.to_thread(close)


def _start(switch: str) -> tuple[TraceSpan, Callable[[], object]]:
    try:
        from gateway.tracing.otel import start

        return start()
    except ModuleNotFoundError:
        # This is only a warning, because platforms set these variables for every program that they run.
        log.warning("%s is set, but nothing is traced: pip install 'quorum-gateway[otel]'", switch)
        return NO_SPAN, tuple

"""Makes real spans with OpenTelemetry's SDK, which reads the `OTEL_*` variables itself. It needs the extra `otel`."""

import asyncio
import os
from collections.abc import Callable, Mapping
from importlib.metadata import entry_points

from opentelemetry import propagate, trace
from opentelemetry.context import Context
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter

from gateway._version import __version__
from gateway.errors import ConfigError
from gateway.redaction import redact
from gateway.tracing.spans import Attributes, TraceSpan
from gateway.wire.failures import Failure
from gateway.wire.types import Headers

_OTLP_EXPORTERS = {"http/protobuf": "otlp_proto_http", "grpc": "otlp_proto_grpc"}
_MAX_TEXT_CHARS = 256


def start() -> tuple[TraceSpan, Callable[[], object]]:
    """Return the parent of all requests' spans, and a function that flushes and stops. No global provider is set."""
    ours = Resource.create({"service.name": "quorum", "service.version": __version__})
    provider = TracerProvider(resource=ours.merge(OTELResourceDetector().detect()), shutdown_on_exit=False)
    for name in (os.environ.get("OTEL_TRACES_EXPORTER") or "otlp").lower().split(","):
        provider.add_span_processor(BatchSpanProcessor(_exporter(name.strip())))
    return _OtelSpan(provider.get_tracer("quorum", __version__), trace.INVALID_SPAN, Context()), provider.shutdown


def _exporter(name: str) -> SpanExporter:
    if name == "otlp":
        protocol = os.environ.get("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL") or os.environ.get("OTEL_EXPORTER_OTLP_PROTOCOL")
        name = _OTLP_EXPORTERS.get((protocol or "http/protobuf").strip().lower(), "")
        if not name:
            raise ConfigError(f"the OTLP protocol should be {' or '.join(_OTLP_EXPORTERS)}; got {protocol!r}")
    installed = entry_points(group="opentelemetry_traces_exporter")
    if name in installed.names:
        exporter: SpanExporter = installed[name].load()()
        return exporter
    if name in _OTLP_EXPORTERS.values():
        raise ModuleNotFoundError(name)
    raise ConfigError(f"OTEL_TRACES_EXPORTER names {name!r}; those installed are {', '.join(sorted(installed.names))}")


class _OtelSpan(TraceSpan):
    def __init__(self, tracer: trace.Tracer, span: trace.Span, parent: Context) -> None:
        self._tracer = tracer
        self._span = span
        self._context = trace.set_span_in_context(span, parent)
        self.recording = span.is_recording()

    def request(self, name: str, headers: Mapping[str, str]) -> TraceSpan:
        return self._start(name, trace.SpanKind.SERVER, propagate.extract(headers, Context()))

    def child(self, name: str, *, outgoing: bool = False) -> TraceSpan:
        return self._start(name, trace.SpanKind.CLIENT if outgoing else trace.SpanKind.INTERNAL, self._context)

    def carried_by(self, headers: Headers) -> Headers:
        added: dict[str, str] = {}
        propagate.inject(added, self._context)
        return [*(header for header in headers if header[0] not in added), *added.items()]

    def rename(self, name: str) -> None:
        self._span.update_name(name)

    def note(self, attributes: Attributes) -> None:
        for name, value in attributes.items():
            if isinstance(value, str):
                self._span.set_attribute(name, _exportable(value))
            elif isinstance(value, int | float):
                self._span.set_attribute(name, value)

    def fail(self, kind: str) -> None:
        self._span.set_attribute("error.type", kind)
        self._span.set_status(trace.StatusCode.ERROR)

    def end(self, error: BaseException | None = None) -> None:
        """An error's text is left out, since it may quote a prompt."""
        if isinstance(error, asyncio.CancelledError | GeneratorExit):
            self._span.set_attribute("quorum.cancelled", True)
        elif isinstance(error, Failure):
            self.fail(error.kind or str(error.status))
        elif error:
            self.fail(type(error).__name__)
        self._span.end()

    def _start(self, name: str, kind: trace.SpanKind, parent: Context) -> TraceSpan:
        return _OtelSpan(self._tracer, self._tracer.start_span(_exportable(name), parent, kind), parent)


def _exportable(text: str) -> str:
    # A lone surrogate cannot be encoded, and would make the exporter drop its whole batch of spans.
    return redact(text)[:_MAX_TEXT_CHARS].encode(errors="replace").decode()

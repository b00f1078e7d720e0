"""Where a contract's results go. The built-in observers record names and statuses, never a reason or any text."""

import logging
import re
import threading
from collections.abc import Iterable
from typing import Protocol
from weakref import WeakKeyDictionary

from prometheus_client import REGISTRY, CollectorRegistry, Counter

from gateway.checks.contracts.commitments import Results
from gateway.errors import ConfigError

log = logging.getLogger(__name__)

_counters: WeakKeyDictionary[CollectorRegistry, Counter] = WeakKeyDictionary()
_registering = threading.Lock()


class Observer(Protocol):
    def observe(self, results: Results) -> None:
        """Take the results of holding one record to a contract."""


def notify(observers: Iterable[Observer], results: Results) -> None:
    """An observer that fails changes no result."""
    for observer in observers:
        try:
            observer.observe(results)
        except Exception as error:
            log.warning("The observer %s raised %s", type(observer).__name__, type(error).__name__)


class PrometheusObserver:
    def __init__(self, registry: CollectorRegistry = REGISTRY) -> None:
        with _registering:
            if registry not in _counters:
                meaning, labels = "Results of contracts' commitments.", ("contract", "commitment", "status")
                _counters[registry] = Counter("quorum_commitments", meaning, labels, registry=registry)
            self._counter = _counters[registry]

    def observe(self, results: Results) -> None:
        for result in results:
            self._counter.labels(results.contract, result.commitment, result.status).inc()


def span_attributes(results: Results) -> dict[str, str]:
    statuses = {f"quorum.commitment.{result.commitment}": result.status for result in results}
    return {"quorum.contract": results.contract, **statuses}


class OpenTelemetryObserver:
    """Adds a span to the application's current trace."""

    def __init__(self) -> None:
        try:
            from opentelemetry import trace
        except ImportError as error:
            raise ConfigError("this observer needs the extra `otel`: pip install 'quorum-gateway[otel]'") from error
        self._tracer = trace.get_tracer("quorum")

    def observe(self, results: Results) -> None:
        self._tracer.start_span("check contract", attributes=span_attributes(results)).end()


class DatadogObserver:
    """Submits an evaluation for each commitment to LLM Observability, which the `DD_*` variables set up."""

    def __init__(self) -> None:
        try:
            from ddtrace.llmobs import LLMObs
        except ImportError as error:
            message = "this observer needs the extra `datadog`: pip install 'quorum-gateway[datadog]'"
            raise ConfigError(message) from error
        if not LLMObs.enabled:
            LLMObs.enable(integrations_enabled=False)
        self._service = LLMObs

    def observe(self, results: Results) -> None:
        with self._service.task(name=f"contract {results.contract}") as span:
            joined = self._service.export_span(span)
        for result in results:
            label = re.sub(r"\W", "_", f"commitment_{result.commitment}", flags=re.ASCII)
            self._service.submit_evaluation(span=joined, label=label, metric_type="categorical", value=result.status)

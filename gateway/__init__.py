"""Quorum: an OpenAI-compatible gateway that tells an application whether to trust an LLM's answer."""

from importlib import import_module
from typing import TYPE_CHECKING

from gateway._version import __version__
from gateway.errors import QuorumError

if TYPE_CHECKING:
    from gateway.checks.contracts.commitments import Commitment
    from gateway.checks.contracts.observers import DatadogObserver, Observer, OpenTelemetryObserver, PrometheusObserver
    from gateway.library.check import acheck, check
    from gateway.library.contracts import Contract
    from gateway.library.contracts.execution import ContractViolation
    from gateway.library.documents import read_document
    from gateway.library.guard import Guard
    from gateway.library.guard.langgraph import LoopError, guard_node
    from gateway.library.verdicts import read_verdict
    from gateway.library.wrapping.layer import ReliabilityLayer
    from gateway.library.wrapping.results import ReliabilityResult, RunsFailed
    from gateway.pipeline.standalone.check import CheckResult
    from gateway.wire.report import Report

__all__ = [
    "CheckResult",
    "Commitment",
    "Contract",
    "ContractViolation",
    "DatadogObserver",
    "Guard",
    "LoopError",
    "Observer",
    "OpenTelemetryObserver",
    "PrometheusObserver",
    "QuorumError",
    "ReliabilityLayer",
    "ReliabilityResult",
    "Report",
    "RunsFailed",
    "__version__",
    "acheck",
    "check",
    "guard_node",
    "read_document",
    "read_verdict",
]

# Each is imported on first use, so that importing the package stays quick.
_HOMES = {
    "checks.contracts.commitments": ("Commitment",),
    "checks.contracts.observers": ("DatadogObserver", "Observer", "OpenTelemetryObserver", "PrometheusObserver"),
    "library.check": ("acheck", "check"),
    "library.contracts": ("Contract",),
    "library.contracts.execution": ("ContractViolation",),
    "library.documents": ("read_document",),
    "library.guard": ("Guard",),
    "library.guard.langgraph": ("LoopError", "guard_node"),
    "library.wrapping.layer": ("ReliabilityLayer",),
    "library.wrapping.results": ("ReliabilityResult", "RunsFailed"),
    "library.verdicts": ("read_verdict",),
    "pipeline.standalone.check": ("CheckResult",),
    "wire.report": ("Report",),
}


def __getattr__(name: str) -> object:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"gateway.{home}"), name)
    raise AttributeError(f"module 'gateway' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__

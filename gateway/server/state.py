"""The state of a running gateway. It lives on the application, so several gateways can run in one process."""

import asyncio
import os
from dataclasses import dataclass, field
from typing import Any

from aiohttp import web

from gateway.pipeline.shared import Shared
from gateway.redaction import Redactor
from gateway.settings.schema import Settings
from gateway.tracing import TraceSpan
from gateway.wire.paths import Target


@dataclass
class State:
    settings: Settings
    shared: Shared
    tracing: TraceSpan
    redactor: Redactor
    hop: str = field(default_factory=lambda: f"1.1 quorum-{os.urandom(6).hex()}")
    """The gateway adds this entry to `Via`, and so recognises a call of its own that comes back to it."""
    draining: bool = False
    in_flight: set[asyncio.Task[Any]] = field(default_factory=set)


STATE = web.AppKey("state", State)
REQUEST_ID = web.RequestKey("id", str)
ROUTE = web.RequestKey("route", str)
"""A handler sets this to name the span when the route's own pattern says too little."""
TARGET = web.RequestKey("target", Target)
"""It is set for the API's routes."""
FACTS = web.RequestKey("facts", dict[str, object])
"""A handler puts here whatever should be added to the request's log line and span."""

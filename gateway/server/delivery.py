"""Follows what the client of a verified route gets, so that its record is true also when the request fails."""

import time
from dataclasses import dataclass, field
from functools import partial

from aiohttp import web

from gateway.pipeline.exchange import Exchange
from gateway.pipeline.request import course
from gateway.pipeline.request.parsing import cache_control
from gateway.pipeline.request.record import record_failure
from gateway.recording.metrics import Labels
from gateway.recording.records import Record
from gateway.server import coding_agents
from gateway.server.edge import CLIENT_LEFT
from gateway.server.event_stream import EventStream
from gateway.server.state import FACTS, REQUEST_ID, STATE
from gateway.wire.apis.base import Api
from gateway.wire.failures import Failure


@dataclass
class Delivery:
    request: web.Request
    api: Api
    started: float = field(default_factory=time.perf_counter)
    is_admitted: bool = False
    exchange: Exchange | None = None
    stream: EventStream | None = None

    async def error_status(self, status: int, is_final: bool) -> int:
        if self.stream:
            await self.stream.aclose()  # A keep-alive that left while the record is written would make it a 200.
            if self.stream.response is not None or (is_final and coding_agents.is_codex(self.request)):
                return 200
        return coding_agents.final_status(self.request, status) if is_final else status

    async def failed(self, failure: Failure) -> None:
        """The error is sent even if its record cannot be written, since it holds no answer."""
        self._record(failure)
        auditor = self.request.app[STATE].shared.auditor
        if auditor and auditor.settings.required and self._is_known and failure.kind != "audit_unavailable":
            await auditor.flush()

    def broke_off(self) -> None:
        transport = self.request.transport
        if self.request.app[STATE].draining and transport and not transport.is_closing():
            code, cause = "gateway_stopped", "The gateway was stopped"
        else:
            code, cause = "client_left", "The client hung up, or stopped reading,"
        self._record(Failure.of(CLIENT_LEFT, code, f"{cause} before the reply was complete."))

    @property
    def _is_known(self) -> bool:
        """A caller without a valid key leaves no record, or anyone could fill the store."""
        return self.is_admitted or "client" in self.request[FACTS]

    def _record(self, failure: Failure) -> None:
        shared = self.request.app[STATE].shared
        if self.exchange:
            has_begun = self.stream and self.stream.response is not None
            record_failure(self.exchange, shared, failure, 200 if has_begun else failure.status)
        elif shared.auditor and self._is_known:
            shared.auditor.record_refusal(self._unread(failure))

    def _unread(self, failure: Failure) -> Record:
        """The record of a request that a quota turned away before its body was read, or that made no sense."""
        request, settings = self.request, self.request.app[STATE].settings
        client = next((key for key in settings.keys if key.name == request[FACTS].get("client")), None)
        policy = (client and client.policy) or "default"
        return Record(
            id=request[REQUEST_ID],
            labels=Labels(policy, "", request.headers.get("X-Reliability-Agent", "")),
            client=client,
            policy=settings.policies[policy],
            route=self.api.route,
            no_store="no-store" in cache_control(request.headers),
            delivered="error",
            status=failure.status,
            duration_s=time.perf_counter() - self.started,
            course=partial(course.of_failure, None, (), failure),
        )

"""Sends requests and keeps the tally."""

import asyncio
import io
from collections import Counter, defaultdict

import aiohttp

from benchmarks.soak.replies import WrongReply, check, is_stream

_MAX_IN_FLIGHT = 200
_PATIENCE_S = 30


class Client:
    def __init__(self, gateway):
        self.outcomes = defaultdict(Counter)
        self.seen = Counter()
        self.problems = []
        self._gateway = gateway
        self._slots = asyncio.Semaphore(_MAX_IN_FLIGHT)

    async def send(self, request):
        async with self._slots:
            try:
                outcome = await self._exchange(request)
            except (WrongReply, aiohttp.ClientError) as error:
                outcome = "WRONG"
                self.problems.append(f"{request.kind}: {error!r}\n  sent to {request.path}: {request.body[:500]}")
        self.outcomes[request.kind][outcome] += 1

    async def _exchange(self, request):
        headers = {"Authorization": f"Bearer {request.key}", "Content-Type": "application/json"}
        try:
            async with asyncio.timeout(request.leaves_after_s or _PATIENCE_S):
                reply = await self._gateway.send("POST", request.path, data=io.BytesIO(request.body), headers=headers)
        except TimeoutError:
            if request.leaves_after_s:
                return "left"
            raise WrongReply(f"none came in {_PATIENCE_S} s") from None
        try:
            outcome = check(request, reply)
        except WrongReply as error:
            raise WrongReply(f"{error}: {reply.status} {reply.raw[-500:]}") from error
        self.seen["cache hits"] += reply.headers.get("x-reliability-cache") == "hit"
        self.seen["blocks before the 200"] += outcome == "blocked" and not is_stream(reply)
        self.seen["blocks after the 200"] += outcome == "blocked" and is_stream(reply)
        self.seen["scorings shed"] += request.kind == "burst" and b'"overloaded"' in reply.raw
        return outcome

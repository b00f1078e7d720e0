"""The upstream: python -m benchmarks.speed.upstream PORT FOLDER

It shares the CPUs with what is measured, so it reads no more of a request than its length and its ticket.
A GET of / returns the number of calls so far. The samples of a replayed request are in a file in FOLDER, and a GET of
its number returns when they were written, on the monotonic clock, which the processes of a machine share.
"""

import asyncio
import json
import random
import re
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

import uvloop

from benchmarks.speed.workloads import REWORDED, TICKET
from tests.support.upstream import completion

MEDIAN_S, SIGMA = 0.2, 0.5
STALL_SHARE, STALL_S = 0.05, (2, 4)

_LENGTH = re.compile(rb"\r\ncontent-length: *(\d+)", re.I)
_TICKET_WITHIN = 2**16
_COMPLETION = json.dumps(completion("%b")).encode()


def _reply(body, status=b"200 OK"):
    return b"HTTP/1.1 %b\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%b" % (status, len(body), body)


_EQUAL = _reply(_COMPLETION % b"Order 000000000 ships on Friday.").replace(b"000000000", b"%b")


def _completion(text):
    return _reply(_COMPLETION % json.dumps(text)[1:-1].encode())


def _refusal(message):
    return _reply(json.dumps({"error": {"message": message}}).encode(), b"400 Bad Request")


def delay_s(draw):
    stall_s = draw.uniform(*STALL_S) if draw.random() < STALL_SHARE else 0
    return MEDIAN_S * draw.lognormvariate(0, SIGMA) + stall_s


class Upstream:
    def __init__(self, folder):
        self.calls = 0
        self.written = defaultdict(list)
        self._folder = folder
        self._probes = Counter()
        self._unsent = {}
        self._random = random.Random(0)

    def answer(self, transport, body_start):
        if not (ticket := TICKET.search(body_start)):
            transport.write(_refusal("The request has no ticket."))
            return
        self.calls += 1
        mode, number = ticket.groups()
        if mode == b"equal":
            transport.write(_EQUAL % number)
        elif mode == b"stalls":
            asyncio.get_running_loop().call_later(delay_s(self._random), _write_if_open, transport, _EQUAL % number)
        elif mode == b"replayed":
            # Probes drop the seed, which tells them from the client's own call whichever arrives first.
            self._replay(transport, number, is_probe=b'"seed":' not in body_start)
        else:
            transport.write(_completion(self._next_wording(mode, number)))

    def _replay(self, transport, number, *, is_probe):
        def write():
            if not transport.is_closing():
                # Read first: the write may wake the gateway, which could then reply before this process runs again.
                self.written[number].append(time.monotonic())
                transport.write(reply)

        samples, delays_s = json.loads((self._folder / f"{number.decode()}.json").read_bytes())
        self._probes[number] += is_probe
        position = self._probes[number] if is_probe else 0
        if position >= len(samples):
            transport.write(_refusal("The request's samples are used up."))
            return
        reply = _completion(samples[position])
        asyncio.get_running_loop().call_later(delays_s[position], write)

    def _next_wording(self, mode, number):
        unsent = self._unsent.pop((mode, number), None) or REWORDED[mode.decode()](int(number)).samples
        if unsent[1:]:
            self._unsent[mode, number] = unsent[1:]
        return unsent[0]


def _write_if_open(transport, data):
    if not transport.is_closing():
        transport.write(data)


class Connection(asyncio.Protocol):
    """One request at a time: none of the clients pipelines."""

    def __init__(self, upstream):
        self._upstream = upstream
        self._head = self._body_start = b""
        self._unread = 0

    def connection_made(self, transport):
        self._transport = transport

    def data_received(self, data):
        if not self._unread:
            head, ended, data = (self._head + data).partition(b"\r\n\r\n")
            self._head = b"" if ended else head
            if not ended:
                return
            if head.startswith(b"GET"):
                number = head.split()[1][1:]
                found = self._upstream.written[number] if number else self._upstream.calls
                self._transport.write(_reply(json.dumps(found).encode()))
                return
            length = _LENGTH.search(head)
            self._unread, self._body_start = int(length[1]) if length else len(data), b""
        self._body_start += data[: _TICKET_WITHIN - len(self._body_start)]
        self._unread -= len(data)
        if not self._unread:
            self._upstream.answer(self._transport, self._body_start)


async def listen(port, folder):
    upstream = Upstream(folder)
    return await asyncio.get_running_loop().create_server(lambda: Connection(upstream), "127.0.0.1", port, backlog=4096)


async def _serve(port, folder):
    await (await listen(port, folder)).serve_forever()


if __name__ == "__main__":
    uvloop.run(_serve(int(sys.argv[1]), Path(sys.argv[2])))

"""Accepts connections on the gateway's port, and deals them to the workers in turn.

A shared accept queue gives most connections to one worker. SO_REUSEPORT balances on Linux alone, lets a second gateway
join the port unnoticed, and resets what was queued for a worker that dies.
"""

import asyncio
import contextlib
import socket
from collections import deque
from collections.abc import Coroutine

from gateway.server.listening import BACKLOG, host_to_bind, naming_the_address, url_of
from gateway.settings.schema import Settings
from gateway.tasks import cancel_all

_MAX_UNCONFIRMED = 64
"""A worker that has this many connections yet to confirm is passed over."""
_RETRY_S = 0.005


class Dealer:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._listeners: list[socket.socket] = []
        self._tasks: set[asyncio.Task[None]] = set()
        self._lines: deque[tuple[socket.socket, deque[socket.socket]]] = deque()
        """Each worker's line, with the connections sent down it that the worker has yet to confirm."""
        self._no_lines = asyncio.Event()
        self._no_lines.set()

    async def bind(self) -> None:
        """Binding before the workers start finds a wrong address. Clients are refused until `listen` is called."""
        host, port = host_to_bind(self._settings), self._settings.port
        with naming_the_address(self._settings):
            server = await asyncio.get_running_loop().create_server(asyncio.Protocol, host, port, start_serving=False)
        with contextlib.closing(server):
            self._listeners = [listener.dup() for listener in server.sockets]

    def listen(self) -> str:
        """Start accepting connections, and return the gateway's URL."""
        for listener in self._listeners:
            with naming_the_address(self._settings):
                listener.listen(BACKLOG)
            self._start(self._accept(listener))
        return url_of(self._settings, (listener.getsockname() for listener in self._listeners))

    async def supply(self, line: socket.socket) -> None:
        """Give a worker its share until it closes its line; what it has not confirmed by then goes to the others."""
        unconfirmed: deque[socket.socket] = deque()
        line.setblocking(False)
        self._lines.append((line, unconfirmed))
        self._no_lines.clear()
        try:
            with contextlib.suppress(OSError):
                while confirmations := await asyncio.get_running_loop().sock_recv(line, _MAX_UNCONFIRMED):
                    for _ in confirmations:
                        unconfirmed.popleft().close()
        finally:
            self._lines.remove((line, unconfirmed))
            if not self._lines:
                self._no_lines.set()
        for connection in unconfirmed:
            self._start(self._deal(connection))

    async def until_no_worker_listens(self) -> None:
        await self._no_lines.wait()

    async def aclose(self) -> None:
        await cancel_all(self._tasks)
        for listener in self._listeners:
            listener.close()

    def _start(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _accept(self, listener: socket.socket) -> None:
        while True:
            try:
                connection, _ = await asyncio.get_running_loop().sock_accept(listener)
            except OSError:  # The client has left, or descriptors have run out for now.
                await asyncio.sleep(_RETRY_S)
            else:
                await self._deal(connection)

    async def _deal(self, connection: socket.socket) -> None:
        while not self._offer(connection):
            await asyncio.sleep(_RETRY_S)

    def _offer(self, connection: socket.socket) -> bool:
        for _ in range(len(self._lines)):
            line, unconfirmed = self._lines[0]
            self._lines.rotate(-1)
            if len(unconfirmed) < _MAX_UNCONFIRMED:
                with contextlib.suppress(OSError):
                    socket.send_fds(line, [b"c"], [connection.fileno()])
                    unconfirmed.append(connection)
                    return True
        return False

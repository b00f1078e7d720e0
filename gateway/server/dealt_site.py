"""A worker serves the connections that its supervisor accepts and passes to it over a socket, called the line."""

import asyncio
import contextlib
import socket

from aiohttp import web


class DealtSite(web.BaseSite):
    def __init__(self, runner: web.AppRunner, line: socket.socket) -> None:
        super().__init__(runner)
        self._line = line
        self._adopting: set[asyncio.Task[None]] = set()

    @property
    def name(self) -> str:
        return "worker"

    async def start(self) -> None:
        await super().start()
        self._line.setblocking(False)
        asyncio.get_running_loop().add_reader(self._line.fileno(), self._receive)

    async def stop(self) -> None:
        asyncio.get_running_loop().remove_reader(self._line.fileno())
        self._line.close()
        await super().stop()
        await asyncio.gather(*self._adopting)

    def _receive(self) -> None:
        with contextlib.suppress(BlockingIOError):
            with contextlib.suppress(ConnectionError):
                while (received := socket.recv_fds(self._line, 1, 1))[0]:
                    # Confirm the connection before reading it. Until then, it can be passed to another worker.
                    self._line.send(b"c")
                    for descriptor in received[1]:
                        task = asyncio.create_task(self._adopt(socket.socket(fileno=descriptor)))
                        self._adopting.add(task)
                        task.add_done_callback(self._adopting.discard)
            # The supervisor has gone, and a closed line is always readable.
            asyncio.get_running_loop().remove_reader(self._line.fileno())

    async def _adopt(self, connection: socket.socket) -> None:
        assert self._runner.server
        try:
            await asyncio.get_running_loop().connect_accepted_socket(self._runner.server, connection)
        except OSError:  # The client has left already.
            connection.close()

"""A worker process, as its supervisor sees it."""

import asyncio
import contextlib
import os
import signal
import socket
import sys
from collections.abc import AsyncIterator
from dataclasses import dataclass

from gateway.cli.workers.channel import Channel, Start, Update
from gateway.errors import QuorumError

_UPDATE_TIMEOUT_S = 30


@dataclass
class Worker:
    process: asyncio.subprocess.Process
    channel: Channel
    line: socket.socket
    """The socket over which the worker is handed clients' connections."""
    serving: bool = False

    async def start(self, start: Start) -> str:
        self.channel.send(start)
        try:
            answer: str | QuorumError = await self.channel.receive()
        except EOFError:
            raise QuorumError(f"a worker {await self.ending()} while it started") from None
        if isinstance(answer, QuorumError):
            raise answer
        return answer

    async def update(self, update: Update) -> None:
        self.channel.send(update)
        try:
            async with asyncio.timeout(_UPDATE_TIMEOUT_S):
                await self.channel.receive()
        except TimeoutError:
            self.send_signal(signal.SIGKILL)  # It would go on accepting a revoked key.
        except EOFError:
            pass  # Its replacement gets the settings in force.

    def send_signal(self, number: int) -> None:
        # `Process.send_signal` is avoided, since it may reap the process behind asyncio's back and lose the exit code.
        if self.process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.process.pid, number)

    async def ending(self) -> str:
        code = await self.process.wait()
        return f"was ended by signal {-code}" if code < 0 else f"exited with code {code}"


@contextlib.asynccontextmanager
async def spawn() -> AsyncIterator[Worker]:
    with contextlib.ExitStack() as stack:
        try:
            (control, far_control), (line, far_line) = socket.socketpair(), socket.socketpair()
            stack.enter_context(line)
            channel = stack.enter_context(contextlib.closing(await Channel.over(control)))
            with far_control, far_line:
                process = await _run(far_control.fileno(), far_line.fileno())
        except OSError as error:
            raise QuorumError(f"cannot start a worker: {error.strerror}") from error
        worker = Worker(process, channel, line)
        try:
            yield worker
        finally:
            worker.send_signal(signal.SIGKILL)
            await process.wait()


async def _run(*descriptors: int) -> asyncio.subprocess.Process:
    return await asyncio.create_subprocess_exec(
        # The worker imports what this process does, whatever the working folder holds.
        *(sys.executable, "-P", "-m", "gateway.cli.workers", *map(str, descriptors)),
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
        pass_fds=descriptors,
        stdin=asyncio.subprocess.PIPE,
        # Its own group is out of the terminal's reach, so one Ctrl-C does not arrive twice.
        process_group=0,
    )

"""Runs one worker. Its arguments are two sockets' descriptors: the control channel, and the line for connections."""

import asyncio
import contextlib
import os
import signal
import socket
import sys
import threading

from gateway.cli.serving import new_loop, tune_interpreter
from gateway.cli.workers.channel import Channel, Start, Update
from gateway.errors import QuorumError
from gateway.logs import json_logs
from gateway.pipeline.resources.local_models import open_models
from gateway.recording import worker_metrics
from gateway.recording.metrics import Metrics
from gateway.server.app import Server, open_runner
from gateway.server.dealt_site import DealtSite
from gateway.server.state import STATE, State
from gateway.tasks import cancel_all


async def _work(control: socket.socket, line: socket.socket) -> None:
    with contextlib.closing(await Channel.over(control)) as channel:
        start: Start = await channel.receive()
        with json_logs(start.settings.log_level):
            try:
                await _serve(start, channel, line)
            except QuorumError as error:
                channel.send(QuorumError(str(error)))


async def _serve(start: Start, channel: Channel, line: socket.socket) -> None:
    inherited = set(os.environ)
    with worker_metrics.join(start.metrics_folder, start.slot) as totals:
        models = open_models(start.settings, workers=start.settings.workers)
        async with open_runner(start.settings, models, Metrics(totals)) as runner:
            server = Server(runner.app[STATE], DealtSite(runner, line))
            await server.site.start()
            tune_interpreter()
            terminated = asyncio.Event()
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, terminated.set)
            channel.send(server.state.hop)
            following = asyncio.create_task(_follow(channel, server.state, inherited))
            try:
                await terminated.wait()
                await server.drain()
            finally:
                await cancel_all({following})


async def _follow(channel: Channel, state: State, given: set[str]) -> None:
    """Apply the supervisor's updates. `given` names the variables that it set; those of libraries are left alone."""
    with contextlib.suppress(EOFError):
        while True:
            update: Update = await channel.receive()
            state.settings, state.hop = update.settings, update.hop
            for name in given - update.environ.keys():
                os.environ.pop(name, None)
            os.environ.update(update.environ)
            given = set(update.environ)
            channel.send(None)


def _end_with_the_supervisor() -> None:
    """Standard input closes however the supervisor ends. A thread notices that even while the models are loading."""
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    # A shell starts a background job with SIGINT ignored, and the supervisor passes that signal on.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=_end_with_the_supervisor, daemon=True).start()
    with contextlib.suppress(KeyboardInterrupt, EOFError), asyncio.Runner(loop_factory=new_loop) as loop:
        loop.run(_work(*(socket.socket(fileno=int(number)) for number in sys.argv[1:])))

"""Run the gateway."""

import argparse
import asyncio
import logging
import signal
import sys
from collections.abc import Callable
from functools import partial

from gateway.cli.common import declare_settings, read_settings
from gateway.cli.serving import announce, new_loop, reload, tune_interpreter
from gateway.errors import ConfigError
from gateway.logs import json_logs
from gateway.models.interfaces import Models
from gateway.pipeline.resources.local_models import open_models
from gateway.settings.schema import Settings

log = logging.getLogger(__name__)


def declare(parser: argparse.ArgumentParser) -> None:
    declare_settings(parser)
    parser.add_argument("--upstream", metavar="URL", help="the one upstream, such as http://localhost:11434/v1")
    parser.add_argument("--escalate-to", metavar="MODEL", help="a stronger model, for requests whose samples differ")
    parser.add_argument("--host", help="'*' is every address, IPv4 and IPv6; default: 127.0.0.1")
    parser.add_argument("--port", help="default: 8400")
    parser.add_argument("--redis", metavar="URL", help="cache in Redis; default: in memory")
    parser.add_argument("--workers", metavar="N", help="processes that serve, at most one per core; default: 1")


def run(args: argparse.Namespace) -> int:
    settings, read_again = read_settings(args), partial(read_settings, args)
    with json_logs(settings.log_level):
        if settings.workers > 1:
            return _supervise(settings, read_again)
        models = open_models(settings)
        with asyncio.Runner(loop_factory=new_loop) as runner:
            runner.run(_serve(settings, models, read_again))
    return 0


def _supervise(settings: Settings, read_again: Callable[[], Settings]) -> int:
    if sys.platform == "win32":
        raise ConfigError(f"`workers` above 1 needs Linux or macOS; got {settings.workers}. Use 1, or a container")
    from gateway.cli.workers.supervisor import supervise

    return asyncio.run(supervise(settings, read_again))


async def _serve(settings: Settings, models: Models, read_again: Callable[[], Settings]) -> None:
    from gateway.server.app import run_server

    received: asyncio.Queue[int] = asyncio.Queue()
    if sys.platform != "win32":
        for number in (signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, received.put_nowait, number)
    async with run_server(settings, models) as server:
        tune_interpreter()
        announce(server.url)
        while await received.get() != signal.SIGTERM:
            await reload(read_again, server.reload)
        log.info("Draining")
        await server.drain()

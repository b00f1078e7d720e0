"""Run the gateway."""

import argparse
import asyncio
import logging
import signal
import sys
from collections.abc import Callable

from gateway.cli.common import declare_settings, open_models, read_settings
from gateway.errors import ConfigError
from gateway.logs import json_logs
from gateway.models.interfaces import Models
from gateway.settings.schema import Settings

log = logging.getLogger(__name__)


def declare(parser: argparse.ArgumentParser) -> None:
    declare_settings(parser)
    parser.add_argument("--upstream", metavar="URL", help="the one upstream, such as http://localhost:11434/v1")
    parser.add_argument("--host", help="default: 127.0.0.1")
    parser.add_argument("--port", help="default: 8400")
    parser.add_argument("--redis", metavar="URL", help="cache in Redis; default: in memory")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    settings = read_settings(args)
    with json_logs(settings.log_level):
        models = open_models(settings)
        with asyncio.Runner(loop_factory=_new_loop) as runner:
            runner.run(_serve(settings, models, lambda: read_settings(args)))
    return 0


def _new_loop() -> asyncio.AbstractEventLoop:
    if sys.platform == "win32":
        return asyncio.new_event_loop()
    import uvloop

    return uvloop.new_event_loop()


async def _serve(settings: Settings, models: Models, read_again: Callable[[], Settings]) -> None:
    from gateway.server.app import run_server

    received: asyncio.Queue[int] = asyncio.Queue()
    if sys.platform != "win32":
        for number in (signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, received.put_nowait, number)
    async with run_server(settings, models) as server:
        log.info("Ready: set OPENAI_BASE_URL=%s/v1", server.url, extra={"facts": {"url": server.url}})
        while await received.get() != signal.SIGTERM:
            try:
                server.reload(await asyncio.to_thread(read_again))
                log.info("Reloaded the policies and client keys")
            except ConfigError as error:
                log.error("Not reloaded, so the old settings stay: %s", error)
            except Exception as error:  # Its text may quote the file, and so a key.
                log.error("Not reloaded, so the old settings stay: %s while reading them", type(error).__name__)
        log.info("Draining")
        await server.drain()

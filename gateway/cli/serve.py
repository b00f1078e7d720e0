"""Run the gateway."""

import argparse
import asyncio
import contextlib
import logging
import signal
import sys

from gateway.cli.common import declare_settings, open_models, read_settings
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
            runner.run(_serve(settings, models))
    return 0


def _new_loop() -> asyncio.AbstractEventLoop:
    if sys.platform == "win32":
        return asyncio.new_event_loop()
    import uvloop

    return uvloop.new_event_loop()


async def _serve(settings: Settings, models: Models) -> None:
    from gateway.server.app import run_server

    stop = asyncio.Event()
    with contextlib.suppress(NotImplementedError):  # Windows has no signal handlers on the loop.
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
    async with run_server(settings, models) as server:
        log.info("Ready: set OPENAI_BASE_URL=%s/v1", server.url, extra={"facts": {"url": server.url}})
        await stop.wait()

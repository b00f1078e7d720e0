"""Send a request for each kind of answer through a real gateway, and print the samples, verdicts and evidence."""

import argparse
import asyncio
import os
import tempfile
from pathlib import Path

from gateway.cli.common import declare_settings, read_settings
from gateway.errors import ConfigError
from gateway.pipeline.resources.local_models import open_models


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--upstream", dest="live_url", metavar="URL", help="ask this API live; default: recorded samples"
    )
    parser.add_argument("--model", help="the model to ask at --upstream; the key is OPENAI_API_KEY, if it needs one")
    parser.add_argument("--serve", action="store_true", help="then open the dashboard, and serve it until Ctrl-C")
    parser.add_argument("--port", type=int, help="the port for --serve; default: a free one")
    declare_settings(parser)


def run(args: argparse.Namespace) -> int:
    from gateway.demo.show import Live, show

    if bool(args.live_url) != bool(args.model):
        raise ConfigError("--upstream and --model go together")
    if args.port is not None and not args.serve:
        raise ConfigError("--port needs --serve")
    settings = read_settings(args)
    live = Live(args.live_url, args.model, os.environ.get("OPENAI_API_KEY") or "none") if args.live_url else None
    with tempfile.TemporaryDirectory(prefix="quorum-demo-") as folder:
        asyncio.run(show(open_models(settings), live, Path(folder), serve=args.serve, port=args.port or 0))
    return 0

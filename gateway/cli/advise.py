"""Say for each application what enforcing would do and cost. With --config, score its stored samples again."""

import argparse
import asyncio
import contextlib
import json
import time

from gateway.cli.common import declare_settings, read_settings
from gateway.cli.report import moment
from gateway.errors import QuorumError
from gateway.pipeline.resources.local_models import open_models
from gateway.settings.calibration import without_calibration_files

_FILTERS = ("agent", "model", "policy")


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--since", type=moment, default="30d", metavar="TIME", help="an age or a UTC date (30d)")
    parser.add_argument("--until", type=moment, metavar="TIME", help="the same; records from then on are left out")
    for name in _FILTERS:
        parser.add_argument(f"--{name}", help=f"only this {name}'s records")
    parser.add_argument("--json", action="store_true", help="print the advice as JSON")
    declare_settings(parser)


def run(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from gateway.advice.applications import advise
    from gateway.advice.costs import Costs
    from gateway.advice.rescoring import Rescorer
    from gateway.advice.text import as_text
    from gateway.reports.source import open_records
    from gateway.store.audit.reading import Filter
    from gateway.upstream.prices import Prices

    if args.since >= (time.time() if args.until is None else args.until):
        raise QuorumError("the period is empty: --since is not before its end")
    with contextlib.nullcontext() if args.config else without_calibration_files():
        settings = read_settings(args)
    wanted = Filter(since=args.since, until=args.until, **{name: vars(args)[name] for name in _FILTERS})
    with open_records(settings.audit, wanted) as records, asyncio.Runner() as runner:
        costs = Costs(settings, Prices(settings.prices))
        rescorer = Rescorer(costs, open_models(settings), runner) if args.config else None
        advice = advise(tqdm(records, unit=" records", delay=2, leave=False, disable=None), costs, rescorer)
    if not advice["applications"]:
        raise QuorumError(
            "the audit store has no request that matches. Widen --since, drop a filter, or send traffic through the "
            "gateway first; `mode: shadow` changes no answer."
        )
    print(json.dumps(advice, indent=2) if args.json else as_text(advice))
    return 0

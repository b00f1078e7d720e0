"""Download and export the scoring models, into a folder that works offline."""

import argparse
from pathlib import Path

from gateway.cli.common import declare_settings, read_settings


def declare(parser: argparse.ArgumentParser) -> None:
    declare_settings(parser)
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: the setting models.dir")


def run(args: argparse.Namespace) -> int:
    from gateway.models.export import export_models

    chosen = read_settings(args).models
    for folder in export_models(**chosen.names, folder=args.out or chosen.dir):
        print(folder)
    return 0

"""Score runs that you already have: JSON Lines rows of {id, runs, prompt?, messages?, mode?}."""

import argparse
from pathlib import Path

from gateway.cli.common import declare_settings, read_settings
from gateway.cli.rows import map_rows
from gateway.pipeline.resources.local_models import open_models
from gateway.wire.types import Json


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="or - for standard input")
    declare_settings(parser)


def run(args: argparse.Namespace) -> int:
    from gateway.pipeline.standalone.score import read_score_request, score_runs

    settings = read_settings(args)
    models = open_models(settings)

    def score(row: Json) -> Json:
        request = read_score_request(row, settings.limits.max_score_chars)
        return score_runs(request, settings.policies["default"], models).model_dump()

    return 2 if map_rows(args.file, score) else 0

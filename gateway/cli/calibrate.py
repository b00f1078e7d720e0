"""Find the lowest score at which served answers are rarely wrong, from feedback or a labelled file."""

import argparse
import math
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from tqdm import tqdm

from gateway.calibration import wording
from gateway.calibration.labels import LabelSet
from gateway.calibration.risk import risk_table
from gateway.calibration.threshold import cuts_of, lowest_cut
from gateway.cli.common import declare_settings, read_settings, read_text
from gateway.cli.report import moment
from gateway.errors import QuorumError
from gateway.pipeline.resources.local_models import open_models
from gateway.reports.files import writing
from gateway.scoring import SCORER_VERSION
from gateway.settings.calibration import Calibration, without_calibration_files
from gateway.settings.schema import Settings
from gateway.wire import codec
from gateway.wire.types import Json

_FILTERS = ("since", "agent", "model", "policy")


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        nargs="?",
        type=Path,
        metavar="FILE",
        help="JSON Lines rows of {score, correct} or {runs, prompt?, correct}, or -; by default the audit store",
    )
    parser.add_argument(
        "--max-error", type=_share, default=0.05, metavar="SHARE", help="of served answers that may be wrong (0.05)"
    )
    parser.add_argument("--confidence", type=_share, default=0.95, metavar="SHARE", help="in the promise (0.95)")
    parser.add_argument("--out", type=Path, default="calibration.json", metavar="FILE", help="(calibration.json)")
    parser.add_argument(
        "--spot-checks", action="store_true", help="use the strong model's labels too; the promise then covers passes"
    )
    parser.add_argument("--since", type=moment, metavar="TIME", help="only records since an age (30d) or a UTC date")
    for name in _FILTERS[1:]:
        parser.add_argument(f"--{name}", help=f"only this {name}'s records")
    declare_settings(parser)


def _share(text: str) -> float:
    try:
        share = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        share = math.nan
    if not 1e-9 <= share < 1:
        raise argparse.ArgumentTypeError(f"it should be above 0 and below 1, such as 0.05 or 5%; got {text!r}")
    return share


def run(args: argparse.Namespace) -> int:
    if args.confidence < 0.5:
        raise QuorumError(f"--confidence should be at least 0.5, such as 0.95; got {args.confidence:g}")
    with without_calibration_files():
        settings = read_settings(args)
    found = _from_file(args, settings) if args.file else _from_store(args, settings)
    told = sys.stderr if str(args.out) == "-" else sys.stdout
    labels, target = found.labels, (args.max_error, args.confidence)
    print(*wording.about_labels(found), sep="\n", file=told, flush=True)
    for warning in wording.warnings_of(found):
        print(f"quorum: warning: {warning}", file=sys.stderr)
    cut = lowest_cut(cuts_of(labels), *target)
    if cut is None:
        print(f"quorum: {wording.why_not(labels, *target)} No file was written.", file=sys.stderr)
        return 1
    calibration = Calibration(
        format=1,
        scorer_version=SCORER_VERSION,
        threshold=cut.threshold,
        max_error=args.max_error,
        confidence=args.confidence,
        labels=len(labels),
        model_labels=found.model_labels if found.with_spot_checks else None,
        coverage=round(cut.served / len(labels), 4),
        risk=risk_table(labels),
    )
    with writing(args.out, mode=0o666, keep=(args.file, args.config, settings.audit.file)) as out:
        out.write(calibration.model_dump_json(indent=2, exclude_none=True).encode() + b"\n")
    print(*wording.about_promise(found, cut, *target), sep="\n", file=told)
    print(f"written    {args.out}; name it in a policy's `calibration`", file=told)
    return 0


def _from_store(args: argparse.Namespace, settings: Settings) -> LabelSet:
    from gateway.calibration.records import add_records
    from gateway.reports.source import open_records
    from gateway.store.audit.reading import Filter

    found = LabelSet(args.spot_checks)
    chosen = Filter(labelled=True, with_model_labels=args.spot_checks, **{name: vars(args)[name] for name in _FILTERS})
    with open_records(settings.audit, chosen) as records:
        add_records(found, records)
    return found


def _from_file(args: argparse.Namespace, settings: Settings) -> LabelSet:
    from gateway.calibration.records import add_records
    from gateway.calibration.rows import add_row, as_record
    from gateway.pipeline.standalone.score import ScoreResponse, read_score_request, score_runs

    if given := [name for name in _FILTERS if vars(args)[name] is not None]:
        raise QuorumError(f"--{given[0]} chooses among the audit store's records, so it cannot go with a file")
    found, policy = LabelSet(args.spot_checks), settings.policies["default"]
    models = cache(lambda: open_models(settings))

    def score(row: Json) -> ScoreResponse:
        return score_runs(read_score_request(row, settings.limits.max_score_chars), policy, models())

    def records() -> Iterator[Json]:
        """Yield the audit records among the rows, and add every other row to `found` directly."""
        lines = tqdm(read_text(args.file).split("\n"), unit=" rows", leave=False, delay=1, disable=None)
        for number, line in enumerate(lines, start=1):
            try:
                if line.strip() and (record := as_record(row := _parse(line))):
                    yield record
                elif line.strip():
                    add_row(found, row, score, policy.flag_below)
            except QuorumError as error:
                raise QuorumError(f"{args.file}, line {number}: {error}") from error

    add_records(found, records())
    return found


def _parse(line: str) -> Json:
    try:
        return codec.load_object(line.strip())
    except ValueError as error:
        raise QuorumError(f"the file should be JSON Lines, with one object on each line ({error}).") from error

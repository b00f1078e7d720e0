"""Write a compliance report from the audit store, as PDF, CSV or JSON Lines."""

import argparse
import sys
import time
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from gateway._version import __version__
from gateway.cli.common import declare_settings, read_settings
from gateway.errors import QuorumError
from gateway.reports.files import writing
from gateway.settings.audit import AuditSettings, read_time
from gateway.settings.calibration import without_calibration_files
from gateway.wire.types import Json

_FORMATS = ("pdf", "csv", "jsonl")
_FILTERS = ("agent", "model", "policy")
_DAY_S = 86_400
_SLACK_S = 3600
"""`--since 30d` is parsed a moment before the run begins, and must not count as older than 30 days of retention."""


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--since", type=moment, default="30d", metavar="TIME", help="an age or a UTC date (30d)")
    parser.add_argument("--until", type=moment, metavar="TIME", help="the same; records from then on are left out")
    for name in _FILTERS:
        parser.add_argument(f"--{name}", help=f"only this {name}'s records")
    parser.add_argument("--format", type=str.lower, choices=_FORMATS, help="by default the suffix of --out, else pdf")
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="by default quorum-report.pdf, or standard output for the others"
    )
    declare_settings(parser)


def moment(text: str) -> float:
    try:
        return read_time(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{error}; got {text!r}") from error


def run(args: argparse.Namespace) -> int:
    from gateway.reports.rows import write_csv, write_jsonl
    from gateway.reports.source import open_records
    from gateway.store.audit.reading import Filter

    began = time.time()
    kind = args.format or (args.out.suffix[1:].lower() if args.out else "pdf")
    if kind not in _FORMATS:
        raise QuorumError(f"{args.out} does not end in .pdf, .csv or .jsonl, so give --format")
    if args.since >= (began if args.until is None else args.until):
        raise QuorumError(f"the period is empty: --since ({_in_utc(args.since)}) is not before its end")
    file = args.out or Path("quorum-report.pdf" if kind == "pdf" else "-")
    with without_calibration_files():
        audit = read_settings(args).audit
    wanted = Filter(since=args.since, until=args.until, **{name: vars(args)[name] for name in _FILTERS})
    with open_records(audit, wanted) as records, writing(file, mode=0o600, keep=(audit.file, args.config)) as out:
        if kind == "pdf":
            count = _write_pdf(records, out, args, audit)
        else:
            count = (write_csv if kind == "csv" else write_jsonl)(records, out)
    if began - args.since > audit.retention_days * _DAY_S + _SLACK_S:
        kept = f"audit.retention_days is {audit.retention_days:g}"
        print(f"quorum: warning: {kept}, so the period's earlier records may be gone", file=sys.stderr)
    where = "" if str(file) == "-" else f" in {file}"
    print(f"quorum: {count:,} {'record' if count == 1 else 'records'}{where}", file=sys.stderr)
    return 0


def _write_pdf(records: Iterable[Json], out: BinaryIO, args: argparse.Namespace, audit: AuditSettings) -> int:
    from gateway.reports.summary import Summary

    try:
        from gateway.reports.pdf import render
    except ImportError as error:
        raise QuorumError("a PDF needs the extra `pdf`: pip install 'quorum-gateway[pdf]'") from error

    now = time.time()
    scope = {
        "Period": f"{_in_utc(args.since)} to {_in_utc(min(now, args.until or now))}",
        **{name.title(): value for name in _FILTERS if (value := getattr(args, name)) is not None},
        "Retention": f"{audit.retention_days:g} days, and at most {audit.max_bytes / 2**20:,.0f} MiB, labels apart",
        "Written": f"{_in_utc(now)}, by Quorum {__version__}",
    }
    summary = Summary(records)
    pdf, missing = render(summary, scope)
    out.write(pdf)
    if missing:
        advice = f"Install these fonts (Debian's package in brackets): {', '.join(missing)}"
        print(f"quorum: warning: characters with no font appear as code points. {advice}", file=sys.stderr)
    return summary.count


def _in_utc(seconds: float) -> str:
    return f"{datetime.fromtimestamp(min(seconds, 2**37), UTC):%Y-%m-%d %H:%M:%S} UTC"

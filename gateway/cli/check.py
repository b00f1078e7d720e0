"""Check a text against a context, or have a model judge its claims."""

import argparse
import json
import sys
from pathlib import Path

from gateway.cli.common import declare_settings, read_settings, read_text
from gateway.cli.rows import map_rows
from gateway.settings.checks import ClaimOptions
from gateway.wire.types import Json


def declare(parser: argparse.ArgumentParser) -> None:
    given = parser.add_mutually_exclusive_group(required=True)
    given.add_argument("text", nargs="?", metavar="TEXT", help="or - for standard input")
    given.add_argument("--batch", type=Path, metavar="FILE", help="JSON Lines rows of {id, text, context?, prompt?}")
    parser.add_argument(
        "--context", type=Path, metavar="FILE", action="append", help="text, CSV, PDF, XLSX or Word; may be repeated"
    )
    parser.add_argument("--prompt", help="the question that the text answers")
    parser.add_argument("--model", help="an LLM judge")
    parser.add_argument("--upstream", metavar="URL", help="the judge's base URL")
    for name, field in ClaimOptions.model_fields.items():
        kind: Json = {"action": argparse.BooleanOptionalAction} if field.annotation is bool else {"metavar": "VALUE"}
        parser.add_argument(f"--{name.replace('_', '-')}", help=f"{field.description} ({field.default})", **kind)
    declare_settings(parser)


def run(args: argparse.Namespace) -> int:
    from gateway.library.check import check_with
    from gateway.library.documents import read_document
    from gateway.library.runtime import run_sync

    settings = read_settings(args)
    shared = {name: getattr(args, name) for name in ("prompt", "model", *ClaimOptions.model_fields)}
    shared["context"] = args.context and [
        (read_text if str(file) == "-" else read_document)(file) for file in args.context
    ]
    verdicts = []

    def check(row: Json) -> Json:
        own = {name: value for name, value in row.items() if value is not None}
        result = run_sync(check_with(settings, shared | own))
        verdicts.append("flag" if result.flagged_claims else result.verdict)
        return result.model_dump()

    if args.batch:
        verdicts += ["unverified"] * map_rows(args.batch, check, progress=True)
        counts = (f"{verdicts.count(verdict)} {verdict}" for verdict in ("pass", "flag", "unverified"))
        print(f"quorum: {', '.join(counts)}", file=sys.stderr)
    else:
        written = check({"text": read_text(Path("-")) if args.text == "-" else args.text})
        print(json.dumps(written, indent=2))
        if written["error"]:
            print(f"quorum: {written['error']}", file=sys.stderr)
    return 1 if "flag" in verdicts else 2 if "unverified" in verdicts or not verdicts else 0

"""Run consistency evals: each case several times, failing if the outputs differ too much."""

import argparse
import contextlib
import json
import sys
from pathlib import Path

from gateway.cli.common import declare_settings, read_settings
from gateway.errors import ConfigError

_FORMATS = {"json": "JSON", "junit": "JUnit XML", "html": "HTML with plots"}
_STDOUT = Path("-")


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="TOML files or folders (.agentci/evals)")
    for name, meaning in _FORMATS.items():
        parser.add_argument(f"--{name}", type=Path, metavar="FILE", help=f"write {meaning}; - is standard output")
    parser.add_argument(
        "--baseline",
        nargs="?",
        type=Path,
        const=True,
        default=False,
        metavar="FILE",
        help="fail on a regression from this --json result, or from the last passing run",
    )
    parser.add_argument("--history", type=Path, metavar="FOLDER", help="where results are kept (the data folder)")
    parser.add_argument("--concurrency", type=int, default=4, metavar="N", help="runs at once (4)")
    parser.add_argument("--timeout", type=float, default=120, metavar="SECONDS", help="for each run (120)")
    parser.add_argument("--upstream", metavar="URL", help="the base URL for agents that are a model")
    declare_settings(parser)


def run(args: argparse.Namespace) -> int:
    from gateway.evals.files import read_evals
    from gateway.evals.reports import html, junit, terminal
    from gateway.evals.reports.text import visible
    from gateway.evals.suite import run_suite
    from gateway.store import eval_history

    def notify(notice: str) -> None:
        print(f"quorum: {visible(notice)}", file=sys.stderr)

    reports = _validate_flags(args)
    settings = read_settings(args)
    history = (args.history or eval_history.default_folder()).absolute()
    project = None if args.history else str(Path.cwd())  # All the projects of a user share the default folder.
    limits = {"concurrency": args.concurrency, "timeout_s": args.timeout}
    try:
        evals = read_evals(args.paths, settings.targets, notify)
        with contextlib.redirect_stdout(sys.stderr):  # What a target prints must not spoil a report.
            suite = run_suite(
                evals, settings, notify, history=history, project=project, against=args.baseline, **limits
            )
    except ConfigError as error:
        raise ConfigError(visible(str(error))) from error

    document = suite.model_dump(mode="json")
    try:
        eval_history.keep(history, {**document, "project": project})
    except OSError as error:
        notify(f"{history}: the result was not kept: {error.strerror}")
    writers = {"json": lambda _: json.dumps(document, indent=2) + "\n", "junit": junit.render, "html": html.render}
    unwritten = []
    for name, file in reports.items():
        try:
            _write(file, writers[name](suite))
        except ConfigError as error:
            unwritten.append(str(error))
    terminal.show(suite, sys.stderr if _STDOUT in reports.values() else sys.stdout)
    if unwritten:
        raise ConfigError("\n".join(unwritten))
    return 0 if suite.passed else 1 if any(case.failures for case in suite.cases) else 2


def _validate_flags(args: argparse.Namespace) -> dict[str, Path]:
    """Return the file of each report. Mistakes are caught here, before any run is paid for."""
    if args.concurrency < 1:
        raise ConfigError(f"--concurrency should be 1 or more; got {args.concurrency}")
    if not 0 < args.timeout <= 86_400:
        raise ConfigError(f"--timeout should be above 0 and at most 86400 seconds; got {args.timeout:g}")
    given: dict[str, Path] = {name: file for name in _FORMATS if (file := getattr(args, name))}
    # The paths are made absolute, since a target may change the current folder.
    reports = {name: file if file == _STDOUT else file.absolute() for name, file in given.items()}
    if len(set(reports.values())) < len(reports):
        raise ConfigError("each report needs a file of its own")
    for name, file in given.items():
        if file.suffix.lower() == ".toml" or file.is_dir():
            raise ConfigError(f"--{name} takes the file to write, or - for standard output; got {file}")
    return reports


def _write(file: Path, text: str) -> None:
    if file == _STDOUT:
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()
        return
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")
    except OSError as error:
        raise ConfigError(f"{file}: {error.strerror}") from error

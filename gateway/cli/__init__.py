"""The `quorum` command. It exits with 0 if all is well, 1 if a check failed, and 2 if it could not run."""

import argparse
import sys
from collections.abc import Sequence

from gateway._version import __version__
from gateway.cli import advise, calibrate, check, config, demo, eval, export, report, score, serve, watch
from gateway.errors import QuorumError


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="quorum", description="Tells an application whether to trust an LLM's answer."
    )
    parser.add_argument("--version", action="version", version=f"quorum {__version__}")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for module in (serve, demo, export, score, check, watch, eval, calibrate, report, advise, config):
        name, summary = module.__name__.rpartition(".")[2], module.__doc__
        module.declare(command := commands.add_parser(name, help=summary, description=summary))
        command.set_defaults(run=module.run)
    args = parser.parse_args(argv)
    try:
        return int(args.run(args))
    except QuorumError as error:
        print(f"quorum: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        sys.stdout = sys.stderr  # Python flushes standard output on exit, which would raise again.
        return 2

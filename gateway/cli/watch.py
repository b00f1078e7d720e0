"""Find loops in recorded agent runs: JSON Lines rows of {id, messages}."""

import argparse
from pathlib import Path

from gateway.checks.loops.detector import Detector
from gateway.checks.loops.replay import replay
from gateway.cli.rows import map_rows
from gateway.errors import QuorumError
from gateway.wire.apis.responses import RESPONSES
from gateway.wire.types import Json

_ROLES = ("system", "developer", "user", "assistant", "tool", "function")


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="or - for standard input")
    parser.add_argument("--window", type=int, default=5, metavar="STEPS", help="for the entropy (default: 5)")
    parser.add_argument("--entropy-threshold", type=float, default=1.5, metavar="BITS", help="(default: 1.5)")


def run(args: argparse.Namespace) -> int:
    try:
        Detector(args.window, args.entropy_threshold)
    except (ValueError, OverflowError) as error:
        raise QuorumError(str(error)) from error
    melted = False

    def watch(row: Json) -> Json:
        nonlocal melted
        loop, entropy, onset, steps = replay(_messages(row), Detector(args.window, args.entropy_threshold))
        melted = melted or loop is not None
        return {
            "meltdown": loop is not None,
            "step": loop.step if loop else None,
            "kind": loop.kind if loop else None,
            "evidence": loop.evidence if loop else None,
            "entropy": round(entropy, 3),
            "entropy_onset": onset,
            "steps": steps,
        }

    bad = map_rows(args.file, watch)
    return 1 if melted else 2 if bad else 0


def _messages(row: Json) -> list[Json]:
    given = row.get("messages")
    if not isinstance(given, list):
        raise QuorumError("a row needs `messages`: a list of chat messages or Responses items.")
    for at, item in enumerate(given):
        if not isinstance(item, dict) or not item.keys() & {"role", "type"}:
            raise QuorumError(f"messages[{at}] is not a chat message or a Responses item: it needs a `role` or `type`.")
        if item.get("role") not in (None, *_ROLES):
            raise QuorumError(f"messages[{at}] has the role {item['role']!r}; the roles are {', '.join(_ROLES)}.")
    return RESPONSES.messages({"input": given})

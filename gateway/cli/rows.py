"""Reads a JSON Lines file, and prints one row of results for each of its rows."""

import json
import sys
from collections.abc import Callable
from pathlib import Path

from tqdm import tqdm

from gateway.errors import QuorumError
from gateway.wire import codec
from gateway.wire.types import Json


def map_rows(file: Path, work: Callable[[Json], Json], *, progress: bool = False) -> int:
    """Write `work(row)` with the row's `id` for each row, or its error. Return how many rows were bad."""
    bad = 0
    try:
        source = sys.stdin.fileno() if str(file) == "-" else file
        # Bytes that are not UTF-8 spoil their own row only.
        with open(source, encoding="utf-8-sig", errors="surrogateescape") as lines:  # noqa: PTH123
            for number, line in enumerate(tqdm(lines, unit=" rows", disable=not progress), start=1):
                if not line.strip():
                    continue
                row: Json = {}
                try:
                    row = _parse(line)
                    result = work(row)
                except QuorumError as error:
                    bad += 1
                    named = f" (id {row['id']})" if row.get("id") is not None else ""
                    result = {"error": f"line {number}{named}: {error}"}
                    tqdm.write(f"quorum: {file}, {result['error']}", file=sys.stderr)
                print(json.dumps({"id": number if row.get("id") is None else row["id"], **result}), flush=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise QuorumError(f"{file}: {error.strerror}") from error
    return bad


def _parse(line: str) -> Json:
    try:
        line.encode()
        return codec.load_object(line.strip())
    except UnicodeError as error:
        raise QuorumError("it is not UTF-8 text; save the file as UTF-8.") from error
    except ValueError as error:
        raise QuorumError(f"a row is one JSON object on one line, in UTF-8 ({error}).") from error

"""Measure the gateway beside its peers, on loopback, and print a table of ratios. Needs Linux, git and wrk.

Exits with 1 if a target is missed, and with 2 if an entry could not run or its run was not valid.
QUORUM_MODELS__* picks the models; every other setting is the default.
"""

import argparse
import platform
import re
import resource
import shutil
import sys
import tempfile
import time
from pathlib import Path

import aiohttp
import uvloop

from benchmarks.speed import capacity, cases, footprint, release, scoring, tails, throughput
from benchmarks.speed.bench import Bench
from benchmarks.speed.peers import Peers
from benchmarks.speed.processes import ROOT
from benchmarks.speed.table import render
from benchmarks.speed.validity import InvalidRun
from gateway.models.cpus import usable_cpus

ENTRIES = {
    entry.__name__: entry
    for entry in (
        *(throughput.equal, throughput.fanout, throughput.paraphrase),
        *(release.answers, release.lists, release.reply),
        *(scoring.nq, scoring.wikibio, scoring.long),
        *(tails.stalls, tails.hits, tails.short, footprint.start),
        *(capacity.prompt, capacity.workers, capacity.sizing),
    )
}


async def measure(args, folder):
    lines, failed = [], False
    options = {"data": args.data, "seconds": args.seconds, "rows": args.rows, "commit": args.release}
    async with Bench(folder, Peers(args.peers), **options) as bench:
        await bench.start()
        for name in args.only or ENTRIES:
            started = time.perf_counter()
            try:
                lines += await ENTRIES[name](bench)
                print(f"{name}: {time.perf_counter() - started:.0f} s", file=sys.stderr)
            except (InvalidRun, aiohttp.ClientError, TimeoutError) as error:
                failed = True
                print(f"{name}: no result: {str(error) or type(error).__name__}", file=sys.stderr)
    print(describe(bench), render(lines), sep="\n\n")
    return 2 if failed else int(any(line.target and not line.target.met for line in lines))


def describe(bench):
    named = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
    models = ", ".join(f"{model['name']} in {model['precision']}" for model in bench.models.values())
    versions = bench.peers.versions | ({"the release": bench.commit} if bench.release_tree else {})
    peers = ", ".join(f"{name} {version}" for name, version in versions.items())
    return (
        f"- Hardware: {usable_cpus()} CPUs, {named[1] if named else platform.machine()}, shared with wrk and the "
        f"upstream; Python {platform.python_version()}\n- Models: {models}\n- Peers: {peers or 'none used'}"
    )


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA_FOLDER", help="holds the sets that docs/quality.md describes")
    parser.add_argument("--only", nargs="+", choices=ENTRIES, metavar="NAME", help=f"any of: {', '.join(ENTRIES)}")
    parser.add_argument("--seconds", type=int, default=3, metavar="S", help="the length of each load; default: 3")
    parser.add_argument(
        "--rows",
        type=int,
        metavar="N",
        help=f"rows of each set; default: all of nq, 10 of wikibio, and {cases.ROWS} of technical answers and of chat, "
        "with exams, lists and `reply` in proportion",
    )
    parser.add_argument("--release", default="a547748", metavar="COMMIT", help="the release; default: %(default)s")
    parser.add_argument(
        "--peers",
        type=Path,
        default=ROOT / ".venv-peers",
        metavar="VENV",
        help="made on first use; default: .venv-peers",
    )
    args = parser.parse_args()
    if args.seconds < 1 or (args.rows is not None and args.rows < 1):
        parser.error("--seconds and --rows must be at least 1")
    if not args.data.is_dir():
        parser.error(f"{args.data} is not a folder")
    if not shutil.which("wrk"):
        parser.error("wrk is not installed")
    # A stalling upstream holds more connections open than the usual soft limit allows.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with tempfile.TemporaryDirectory() as folder:
        try:
            return uvloop.run(measure(args, Path(folder)))
        except InvalidRun as error:
            parser.exit(2, f"{error}\n")


if __name__ == "__main__":
    sys.exit(main())

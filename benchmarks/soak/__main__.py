"""Send mixed traffic through a real gateway and Redis, on loopback, while faults are injected. Needs Linux.

Exits with 1 if a reply is wrong, the gateway logs an unexpected error, a fault never took effect, or a resource is not
flat. Flat means that the median of the run's last fifth exceeds that of its second fifth by at most 8 MiB of resident
memory and 100 descriptors. The first fifth is the warm-up, which a run of under five minutes may not complete.
"""

import argparse
import asyncio
import sys
import tempfile
from pathlib import Path

from benchmarks.soak.run import soak

_PROBLEMS_SHOWN = 20


def show(result):
    for kind, outcomes in sorted(result.outcomes.items()):
        print(f"{kind:<22}{outcomes.total():>7,}  {_listed(outcomes)}")
    requests = sum(outcomes.total() for outcomes in result.outcomes.values())
    print(f"{'all':<22}{requests:>7,}  {result.upstream_calls:,} upstream calls")
    print(f"\nInjected: {_listed(result.injected)}\nSeen: {_listed(result.seen)}")
    print(f"\n{'':<14}{'median of each fifth':>40}{'peak':>8}{'growth':>8}{'limit':>8}")
    for series in result.series:
        figures = (*series.fifths(), max(series.values), series.growth(), series.max_growth)
        print(f"{series.name:<14}" + "".join(f"{figure:>8.1f}" for figure in figures))
    print(f"\nThe load generator ran at most {result.lag_s:.1f} s late; many seconds mean a machine short of CPU.")
    print(f"Problems: {len(result.problems)}", *result.problems[:_PROBLEMS_SHOWN], sep="\n")


def _listed(counts):
    return ", ".join(f"{name} {count:,}" for name, count in counts.most_common())


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=10, help="default: 10")
    parser.add_argument("--rate", type=float, default=10, help="requests a second, beside the bursts; default: 10")
    parser.add_argument("--seed", type=int, default=0, help="default: 0")
    args = parser.parse_args()
    if args.minutes < 0.25 or args.rate < 1:
        parser.error("--minutes must be at least 0.25 and --rate at least 1")
    with tempfile.TemporaryDirectory() as folder:
        result = asyncio.run(soak(Path(folder), 60 * args.minutes, args.rate, args.seed))
    show(result)
    return 1 if result.problems else 0


if __name__ == "__main__":
    sys.exit(main())

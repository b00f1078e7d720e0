"""How well the source check finds unsupported answers: python -m benchmarks.grounding FOLDER

FOLDER holds grounding-*.jsonl; docs/quality.md gives the format. QUORUM_MODELS__* picks the models.
"""

import argparse
import os
import re
import time
from pathlib import Path

import numpy as np
from tqdm import tqdm

from benchmarks.grounding.data import Row, read_sets, report
from gateway.checks.grounding import Grounding, ground
from gateway.models.interfaces import Models
from gateway.pipeline.resources.local_models import open_models
from gateway.settings.loading import load_settings


def word_overlap(row: Row) -> float:
    """The share of the response's words that the context has."""
    ours, theirs = (set(re.findall(r"\w+", text.lower())) for text in (row.response, row.context))
    return len(ours & theirs) / max(len(ours), 1)


def run_set(name: str, rows: list[Row], models: Models, walls: list[float]) -> dict[int, Grounding]:
    results, times = {}, []
    for row in tqdm(rows, name, leave=False, disable=None):
        wall, cpu = time.perf_counter(), time.process_time()
        results[id(row)] = ground(row.response, [row.context], row.question, models)
        times.append((time.perf_counter() - wall, time.process_time() - cpu))
    walls += [wall for wall, _ in times]
    wall_ms, cpu_ms = 1000 * np.median(times, axis=0)
    unsure = np.mean([sentence.unsure for result in results.values() for sentence in result.sentences])
    print(f"{name}: {len(rows)} rows, median {wall_ms:.0f} ms ({cpu_ms:.0f} ms of CPU), unsure of {unsure:.0%}")
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--step", type=int, default=1, help="use only every so many rows")
    args = parser.parse_args()
    sets = read_sets(args.folder, args.step)
    models = open_models(load_settings(None, os.environ, {}))
    print(", ".join(f"{info.name} ({info.precision})" for info in models.info.values()), f"on {models.threads} threads")
    results, walls = {}, []
    for name, rows in sets.items():
        results |= run_set(name, rows, models, walls)
    print(f"all: {len(walls)} rows, median {1000 * np.median(walls):.0f} ms")
    report("Quorum", sets, lambda row: 1.0 if (found := results[id(row)].confidence) is None else found)
    report("Word overlap", sets, word_overlap, with_f1=False)


if __name__ == "__main__":
    main()

"""Times our scorer, in a process of its own. It takes rows and gives seconds as `peer_torch.py` does."""

import json
import os
import sys
import time

from benchmarks.quality.__main__ import score_row
from benchmarks.quality.data import Row
from benchmarks.speed.validity import require
from gateway.pipeline.resources.local_models import open_models
from gateway.settings.loading import load_settings


def main():
    models = open_models(load_settings(None, os.environ, {}))
    for line in sys.stdin:
        rows = [Row(**fields) for fields in json.loads(line)]
        started = time.perf_counter()
        results = [score_row(row, models) for row in rows]
        seconds = time.perf_counter() - started
        require(all(result.score is not None for result in results), "a row got no score")
        print(seconds, flush=True)


if __name__ == "__main__":
    main()

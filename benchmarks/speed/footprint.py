"""Time to start, and memory."""

from dataclasses import replace
from statistics import median

from benchmarks.speed.bench import CONNECTIONS, FEW_CONNECTIONS, ROUNDS, our_environ
from benchmarks.speed.table import Line, at_most
from benchmarks.speed.validity import require
from benchmarks.speed.workloads import LONG, REWORDED, SHORT
from gateway.pipeline.resources.local_models import open_models
from gateway.pipeline.standalone.score import ScoreRequest, score_runs
from gateway.settings.loading import load_settings
from gateway.settings.policy import Policy


async def start(bench):
    await bench.litellm()  # Its first start compiles and reads its files, as ours has already done.
    starts = {bench.ours: [], bench.fresh_litellm: []}
    ready_mb, served_mb, served = [], [], {}
    for turn in range(ROUNDS):
        for open_side, seconds in starts.items():
            async with open_side() as side:
                seconds.append(side.server.start_s)
                if turn == 0:
                    ready_mb.append(side.server.resident_mb())
                    served[open_side] = await _serve_traffic(bench, side)
                    served_mb.append(side.server.resident_mb())
    unused = unused_models(served[bench.ours], open_models(load_settings(None, our_environ(), {})))
    require(not unused, f"the traffic did not use the {' or '.join(unused)} model")
    ours_s, theirs_s = map(median, starts.values())
    return [
        Line(
            "Warm start to ready",
            f"{ours_s:.2f} s",
            f"LiteLLM proxy: {theirs_s:.2f} s",
            *at_most(ours_s / theirs_s, 1 / 3, "1/3"),
        ),
        Line("Resident memory when ready", *_megabytes(ready_mb), ready_mb[0] / ready_mb[1]),
        Line("Resident memory after traffic", *_megabytes(served_mb), *at_most(served_mb[0] / served_mb[1], 1)),
    ]


async def _serve_traffic(bench, side):
    """Returns, lazily, the questions and samples that were served."""
    numbers = {}
    for workload, connections in ((SHORT, CONNECTIONS), (LONG, FEW_CONNECTIONS)):
        first = bench.numbers(workload, 0).start
        run = await bench.finished_load(side, workload, connections=connections)
        numbers[workload.mode] = range(first, first + run.requests)
    return (REWORDED[mode](number) for mode, served in numbers.items() for number in served)


def unused_models(items, models):
    """The models that scoring these items never calls. The gateway's metrics do not say, so they are scored again."""
    unused = {"embedder", "nli"}

    class Watched:
        def __init__(self, role):
            self._role = role

        def __getattr__(self, name):
            found = getattr(getattr(models, self._role), name)
            if callable(found):
                unused.discard(self._role)
            return found

    watched = replace(models, **{role: Watched(role) for role in unused})
    for item in items:
        score_runs(ScoreRequest.model_validate({"runs": item.samples, "prompt": item.question}), Policy(), watched)
        if not unused:
            break
    return sorted(unused)


def _megabytes(sizes_mb):
    return f"{sizes_mb[0]:.0f} MB", f"LiteLLM proxy: {sizes_mb[1]:.0f} MB"

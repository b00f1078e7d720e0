"""What the entries share: the servers, and loads that are checked as they are measured."""

import asyncio
import contextlib
import json
import os
import secrets
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from benchmarks.speed.client import run_to_the_end
from benchmarks.speed.processes import ROOT, Server, output_of, serving
from benchmarks.speed.validity import check_answered, check_verified, require, tally_when_idle
from benchmarks.speed.wordings import SAMPLES
from benchmarks.speed.workloads import PATH
from benchmarks.speed.wrk import run_wrk
from tests.support.gateway import free_port

ROUNDS = 3
CONNECTIONS = 16
FEW_CONNECTIONS = 4
"""For slow requests, so that a load ends soon after its time is up."""

_SETTLE_S = 0.3
"""A peer goes on with the requests that wrk abandoned, and has no gauge to say when it is done."""


def our_environ():
    """Default settings, but for the choice of models."""
    kept = [name for name in os.environ if name.startswith("QUORUM_MODELS__") or not name.startswith("QUORUM_")]
    return {name: os.environ[name] for name in kept}


async def unpack(commit, tree):
    tree.mkdir(exist_ok=True)
    await output_of("git", "archive", "--output", tree / "tree.tar", "--end-of-options", commit)
    await output_of("tar", "-xf", "tree.tar", cwd=tree)
    found = await output_of(sys.executable, "-c", "import gateway; print(gateway.__file__, end='')", cwd=tree)
    require(Path(found).is_relative_to(tree.resolve()), f"{commit} would run {found}, and not its own code")
    return tree


@dataclass
class Side:
    server: Server
    calls_each: int
    verdicts: Counter | None = None
    """For our gateway, the verdicts of every load so far."""


class Bench(contextlib.AsyncExitStack):
    def __init__(self, folder, peers, *, data, seconds, rows, commit):
        super().__init__()
        self.folder, self.peers, self.data, self.seconds, self.rows = folder, peers, data, seconds, rows
        self._numbered = Counter()
        self._litellm = None
        self.commit = commit
        self.release_tree = None

    async def start(self):
        """Starts the upstream, and the gateway once: that exports the models, so that later starts are warm."""
        port = free_port()
        command = (sys.executable, "-m", "benchmarks.speed.upstream", port, self.folder)
        upstream = self._serving("upstream", port, "/", *command)
        self.direct = Side(await self.enter_async_context(upstream), calls_each=1)
        async with self.ours() as ours:
            self.models = (await ours.server.send("GET", "/health")).body["models"]

    def ours(self, *flags, policy=None):
        return self._gateway("quorum", ROOT, *flags, policies={"default": {"runs": SAMPLES, **(policy or {})}})

    def at_defaults(self):
        return self._gateway("defaults", ROOT)

    @contextlib.asynccontextmanager
    async def release(self):
        self.release_tree = self.release_tree or await unpack(self.commit, self.folder / "release")
        async with self._gateway("release", self.release_tree) as side:
            yield side

    @contextlib.asynccontextmanager
    async def _gateway(self, name, tree, *flags, **settings):
        """Each name has an audit store of its own, since the release cannot open a newer one."""
        port = free_port()
        config = self._config(port, **settings)
        flags = ("--config", config, "--port", port, "--upstream", f"{self.direct.server.url}/v1", *flags)
        command = (sys.executable, "-m", "gateway", "serve", *flags)
        environ = our_environ() | {"XDG_DATA_HOME": str(self.folder / f"{name}-data")}
        async with self._serving(name, port, "/ready", *command, env=environ, cwd=tree) as server:
            yield Side(server, SAMPLES, Counter())

    @contextlib.asynccontextmanager
    async def fresh_litellm(self):
        port = free_port()
        route = {"model": "openai/m", "api_base": f"{self.direct.server.url}/v1", "api_key": "sk-upstream"}
        config = self._config(port, model_list=[{"model_name": "m", "litellm_params": route}])
        flags = ("--config", config, "--host", "127.0.0.1", "--port", port, "--num_workers", 1, "--telemetry", False)
        command = (await self.peers.program("litellm"), *flags)
        key = f"sk-{secrets.token_hex(32)}"  # It does not start without one.
        environ = os.environ | {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_MASTER_KEY": key}
        async with self._serving(
            "litellm", port, "/health/readiness", *command, env=environ, cwd=self.folder
        ) as server:
            server.http.headers["Authorization"] = f"Bearer {key}"
            yield Side(server, calls_each=1)

    async def litellm(self):
        """One proxy for all entries, since it is slow to start."""
        self._litellm = self._litellm or await self.enter_async_context(self.fresh_litellm())
        return self._litellm

    @contextlib.asynccontextmanager
    async def fanout(self):
        port = free_port()
        command = (*await self.peers.script("peer_fanout.py"), port, self.direct.server.url + PATH)
        async with self._serving("fanout", port, "/ready", *command) as server:
            yield Side(server, SAMPLES)

    def numbers(self, workload, count):
        """Request numbers that nothing has used."""
        self._numbered[workload.mode] += count
        return range(self._numbered[workload.mode] - count, self._numbered[workload.mode])

    async def wrk(self, side, workload, *, seconds, connections):
        first = self._numbered[workload.mode]
        run = await run_wrk(side.server, workload, self.folder, first=first, seconds=seconds, connections=connections)
        # wrk builds one request more, to check the script.
        self.numbers(workload, run.requests + run.errors + connections + 1)
        return run

    async def load(self, side, workload, *, seconds=None, connections=CONNECTIONS):
        running = self.wrk(side, workload, seconds=seconds or self.seconds, connections=connections)
        return await self._checked(side, running)

    async def finished_load(self, side, workload, *, seconds=None, connections=CONNECTIONS):
        def next_body():
            return workload.body(*self.numbers(workload, 1))

        running = run_to_the_end(side.server, next_body, seconds=seconds or self.seconds, connections=connections)
        return await self._checked(side, running)

    async def warm(self, workload, *sides):
        for side in sides:
            await self.finished_load(side, workload, seconds=1, connections=FEW_CONNECTIONS)

    async def rates(self, workload, *sides):
        """Each side's median requests a second. The sides take turns, so that they share the machine's moods."""
        rounds = [[await self.load(side, workload) for side in sides] for _ in range(ROUNDS)]
        return [median(run.rate for run in runs) for runs in zip(*rounds, strict=True)]

    async def added_ms(self, workload, *sides):
        """Each side's median latency at one connection, less the upstream's own."""
        sides = (self.direct, *sides)
        rounds = [[await self.load(side, workload, seconds=1, connections=1) for side in sides] for _ in range(ROUNDS)]
        direct_s, *through_s = (median(run.median_s for run in runs) for runs in zip(*rounds, strict=True))
        return [1000 * (seconds - direct_s) for seconds in through_s]

    async def _checked(self, side, running):
        """Raises `InvalidRun` unless every request of the run got the side's whole work."""
        is_ours = side.verdicts is not None
        before = await tally_when_idle(side.server) if is_ours else None
        calls_before = await self.upstream_calls()
        run = await running
        await asyncio.sleep(_SETTLE_S)
        if is_ours:
            tally = await tally_when_idle(side.server) - before
            check_verified(tally, run.requests, abandoned=run.abandoned)
            side.verdicts += tally.verdicts
        check_answered(run, await self.upstream_calls() - calls_before, side.calls_each)
        return run

    async def upstream_calls(self):
        return (await self.direct.server.send("GET", "/")).body

    def _config(self, port, **settings):
        file = self.folder / f"{port}.yaml"
        file.write_text(json.dumps(settings))
        return file

    def _serving(self, name, port, ready_path, *command, **options):
        log_file = self.folder / f"{name}-{port}.log"
        return serving(*command, port=port, ready_path=ready_path, log_file=log_file, **options)

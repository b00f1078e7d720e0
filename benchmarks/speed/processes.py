"""Child processes: running them, and what they use. Needs Linux."""

import asyncio
import contextlib
import os
import time
from dataclasses import dataclass
from pathlib import Path

import aiohttp

from benchmarks.speed.validity import InvalidRun, require
from tests.support.gateway import Gateway, connect

ROOT = Path(__file__).parents[2]

_START_S, _STOP_S = 300, 10


@contextlib.asynccontextmanager
async def running(*command, cwd=ROOT, **options):
    process = await asyncio.create_subprocess_exec(*map(str, command), cwd=cwd, **options)
    try:
        yield process
    finally:
        if process.returncode is None:
            process.terminate()
        try:
            await asyncio.wait_for(process.wait(), _STOP_S)
        except TimeoutError:
            process.kill()
            await process.wait()


async def output_of(*command, given=b"", **options):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
    async with running(*command, **pipes, **options) as process:
        printed, complaint = await process.communicate(given)
    require(not process.returncode, f"{command[0]} exited with {process.returncode}: {complaint.decode()[-2000:]}")
    return printed.decode()


@dataclass
class Server(Gateway):
    pid: int
    start_s: float

    def resident_mb(self):
        return sum(int(stat[21]) for stat in self._tree()) * os.sysconf("SC_PAGE_SIZE") / 1e6

    def processes(self):
        return len(self._tree())

    def cpu_s(self):
        """User and system time, with that of children that have ended."""
        return sum(int(ticks) for stat in self._tree() for ticks in stat[11:15]) / os.sysconf("SC_CLK_TCK")

    def _tree(self):
        """The fields after the name in /proc/PID/stat, for the process and all below it."""
        stats = {}
        for file in Path("/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError):
                stats[int(file.parent.name)] = file.read_text().rpartition(")")[2].split()
        family = [self.pid]
        for parent in family:
            family.extend(pid for pid, stat in stats.items() if int(stat[1]) == parent)
        return [stats[pid] for pid in family]


@contextlib.asynccontextmanager
async def serving(*command, port, ready_path, log_file, **options):
    """Starts a server whose output goes to `log_file`, and waits until it is ready."""
    async with contextlib.AsyncExitStack() as stack:
        client = await stack.enter_async_context(connect(f"http://127.0.0.1:{port}"))
        log = stack.enter_context(log_file.open("wb"))
        started = time.perf_counter()
        process = await stack.enter_async_context(running(*command, stdout=log, stderr=log, **options))
        while not await _is_ready(client, ready_path):
            if process.returncode is not None or time.perf_counter() - started > _START_S:
                raise InvalidRun(f"{log_file.stem} did not start: {log_file.read_text()[-2000:]}")
            await asyncio.sleep(0.02)
        yield Server(**vars(client), pid=process.pid, start_s=time.perf_counter() - started)


async def _is_ready(client, path):
    try:
        return (await client.send("GET", path)).status == 200
    except aiohttp.ClientError:
        return False

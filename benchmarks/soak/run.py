"""One soak, from starting the processes to the final SIGTERM."""

import asyncio
import contextlib
import json
import signal
from collections import Counter
from dataclasses import dataclass

from benchmarks.soak import resources
from benchmarks.soak.client import Client
from benchmarks.soak.disturbances import Disturbances, settings
from benchmarks.soak.traffic import Traffic
from benchmarks.soak.upstream import FaultyUpstream
from tests.support.gateway import eventually, serve
from tests.support.redis import RedisServer
from tests.support.upstream import run_upstream

_IN_FLIGHT_AT_SIGTERM = 20
_LOGGED = {
    "Reloaded": "reloads",
    "Not reloaded": "reloads refused",
    "Redis is down": "Redis outages",
    "Redis is back": "Redis recoveries",
    "Redis refused": "Redis refusals logged",
    "A cache entry is corrupt": "corrupt entries",
}


@dataclass
class Result:
    outcomes: dict
    upstream_calls: int
    injected: Counter
    seen: Counter
    series: list
    lag_s: float
    problems: list


async def soak(folder, duration_s, rate, seed):
    config_file = folder / "quorum.yaml"
    config_file.write_text(settings())
    faulty, traffic, series = FaultyUpstream(seed), Traffic(seed), resources.watched()
    async with contextlib.AsyncExitStack() as stack:
        redis = RedisServer(folder / "redis")
        stack.callback(redis.kill)
        upstream = await stack.enter_async_context(run_upstream())
        upstream.script(faulty)
        process, gateway = await stack.enter_async_context(
            serve("--config", config_file, "--upstream", upstream.url, "--redis", redis.url)
        )
        client = Client(gateway)
        # The bursts draw from their own generator, so that timing cannot change the seeded mix.
        disturbances = Disturbances(process, redis, config_file, client, Traffic(f"bursts {seed}"))
        async with asyncio.TaskGroup() as watchers:
            watchers.create_task(_read_log(process, client))
            sampling = watchers.create_task(resources.sample(gateway, series, duration_s / 300))
            async with asyncio.TaskGroup() as load:
                load.create_task(disturbances.run(duration_s))
                clock = asyncio.get_running_loop().time
                started, lag_s = clock(), 0
                for number in range(round(duration_s * rate)):
                    due = started + number / rate
                    await asyncio.sleep(due - clock())
                    lag_s = max(lag_s, clock() - due)
                    load.create_task(client.send(traffic.draw()))
                    upstream.seen.clear()
            sampling.cancel()
            await _settle(gateway, faulty, client)
            await _terminate(process, gateway, faulty, client, traffic)
    problems = client.problems + [f"{each.name} grew by {each.growth():.1f}" for each in series if not each.is_flat()]
    # A fault that never took effect would pass for one that was survived.
    problems += [f"the run had no {name}" for name, count in client.seen.items() if not count]
    return Result(client.outcomes, faulty.calls, disturbances.done, client.seen, series, lag_s, problems)


async def _read_log(process, client):
    client.seen.update(dict.fromkeys(_LOGGED.values(), 0))
    async for line in process.stderr:
        entry = json.loads(line) if line.startswith(b"{") else {"level": "error", "message": ""}
        known = [name for start, name in _LOGGED.items() if entry["message"].startswith(start)]
        client.seen.update(known)
        if entry["level"] == "error" and not known:
            client.problems.append(f"the gateway logged {line.decode().strip()}")


async def _settle(gateway, faulty, client):
    async def idle():
        busy = await gateway.metric("quorum_requests_in_flight") + await gateway.metric("quorum_scoring_jobs")
        return not (busy or faulty.open or await gateway.metric("quorum_redis_down"))

    await _expect(client, idle, "after the last reply, work was left open or Redis stayed down")


async def _terminate(process, gateway, faulty, client, traffic):
    async def draining():
        return (await gateway.send("GET", "/ready")).status == 503

    requests = [traffic.slow() for _ in range(_IN_FLIGHT_AT_SIGTERM)]
    replies = asyncio.gather(*map(client.send, requests))
    markers = {request.marker for request in requests}
    await _expect(client, lambda: markers <= set(faulty.open), "the last requests were not in flight together")
    process.send_signal(signal.SIGTERM)
    await _expect(client, draining, "readiness did not drop after SIGTERM")
    await replies
    await _expect(client, lambda: process.returncode == 0, "the gateway did not exit with 0 after SIGTERM")
    if process.returncode is None:
        process.kill()


async def _expect(client, condition, problem):
    try:
        await eventually(condition)
    except OSError:
        client.problems.append(problem)

"""`--workers`, through the real command. Each start loads the models in every worker, so a test covers a story."""

import asyncio
import contextlib
import json
import os
import signal
import socket
import sys
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from gateway.cli import main
from gateway.cli.workers.supervisor import MAX_EARLY_ENDS
from gateway.pipeline.resources.local_models import open_models
from gateway.settings.schema import Settings
from tests.support.gateway import connect, eventually, free_port, serve
from tests.support.upstream import after

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="workers need Linux or macOS")
LINUX = sys.platform == "linux"


@dataclass
class Command:
    process: asyncio.subprocess.Process
    lines: list = field(default_factory=list)

    async def read(self):
        async for line in self.process.stderr:
            self.lines.append(line.decode())

    def logged(self, start):
        records = [json.loads(line) for line in self.lines if line.startswith("{")]
        return [record for record in records if record["message"].startswith(start)]

    async def log(self, start, count=1):
        async with asyncio.timeout(120):
            while len(self.logged(start)) < count:
                assert not self.process.stderr.at_eof(), self.lines
                await asyncio.sleep(0.01)
        return self.logged(start)[count - 1]

    async def url(self):
        return (await self.log("Ready"))["url"]

    def pid(self, slot):
        return self.logged(f"Worker {slot} started")[-1]["pid"]

    async def ended(self):
        """Standard error closes only once every worker has gone too."""
        await eventually(self.process.stderr.at_eof)
        return await self.process.wait()

    @property
    def plain_text(self):
        return "".join(line for line in self.lines if not line.startswith("{"))


@pytest.fixture
def temporary(tmp_path):
    (tmp_path / "tmp").mkdir()
    return tmp_path / "tmp"


@pytest.fixture
async def launch(models, upstream, temporary):
    running = []

    async def launch_command(*arguments, **environ):
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "gateway", "serve", "--workers", "2", "--port", "0", "--upstream", upstream.url),
            *map(str, arguments),
            stderr=asyncio.subprocess.PIPE,
            env=os.environ | {"TMPDIR": str(temporary)} | environ,
            process_group=0,
        )
        command = Command(process)
        running.append((command, asyncio.create_task(command.read())))
        return command

    yield launch_command
    for command, reading in running:
        if command.process.returncode is None:
            command.process.terminate()
        await command.ended()
        await reading
        assert "Traceback" not in "".join(command.lines)
    assert list(temporary.glob("quorum-*")) == []


@contextlib.asynccontextmanager
async def one_client_a_worker(url):
    """Connections are dealt in turn, and each client keeps its own."""
    async with connect(url) as first, connect(url) as second:
        for client in (first, second):
            assert (await client.send("GET", "/ready")).status == 200
        yield first, second


async def ask_anew(url, *arguments, **keywords):
    async with connect(url) as client:
        return await client.ask(*arguments, **keywords)


async def metric_names(client):
    families = text_string_to_metric_families((await client.send("GET", "/metrics")).text)
    return {name for family in families for name in (family.name, *(sample.name for sample in family.samples))}


def refuses(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0


async def test_workers_share_the_port_the_metrics_and_a_drain(launch, start, upstream, tmp_path):
    port = free_port()
    command = await launch("--port", port, PROMETHEUS_MULTIPROC_DIR=str(tmp_path / "absent"))
    async with asyncio.timeout(120):
        while refuses(port):
            await asyncio.sleep(0.02)
    await command.log("Worker", 2)
    url = await command.url()
    async with one_client_a_worker(url) as clients:
        # Each worker has its own memory cache, so the second miss shows a second worker.
        replies = [await client.ask() for client in (*clients, *clients)]
        assert [reply.headers["X-Reliability-Cache"] for reply in replies] == ["miss", "miss", "hit", "hit"]
        alone = await start()
        await alone.ask()
        for client in clients:
            assert await client.metric("quorum_requests_total", verdict="pass") == 4
            assert await client.metric("quorum_stage_seconds_count", stage="total") == 4
            assert await metric_names(client) == await metric_names(alone)

        for client in clients:
            for hop in {seen.headers["via"] for seen in upstream.seen[:4]}:
                assert (await client.ask(headers={"Via": hop})).body["error"]["code"] == "gateway_loop"

        burst = await asyncio.gather(*(clients[0].send("GET", "/ready") for _ in range(200)))
        assert {reply.status for reply in burst} == {200}

    rival = await launch("--port", port)
    assert await rival.ended() == 2
    assert f"cannot listen on 127.0.0.1, port {port}" in rival.plain_text

    release = asyncio.Event()
    upstream.script(after(release, "Paris"))
    upstream.seen.clear()
    asking = [asyncio.create_task(ask_anew(url, f"Question {number}?")) for number in range(2)]
    await eventually(lambda: len(upstream.seen) == 4)
    async with one_client_a_worker(url) as clients:
        assert [await client.metric("quorum_requests_in_flight") for client in clients] == [2, 2]
        command.process.terminate()
        for client in clients:

            async def is_draining(client=client):
                return (await client.send("GET", "/ready")).status == 503

            await eventually(is_draining)
    release.set()
    assert [reply.report["verdict"] for reply in await asyncio.gather(*asking)] == ["pass", "pass"]
    assert await command.ended() == 0
    assert (len(command.logged("Ready")), len(command.logged("Draining")), command.plain_text) == (1, 1, "")


async def test_a_reload_reaches_every_worker_and_a_replacement(launch, upstream, tmp_path, temporary):
    file, keys = tmp_path / "quorum.yaml", "keys: [{name: app, key: sk-client}]"
    file.write_text(keys)
    command = await launch("--config", file)
    url = await command.url()
    limited = "keys: [{name: app, key: sk-client, tokens_per_day: 9}]\ncache: {url: 'redis://127.0.0.1:1'}"
    for text, logged in ((keys + "\npolicies: {default: {runs: 4}}", "Reloaded"), (limited, "Not reloaded")):
        file.write_text(text)
        command.process.send_signal(signal.SIGHUP)
        line = await command.log(logged)
    assert "set `cache.url` (`--redis`)" in line["message"]

    release = asyncio.Event()
    async with one_client_a_worker(url) as clients:
        assert [(await client.ask()).report["agreed"] for client in clients] == ["4/4", "4/4"]
        upstream.script(after(release, "Paris"))
        asking = [asyncio.create_task(client.ask("Held?")) for client in clients]
        await eventually(lambda: len(upstream.seen) == 16)
        async with connect(url) as client:
            names = ("process_cpu_seconds_total", "process_start_time_seconds", "process_resident_memory_bytes")
            cpu_s, started, memory = [await client.metric(name) for name in names]
        assert not any(b"sk-client" in path.read_bytes() for path in temporary.rglob("*.db"))
        if LINUX:
            pages = [int(Path(f"/proc/{command.pid(slot)}/statm").read_text().split()[1]) for slot in (0, 1)]
            assert memory == pytest.approx(sum(pages) * os.sysconf("SC_PAGE_SIZE"), rel=0.25)
            assert "onnxruntime" not in Path(f"/proc/{command.process.pid}/maps").read_text()

        # Stopped, it is dealt a connection that it never takes. That one must pass to its sibling.
        os.kill(command.pid(0), signal.SIGSTOP)
        fresh = [await asyncio.open_connection("127.0.0.1", int(url.rpartition(":")[2])) for _ in range(3)]
        for _, writer in fresh:
            writer.write(b"GET /ready HTTP/1.0\r\n\r\n")
        reading = [asyncio.create_task(reader.read()) for reader, _ in fresh]
        await eventually(lambda: reading[1].done() or reading[2].done())
        os.kill(command.pid(0), signal.SIGKILL)
        assert all(b" 200 " in reply for reply in await asyncio.gather(*reading))
        for _, writer in fresh:
            writer.close()

        assert "signal 9" in (await command.log("Replacing worker 0"))["message"]
        async with connect(url) as client:
            assert await client.metric("quorum_requests_in_flight") == 1
            assert await client.metric("quorum_samples_total") == 16
            assert await client.metric("process_cpu_seconds_total") >= cpu_s
        release.set()
        assert sum(isinstance(end, Exception) for end in await asyncio.gather(*asking, return_exceptions=True)) == 1

    await command.log("Worker 0 started", 2)
    async with one_client_a_worker(url) as clients:
        assert [(await client.ask("Later?")).report["agreed"] for client in clients] == ["4/4", "4/4"]
        assert await clients[0].metric("quorum_requests_total") == 5
        assert await clients[0].metric("process_start_time_seconds") == started

    command.process.kill()
    await command.ended()
    assert "sk-client" not in "".join(command.lines)


async def test_a_redis_outage_counts_once_and_ctrl_c_lets_requests_finish(launch, upstream, redis):
    key = {"QUORUM_KEYS__0__NAME": "app", "QUORUM_KEYS__0__KEY": "sk-client", "QUORUM_KEYS__0__TOKENS_PER_DAY": "9999"}
    command = await launch("--redis", redis.url, **key)
    url = await command.url()
    async with one_client_a_worker(url) as clients:
        redis.kill()
        for client in clients:

            async def is_degraded(client=client):
                await client.ask()
                return (await client.send("GET", "/health")).body["status"] == "degraded"

            await eventually(is_degraded)
        assert await clients[0].metric("quorum_redis_down") == 1

    release = asyncio.Event()
    upstream.script(after(release, "Paris"))
    upstream.seen.clear()
    asking = asyncio.create_task(ask_anew(url, "Held?"))
    await eventually(lambda: upstream.seen)
    os.killpg(command.process.pid, signal.SIGINT)
    await eventually(lambda: refuses(int(url.rpartition(":")[2])))
    release.set()
    assert ((await asking).answer, await command.ended(), command.plain_text) == ("Paris", 130, "")


async def test_a_worker_that_cannot_start_ends_all_with_one_message(launch, tmp_path):
    command = await launch(QUORUM_MODELS__EMBEDDING=str(tmp_path), QUORUM_MODELS__DIR=str(tmp_path / "models"))
    assert await command.ended() == 2
    assert command.plain_text.count("has no config.json") == 1
    assert not command.logged("Ready")


@pytest.mark.skipif(not LINUX, reason="finds the workers in /proc")
async def test_a_crash_loop_ends_the_gateway(launch):
    command = await launch()
    await command.url()
    survivor, supervisor = command.pid(1), command.process.pid
    async with asyncio.timeout(60):
        while not command.logged("Draining"):
            with contextlib.suppress(OSError):
                children = Path(f"/proc/{supervisor}/task/{supervisor}/children").read_text().split()
                for pid in set(map(int, children)) - {survivor}:
                    os.kill(pid, signal.SIGKILL)
            await asyncio.sleep(0.05)
    assert await command.ended() == 2
    assert len(command.logged("Replacing worker 0")) == MAX_EARLY_ENDS - 1
    assert f"{MAX_EARLY_ENDS} workers in a row" in command.plain_text


async def test_one_worker_leaves_an_inherited_metrics_folder_alone(models, upstream, tmp_path):
    async with serve("--upstream", upstream.url, PROMETHEUS_MULTIPROC_DIR=str(tmp_path)) as (_, gateway):
        await gateway.ask()
        assert await gateway.metric("quorum_requests_total") == 1
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("count", ["0", "-1", "1.5", "many", "129", ""])
def test_a_wrong_number_of_workers_is_named(capsys, count):
    assert main(["serve", f"--workers={count}"]) == 2
    assert "--workers: `workers`: it should be" in capsys.readouterr().err


@pytest.mark.parametrize("limit", ["requests_per_minute", "tokens_per_day"])
def test_key_limits_need_redis(tmp_path, capsys, monkeypatch, limit):
    (tmp_path / "q.yaml").write_text(f"keys: [{{name: app, key: sk-client, {limit}: 5}}]")
    monkeypatch.setenv("QUORUM_WORKERS", "3")
    assert main(["serve", "--config", str(tmp_path / "q.yaml")]) == 2
    assert "each of 3 workers would grant the key `app` its whole limit: set `cache.url`" in capsys.readouterr().err


def test_windows_is_told_to_use_one_worker(capsys, monkeypatch):
    monkeypatch.setattr("gateway.cli.serve.sys", type("Windows", (), {"platform": "win32"}))
    assert main(["serve", "--workers", "2"]) == 2
    assert "needs Linux or macOS" in capsys.readouterr().err


@pytest.mark.parametrize(("workers", "given", "threads"), [(1, None, 8), (3, None, 2), (9, None, 1), (4, 5, 5)])
def test_workers_divide_the_cpus(models, monkeypatch, workers, given, threads):
    asked = {}
    monkeypatch.setattr("gateway.pipeline.resources.local_models.usable_cpus", lambda: 8)
    monkeypatch.setattr("gateway.models.loading.load_models", lambda **keywords: asked.update(keywords) or models)
    open_models(Settings(models={"threads": given}), workers=workers)
    assert asked["threads"] == threads

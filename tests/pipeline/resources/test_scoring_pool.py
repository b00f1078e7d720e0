import asyncio
import contextlib
import dataclasses
import hashlib
import json
import threading

import pytest

from gateway.models.turns import aside, checkpoint, expect
from gateway.pipeline.resources.scoring_pool import NotScored, ScoringPool
from gateway.recording.metrics import Metrics
from gateway.settings.policy import Policy
from gateway.settings.schema import Limits
from gateway.wire.types import Answer, Question
from tests.support.gateway import PARIS, eventually

LARGE = 10**6
NEVER = float("inf")


class Endless:
    """A job that only a checkpoint can end."""

    def __init__(self, chars=0):
        self.chars, self.steps, self.began, self.ended = chars, 0, False, False

    def __call__(self):
        self.began = True
        try:
            expect(self.chars)
            while True:
                self.steps += 1
                with contextlib.suppress(Exception):
                    checkpoint()
                hashlib.sha256(bytes(100_000))  # It uses the CPU, and leaves the GIL to the test.
        finally:
            self.ended = True


@pytest.fixture
async def open_pool(models):
    async with contextlib.AsyncExitStack() as stack:

        async def open_one(**limits):
            pool = ScoringPool(dataclasses.replace(models, threads=2), Limits(**limits), Metrics())
            return await stack.enter_async_context(contextlib.aclosing(pool))

        yield open_one


@contextlib.asynccontextmanager
async def running(*calls):
    tasks = [asyncio.ensure_future(call) for call in calls]
    try:
        yield tasks
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def test_jobs_stop_when_nobody_waits_for_them(open_pool):
    pool, jobs = await open_pool(), [Endless(LARGE) for _ in range(5)]
    async with running(*map(pool.run, jobs)):
        await eventually(lambda: all(job.began for job in jobs))
        assert not any(job.ended for job in jobs)
    await eventually(lambda: all(job.ended for job in jobs))


@pytest.mark.parametrize(("timeout_s", "deadline_s"), [(0.2, NEVER), (600, 0.2)])
async def test_a_job_stops_when_its_time_is_up(open_pool, timeout_s, deadline_s):
    pool, job = await open_pool(scoring_timeout_s=timeout_s), Endless()
    with pytest.raises(NotScored, match="in time"):
        await pool.run(job, asyncio.get_running_loop().time() + deadline_s)
    await eventually(lambda: job.ended or not job.began)


async def test_closing_stops_every_job(open_pool):
    pool, jobs = await open_pool(), [Endless(LARGE) for _ in range(5)]
    async with running(*map(pool.run, jobs)) as tasks:
        await eventually(lambda: all(job.began for job in jobs))
        await pool.aclose()
        assert [error.reason for error in await asyncio.gather(*tasks, return_exceptions=True)] == ["overloaded"] * 5


@pytest.mark.parametrize("chars", [0, LARGE])
async def test_a_small_job_overtakes_large_ones_whether_or_not_they_say_so(open_pool, chars):
    pool, jobs = await open_pool(), [Endless(chars) for _ in range(4)]
    async with running(*map(pool.run, jobs)):
        await eventually(lambda: all(job.began for job in jobs))
        assert await pool.run(lambda: "done") == "done"
        assert not any(job.ended for job in jobs)


async def test_large_jobs_go_in_order_so_that_few_hold_memory(open_pool):
    pool, jobs = await open_pool(), [Endless(LARGE) for _ in range(20)]
    async with running(*map(pool.run, jobs)):
        await eventually(lambda: all(job.began for job in jobs) and min(jobs[0].steps, jobs[1].steps) > 50)
        before = [job.steps for job in jobs]
        await eventually(lambda: jobs[0].steps > before[0] + 50 and jobs[1].steps > before[1] + 50)
        assert [job.steps for job in jobs[2:]] == before[2:]


async def test_smaller_jobs_cannot_starve_the_oldest(open_pool):
    pool, large, release, small = await open_pool(), Endless(LARGE), threading.Event(), []

    def stay_small():
        small.append(True)
        while not release.wait(0.02):
            checkpoint()

    async with running(pool.run(large)):
        await eventually(lambda: large.steps)
        async with running(*(pool.run(stay_small) for _ in range(4))):
            await eventually(lambda: small)
            before = large.steps
            await eventually(lambda: large.steps > before + 100)
            release.set()


async def test_small_jobs_without_a_gap_leave_spare_cpus_to_large_ones(open_pool, monkeypatch):
    monkeypatch.setattr("gateway.pipeline.resources.scoring_pool._MIN_TURNS", 4)
    pool, jobs, release, small = await open_pool(), [Endless(LARGE) for _ in range(3)], threading.Event(), []

    def stay_small():
        while not release.wait(0.02):
            small.append(True)
            checkpoint()

    async with running(*map(pool.run, jobs), pool.run(stay_small)):
        await eventually(lambda: len(small) > 2)
        before = [job.steps for job in jobs]
        await eventually(lambda: all(job.steps > steps + 10 for job, steps in zip(jobs, before, strict=True)))
        release.set()


async def test_large_jobs_pause_for_a_small_one(open_pool, monkeypatch):
    monkeypatch.setattr("gateway.models.turns._LONGEST_PAUSE_S", NEVER)
    monkeypatch.setattr("gateway.models.turns._TURN_S", -1)
    pool, jobs = await open_pool(), [Endless(LARGE) for _ in range(2)]

    def steps_beside_it():
        before = sum(job.steps for job in jobs)
        threading.Event().wait(0.1)
        return sum(job.steps for job in jobs) - before

    async with running(*map(pool.run, jobs)):
        await eventually(lambda: all(job.steps for job in jobs))
        assert await pool.run(steps_beside_it) <= len(jobs)


async def test_in_a_full_queue_the_newest_large_job_gives_up_its_place(open_pool):
    pool, jobs = await open_pool(scoring_queue=4), [Endless(LARGE) for _ in range(4)]
    async with running(*map(pool.run, jobs)) as tasks:
        await eventually(lambda: all(job.began for job in jobs) and jobs[1].steps > 50)
        assert await pool.run(lambda: "done") == "done"
        with pytest.raises(NotScored, match="queue is full"):
            await tasks[3]
        assert [job.ended for job in jobs] == [False, False, False, True]


async def test_jobs_that_wait_aside_hold_no_turn_and_can_be_stopped(open_pool):
    pool, release, inside, ended = await open_pool(), threading.Event(), [], []

    def wait_aside():
        try:
            with aside():
                inside.append(True)
                release.wait(30)
        finally:
            ended.append(True)

    async with running(*(pool.run(wait_aside) for _ in range(4))):
        await eventually(lambda: inside)
        assert await pool.run(lambda: "done") == "done"
    await eventually(lambda: len(ended) == 3)
    assert len(inside) == 1
    release.set()


async def test_a_failure_on_equal_answers_is_logged_and_named(open_pool, monkeypatch, caplog):
    monkeypatch.setattr("gateway.scoring.unanimous.declines", None)
    with pytest.raises(NotScored) as raised:
        await (await open_pool()).assess([Answer("Paris.")] * 2, Question(""), Policy(), "best", NEVER)
    assert (raised.value.reason, caplog.messages) == ("scorer_failed", ["Scoring failed"])


async def test_large_equal_answers_are_read_off_the_event_loop(open_pool, monkeypatch):
    threads = set()
    monkeypatch.setattr("gateway.scoring.unanimous.declines", lambda *_, **__: threads.add(threading.current_thread()))
    found = await (await open_pool()).assess([Answer("It rains. " * 20_000)] * 2, Question(""), Policy(), "best", NEVER)
    assert (found.score, len(threads)) == (1, 1)
    assert threading.current_thread() not in threads


def sentences(sample, count):
    verb = ("opened", "was built", "was finished")[sample]
    return [f"Bridge {n} over the river {verb} in {1700 + (n + sample) % 300}." for n in range(count)]


def listing(sample):
    return json.dumps([{"id": n, "description": text} for n, text in enumerate(sentences(sample, 500))])


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/score", {"runs": [listing(sample) for sample in range(3)]}),
        ("/score", {"runs": [" ".join(sentences(sample, 1000)) for sample in range(3)]}),
        ("/check", {"text": " ".join(sentences(0, 200)), "context": " ".join(sentences(1, 3000))}),
    ],
    ids=["json", "prose", "sources"],
)
async def test_large_requests_let_a_small_one_by_and_end_with_their_clients(start, upstream, models, path, body):
    gateway = await start(scoring_models=dataclasses.replace(models, threads=2))
    upstream.script(*PARIS)

    async def jobs_are(count):
        return await gateway.metric("quorum_scoring_jobs") == count

    async with running(*(gateway.send("POST", path, json=body) for _ in range(4))):
        await eventually(lambda: jobs_are(4))
        assert (await gateway.ask()).report["verdict"] == "pass"
        await eventually(lambda: jobs_are(4))
    await eventually(lambda: jobs_are(0))

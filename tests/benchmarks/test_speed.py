"""The speed benchmark's upstream gives the work that it claims to, and its checks can fail."""

import asyncio
import contextlib
import itertools
import json
import random
import shutil
import time
from collections import Counter
from dataclasses import replace

import pytest

from benchmarks.speed import cases, lists, wordings
from benchmarks.speed import upstream as speed_upstream
from benchmarks.speed.bench import Bench, Side, unpack
from benchmarks.speed.client import post
from benchmarks.speed.footprint import unused_models
from benchmarks.speed.release import cpu_line
from benchmarks.speed.replay import Account, ask, script
from benchmarks.speed.table import Line, at_least, at_most, render
from benchmarks.speed.validity import (
    InvalidRun,
    Tally,
    check_answered,
    check_saturated,
    check_verified,
    tally_when_idle,
)
from benchmarks.speed.workloads import EQUAL, LONG, SHORT, STALLS, Workload
from benchmarks.speed.wrk import Run, run_wrk
from gateway.settings.schema import Limits
from tests.support.gateway import QUESTION, YEARS, connect


@pytest.fixture
async def direct(tmp_path):
    with contextlib.closing(await speed_upstream.listen(0, tmp_path)) as server:
        async with connect(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}") as client:
            yield client


@pytest.fixture
def start_before_direct(direct, start):
    return lambda **policy: start({"runs": 3} | policy, upstreams=[{"url": f"{direct.url}/v1"}])


@pytest.mark.parametrize("workload", [EQUAL, STALLS, Workload("equal", prompt_bytes=10**6)])
async def test_equal_samples_are_new_for_each_request(direct, workload, monkeypatch):
    monkeypatch.setattr(speed_upstream, "delay_s", lambda draw: 0)
    answers = [(await post(direct, workload.body(number))).answer for number in (1, 1, 2)]
    assert answers[0] == answers[1] != answers[2]
    assert (await direct.send("GET", "/")).body == 3


@pytest.mark.parametrize(("workload", "item"), [(SHORT, wordings.short(7)), (LONG, wordings.long(7))])
async def test_each_call_gets_another_wording(direct, workload, item):
    replies = await asyncio.gather(*(post(direct, workload.body(7)) for _ in range(3)))
    assert sorted(reply.answer for reply in replies) == sorted(item.samples)
    assert item.question.encode() in workload.body(7)


async def test_a_request_without_a_ticket_is_refused(direct):
    assert (await direct.ask()).status == 400


def test_no_text_comes_twice():
    short = [sample for number in range(3000) for sample in wordings.short(number).samples]
    long = [part for sample in wordings.long(1, 20).samples for part in sample.replace("\n\n", " ").split(". ")]
    assert len(set(short)) == len(short)
    assert len(set(long)) == len(long) == 3 * 20 * 9


def test_one_call_in_twenty_stalls():
    draw = random.Random(0)
    stalled = sum(speed_upstream.delay_s(draw) > speed_upstream.STALL_S[0] for _ in range(10_000))
    assert 450 < stalled < 550


@pytest.mark.parametrize(
    ("policy", "numbers", "problem"),
    [
        ({}, (1, 2), None),
        ({}, (1, 1), "1 cache hits"),
        ({"max_prompt_tokens": 1}, (1, 2), "2 requests were unverified"),
        ({"runs": 2}, (1, 2), "4 samples for 2 verdicts"),
        ({}, (1,), "1 verdicts for 2 requests"),
    ],
)
async def test_only_requests_that_were_all_verified_count(start_before_direct, policy, numbers, problem):
    gateway = await start_before_direct(**policy)
    before = await tally_when_idle(gateway)
    for number in numbers:
        await post(gateway, EQUAL.body(number))
    with pytest.raises(InvalidRun, match=problem) if problem else contextlib.nullcontext():
        check_verified(await tally_when_idle(gateway) - before, 2)


def test_a_failed_upstream_call_spoils_a_run():
    with pytest.raises(InvalidRun, match="upstream calls failed"):
        check_verified(Tally(Counter({"pass": 1}), hits=0, samples=3, upstream_errors=1), 1)


@pytest.mark.parametrize(
    ("changes", "calls", "problem"),
    [({"errors": 1}, 30, "1 errors"), ({"requests": 0}, 0, "no request"), ({}, 29, "29 up"), ({}, 37, "37 up")],
)
def test_errors_and_a_wrong_number_of_upstream_calls_spoil_a_run(changes, calls, problem):
    run = Run(requests=10, seconds=1, median_s=0.1, errors=0, abandoned=2)
    check_answered(run, 33, calls_each=3)
    with pytest.raises(InvalidRun, match=problem):
        check_answered(replace(run, **changes), calls, calls_each=3)


def test_scoring_must_fill_the_cpus():
    check_saturated(1.7, cpus=2)
    with pytest.raises(InvalidRun, match="did not saturate"):
        check_saturated(1.1, cpus=2)


def case_of(samples, delays_s=None):
    return cases.Case([{"role": "user", "content": QUESTION}], samples, delays_s)


async def test_the_own_call_gets_the_first_sample_and_probes_the_rest_in_order(direct, tmp_path):
    own = script(tmp_path, 7, case_of(["own", 'a "probe"', "another"]))
    probe = own.replace(b'"seed": 0, ', b"")
    started = time.monotonic()
    assert [(await post(direct, body)).answer for body in (probe, own, probe)] == ['a "probe"', "own", "another"]
    assert (await post(direct, probe)).status == 400
    written = (await direct.send("GET", "/000000007")).body
    assert len(written) == 3
    assert started < min(written) <= max(written) < time.monotonic()


@pytest.mark.parametrize(
    ("samples", "verdict", "calls"), [(["Paris."] * 5, "pass", 2), (["Paris.", "Rome.", "Oslo."], "block", 3)]
)
async def test_a_replayed_request_draws_what_it_needs_of_its_samples(direct, start, tmp_path, samples, verdict, calls):
    bench, account = Bench(tmp_path, None, data=None, seconds=1, rows=1, commit=None), Account()
    bench.direct = Side(direct, 1)
    gateway = Side(await start(upstreams=[{"url": f"{direct.url}/v1"}]), 3)
    for _ in range(2):
        await ask(bench, gateway, case_of(samples, [0.02] * len(samples)), account)
    assert account.verdicts == {verdict: 2}
    assert await bench.upstream_calls() == 2 * calls
    assert 0 < account.after_last_sample_s[0] < account.whole_s[0] - 0.01


def test_a_list_keeps_ids_and_labels_rewords_every_text_and_can_be_scored():
    samples = lists.samples(0, 1000)
    rows = list(zip(*(json.loads(sample)["tickets"] for sample in samples), strict=True))
    assert {len({(item["id"], item["label"]) for item in row}) for row in rows} == {1}
    assert len({item["text"] for row in rows for item in row}) == 5 * 1000
    assert sum(map(len, samples)) < Limits().max_score_chars


@pytest.mark.parametrize(("rows", "measured"), [(0.25, 1), (40, 40), (1000, 40)])
def test_warming_up_takes_other_rows(rows, measured):
    traffic = cases.chat(rows)
    assert len(traffic.cases) == measured
    assert traffic.warm_up
    assert not [case for case in traffic.warm_up if case in traffic.cases]


def test_samples_are_scripted_to_arrive_apart_and_alike_for_both_sides():
    delays = [cases.arriving_apart(case).delays_s for case in cases.chat(40).cases]
    assert delays == [cases.arriving_apart(case).delays_s for case in cases.chat(40).cases]
    assert sorted(abs(own - probe) for own, probe, _ in delays)[20] > 0.1


def test_long_answers_do_not_repeat(tmp_path):
    with pytest.raises(InvalidRun, match=r"there is no .*traffic-technical"):
        cases.endless_long_answers(tmp_path)
    rows = (json.dumps({"messages": [], "samples": [text]}) for text in (f"Of the two: {year}" for year in YEARS))
    (tmp_path / "traffic-technical.jsonl").write_text("\n".join(rows))
    drawn = itertools.islice(cases.endless_long_answers(tmp_path), 200)
    assert len({tuple(case.samples) for case in drawn}) == 200


@pytest.mark.parametrize(
    ("ours", "theirs", "met"), [("pass", "pass", True), ("unverified", "pass", False), ("pass", "unverified", True)]
)
def test_a_request_that_got_no_score_is_shown_and_wins_us_nothing(ours, theirs, met):
    line = cpu_line("Lists", Account(0.1, 2, Counter([ours])), Account(1, 3, Counter([theirs])), 5)
    assert line.target.met == met
    assert ["not scored" in text for text in (line.ours, line.peer)] == [ours != "pass", theirs != "pass"]


async def test_an_unknown_release_is_refused(tmp_path):
    with pytest.raises(InvalidRun, match="git exited"):
        await unpack("no-such-commit", tmp_path / "release")


def test_equal_samples_would_not_count_as_using_the_models(models):
    assert unused_models([wordings.Item("Who?", ["Ada."] * 3)], models) == ["embedder", "nli"]
    assert not unused_models((make(number) for number in range(20) for make in (wordings.short, wordings.long)), models)


@pytest.mark.skipif(not shutil.which("wrk"), reason="wrk is not installed")
async def test_wrk_never_repeats_a_request(direct, tmp_path, monkeypatch):
    bodies, answer = [], speed_upstream.Upstream.answer

    def record(upstream, transport, body):
        bodies.append(body)
        asyncio.get_running_loop().call_later(0.01, answer, upstream, transport, body)

    monkeypatch.setattr(speed_upstream.Upstream, "answer", record)
    run = await run_wrk(direct, SHORT, tmp_path, first=40, seconds=1, connections=1)
    assert not run.errors
    assert bodies == [SHORT.body(41 + at) for at in range(len(bodies))] != []


def test_a_missed_target_is_marked():
    table = render([Line("fast", "", "", *at_least(10, 10)), Line("slow", "", "", *at_most(0.21, 1 / 5, "1/5"))])
    assert [row.split("|")[-2].strip() for row in table.splitlines()[2:]] == ["met", "**missed**"]

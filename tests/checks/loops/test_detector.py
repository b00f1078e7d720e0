import json
import random
from itertools import cycle, islice

import pytest

from gateway.checks.loops.detector import Detector
from gateway.checks.loops.history import AgentStep

TRACE = 'Traceback (most recent call last):\n  File "app.py", line {}, in <module>\nImportError: circular import'
WORDS = ["alpha", "bravo", "delta", "gamma", "kilo", "lima", "oscar", "sierra", "tango", "zulu"]
QUERIES = [
    "python asyncio timeout handling",
    "handling a timeout in python asyncio",
    "asyncio python timeout example",
    "python asyncio timeout guide",
    "how to set python asyncio timeout",
]


def call(name, result, **arguments):
    return AgentStep(name, json.dumps(arguments), result)


def shell(command, result=""):
    return call("bash", result, command=command)


def edit(path, text, result="ok"):
    return call("edit_file", result, path=path, text=f"version {text}")


def rounds(count, make):
    return [step for n in range(count) for step in make(n)]


def watched(steps, **settings):
    detector = Detector(**settings)
    return [detector.watch(step) for step in steps]


def first(steps, **settings):
    return next(filter(None, watched(steps, **settings)), None)


READ = call("read_file", "port = 80", path="app.ini")
LOOPS = {
    "one call": ("repeat", 4, [READ] * 9),
    "one failing call": ("repeat", 4, [shell("python app.py", TRACE.format(3))] * 9),
    "one empty search": ("repeat", 4, [call("search", "", query="cats")] * 9),
    "arguments in any order": (
        "repeat",
        4,
        [AgentStep("f", '{"a": 1, "b": 2}', "3"), AgentStep("f", '{"b":2,"a":1}', "3")] * 4,
    ),
    "arguments that are not JSON": ("repeat", 4, [AgentStep("f", "{a: ", "3")] * 4),
    "a new duration and pid": (
        "repeat",
        4,
        [shell("make", json.dumps({"out": "up to date", "duration_ms": 90 + n, "pid": 700 + n})) for n in range(30)],
    ),
    "a new comment on one command": ("repeat", 4, [call("bash", "a b", command="ls", description=w) for w in WORDS]),
    "an edit that is undone": (
        "cycle",
        9,
        [edit("a.py", 1), shell("pytest", "1 failed"), edit("a.py", 2), shell("pytest", "2 failed")] * 3,
    ),
    "rephrased, with the same hits": ("rephrase", 4, [call("search", "1. Docs\n2. Blog", query=q) for q in QUERIES]),
    "rephrased, and quoted back": ("rephrase", 4, [call("web", f"No results for {q}", q=q) for q in QUERIES]),
    "rephrased, with hits reordered": (
        "rephrase",
        4,
        [call("search", "\n".join(random.Random(q).sample(WORDS, 10)), query=q) for q in QUERIES],
    ),
    "edits and a failing test": ("edit_storm", 10, rounds(8, lambda n: [edit("a.py", n), shell("pytest", "1 failed")])),
    "shell edits that move a trace": (
        "edit_storm",
        10,
        rounds(8, lambda n: [shell(f"cd src && sed -i 's/a/b{n}/' app.py"), shell("python app.py", TRACE.format(n))]),
    ),
    "edits that are refused at length": (
        "edit_storm",
        5,
        [edit("a.py", n, "Use the template. " * 20) for n in range(8)],
    ),
    "one trace from many calls": ("errors", 4, [shell(f"python -m {word}", TRACE.format(3)) for word in WORDS]),
    "one trace between reads": (
        "errors",
        9,
        rounds(8, lambda n: [shell("python app.py", TRACE.format(3)), shell(f"cat {n}.py", f"x = {n}")]),
    ),
    "one missing file, from many calls": (
        "errors",
        4,
        [call("python", "Error: no such file: data.csv", code=word) for word in WORDS],
    ),
    "one missing id": ("repeat", 4, [call("get_user", "Error: not found", id=1)] * 9),
    "one call between new thoughts": ("repeat", 8, rounds(9, lambda n: [call("think", "", thought=n), READ])),
    "one call between new plans": ("repeat", 8, rounds(9, lambda n: [call("TodoWrite", f"{n} open", todos=n), READ])),
    "one thought": ("repeat", 5, [call("think", "", thought="Hm.")] * 9),
    "a silent poll": ("waiting", 20, [call("job_output", "no new output", job=1)] * 50),
    "one call after a wait": ("repeat", 7, [shell("sleep 5")] * 3 + [READ] * 9),
    "endless sleep": ("waiting", 20, [shell("sleep 120")] * 50),
    "a wait among other calls": ("waiting", 43, [shell("sleep 5"), shell("ls", "a"), shell("df", "full"), READ] * 20),
}
HEALTHY = {
    "list, read, write": [shell("ls", "a.py"), READ, edit("a.py", 1), shell("pytest", "3 passed"), shell("git diff")],
    "a poll that changes": rounds(60, lambda n: [shell("sleep 5"), call("job", f"{n}% done", job=1)]),
    "a poll that changes slowly": [call("job", f"running, stage {n // 8}", job=1) for n in range(60)],
    "paging": [call("search", f"page {n} of 40", query="open orders", page=n) for n in range(40)],
    "paging by a hidden cursor": [call("next_page", f"rows {n * 10} to {n * 10 + 9}") for n in range(40)],
    "paging under a rate limit": rounds(
        20, lambda n: [call("fetch", "Error: too many requests", page=n), call("fetch", f"page {n}", page=n)]
    ),
    "a retest after each edit": rounds(4, lambda n: [edit("a.py", n), shell("pytest", "1 failed")]),
    "fewer failures after each edit": rounds(15, lambda n: [edit("a.py", n), shell("pytest", f"{20 - n} failed")]),
    "refactoring under passing tests": rounds(20, lambda n: [edit("a.py", n), shell("pytest", f"9 passed in 1.{n}s")]),
    "many edits to one file": [edit("a.py", n) for n in range(30)],
    "the same work over 15 files": rounds(
        15,
        lambda n: [
            call("search", f"src/m{n}.py", query=f"find the module m{n}"),
            call("move", "ok", source=f"src/m{n}.py", target=f"lib/m{n}.py"),
            edit(f"lib/m{n}.py", 1),
            shell("pytest", "1 failed"),
        ],
    ),
    "one listing between new reads": rounds(15, lambda n: [shell("ls", "a b"), shell(f"cat {n}.py", f"x = {n}")]),
    "many calls that return ok": [call("notify", "ok", text="the office is closed today", to=w) for w in WORDS],
    "many statements that return ok": [call("sql", "OK", query=f"alter table t add column {w} int") for w in WORDS],
    "many calls that return nothing": [shell(f"mkdir -p out/{word}") for word in WORDS],
    "a sweep over files": [shell(f"grep -n TODO src/{word}.py", "exit code 1") for word in WORDS],
    "a sweep over names": [call("sql", "[]", query=f"select id from users where name = '{w}'") for w in WORDS],
    "a sweep over projects": [call("search", "Not found", query="leaked key", project=word) for word in WORDS],
    "one command in many folders": [call("bash", "Up to date", command="git pull", cwd=word) for word in WORDS],
    "similar queries with new hits": [call("search", f"hit {n}", query=query) for n, query in enumerate(QUERIES)],
    "a sweep over ids": [call("get_user", "Error: user not found", id=n) for n in range(20)],
    "a look for likely files": [call("read_file", "No such file or directory", path=word) for word in WORDS],
    "a countdown": [call("job", f"{90 - n} seconds left", job=1) for n in range(60)],
    "a countdown in JSON": [call("job", json.dumps({"remaining_ms": 9000 - n}), job=1) for n in range(60)],
    "tuning against a benchmark": rounds(20, lambda n: [edit("a.py", n), shell("./bench", f"mean: {90 - n} ms")]),
    "many thoughts": [call("think", "", thought=word) for word in WORDS],
    "one listing between real changes": rounds(9, lambda n: [call("create_todo", "ok", title=n), READ]),
    "different errors": [shell(f"cat {word}", f"cat: {word}: No such file") for word in WORDS],
    "a second pass over some files": [call("read_file", word, path=word) for word in WORDS] * 2,
    "two retries": [call("fetch", "Error: bad gateway")] * 3 + [call("fetch", "hello")],
    "six rounds of sleep": [shell("sleep 120")] * 6,
    "six rounds of sleep and a look": [shell("sleep 120"), shell("tail build.log", "compiling")] * 6,
}


@pytest.mark.parametrize(("kind", "step", "steps"), LOOPS.values(), ids=LOOPS)
def test_a_loop_is_found(kind, step, steps):
    loop = first(steps)
    assert (loop.kind, loop.step) == (kind, step)
    assert loop.tools[0] in loop.evidence
    assert str(loop.count) in loop.evidence


@pytest.mark.parametrize("steps", HEALTHY.values(), ids=HEALTHY)
def test_healthy_work_is_left_alone(steps):
    assert first(steps) is None


BATCHES = {
    "one error": [call("weather", "Error: too many requests", city=word) for word in WORDS],
    "many errors": [shell(f"cat {word}", f"cat: {word}: No such file") for word in WORDS],
    "refused edits": [edit("a.py", n, "Error: read the file first") for n in range(6)],
    "similar queries": [call("search", "No results", query=query) for query in QUERIES],
    "equal calls": [call("add_to_cart", "ok", item="egg")] * 4,
    "reads": [call("read_file", word, path=word) for word in WORDS],
}


@pytest.mark.parametrize("batch", BATCHES.values(), ids=BATCHES)
def test_parallel_calls_get_as_many_turns_as_one_call(batch):
    detector = Detector()
    assert [detector.watch(*batch) is not None for _ in range(6)] == [False] * 3 + [True] * 3
    assert detector.steps == 6 * len(batch)


def test_polling_many_jobs_gets_as_many_turns_as_one_job():
    detector, polls = Detector(), [call("job", "still running", job=word) for word in WORDS]
    assert [detector.watch(*polls) is not None for _ in range(20)] == [False] * 19 + [True]


@pytest.mark.parametrize("period", range(2, 11))
@pytest.mark.parametrize("make", [lambda word: call(word, word), lambda word: shell(f"cat {word}", word)])
def test_a_cycle_is_found_by_its_third_round_and_goes_on_firing(period, make):
    loops = watched([READ, *islice(cycle(map(make, WORDS[:period])), 100)])[3 * period :]
    assert {(loop.kind, loop.since) for loop in loops} == {("cycle", 2)}
    assert loops[-1].count == 100


def test_a_long_loop_keeps_its_start_and_count_and_quotes_nothing():
    loop = watched([shell("ls", "a"), *[READ] * 500])[-1]
    assert (loop.step, loop.since, loop.count, loop.tools) == (501, 2, 500, ("read_file",))
    assert loop.evidence == "read_file was called 500 times with the same arguments and result."


def test_progress_ends_a_loop_and_the_next_one_counts_afresh():
    loops = watched([*[READ] * 5, edit("app.ini", 1), *[READ] * 4])
    assert [loop and loop.count for loop in loops] == [None, None, None, 4, 5, None, None, None, None, 4]


def test_forgetting_keeps_only_the_step_numbers():
    detector = Detector()
    for step in [*HEALTHY["list, read, write"], *[READ] * 4]:
        detector.watch(step)
    detector.forget()
    assert (detector.steps, detector.entropy, detector.entropy_onset) == (9, 0, None)
    *before, loop = [detector.watch(READ) for _ in range(4)]
    assert before == [None] * 3
    assert (loop.step, loop.since) == (13, 10)


@pytest.mark.parametrize(
    ("settings", "entropy", "onset"),
    [({}, 2.0, 3), ({"window": 2}, 1.0, None), ({"entropy_threshold": 1.9}, 2.0, 4)],
)
def test_entropy_is_of_a_shells_programs(settings, entropy, onset):
    detector = Detector(**settings)
    for command in ("ls", "cd src && cat a", "DEBUG=1 /usr/bin/python a", ["bash", "-lc", "git diff"]):
        detector.watch(shell(command))
    assert (detector.entropy, detector.entropy_onset) == (entropy, onset)


def test_high_entropy_counts_only_without_progress():
    steps = [call(word, word) for word in WORDS]
    assert first(steps) is None
    assert first(steps * 2).step == 20
    assert first(steps * 2, entropy_threshold=3) is None


@pytest.mark.parametrize("settings", [{"window": 0}, {"entropy_threshold": -1}, {"entropy_threshold": float("nan")}])
def test_a_bad_setting_is_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        Detector(**settings)


@pytest.mark.parametrize("arguments", ["", "null", "[1]", "[" * 5000, '{"command": []}', '{"q": "\ud83d"}', "9" * 5000])
@pytest.mark.parametrize("name", ["", "bash", "search", "edit"])
def test_odd_calls_are_still_compared(name, arguments):
    assert first([AgentStep(name, arguments, "\ud83d")] * 4).kind == "repeat"


@pytest.mark.parametrize("seed", range(30))
def test_in_any_run_a_new_result_is_never_a_loop_and_a_repeated_step_always_is(seed):
    chance = random.Random(seed)
    pool = [step for *_, steps in LOOPS.values() for step in steps[:3]]
    steps = chance.choices(chance.sample(pool, 6), k=150)
    fresh = chance.sample(range(150), 15)
    for at in fresh:
        steps[at] = steps[at]._replace(result=f"item {at}")
    loops = watched([*steps, *[chance.choice(pool)] * 20])
    assert [loops[at] for at in fresh] == [None] * 15
    assert loops[-1] is not None
    for number, loop in enumerate(loops, start=1):
        assert loop is None or (loop.step == number and 1 <= loop.count <= number - loop.since + 1)

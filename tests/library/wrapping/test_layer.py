import asyncio
import itertools
import pickle
import subprocess
import sys
import threading
from dataclasses import dataclass
from datetime import date
from types import SimpleNamespace

import numpy as np
import pydantic
import pytest
from openai.types.chat import ChatCompletion

from gateway import QuorumError, ReliabilityLayer, RunsFailed
from gateway.library import runtime
from gateway.library.wrapping.inputs import read_question
from tests.support.gateway import PARIS, QUESTION, YEARS
from tests.support.upstream import completion


def giving(*outputs):
    turns = itertools.cycle(outputs)

    def agent(text):
        output = next(turns)
        if isinstance(output, BaseException):
            raise output
        return output

    return agent


def query(*outputs, **options):
    return ReliabilityLayer(**options).wrap(giving(*outputs)).query(QUESTION)


async def test_the_score_is_the_gateways(start):
    runs = [PARIS[1], "The capital of France is Lyon.", PARIS[3]]
    result = await ReliabilityLayer().wrap(giving(*runs)).aquery(QUESTION)
    served = (await (await start()).send("POST", "/score", json={"prompt": QUESTION, "runs": runs})).body
    assert (result.verdict, result.runs_agreed, "Paris" in result.answer) == (served["verdict"], "2/3", True)
    assert result.reliability == pytest.approx(served["score"], abs=0.01)
    assert result.variance_report.overall_reliability == pytest.approx(served["overall_reliability"], abs=0.01)
    assert (result.has_critical_contradiction, result.remediation_report.needs_human_review) == (True, True)
    assert sorted(run.output for run in result.audit_trail) == sorted(runs)


def test_it_prints_well():
    assert str(query("Paris.")) == "pass (agreed): reliability 1.0, HIGH, 3/3 runs agreed\nAnswer: Paris."


def test_plain_runs_are_parallel_and_work_inside_a_running_loop():
    together = threading.Barrier(12, timeout=20)
    wrapped = ReliabilityLayer(runs=12).wrap(lambda text, *, tail: (together.wait(), text + tail)[1])

    async def notebook():
        return wrapped.query("a", tail="b")

    assert [(it.answer, it.runs_agreed) for it in (wrapped.query("a", tail="b"), asyncio.run(notebook()))] == [
        ("ab", "12/12")
    ] * 2


def test_async_runs_are_parallel_and_every_query_has_the_same_loop():
    together, loops = asyncio.Barrier(3), set()

    class Agent:
        async def __call__(self, text):
            loops.add(asyncio.get_running_loop())
            await together.wait()
            return text

    for agent in (Agent(), Agent().__call__, lambda text: Agent()(text)):
        assert ReliabilityLayer(timeout_s=20).wrap(agent).query("Paris").runs_agreed == "3/3"
    assert len(loops) == 1


def test_an_agent_may_itself_query():
    async def outer(text):
        return query("Paris").answer

    assert ReliabilityLayer().wrap(outer).query("x").answer == "Paris"


@pytest.mark.parametrize(
    ("options", "outputs", "runs"),
    [
        ({"mode": "full"}, ["Paris"], 5),
        ({"mode": "adaptive"}, ["Paris"], 2),
        ({"mode": "adaptive", "runs": 3}, YEARS, 3),
        ({"mode": "adaptive", "runs": 2, "escalate_runs": 3}, YEARS, 3),
    ],
)
def test_modes(options, outputs, runs):
    assert len(query(*outputs, **options).audit_trail) == runs


@pytest.mark.parametrize("bad", [ValueError("no"), StopIteration(), SystemExit(1), None, " ", object()])
def test_a_failed_run_is_kept_and_does_not_vote(bad):
    result = query("Paris", bad, "Paris")
    assert (result.runs_agreed, result.metadata["failed_runs"]) == ("2/2", 1)
    assert sum(run.error is not None for run in result.audit_trail) == 1


def test_one_answer_is_unverified_and_none_raises():
    result = query("Paris", ValueError("no"), runs=2)
    assert (result.answer, result.verdict, result.reliability) == ("Paris", "unverified", None)
    with pytest.raises(RunsFailed, match=r"All 3 runs failed\. ValueError: no") as raised:
        query(ValueError("no"))
    assert (type(raised.value.__cause__), len(raised.value.audit_trail)) == (ValueError, 3)


def test_a_run_that_hangs_times_out_and_does_not_hold_up_the_exit():
    program = """
import gateway, threading
turns = iter([0, 0, 1])
agent = lambda text: next(turns) and threading.Event().wait() or text
result = gateway.ReliabilityLayer(timeout_s=1).wrap(agent).query("a")
print(result.runs_agreed, *(run.error for run in result.audit_trail if run.error))
"""
    assert (
        subprocess.check_output([sys.executable, "-c", program], text=True, timeout=120)
        == "2/2 No answer within 1 s.\n"
    )


class Report(pydantic.BaseModel):
    answer: str
    citations: list[str] = []


@dataclass
class Order:
    total: int
    due: date


@dataclass
class Traced:
    answer: str
    client: object


class Lazy:
    def __init__(self, number):
        self.model, self._number = "m", number

    @property
    def answer(self):
        return self._number


@pytest.mark.parametrize(
    ("make", "answer"),
    [
        (lambda number: {"answer": number, "trace": object()}, "7"),
        (lambda number: Report(answer=f"It is {number}."), "It is 7."),
        (lambda number: SimpleNamespace(answer=str(number)), "7"),
        (lambda number: Order(number, date(2020, 1, 2)), '{"total": 7, "due": "2020-01-02"}'),
        (lambda number: ChatCompletion(**completion(str(number))), "7"),
        (lambda number: ChatCompletion(**completion(str(number))).choices[0].message, "7"),
        (lambda number: number, "7"),
        (np.int64, "7"),
        (lambda number: {"counts": np.array([number])}, '{"counts": [7]}'),
        (lambda number: Traced(str(number), threading.Lock()), "7"),
        (Lazy, "7"),
    ],
)
def test_an_agent_returns_a_mapping_or_an_object(make, answer):
    agreed, split = query(make(7)), query(make(7), make(80), make(900))
    assert (agreed.answer, agreed.reliability, type(agreed.output), split.verdict) == (
        answer,
        1,
        type(make(7)),
        "block",
    )


def test_findings_and_citations_have_variances_of_their_own():
    report = query(
        *({"answer": "Yes", "findings": ["It is."], "citations": [f"https://a.org/{n}"]} for n in range(3))
    ).variance_report
    assert (report.answer_variance, report.findings_variance, report.citations_variance) == (0, 0, 1)


def test_each_run_has_its_own_copy_of_the_messages():
    messages = ["hi"]
    result = ReliabilityLayer().wrap(lambda given: (given.append("more"), " ".join(given))[1]).query(messages)
    assert (result.answer, result.reliability, messages) == ("hi more", 1, ["hi"])


def test_keywords_are_copied_too_and_clients_are_shared():
    client, history = threading.Lock(), []

    def agent(given, *, history):
        history.append("more")
        given["messages"].append("more")
        return [len(history), len(given["messages"]), given["client"] is client]

    result = ReliabilityLayer().wrap(agent).query({"messages": [], "client": client}, history=history)
    assert (result.output, result.runs_agreed, history) == ([1, 1, True], "3/3", [])


@pytest.mark.parametrize(
    "given",
    [
        [{"role": "system", "content": "Be brief."}, {"role": "user", "content": QUESTION}],
        {"messages": [("human", QUESTION)]},
        [SimpleNamespace(type="human", content=QUESTION), None],
        {"input": QUESTION},
        [QUESTION],
    ],
)
def test_the_question_is_found_in_messages_and_mappings(given):
    assert read_question(given).text == QUESTION


def test_an_open_request_in_messages_is_not_blocked():
    messages = [{"role": "user", "content": "Suggest a name for my cat."}]
    assert ReliabilityLayer().wrap(giving("Luna", "Oliver", "Milo")).query(messages).verdict == "open"


def test_tool_calls_are_scored_and_printed():
    def using(amount):
        return {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "refund", "input": amount}]}

    result = query(using({"usd": 5}), using({"usd": 5}), using({"usd": 6}))
    assert (result.runs_agreed, "refund" in str(result)) == ("2/3", True)


def test_an_agent_may_stream_text():
    together = threading.Barrier(3, timeout=20)

    def plain(text):
        together.wait()
        yield from ("Par", None, "is")

    async def asynchronous(text):
        for piece in "Paris":
            yield piece

    assert [ReliabilityLayer().wrap(agent).query("x").answer for agent in (plain, asynchronous)] == ["Paris"] * 2
    with pytest.raises(RunsFailed, match="should yield pieces of text; got dict"):
        ReliabilityLayer().wrap(lambda text: iter([{"id": 1}])).query("x")


def test_a_stream_without_end_times_out():
    async def asynchronous(text):
        while True:
            yield text

    for agent in (itertools.repeat, asynchronous):
        with pytest.raises(RunsFailed, match="No answer within"):
            ReliabilityLayer(runs=2, timeout_s=0.05).wrap(agent).query("x")


@pytest.mark.parametrize("bad", [SystemExit(1), asyncio.CancelledError()], ids=repr)
@pytest.mark.parametrize("in_a_task", [False, True])
def test_an_async_run_that_exits_or_is_cancelled_fails_alone(bad, in_a_task):
    turn = giving("Paris", bad, "Paris")

    async def step(text):
        return turn(text)

    async def agent(text):
        return await (asyncio.create_task(step(text)) if in_a_task else step(text))

    assert ReliabilityLayer().wrap(agent).query("x").runs_agreed == "2/2"


async def test_cancelling_a_query_cancels_its_runs():
    started, ended = asyncio.Barrier(4), []

    async def agent(text):
        try:
            await started.wait()
            await asyncio.Event().wait()
        finally:
            ended.append(text)

    task = asyncio.create_task(ReliabilityLayer().wrap(agent).aquery("x"))
    await started.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert ended == ["x"] * 3


def test_a_failure_can_cross_to_another_process():
    with pytest.raises(RunsFailed) as raised:
        query(ValueError("no"))
    assert str(pickle.loads(pickle.dumps(raised.value))) == "All 3 runs failed. ValueError: no"


def test_importing_the_layer_loads_no_dependency():
    program = "import sys; from gateway import ReliabilityLayer, read_verdict; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert {"pydantic", "numpy", "aiohttp"}.isdisjoint(loaded)


def test_models_load_once():
    assert runtime.shared_models(runtime.read_settings(None, None)) is runtime.shared_models(
        runtime.read_settings(None, None)
    )


@pytest.mark.parametrize(
    "options",
    [{"runs": 0}, {"mode": "fast"}, {"mode": "off"}, {"timeout_s": -1}, {"timeout_s": None}, {"escalate_threshold": 2}],
)
def test_a_wrong_option_is_named(options):
    with pytest.raises(QuorumError, match=f"`{next(iter(options))}`"):
        ReliabilityLayer(**options)

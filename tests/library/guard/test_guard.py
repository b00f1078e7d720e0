import json
import subprocess
import sys
from pathlib import Path

import pytest

from gateway import Guard, LoopError, QuorumError, guard_node
from gateway.cli import main

PLAN = {
    "parse": 0.5,
    "check": {"weight": 0.3, "depends_on": ["parse"]},
    "print": {"weight": 0.2, "depends_on": "check"},
}


def spiral(guard):
    return [guard.watch("run", {"command": "make"}, KeyError("port")) for _ in range(5)]


def test_a_loop_is_returned_and_a_reset_briefs_and_starts_afresh():
    guard = Guard(task="Make the build pass.")
    assert guard.watch("read", {"path": Path("a.ini"), 1: {2}}, {"port": b"in ports.ini"}) is None
    found = spiral(guard)
    assert (found[0], found[-1].step, found[-1].tools) == (None, 6, ("run",))
    known, failed = guard.reset().split("must not be repeated")
    assert ("Make the build pass." in known, "in ports.ini" in known, "KeyError" in failed) == (True, True, True)
    assert (guard.resets, spiral(guard)[0]) == (1, None)


def test_the_score_charges_each_subtask_with_its_own_resets():
    guard = Guard(subtasks=PLAN)
    guard.complete("parse")
    guard.reset()
    guard.reset()
    guard.complete("parse")
    guard.complete("check")
    assert guard.score == 0.68
    for _ in range(6):
        guard.reset()
    guard.complete("print")
    assert guard.score == 0.68


@pytest.mark.parametrize(
    ("act", "cause"),
    [
        (lambda: Guard(subtasks=PLAN).complete("check"), "depends on 'parse'"),
        (lambda: Guard(subtasks=PLAN).complete("prase"), "`parse`"),
        (lambda: Guard(subtasks={"a": {"depends_on": "b"}, "b": {"depends_on": "a"}}), "each other"),
        (lambda: Guard(subtasks={"a": {"depends_on": "z"}}), "no subtask 'z'"),
        (lambda: Guard(subtasks={"a": -1}), "weight"),
        (lambda: Guard(subtasks={"a": {"needs": "b"}}), "depends_on"),
        (lambda: Guard().reset(rollback=True), "workspace"),
        (lambda: Guard().undo_rollback(), "no rollback"),
    ],
)
def test_a_mistake_names_its_cause(act, cause):
    with pytest.raises(QuorumError, match=cause):
        act()


def test_a_rollback_goes_to_the_last_finished_subtask_and_can_be_undone(tmp_path):
    (folder := tmp_path / "work").mkdir()
    guard = Guard(subtasks=["a", "b"], workspace=folder)
    (folder / "code").write_text("good")
    guard.complete("a")
    (folder / "code").write_text("broken")
    guard.reset()
    assert (folder / "code").read_text() == "broken"
    assert ("rolled back" in guard.reset(rollback=True), (folder / "code").read_text()) == (True, "good")
    guard.undo_rollback()
    assert (folder / "code").read_text() == "broken"


def test_the_log_is_whole_after_every_step_and_quorum_watch_agrees_with_the_guard(tmp_path, capsys):
    log = tmp_path / "runs.jsonl"
    Guard(log=log).watch("read", "é\n", None)
    first = next(filter(None, spiral(Guard(log=log))))
    assert main(["watch", str(log)]) == 1
    rows = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [(row["meltdown"], row["step"]) for row in rows] == [(False, None), (True, first.step)]


def test_parallel_calls_are_one_turn_for_the_guard_and_in_its_log(tmp_path, capsys):
    guard, batch = Guard(log=(log := tmp_path / "runs.jsonl")), [("get", n, "Error: busy") for n in range(5)]
    *before, loop = [guard.watch_parallel(batch) for _ in range(4)]
    assert (before, main(["watch", str(log)])) == ([None] * 3, 1)
    assert json.loads(capsys.readouterr().out)["step"] == loop.step == 16


def test_the_example_finishes_more_in_fewer_steps_with_the_guard():
    printed = subprocess.check_output(
        [sys.executable, "-m", "examples.trapped_agent"], text=True, cwd=Path(__file__).parents[3]
    )
    rows = [line.strip("| ").split(" | ") for line in printed.splitlines()[2:]]
    assert [row[4:] for row in rows] == [
        ["0", "1.00"],
        ["0", "1.00"],
        ["0", "0.33"],
        ["1", "0.93"],
        ["0", "0.33"],
        ["1", "0.60"],
    ]
    assert all(int(on[2]) < int(off[2]) for off, on in (rows[2:4], rows[4:6]))


@pytest.mark.full
@pytest.mark.parametrize("heeds", [True, False])
def test_the_node_resets_a_real_graph_twice_at_most(heeds):
    from langchain_core.messages import AIMessage, HumanMessage
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode, tools_condition

    briefed = []

    def build(command: str) -> str:
        """Run a build."""
        return "ok" if "PORT" in command else "Error: KeyError 'port'"

    def model(state):
        messages = state["messages"]
        if told := len(messages) > 2 and "must not be repeated" in messages[-2].content:
            briefed.append(messages)
        call = {
            "name": "build",
            "args": {"command": "PORT=80 make" if told and heeds else "make"},
            "id": str(len(messages)),
        }
        return {"messages": [AIMessage("Done.") if messages[-1].content == "ok" else AIMessage("", tool_calls=[call])]}

    graph = StateGraph(MessagesState).add_node(model).add_node("tools", ToolNode([build])).add_node("guard", guard_node)
    graph.add_edge(START, "model").add_edge("tools", "guard").add_edge("guard", "model")
    graph.add_conditional_edges("model", tools_condition)
    task = HumanMessage("Make it pass.", id="task", additional_kwargs={"channel": "ci"})
    asked = {"messages": [("system", "You fix builds."), task]}
    if heeds:
        assert graph.compile().invoke(asked, {"recursion_limit": 99})["messages"][-1].content == "Done."
    else:
        with pytest.raises(LoopError, match="build"):
            graph.compile().invoke(asked, {"recursion_limit": 99})
    assert len(briefed) == (1 if heeds else 2)
    assert [message.type for message in briefed[0]] == ["system", "human", "ai", "human"]
    assert briefed[-1][1] == task

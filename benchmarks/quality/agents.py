"""How well the loop watch tells failed agent runs from successful ones, beside two naive rules."""

import json
import time
from collections import Counter, deque
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from gateway.checks.loops.detector import Detector
from gateway.checks.loops.history import read_rounds
from gateway.checks.loops.replay import replay
from gateway.wire.apis.chat import tool_calls_of
from gateway.wire.codec import as_written, text_of
from gateway.wire.types import Json


def read_runs(folder: Path, only: Sequence[str] = (), limit: int | None = None) -> dict[str, list[Json]]:
    return {
        file.stem: [json.loads(line) for line in file.read_bytes().splitlines() if line.strip()][:limit]
        for file in sorted(folder.glob("agents-*.jsonl"))
        if not only or file.stem in only
    }


def quorum(messages: list[Json]) -> int | None:
    loop = replay(messages, Detector()).loop
    return loop.step if loop else None


def entropy_alone(messages: list[Json]) -> int | None:
    """Above 1.5 bits over five steps."""
    detector = Detector()
    for turn in read_rounds(messages):
        if not turn.steps:
            detector.forget()
        for step in turn.steps:
            detector.watch(step)
            if detector.entropy_onset:
                return detector.entropy_onset
    return None


def three_in_six(messages: list[Json]) -> int | None:
    """The same call and result three times in six steps."""
    recent, number = deque(maxlen=6), 0
    for turn in read_rounds(messages):
        if not turn.steps:
            recent.clear()
        for step in turn.steps:
            number += 1
            recent.append(step)
            if recent.count(step) >= 3:
                return number
    return None


RULES = {"Quorum": quorum, "Entropy above 1.5 bits": entropy_alone, "Three alike in six steps": three_in_six}


def report_runs(name: str, runs: list[Json]) -> None:
    times = [_step_times(run["messages"]) for run in runs]
    every = [seconds for run in times for seconds in run]
    print(f"\n{name}: {len(runs)} runs, {len(every)} steps, median {1000 * median(every or [0]):.3f} ms a step")
    print(f"  {'':26} {'Successful, flagged':22} {'Failed, flagged':22} Steps of failed runs saved")
    for title, rule in RULES.items():
        stops = [(run["success"], rule(run["messages"]), len(steps)) for run, steps in zip(runs, times, strict=True)]
        good = [stop for success, stop, _ in stops if success]
        bad = [(stop, steps) for success, stop, steps in stops if not success]
        alarms = _share(sum(stop is not None for stop in good), len(good))
        found = _share(sum(stop is not None for stop, _ in bad), len(bad))
        saved = _share(sum(steps - stop for stop, steps in bad if stop), sum(steps for _, steps in bad))
        print(f"  {title:26} {alarms:22} {found:22} {saved}")
    _report_forms(runs)
    kinds = Counter(loop.kind for run in runs if (loop := replay(run["messages"], Detector()).loop))
    print(f"  {'Kinds':26} {', '.join(f'{kind} {count}' for kind, count in kinds.most_common()) or 'none'}", flush=True)


def _as_xml(name: str, arguments: Json) -> str:
    given = (f"<{key}>{as_written(value)}</{key}>" for key, value in arguments.items())
    return "\n".join([f"<{name}>", *given, f"</{name}>"])


FORMS = {
    "<tool_call>": (
        lambda name, given: f"<tool_call>\n{json.dumps({'name': name, 'arguments': given})}\n</tool_call>",
        "<tool_response>\n{result}\n</tool_response>",
    ),
    "bare JSON": (lambda name, given: json.dumps({"name": name, "parameters": given}), "{result}"),
    "ReAct": (lambda name, given: f"Action: {name}\nAction Input: {json.dumps(given)}", "Observation: {result}"),
    "XML": (_as_xml, "[tool] Result:\n{result}\n<environment_details>Turn {turn}</environment_details>"),
}


def in_text(messages: list[Json], form: str) -> list[Json]:
    """The same run by an agent that writes its calls in text, and gets its results as user messages."""
    write, brought = FORMS[form]
    names = {call.name for message in messages for call in tool_calls_of(message)}
    described = (f"## {name}\nDescription: A tool.\nUsage: <{name}></{name}>" for name in sorted(names))
    rewritten = [{"role": "system", "content": "\n".join(described)}]
    for turn, message in enumerate(messages):
        said = text_of(message.get("content"))
        if message["role"] == "tool":
            rewritten.append({"role": "user", "content": brought.format(result=said, turn=turn)})
        else:
            calls = (write(call.name, json.loads(call.arguments)) for call in tool_calls_of(message))
            rewritten.append({"role": message["role"], "content": "\n".join([said, *calls])})
    return rewritten


def _report_forms(runs: list[Json]) -> None:
    for form in FORMS:
        replays = [(run["success"], replay(in_text(run["messages"], form), Detector())) for run in runs]
        good, bad = ([it.loop is not None for success, it in replays if success == wanted] for wanted in (True, False))
        shares = f"{_share(sum(good), len(good)):22} {_share(sum(bad), len(bad)):22}"
        print(f"  {'Quorum, as ' + form:26} {shares} ({sum(it.steps for _, it in replays)} steps read)")


def _step_times(messages: list[Json]) -> list[float]:
    detector, times = Detector(), []
    for turn in read_rounds(messages):
        if not turn.steps:
            detector.forget()
        for step in turn.steps:
            started = time.perf_counter()
            detector.watch(step)
            times.append(time.perf_counter() - started)
    return times


def _share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / whole:.1%})" if whole else "none to count"

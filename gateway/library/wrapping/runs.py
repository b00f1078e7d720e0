"""Draws samples by calling an agent: the runs go side by side, each with a time limit."""

import asyncio
import contextvars
import inspect
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from gateway.library.wrapping.outputs import StreamedPieces, read_output
from gateway.pipeline.deliberation import Attempt, FailedSample, Origin, Sample
from gateway.scoring.reading import is_empty
from gateway.wire.types import Answer
from gateway.wire.written.calls import Tools


@dataclass
class AgentRun:
    index: int
    output: Any = None
    """The agent's return value, unchanged."""
    answer: str | None = None
    error: str | None = None
    duration_ms: float = 0
    support: float | None = None
    exception: BaseException | None = field(default=None, repr=False, compare=False)


class AgentSampleSource:
    """A source of samples that calls the agent. `runs` lists every run, in the order in which they began."""

    def __init__(self, call: Callable[[], Any], timeout_s: float, tools: Tools | None = None) -> None:
        self.runs: list[AgentRun] = []
        self.run_of: dict[Sample, AgentRun] = {}
        self._call = call
        self._tools = tools or {}
        self._timeout_s = timeout_s

    def own(self) -> Awaitable[Attempt]:
        return self.run("own", self._call)

    def probes(self, count: int) -> list[Awaitable[Attempt]]:
        return [self.run("probe", self._call) for _ in range(count)]

    async def run(self, origin: Origin, call: Callable[[], Any]) -> Attempt:
        self.runs.append(run := AgentRun(len(self.runs)))
        if not (answer := await run_once(call, run, self._timeout_s)):
            return FailedSample(origin)
        self.run_of[sample := Sample(answer, origin, tools=lambda: self._tools)] = run
        return sample


async def run_once(
    call: Callable[[], Any], run: AgentRun, timeout_s: float, read: Callable[[Any], Answer] = read_output
) -> Answer | None:
    """Fill in `run`, and return its answer unless it failed. An empty answer is a failure."""
    clock = asyncio.get_running_loop().time
    started, limit = clock(), asyncio.timeout(timeout_s)
    try:
        async with limit:
            output = call() if inspect.iscoroutinefunction(call) else await _in_own_thread(call)
            run.output = await _drained(await output if inspect.isawaitable(output) else output)
        answer = read(run.output)
        run.answer = answer.text
        if not is_empty(answer):
            return answer
        run.error = "The answer is empty."
    except (Exception, SystemExit, asyncio.CancelledError) as error:
        # An agent that exits, or is cancelled from within, fails its own run and no more.
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        run.exception = error
        run.error = f"No answer within {timeout_s:g} s." if limit.expired() else f"{type(error).__name__}: {error}"
    finally:
        run.duration_ms = round(1000 * (clock() - started), 1)
    return None


async def _drained(output: Any) -> Any:
    """A generator does its work while it is read, so that is part of the run."""
    if isinstance(output, AsyncIterator):
        pieces = StreamedPieces()
        async for piece in output:
            pieces.append(piece)
            await asyncio.sleep(0)  # Without this, a generator that never waits could not be timed out.
        return pieces
    if isinstance(output, Iterator):
        is_over = threading.Event()
        try:
            return await _in_own_thread(lambda: StreamedPieces(takewhile(lambda _: not is_over.is_set(), output)))
        finally:
            is_over.set()
    return output


def _in_own_thread(call: Callable[[], Any]) -> Awaitable[Any]:
    """A thread cannot be stopped, so it is a daemon: a run that hangs holds up neither a pool nor the exit."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            # An asyncio future cannot carry SystemExit or StopIteration, so those are wrapped.
            is_plain = isinstance(error, Exception) and not isinstance(error, StopIteration)
            future.set_exception(error if is_plain else RuntimeError(f"the agent raised {error!r}"))

    threading.Thread(target=contextvars.copy_context().run, args=(work,), name="agent", daemon=True).start()
    return asyncio.wrap_future(future)

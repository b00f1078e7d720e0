"""Runs any callable as the gateway samples an upstream: side by side, each run with a time limit."""

import asyncio
import contextvars
import inspect
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import cache
from itertools import takewhile
from typing import Any

from gateway.errors import TooLongError
from gateway.library.runtime import shared_models
from gateway.library.wrapping.outputs import Pieces, read_output
from gateway.pipeline.resources.scoring_pool import NotScored, size_of
from gateway.pipeline.sampling.rounds import Drawn, Sampler
from gateway.scoring.assessment import Assessment
from gateway.scoring.model_cache import ModelCache
from gateway.scoring.reading import is_empty
from gateway.scoring.scorer import assess
from gateway.settings.policy import Policy
from gateway.settings.schema import Settings
from gateway.wire.failures import Failure
from gateway.wire.types import Answer, Question, Sample

_NO_LIMIT_S = 86_400


@dataclass
class Run:
    index: int
    output: Any = None
    """What the agent returned, as it was."""
    answer: str | None = None
    error: str | None = None
    duration_ms: float = 0
    support: float | None = None
    exception: BaseException | None = field(default=None, repr=False, compare=False)


async def sample(
    call: Callable[[], Any], question: Question, policy: Policy, timeout_s: float, settings: Settings
) -> tuple[list[Run], Drawn]:
    """Draw and score. A run is never cut short for the others' sake, since it may be in the middle of acting."""
    runs: list[Run] = []
    clock = asyncio.get_running_loop().time
    judge = cache(lambda: ModelCache(shared_models(settings)))

    async def one(run: Run) -> Sample:
        if answer := await attempt(call, run, timeout_s):
            return Sample({}, answer, [])
        raise Failure.of(500, "run_failed", run.error or "")

    def draw(numbers: range) -> list[Awaitable[Sample]]:
        runs.extend(map(Run, numbers))
        return [one(runs[number]) for number in numbers]

    async def score(answers: Sequence[Answer]) -> Assessment:
        if size_of(answers) > settings.limits.max_score_chars:
            raise NotScored("overloaded", "The runs are longer than limits.max_score_chars.")
        try:
            return await asyncio.to_thread(lambda: assess(answers, question, policy, judge()))
        except TooLongError as error:
            raise NotScored("overloaded", str(error)) from error

    patient = policy.model_copy(update={"straggler_grace_s": float("inf"), "probe_patience_s": _NO_LIMIT_S})
    drawn = await Sampler(draw, score, patient, clock() + _NO_LIMIT_S).run()
    if isinstance(drawn.result, Assessment):
        for number, support in zip(drawn.voters, drawn.result.supports, strict=True):
            runs[number].support = support
    return runs, drawn


async def attempt(
    call: Callable[[], Any], run: Run, timeout_s: float, read: Callable[[Any], Answer] = read_output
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
        pieces = Pieces()
        async for piece in output:
            pieces.append(piece)
            await asyncio.sleep(0)  # Or one that never waits could not be timed out.
        return pieces
    if isinstance(output, Iterator):
        is_over = threading.Event()
        try:
            return await _in_own_thread(lambda: Pieces(takewhile(lambda _: not is_over.is_set(), output)))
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
            # A future can carry neither an exit nor the end of an iterator.
            is_plain = isinstance(error, Exception) and not isinstance(error, StopIteration)
            future.set_exception(error if is_plain else RuntimeError(f"the agent raised {error!r}"))

    threading.Thread(target=contextvars.copy_context().run, args=(work,), name="agent", daemon=True).start()
    return asyncio.wrap_future(future)

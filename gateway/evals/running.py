"""Makes every run of every case, a bounded number at a time."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence
from functools import partial

from gateway.evals.calls import describe
from gateway.evals.outputs import agent_text, encodable, tool_text
from gateway.evals.plan import EvalJob
from gateway.evals.redaction import Redact
from gateway.evals.results import RunResult
from gateway.evals.targets import RunCase, connect_target
from gateway.library.wrapping.runs import AgentRun, run_once
from gateway.settings.schema import AgentTarget, Settings
from gateway.wire.failures import Failure
from gateway.wire.types import Answer


async def run_jobs(
    jobs: Sequence[EvalJob],
    imported: dict[str, RunCase],
    settings: Settings,
    concurrency: int,
    timeout_s: float,
    redact: Redact,
    on_run: Callable[[], object],
) -> list[list[RunResult]]:
    slots = asyncio.Semaphore(concurrency)

    async def run_job_once(job: EvalJob, index: int) -> RunResult:
        run = AgentRun(index)
        async with slots:
            output = await _output_of(partial(callers[job.target_name], job.case), job, run, timeout_s)
        on_run()
        if output is None:
            error = describe(run.exception) if isinstance(run.exception, Failure) else run.error or ""
            return RunResult(number=index + 1, error=encodable(redact(error)), duration_ms=run.duration_ms)
        return RunResult(number=index + 1, output=encodable(redact(output)), duration_ms=run.duration_ms)

    async with contextlib.AsyncExitStack() as stack:
        remote = {job.target_name: job.target for job in jobs if job.target_name not in imported}
        callers = imported | {name: connect_target(name, target, settings, stack) for name, target in remote.items()}
        async with asyncio.TaskGroup() as group:
            tasks = [[group.create_task(run_job_once(job, index)) for index in range(job.iterations)] for job in jobs]
    return [[task.result() for task in row] for row in tasks]


async def _output_of(call: Callable[[], object], job: EvalJob, run: AgentRun, timeout_s: float) -> str | None:
    if isinstance(job.target, AgentTarget):
        answer = await run_once(call, run, timeout_s)
        return None if answer is None else agent_text(run.output, answer)
    await run_once(call, run, timeout_s, lambda output: Answer(tool_text(output)))
    return run.answer

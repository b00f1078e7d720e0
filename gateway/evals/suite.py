"""Runs a suite from start to end: runs the cases, compares their outputs, tests for regressions and adds trends."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import NoReturn

from tqdm import tqdm

from gateway.errors import ConfigError
from gateway.evals import baseline
from gateway.evals.comparing.cases import compare_runs
from gateway.evals.comparing.embedding import Embeddings
from gateway.evals.files import EvalFile, Notify
from gateway.evals.plan import plan
from gateway.evals.redaction import redactor_for
from gateway.evals.results import CaseResult, SuiteResult
from gateway.evals.running import run_jobs
from gateway.evals.targets import import_target
from gateway.library.runtime import run_sync, shared_models
from gateway.settings.schema import Settings
from gateway.store.eval_history import list_summaries

_TREND_RUNS = 19


def run_suite(
    evals: Sequence[EvalFile],
    settings: Settings,
    notify: Notify,
    *,
    concurrency: int,
    timeout_s: float,
    history: Path,
    project: str | None,
    against: Path | bool,
) -> SuiteResult:
    """`against` is the baseline: a result's file, True for the last passing run, or False for none."""
    started = datetime.now(UTC)
    contexts = [case.context for file in evals for case in file.spec.cases]
    targets = {name: target for file in evals for name, target in file.targets.items()}
    try:
        imported = {name: import_target(name, target) for name, target in targets.items() if target.callable}
    except ConfigError as error:
        raise ConfigError(redactor_for(settings, contexts)(str(error))) from None
    redact = redactor_for(settings, contexts)  # Make it after the imports, which may load a `.env` file.
    jobs = plan(evals, redact)
    earlier = baseline.from_file(against, jobs) if isinstance(against, Path) else None
    if against is True:
        earlier = baseline.last_passing(history, project, jobs)

    with _progress("Running", "run", sum(job.iterations for job in jobs)) as bar:
        all_runs = run_sync(run_jobs(jobs, imported, settings, concurrency, timeout_s, redact, bar.update))
    # The models load only now, or they would take CPU time from runs that have a time limit.
    embedders = {job.embedding_model: Embeddings(job.embedding_model, settings, timeout_s) for job in jobs}
    cases = []
    with _progress("Comparing", "case", len(jobs)) as bar:
        for job, runs in zip(jobs, all_runs, strict=True):
            cases.append(compare_runs(job, runs, embedders[job.embedding_model], partial(shared_models, settings)))
            bar.update()
    if earlier is not None:
        baseline.fail_regressions(earlier, list(zip(jobs, cases, strict=True)), embedders, notify)
    for case in cases:
        case.error = case.error and redact(case.error)
    _add_trends(cases, history, project)
    descriptions = {file.name: redact(file.spec.description) for file in evals}
    return SuiteResult(time=started, passed=all(case.passed for case in cases), descriptions=descriptions, cases=cases)


def _add_trends(cases: Sequence[CaseResult], history: Path, project: str | None) -> None:
    scores = defaultdict(list)
    for kept in list_summaries(history, project):
        scores[kept.eval, kept.target, kept.case].append(kept.score)
    for case in cases:
        case.trend = scores[case.key][-_TREND_RUNS:]


def _progress(title: str, unit: str, total: int) -> "tqdm[NoReturn]":
    # Updates are rare outside a terminal, since each one adds a line to a CI log.
    return tqdm(desc=title, unit=unit, total=total, mininterval=0.1 if sys.stderr.isatty() else 30, maxinterval=60)

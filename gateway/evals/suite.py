"""Runs evals from start to end: draw, judge, hold against the baseline, add trends."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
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
from gateway.evals.plan import EvalJob, plan
from gateway.evals.redaction import redactor_for
from gateway.evals.results import CaseResult, SuiteResult
from gateway.evals.running import Pace, draw
from gateway.evals.targets import RunCase, import_target
from gateway.library.runtime import run_sync, shared_models
from gateway.settings.schema import Settings
from gateway.store.eval_history import list_summaries

_TREND_RUNS = 19


@dataclass(frozen=True)
class Options:
    pace: Pace
    history: Path
    baseline: Path | bool
    """True for the last passing run."""


def run_suite(evals: Sequence[EvalFile], settings: Settings, options: Options, notify: Notify) -> SuiteResult:
    started = datetime.now(UTC)
    contexts = [case.context for file in evals for case in file.spec.cases]
    try:
        imported = _import_targets(evals)
    except ConfigError as error:
        raise ConfigError(redactor_for(settings, contexts)(str(error))) from None
    redact = redactor_for(settings, contexts)  # After the imports, which may load a `.env` file.
    jobs = plan(evals, redact)
    earlier = _read_baseline(jobs, options)

    with _progress("Running", "run", sum(job.iterations for job in jobs)) as bar:
        drawn = run_sync(draw(jobs, imported, settings, options.pace, redact, bar.update))
    # Only now, since the models would take CPU time from runs that have a time limit.
    embedders = {job.embedding_model: Embeddings(job.embedding_model, settings, options.pace.timeout_s) for job in jobs}
    cases = []
    with _progress("Comparing", "case", len(jobs)) as bar:
        for job, runs in zip(jobs, drawn, strict=True):
            cases.append(compare_runs(job, runs, embedders[job.embedding_model], partial(shared_models, settings)))
            bar.update()
    if earlier is not None:
        baseline.hold_against(earlier, list(zip(jobs, cases, strict=True)), embedders, notify)
    for case in cases:
        case.error = case.error and redact(case.error)
    _add_trends(cases, options.history)
    descriptions = {file.name: redact(file.spec.description) for file in evals}
    return SuiteResult(time=started, passed=all(case.passed for case in cases), descriptions=descriptions, cases=cases)


def _import_targets(evals: Sequence[EvalFile]) -> dict[str, RunCase]:
    targets = {name: target for file in evals for name, target in file.targets.items()}
    return {name: import_target(name, target) for name, target in targets.items() if target.callable}


def _read_baseline(jobs: Sequence[EvalJob], options: Options) -> baseline.Baseline | None:
    if isinstance(options.baseline, Path):
        return baseline.from_file(options.baseline, jobs)
    return baseline.last_passing(options.history, jobs) if options.baseline else None


def _add_trends(cases: Sequence[CaseResult], history: Path) -> None:
    means = defaultdict(list)
    for kept in list_summaries(history):
        means[kept.eval, kept.target, kept.case].append(kept.mean)
    for case in cases:
        case.trend = means[case.key][-_TREND_RUNS:]


def _progress(title: str, unit: str, total: int) -> "tqdm[NoReturn]":
    # In a CI log, each update is a line.
    return tqdm(desc=title, unit=unit, total=total, mininterval=0.1 if sys.stderr.isatty() else 30, maxinterval=60)

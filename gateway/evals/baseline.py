"""Finds the earlier outputs that a suite is compared with, and fails the cases that have regressed."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import ValidationError

from gateway.errors import ConfigError, ModelError
from gateway.evals.comparing.similarity import similarities
from gateway.evals.files import Notify
from gateway.evals.plan import EvalJob
from gateway.evals.regression import PooledRuns, find_changes
from gateway.evals.results import CaseResult, SuiteResult
from gateway.models.interfaces import Embedder
from gateway.store.eval_history import FORMAT, kept_runs
from gateway.wire import codec

Baseline = dict[tuple[str, str, str], list[str]]
"""The earlier outputs of each case, keyed by the names of its eval, target and case."""


def from_file(file: Path, jobs: Sequence[EvalJob]) -> Baseline:
    try:
        document = codec.load_object(file.read_bytes())
        if document["format"] != FORMAT:
            raise ConfigError(f"{file}: its format is {document['format']!r}, and this version reads {FORMAT}")
        baseline = _outputs(SuiteResult.model_validate(document))
    except OSError as error:
        raise ConfigError(f"{file}: {error.strerror}") from error
    except (ValueError, KeyError):
        raise ConfigError(f"{file}: not a result of `quorum eval --json`; eval files go before --baseline") from None
    if not any(job.key in baseline for job in jobs):
        raise ConfigError(f"{file}: it holds outputs for none of these cases, so it cannot be their baseline")
    return baseline


def last_passing(folder: Path, project: str | None, jobs: Sequence[EvalJob]) -> Baseline:
    """Take each case's outputs from the last passing run that included it."""
    baseline: Baseline = {}
    for run in kept_runs(folder, project):
        try:
            baseline = (_outputs(SuiteResult.model_validate(run)) if run.get("passed") else {}) | baseline
        except ValidationError:
            continue
        if all(job.key in baseline for job in jobs):
            break
    return baseline


def fail_regressions(
    baseline: Baseline,
    compared: Sequence[tuple[EvalJob, CaseResult]],
    embedders: Mapping[str | None, Embedder],
    notify: Notify,
) -> None:
    """The baseline's outputs are measured again, so that a change of embedding model is not taken for a regression."""
    total = len(compared)
    if new := sum(job.key not in baseline for job, _ in compared):
        notify(f"{new} of {total} cases have no baseline yet")
    results, pools = [], []
    for job, result in compared:
        if (earlier := baseline.get(job.key)) and result.mean is not None:
            try:
                matrix = similarities([*earlier, *result.outputs], job.case, embedders[job.embedding_model])
            except ModelError as error:
                result.error, result.passed = str(error), False
                continue
            results.append(result)
            pools.append(PooledRuns(matrix, len(earlier)))
    if weak := sum(not pool.can_show_a_drop for pool in pools):
        notify(f"{weak} of {total} cases have too few runs to show a regression; raise `iterations` to 5 or more")
    for result, change in zip(results, find_changes(pools), strict=True):
        result.baseline = change
        if change.regressed:
            result.passed = False
            result.failures.append(f"It regressed: the mean fell by {-change.change:g} from {change.baseline_mean:g}.")


def _outputs(suite: SuiteResult) -> Baseline:
    return {case.key: case.outputs for case in suite.cases if len(case.outputs) >= 2}

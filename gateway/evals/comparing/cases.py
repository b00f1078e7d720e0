"""Decides whether one case passes, from the outputs of its runs."""

from collections import Counter
from collections.abc import Callable
from itertools import combinations

import numpy as np

from gateway.errors import ModelError, TooLongError
from gateway.evals.comparing.conflicts import find_conflicts
from gateway.evals.comparing.similarity import Similarities, group, method_for, similarities
from gateway.evals.comparing.statistics import far_below, rounded, run_means, summarise
from gateway.evals.plan import EvalJob
from gateway.evals.results import CaseResult, Difference, RunResult
from gateway.models.interfaces import Embedder, Models

_SHOWN_PAIRS = 3

Conflicts = dict[tuple[int, int], str]


def compare_runs(job: EvalJob, runs: list[RunResult], embedder: Embedder, models: Callable[[], Models]) -> CaseResult:
    result = CaseResult(
        eval=job.eval_name,
        target=job.target_name,
        case=job.case_name,
        min_similarity=job.case.min_similarity,
        ignore_fields=list(job.case.ignore_fields),
        runs=runs,
    )
    for error, count in Counter(run.error for run in runs if run.output is None).most_common(_SHOWN_PAIRS):
        result.failures.append(f"{count} of {len(runs)} runs failed: {error}")
    if len(outputs := result.outputs) >= 2:
        result.similarity = method_for(job.case, outputs)
        try:
            matrix = similarities(outputs, job.case, embedder)
            result = result.model_copy(update=dict(summarise(matrix)))
            if matrix.min() < result.min_similarity:
                result.failures.append(f"The lowest similarity, {matrix.min():g}, is under {result.min_similarity}.")
            conflicts = find_conflicts(outputs, job.case, models)
        except (ModelError, TooLongError) as error:
            result.error = str(error)
        else:
            _explain(result, matrix, conflicts, group(outputs, job.case.ignore_fields)[1])
    result.passed = not (result.failures or result.error)
    return result


def _explain(result: CaseResult, matrix: Similarities, conflicts: Conflicts, places: list[int]) -> None:
    runs, means = [run for run in result.runs if run.output is not None], run_means(matrix)
    for run, mean in zip(runs, means, strict=True):
        run.similarity = rounded(mean)
    agrees = matrix >= result.min_similarity
    for i, j in conflicts:
        agrees[i, j] = agrees[j, i] = False
    # Agreement is weighed by similarity, since a run that is off topic conflicts with no other.
    backing = np.where(agrees, matrix, 0).sum(axis=1).round(9)
    typical = max(range(len(runs)), key=lambda index: (backing[index], round(float(means[index]), 9)))
    apart = {*np.flatnonzero(~agrees[typical]), *far_below(means)}
    result.outliers = [runs[index].number for index in sorted(apart) if places[index] != places[typical]]

    pairs = list(combinations(sorted(places.index(place) for place in set(places)), 2))
    ranked = sorted(pairs, key=lambda pair: (pair not in conflicts, matrix[pair]))
    # The first conflict and the least similar pair can each fail the case, so neither may crowd out the other.
    least_similar = sorted(pairs, key=lambda pair: matrix[pair])[:1]
    worst = list(dict.fromkeys([*ranked[:1], *least_similar, *ranked]))[:_SHOWN_PAIRS]
    result.differences = [
        Difference(runs=(runs[i].number, runs[j].number), similarity=matrix[i, j], conflict=conflicts.get((i, j)))
        for i, j in worst
    ]
    if conflicts:
        first = result.differences[0]
        result.failures.append(f"Runs {first.runs[0]} and {first.runs[1]} conflict: {first.conflict}.")

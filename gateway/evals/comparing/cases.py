"""Decides whether one case passes, from the outputs of its runs."""

from collections import Counter
from collections.abc import Callable
from itertools import combinations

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
    opposed = Counter(index for pair in conflicts for index in pair)
    typical = min(range(len(runs)), key=lambda index: (opposed[index], -round(float(means[index]), 9)))
    apart = {index for index in range(len(runs)) if matrix[typical, index] < result.min_similarity}
    apart |= {index for pair in conflicts if typical in pair for index in pair}
    result.outliers = [runs[index].number for index in sorted({*apart, *far_below(means)} - {typical})]

    firsts = sorted(places.index(place) for place in set(places))
    worst = sorted(combinations(firsts, 2), key=lambda pair: (pair not in conflicts, matrix[pair]))[:_SHOWN_PAIRS]
    result.differences = [
        Difference(runs=(runs[i].number, runs[j].number), similarity=matrix[i, j], conflict=conflicts.get((i, j)))
        for i, j in worst
    ]
    if conflicts:
        first = result.differences[0]
        result.failures.append(f"Runs {first.runs[0]} and {first.runs[1]} conflict: {first.conflict}.")

"""How well the score finds wrong answers, and the loop watch stuck agents: python -m benchmarks.quality FOLDER

FOLDER holds answers-*.jsonl, long-*.jsonl and agents-*.jsonl; docs/quality.md gives the format.
QUORUM_MODELS__* picks the models.
"""

import argparse
import os
import time
from collections import Counter
from pathlib import Path
from statistics import fmean

import numpy as np
from tqdm import tqdm

from benchmarks.quality import agents, plot
from benchmarks.quality.baselines import BASELINES
from benchmarks.quality.data import SETS, Row, auroc_of_rows, over_span, read_sets, with_interval
from benchmarks.quality.proxy import asking, replay
from gateway.models.interfaces import Models
from gateway.pipeline.resources.local_models import open_models
from gateway.pipeline.standalone.score import ScoreRequest, ScoreResponse, score_runs
from gateway.settings.loading import load_settings
from gateway.settings.policy import Policy


def score_row(row: Row, models: Models) -> ScoreResponse:
    request = ScoreRequest.model_validate(
        {"runs": row.samples, "prompt": row.prompt, "mode": "full" if row.spans else None}
    )
    return score_runs(request, Policy(), models)


def supports(row: Row, result: ScoreResponse) -> list[float]:
    parts = [(part.start, part.end, part.support) for part in result.runs[0].sentences or ()]
    return [over_span(span, parts) for span in row.spans] or [result.runs[0].support]


def report_set(name: str, rows: list[Row], models: Models, *, with_baselines: bool) -> dict[str, np.ndarray]:
    started = time.perf_counter()
    results = [score_row(row, models) for row in tqdm(rows, name, leave=False, disable=None)]
    print(f"\n{name}: {len(rows)} rows, {1000 * (time.perf_counter() - started) / len(rows):.0f} ms a row")
    scores = {"Quorum": list(map(supports, rows, results))}
    for baseline, method in BASELINES.items() if with_baselines else ():
        scores[baseline] = [method(row, models) for row in tqdm(rows, baseline, leave=False, disable=None)]
    for scorer, by_row in scores.items():
        _line(f"AUROC, {scorer}", with_interval(auroc_of_rows, [row.labels for row in rows], by_row))
    if not rows[0].spans:
        _report_policy(rows, results, models)
    return {scorer: np.concatenate(by_row) for scorer, by_row in scores.items()}


def _report_policy(rows: list[Row], results: list[ScoreResponse], models: Models) -> None:
    _line("Accuracy, single call", with_interval(fmean, [row.correct[0] for row in rows]))
    if all(None not in row.correct for row in rows):
        served = [row.correct[result.answer_index or 0] for row, result in zip(rows, results, strict=True)]
        _line("Accuracy, served answer", with_interval(fmean, served))
    else:
        _line("Accuracy, served answer", "unknown: only the first sample has a label")
    replays = replay([asking(row.prompt, row.samples) for row in rows], models)
    _line("Calls in adaptive", with_interval(fmean, [got.calls for got in replays]))
    # A block withholds the single call's answer; a pass vouches for the served one, which may have no label.
    blocked = [got.verdict == "block" for row, got in zip(rows, replays, strict=True) if row.correct[0]]
    judged = [(row.correct[got.served or 0], got.verdict) for row, got in zip(rows, replays, strict=True)]
    passed = [verdict in ("pass", "open") for correct, verdict in judged if correct is False]
    for title, outcomes in (("Right answers blocked", blocked), ("Wrong answers with no warning", passed)):
        _line(
            title,
            f"{with_interval(fmean, outcomes)}, {sum(outcomes)} of {len(outcomes)}" if outcomes else "none to count",
        )


def report_languages(models: Models) -> None:
    """Model-written pairs in German, Spanish and Chinese. Half need only names and values; half need meaning."""
    outcomes = Counter[str]()
    for line in (SETS / "languages.tsv").read_text().splitlines():
        label, prompt, *runs = line.split("\t")
        verdict = score_row(Row(prompt, runs, [], [], []), models).verdict
        expected = "pass" if label == "same" else "block"
        outcomes["right" if verdict == expected else "flagged" if verdict == "flag" else "wrong"] += 1
    print(f"\nlanguages: {outcomes.total()} pairs")
    for outcome in ("right", "flagged", "wrong"):
        _line(outcome.title(), str(outcomes[outcome]))


def _line(title: str, figure: str) -> None:
    print(f"  {title:30} {figure}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", nargs="+", default=(), help="names of files in FOLDER, or languages")
    parser.add_argument("--rows", type=int, help="use only the first rows of each set")
    parser.add_argument("--no-baselines", action="store_true", help="the NLI baseline takes most of the time")
    parser.add_argument("--plot", type=Path, help="write the accuracy-against-coverage plot here")
    args = parser.parse_args()
    runs = agents.read_runs(args.folder, args.sets, args.rows)
    if missing := [name for name in args.sets if name.startswith("agents-") and name not in runs]:
        parser.error(f"{args.folder} holds no {missing[0]}.jsonl")
    for name, rows in runs.items():
        agents.report_runs(name, rows)
    if runs and set(args.sets or (file.stem for file in args.folder.glob("*.jsonl"))) <= runs.keys():
        return  # Nothing else was asked for, so no model is loaded.
    sets = read_sets(args.folder, args.sets, args.rows)
    models = open_models(load_settings(None, os.environ, {}))
    print(", ".join(f"{info.name} ({info.precision})" for info in models.info.values()) + "; 95% bootstrap intervals")
    curves = {
        name: (
            np.concatenate([row.labels for row in rows]),
            report_set(name, rows, models, with_baselines=not args.no_baselines),
        )
        for name, rows in sets.items()
    }
    if not args.sets or "languages" in args.sets:
        report_languages(models)
    if args.plot:
        plot.draw(curves, args.plot)


if __name__ == "__main__":
    main()

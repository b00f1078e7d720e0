"""Whether `quorum calibrate` keeps its promise: python -m benchmarks.calibration FOLDER

FOLDER holds answers-*.jsonl; docs/quality.md gives the format, and explains the columns.
"""

import argparse
import json
import os
import random
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from statistics import fmean

from tqdm import tqdm

from benchmarks.quality.data import read_sets
from gateway.calibration.labels import LabelSet
from gateway.calibration.risk import risk_table
from gateway.calibration.rows import add_row
from gateway.calibration.threshold import Cut, LabelledScore, cuts_of, lowest_cut, p_value
from gateway.pipeline.resources.local_models import open_models
from gateway.pipeline.standalone.score import ScoreRequest, score_runs
from gateway.settings.calibration import Calibration
from gateway.settings.loading import load_settings
from gateway.settings.policy import Policy

TARGETS = (0.05, 0.1, 0.2, 0.25, 0.3, 0.4)
COLUMNS = (
    "Set",
    "Target",
    "Found",
    "Coverage",
    "Over, test half",
    "Over, whole set",
    "Over, redrawn",
    "Union",
    "Naive",
)


def read_labels(folder: Path, kept: Path | None) -> dict[str, list[LabelledScore]]:
    sets = {name: rows for name, rows in read_sets(folder).items() if name.startswith("answers-")}
    scores = json.loads(kept.read_text()) if kept and kept.exists() else {}
    models = cache(lambda: open_models(load_settings(None, os.environ, {})))

    def score(row):
        return score_runs(ScoreRequest.model_validate(row), Policy(), models())

    labels = {}
    for name, rows in sets.items():
        if name not in scores:
            asked = ({"runs": row.samples, "prompt": row.prompt} for row in tqdm(rows, name, disable=None))
            scores[name] = [score(row).model_dump() for row in asked]
        found = LabelSet()
        for row, scored in zip(rows, scores[name], strict=True):
            add_row(found, {**scored, "correct": row.correct}, score, Policy().flag_below)
        labels[name.removeprefix("answers-")] = found.labels
    if kept:
        kept.write_text(json.dumps(scores))
    return labels | {"all": [label for found in labels.values() for label in found]}


def by_union(cuts: Sequence[Cut], target: float, confidence: float) -> Cut | None:
    """A simpler valid method: exact tests at 20 thresholds, each with a twentieth of the allowance."""
    return next((cut for cut in reversed(cuts[:-1:5]) if p_value(cut, target) <= (1 - confidence) / 20), None)


def naively(cuts: Sequence[Cut], target: float) -> Cut | None:
    """No bound: the lowest threshold whose labels meet the target. It shows that the judging can fail a method."""
    return next((cut for cut in reversed(cuts) if cut.served and cut.wrong <= target * cut.served), None)


def served_of(cut: Cut | None, labels: Sequence[LabelledScore]) -> list[LabelledScore]:
    return [label for label in labels if cut and label.score >= cut.threshold and not label.blocked]


def coverage(cut: Cut | None, labels: Sequence[LabelledScore]) -> float:
    return len(served_of(cut, labels)) / len(labels)


def is_over(cut: Cut | None, labels: Sequence[LabelledScore], target: float) -> bool:
    served = served_of(cut, labels)
    return sum(not label.correct for label in served) > target * len(served)


def measure(labels: list[LabelledScore], target: float, confidence: float, splits: int) -> list[str]:
    chance, half, trials = random.Random(0), len(labels) // 2, []
    for _ in range(splits):
        shuffled = chance.sample(labels, len(labels))
        cuts, test = cuts_of(shuffled[:half]), shuffled[half:]
        cut = lowest_cut(cuts, target, confidence)
        # Drawn with replacement, the set is the whole population, so its error rate is the true one.
        redrawn = cuts_of(chance.choices(labels, k=half))
        trials.append(
            (
                cut is not None,
                coverage(cut, test),
                is_over(cut, test, target),
                is_over(cut, labels, target),
                is_over(lowest_cut(redrawn, target, confidence), labels, target),
                coverage(by_union(cuts, target, confidence), test),
                is_over(naively(redrawn, target), labels, target),
            )
        )
    found, covered, *over, by_the_union, naive = map(sum, zip(*trials, strict=True))
    return [str(found), f"{covered / splits:.0%}", *map(str, over), f"{by_the_union / splits:.0%}", str(naive)]


def measure_risk(labels: list[LabelledScore], splits: int) -> list[str]:
    """The share that is wrong; then on the test halves, the mean risk and Brier scores with and without the score."""
    chance, half, trials = random.Random(0), len(labels) // 2, []
    for _ in range(splits):
        shuffled = chance.sample(labels, len(labels))
        risk_at = Calibration.model_construct(threshold=1, risk=risk_table(shuffled[:half])).risk_at
        rate = fmean(not label.correct for label in shuffled[:half])
        for score, correct, _ in shuffled[half:]:
            risk, wrong = risk_at(score), not correct
            trials.append((wrong, risk, (risk - wrong) ** 2, (rate - wrong) ** 2))
    return [f"{fmean(column):.3f}" for column in zip(*trials, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--splits", type=int, default=200)
    parser.add_argument("--confidence", type=float, default=0.95)
    parser.add_argument("--scores", type=Path, help="a file that keeps the scores between runs")
    args = parser.parse_args()
    print(f"| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
    sets = read_labels(args.folder, args.scores)
    for name, labels in sets.items():
        for target in TARGETS:
            figures = measure(labels, target, args.confidence, args.splits)
            print(f"| {name} ({len(labels)}) | {target} | {' | '.join(figures)} |")
    print(f"\n| Set | Wrong | Mean risk | Brier | Brier of a constant |\n{'|---' * 5}|")
    for name, labels in sets.items():
        print(f"| {name} | {' | '.join(measure_risk(labels, args.splits))} |")


if __name__ == "__main__":
    main()

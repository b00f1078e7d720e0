"""Fit the scorer's weights, and print their cross-validated AUROC: python -m benchmarks.quality.fit FOLDER [--write]

One set of weights serves all data sets. Folds split by question. A penalty pulls each weight to a neutral start, so
that few rows cannot move it far.
"""

import argparse
import json
import random
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from benchmarks.quality.data import Row, auroc_of_rows, over_span, read_sets, write_weights
from gateway.models.interfaces import Models
from gateway.pipeline.resources.local_models import open_models
from gateway.scoring.context import Context
from gateway.scoring.model_cache import ModelCache
from gateway.scoring.reading import is_empty
from gateway.scoring.scorer import cast_ballots
from gateway.scoring.sentence_support import SentenceDoubts, doubts_about, sentence_support
from gateway.scoring.voting import SampleVotes
from gateway.scoring.weights import AnswerWeights
from gateway.settings.policy import Policy
from gateway.settings.schema import Settings
from gateway.wire.types import Answer, Question

FOLDS = 5
REPEATS = 4
Scorer = Callable[[np.ndarray], list[float]]
"""One row's scores under given weights. The models' work is already done."""
Sets = dict[str, list[tuple[list[bool], Scorer]]]


def prepare(row: Row, models: Models) -> Scorer:
    answers = [Answer(text) for text in row.samples]
    voting = [answer for answer in answers if not is_empty(answer)]
    if is_empty(answers[0]) or len(voting) < 2:
        return lambda _: [0.0] * len(row.labels)
    context = Context(voting, Question(row.prompt), Policy(), ModelCache(models))
    tally = SampleVotes(0, cast_ballots(context))
    if tally.refused:
        return lambda _: [0.0] * len(row.labels)
    if not row.spans:
        return lambda weights: [tally.support(AnswerWeights(*weights))]
    first, *others = (reading.prose for reading in context.readings.values())
    doubted = list(zip(first.sentences, doubts_about(first, others, context), strict=True))

    def score(weights: np.ndarray) -> list[float]:
        named = SentenceDoubts(*weights)
        parts = [(it.start, it.end, sentence_support(doubts, len(voting), named)) for it, doubts in doubted]
        return [over_span(span, parts) for span in row.spans]

    return score


def fit(sets: Sets, size: int) -> np.ndarray:
    """Minimise a smooth stand-in for one minus AUROC, averaged over the sets."""
    start = np.full(size, 0.5)

    def loss(weights: np.ndarray) -> float:
        losses = []
        for rows in sets.values():
            labels = np.concatenate([labels for labels, _ in rows]).astype(bool)
            scores = np.concatenate([score(weights.tolist()) for _, score in rows])
            gaps = (scores[labels, None] - scores[None, ~labels]) / scores.std()
            losses.append(np.mean(1 - np.tanh(5 * gaps)) / 2)
        return np.mean(losses) + 0.002 * np.sum((weights - start) ** 2)

    return minimize(loss, start, bounds=[(0.05, 0.95)] * size, options={"ftol": 1e-5}).x.round(2)


def cross_validate(sets: Sets, size: int) -> None:
    """Each fold has weights and so a scale of its own, so folds' AUROCs are averaged, and scores never pooled.

    A fold has few rows, and one split's mean moves by 0.02 with the split, so it is repeated.
    """
    by_fold: dict[str, list[float]] = {name: [] for name in sets}
    for repeat in range(REPEATS):
        shuffled = {name: random.Random(repeat).sample(rows, len(rows)) for name, rows in sets.items()}
        for fold in range(FOLDS):
            training = {
                name: [row for at, row in enumerate(rows) if at % FOLDS != fold] for name, rows in shuffled.items()
            }
            weights = fit(training, size)
            for name, rows in shuffled.items():
                labels, scorers = zip(*rows[fold::FOLDS], strict=True)
                by_fold[name].append(auroc_of_rows(labels, [score(weights) for score in scorers]))
    for name, figures in by_fold.items():
        print(f"{name:20} {np.mean(figures):.3f}, folds from {min(figures):.2f} to {max(figures):.2f}")


def fit_all(folder: Path, models: Models) -> dict[str, dict[str, float]]:
    data = read_sets(folder)
    fitted = {}
    for key, prefix, kind in (("answer", "answers-", AnswerWeights), ("sentence", "long-", SentenceDoubts)):
        sets = {
            name: [(row.labels, prepare(row, models)) for row in rows]
            for name, rows in data.items()
            if name.startswith(prefix)
        }
        cross_validate(sets, len(kind._fields))
        fitted[key] = kind(*fit(sets, len(kind._fields)).tolist())._asdict()
    return fitted


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--write", action="store_true", help="replace the weights that ship")
    args = parser.parse_args()
    fitted = fit_all(args.folder, open_models(Settings()))
    print(json.dumps(fitted, indent=2))
    if args.write:
        write_weights(fitted)


if __name__ == "__main__":
    main()

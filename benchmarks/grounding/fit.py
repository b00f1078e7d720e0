"""Fit the source check's weights, and cross-validate them: python -m benchmarks.grounding.fit FOLDER [--write]

One logistic regression on sentences serves all sets. Rows that share a context stay in one fold.
"""

import argparse
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit
from tqdm import tqdm

from benchmarks.grounding.data import Row, read_sets, report
from gateway.checks.grounding import confidence as shipped
from gateway.checks.grounding import find
from gateway.checks.grounding.confidence import Weights, of_sentence, of_text
from gateway.checks.grounding.examining import Examined, StatementDoubts
from gateway.models.interfaces import Models
from gateway.pipeline.resources.local_models import open_models
from gateway.settings.schema import Settings

FOLDS = 5
FLAGGED_RISK = 0.2
"""The share of such sentences that are unsupported, at a confidence of 0.5. A miss costs more than a false alarm."""


class Example(NamedTuple):
    row: Row
    examined: list[Examined]

    def labels(self) -> list[bool]:
        statements = (one.retrieval.statement for one in self.examined)
        return [any(start < one.end and one.start < end for start, end in self.row.spans) for one in statements]

    def confidence(self, weights: Weights) -> float:
        return of_text([of_sentence(one, weights) for one in self.examined]) if self.examined else 1.0


def fit(examples: list[Example]) -> Weights:
    doubts = np.array([(1, *one.doubts) for example in examples for one in example.examined], float)
    unsupported = np.array([label for example in examples for label in example.labels()])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        risks = doubts @ weights
        value = np.logaddexp(0, risks).sum() - risks[unsupported].sum() + weights @ weights / 2
        return value, doubts.T @ (expit(risks) - unsupported) + weights

    found = minimize(loss, np.zeros(doubts.shape[1]), jac=True).x
    found[0] -= logit(FLAGGED_RISK)
    bias, *weights = found.round(2).tolist()
    return Weights(bias, StatementDoubts(*weights))


def cross_validate(examples: list[Example]) -> dict[str, Weights]:
    """Return, by context, weights that were fitted without it."""
    contexts = list(dict.fromkeys(example.row.context for example in examples))
    by_context: dict[str, Weights] = {}
    for fold in range(FOLDS):
        held_out = set(contexts[fold::FOLDS])
        by_context |= dict.fromkeys(held_out, fit([one for one in examples if one.row.context not in held_out]))
    return by_context


def fit_all(sets: dict[str, list[Row]], models: Models) -> Weights:
    rows = tqdm([row for rows in sets.values() for row in rows], leave=False, disable=None)
    examples = {id(row): Example(row, find(row.response, [row.context], row.question, models)) for row in rows}
    weights = cross_validate(list(examples.values()))
    report("Cross-validated", sets, lambda row: examples[id(row)].confidence(weights[row.context]))
    return fit(list(examples.values()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--write", action="store_true", help="replace the weights that ship")
    args = parser.parse_args()
    weights = fit_all(read_sets(args.folder), open_models(Settings()))
    text = json.dumps({"bias": weights.bias, "doubts": weights.doubts._asdict()}, indent=2) + "\n"
    print(text)
    if args.write:
        Path(shipped.__file__).with_name("weights.json").write_text(text)


if __name__ == "__main__":
    main()

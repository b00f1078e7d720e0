"""Fit the chance that two short answers are the same: python -m benchmarks.quality.fit_pairs FOLDER [--write]

It learns from FOLDER's `pairs-*` and the model-labelled `sets/answer-pairs.tsv`, where no rule decides a pair. The
figures are the verdicts that each pair gets from weights fitted without its question.
"""

import argparse
from collections import Counter
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from scipy.special import expit

from benchmarks.quality.data import SETS, read_lines, read_table, write_weights
from benchmarks.quality.logistic import fit_binary, folds_of
from gateway.pipeline.resources.local_models import open_models
from gateway.scoring.kinds.prose import weighing
from gateway.scoring.kinds.prose.likeness import Signs
from gateway.scoring.model_cache import ModelCache
from gateway.scoring.scorer import assess
from gateway.scoring.verdict import reach_verdict
from gateway.settings.policy import Policy
from gateway.settings.schema import Settings
from gateway.wire.types import Answer, Question

PUBLIC = "pairs-*"
PENALTY = 3.0
WRITTEN_SHARE = 0.35
"""The weight of a model-labelled pair. Half of them were written to mislead, which real samples seldom do."""
_FOR = (
    "all_found",
    "in_lead",
    "focus_found",
    "shared_name",
    "shared_value",
    "similarity",
    "same_polarity",
    "entailment",
)
_OF_NLI = ("entailment", "contradiction")
FIELDS = {"with_nli": Signs._fields[:-1], "without_nli": [it for it in Signs._fields[:-1] if it not in _OF_NLI]}


class Pair(NamedTuple):
    source: str
    question: str
    answers: tuple[str, str]
    is_same: bool


def read_pairs(folder: Path) -> list[Pair]:
    public = [row for file in sorted(folder.glob("pairs-*.jsonl")) for row in read_lines(file)]
    return [Pair(PUBLIC, row["question"], (row["a"], row["b"]), row["equivalent"]) for row in public] + [
        Pair(f"model-labelled, {language}", question, (one, other), label == "same")
        for label, language, question, one, other in read_table(SETS / "answer-pairs.tsv")
    ]


def verdict_of(pair: Pair, models: ModelCache, chance: float) -> tuple[str, Signs | None]:
    """The scorer's verdict if it is given this chance, and the signs for which it asked for one."""
    with patch.object(weighing, "chance_of_same", return_value=chance) as asked:
        found = assess(list(map(Answer, pair.answers)), Question(pair.question), Policy(), models)
    return reach_verdict(found, Policy())[0], asked.call_args and asked.call_args.args[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--write", action="store_true", help="replace the weights that ship")
    args = parser.parse_args()
    models, pairs = ModelCache(open_models(Settings())), read_pairs(args.folder)
    weighed = {pair: signs for pair in pairs if (signs := verdict_of(pair, models, 0.5)[1])}
    weights, chances = {}, {}
    for name, fields in FIELDS.items():
        used = [pair for pair, signs in weighed.items() if signs.has_nli or name == "without_nli"]
        inputs = np.array([[1, *(getattr(weighed[pair], field) for field in fields)] for pair in used], float)
        labels = np.array([pair.is_same for pair in used], float)
        shares = np.array([1 if pair.source == PUBLIC else WRITTEN_SHARE for pair in used])
        start = np.array([0, *((0.2 if it in _OF_NLI else 1) * (1 if it in _FOR else -1) for it in fields)])
        for held in folds_of(np.unique([pair.question for pair in used], return_inverse=True)[1]):
            fitted = fit_binary(inputs[~held], labels[~held], shares[~held], start, PENALTY)
            for at in np.flatnonzero(held):
                chances.setdefault(used[at], expit(inputs[at] @ fitted))
        fitted = fit_binary(inputs, labels, shares, start, PENALTY)
        weights[name] = dict(zip(("bias", *fields), fitted.round(2).tolist(), strict=True))
    outcomes = Counter(
        (pair.source, pair.is_same, verdict_of(pair, models, chances.get(pair, 0.5))[0]) for pair in pairs
    )
    for source in dict.fromkeys(pair.source for pair in pairs):
        same, others = (sum(pair.source == source and pair.is_same == it for pair in pairs) for it in (True, False))
        let_through = outcomes[source, False, "pass"] + outcomes[source, False, "open"]
        print(
            f"{source:20} equivalent: {outcomes[source, True, 'pass'] / same:.1%} passed, "
            f"{outcomes[source, True, 'block'] / same:.1%} blocked; others: {let_through / others:.1%} passed or open, "
            f"{outcomes[source, False, 'block'] / others:.1%} blocked"
        )
    if args.write:
        write_weights({"pair": weights})


if __name__ == "__main__":
    main()

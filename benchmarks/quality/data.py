"""The labelled sets, and the statistics that the benchmark and the fit share."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.stats import rankdata

from gateway.scoring import weights

SAMPLES = 5
SETS = Path(__file__).with_name("sets")
"""The model-written sets."""
BIOGRAPHY_PROMPT = "Write this person's Wikipedia biography."
_RESAMPLES = 1000


@dataclass(frozen=True)
class Row:
    prompt: str
    samples: list[str]
    correct: list[bool | None]
    """By sample; empty in a set labelled by sentence."""
    spans: list[tuple[int, int]]
    """The labelled sentences of the first sample."""
    labels: list[bool]
    """One for the first sample, or one per span."""


def read_lines(file: Path) -> list[dict]:
    return [json.loads(line) for line in file.read_bytes().splitlines() if line.strip()]


def read_table(file: Path) -> list[list[str]]:
    """Cells are separated by tabs, and a line break in one is written as `\\n`."""
    return [line.replace("\\n", "\n").split("\t") for line in file.read_text(encoding="utf-8").splitlines()]


def write_weights(fitted: dict) -> None:
    """Replace these parts of the weights that ship."""
    file = Path(weights.__file__).with_suffix(".json")
    file.write_text(json.dumps(json.loads(file.read_bytes()) | fitted, indent=2) + "\n")


def read_sets(folder: Path, only: Sequence[str] = (), limit: int | None = None) -> dict[str, list[Row]]:
    files = [*sorted(folder.glob("answers-*.jsonl")), *sorted(folder.glob("long-*.jsonl"))]
    if not files:
        raise SystemExit(f"{folder} holds no answers-*.jsonl or long-*.jsonl")
    return {file.stem: list(map(_row, read_lines(file)))[:limit] for file in files if not only or file.stem in only}


def _row(fields: dict) -> Row:
    samples = fields["samples"][:SAMPLES]
    if "sentences" not in fields:
        return Row(fields["prompt"], samples, fields["correct"][:SAMPLES], [], [fields["correct"][0]])
    spans, end = [], 0
    for sentence in fields["sentences"]:
        start = samples[0].index(sentence, end)
        end = start + len(sentence)
        spans.append((start, end))
    return Row(
        fields.get("prompt", BIOGRAPHY_PROMPT), samples, [], spans, [label == "accurate" for label in fields["labels"]]
    )


def over_span(span: tuple[int, int], parts: Sequence[tuple[int, int, float]]) -> float:
    """The mean of the scorer's sentences over a labelled one, by shared length; the two may be cut differently."""
    lengths = [max(0, min(span[1], end) - max(span[0], start)) for start, end, _ in parts]
    return sum(length * part[2] for length, part in zip(lengths, parts, strict=True)) / max(sum(lengths), 1)


def auroc(labels: np.ndarray, scores: np.ndarray) -> float:
    right, wrong = labels.sum(), (~labels).sum()
    return (rankdata(scores)[labels].sum() - right * (right + 1) / 2) / (right * wrong) if right and wrong else np.nan


def auroc_of_rows(labels: Sequence[Sequence[bool]], scores: Sequence[Sequence[float]]) -> float:
    return auroc(np.concatenate(labels).astype(bool), np.concatenate(scores))


def with_interval(statistic: Callable[..., float], *columns: Sequence) -> str:
    """The statistic and its 95% interval. Whole rows are resampled, since one row's sentences are not independent."""
    picks = np.random.default_rng(0).integers(len(columns[0]), size=(_RESAMPLES, len(columns[0])))
    draws = [statistic(*([column[index] for index in pick] for column in columns)) for pick in picks]
    low, high = np.nanpercentile(draws, [2.5, 97.5])
    return f"{statistic(*columns):.3f} ({low:.2f} to {high:.2f})"

"""Fit the heads that tell what a request wants: python -m benchmarks.quality.fit_intent FOLDER [--write]

They learn from the model-labelled `sets/requests-*.tsv`, and from FOLDER's questions that have one right answer. Each
file has a style of its own, so the figures come from heads that were fitted without the row's file.
"""

import argparse
import random
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import softmax

from benchmarks.quality.data import SETS, read_lines, read_table
from benchmarks.quality.logistic import fit_softmax, folds_of
from gateway.pipeline.resources.local_models import open_models
from gateway.scoring import intent
from gateway.scoring.context import Context
from gateway.scoring.intent import Cues, Intent
from gateway.scoring.model_cache import ModelCache
from gateway.settings.policy import Policy
from gateway.settings.schema import Settings
from gateway.text.language import language_of
from gateway.wire.apis.chat import CHAT
from gateway.wire.types import Answer, Question

PENALTY = 0.5
EMBEDDING_SCALE = 2.0
"""Makes the penalty lighter on the embeddings, which carry over to unseen words, than on the words."""
CLOSED = -1
"""The label of a request that is known only to have one right answer."""
NEUTRAL = (SETS / "neutral-instructions.txt").read_text().splitlines()


class Request(NamedTuple):
    label: int
    group: str
    source: str
    cues: Cues


def dressed(question: Question) -> Question:
    """Adds a persona or a format to some requests of every kind, so that a head learns to look past them."""
    dice = random.Random(question.text)
    extra, place = dice.choice(NEUTRAL), dice.random()
    if place < (0.15 if question.instructions else 0.35):
        return replace(question, instructions=f"{question.instructions} {extra}".strip())
    is_english = language_of(extra) == language_of(question.text) == "en"
    return replace(question, text=f"{question.text}\n{extra}") if place > 0.9 and is_english else question


def read_requests(folder: Path, models: ModelCache) -> list[Request]:
    def request(label: int, source: str, question: Question, replies: list[str]) -> Request:
        answers = [Answer(reply) for reply in replies if reply.strip()] or [Answer("?")]
        cues = Context(answers, dressed(question), Policy(), models).cues
        group = "public" if label == CLOSED else "English" if cues.language == "en" else "other languages"
        return Request(label, group, source, cues)

    written = [
        request(Intent._fields.index(label), file.name, Question(prompt, system), [reply])
        for file in sorted(SETS.glob("requests-*.tsv"))
        for label, system, _, prompt, reply in read_table(file)
    ]
    asked = [
        (Question(row["prompt"]), row) for file in sorted(folder.glob("answers-*.jsonl")) for row in read_lines(file)
    ]
    for name in ("choice", "puzzles", "json"):
        asked += [(CHAT.question(row), row) for row in read_lines(folder / f"traffic-{name}.jsonl")]
    pairs = {row["question"]: row for file in sorted(folder.glob("pairs-*.jsonl")) for row in read_lines(file)}
    asked += [(Question(question), {"samples": [row["a"], row["b"]]}) for question, row in pairs.items()]
    return written + [request(CLOSED, "public", question, row["samples"][:2]) for question, row in asked]


def fit(inputs: sparse.csr_array, labels: np.ndarray) -> np.ndarray:
    kinds = np.arange(len(Intent._fields))
    return fit_softmax(
        inputs,
        np.where(labels[:, None] == CLOSED, kinds >= Intent._fields.index("yes_no"), labels[:, None] == kinds),
        PENALTY,
    )


def cross_validate(name: str, inputs: sparse.csr_array, requests: list[Request]) -> None:
    labels, groups = np.array([it.label for it in requests]), np.array([it.group for it in requests])
    guessed = np.zeros((len(labels), len(Intent._fields)))
    for held in folds_of(np.unique([it.source for it in requests], return_inverse=True)[1]):
        guessed[held] = softmax(inputs[held] @ fit(inputs[~held], labels[~held]), axis=1)
    is_open, seems_open = labels == 0, np.array([Intent(*row).is_open for row in guessed])
    for group in np.unique(groups):
        part = groups == group
        line = f"{name}, {group} ({part.sum()}): {seems_open[part & ~is_open].mean():.1%} of the others taken as open"
        if group != "public":
            line += f", {seems_open[part & is_open].mean():.1%} of the open ones found"
            line += f", {(guessed.argmax(axis=1) == labels)[part].mean():.1%} of kinds right"
        print(line, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--write", action="store_true", help="replace the heads that ship, with no cross-validation")
    args = parser.parse_args()
    models = ModelCache(open_models(Settings()))
    requests, heads = read_requests(args.folder, models), {}
    english = [request for request in requests if request.cues.language == "en"]
    words = len(intent.features(requests[0].cues, None))
    for reader, language, used in ((None, "en", requests), (models, "en", english), (models, "other", requests)):
        name = intent.head_name(reader and reader.embedder_for(language))
        inputs = np.stack([intent.features(request.cues._replace(language=language), reader) for request in used])
        scale = np.where(np.arange(inputs.shape[1]) < words, 1, EMBEDDING_SCALE).astype(np.float32)
        scaled = sparse.csr_array(inputs * scale)
        if args.write:
            heads[name] = (fit(scaled, np.array([it.label for it in used])) * scale[:, None]).astype(np.float16)
        else:
            cross_validate(name, scaled, used)
    if args.write:
        np.savez_compressed(Path(intent.__file__).with_name(intent.HEADS_FILE), **heads)


if __name__ == "__main__":
    main()

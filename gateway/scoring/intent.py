"""What kind of answer a request wants, told by a linear head on the request and on how the samples open.

`python -m benchmarks.quality.fit_intent` fits the heads: one for each default embedding model, and one for the words
alone, which serves every other model.
"""

import re
import zlib
from collections.abc import Iterator, Sequence
from importlib.resources import files
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from gateway.models.interfaces import Matrix
from gateway.scoring.ballots import Relation
from gateway.scoring.model_cache import ModelCache
from gateway.text.language import HAN, Language
from gateway.text.sentences import both_ends

WORDS_ALONE = "words"
HEADS_FILE = "intent.npz"
_BUCKETS = 8192
_WORD = re.compile(rf"[{HAN}\u3040-\u30ff]|\d+|[^\W\d_{HAN}\u3040-\u30ff]+|\*\*|[?\uff1f!{{]")
_EDGE_CHARS = 150
"""Of a longer text, this much of each end is read: a request stands before or after its material."""
_OPENING_WORDS = 24
_SELF_CONTAINED = 0.8

Form = Literal["plain", "firm", "exact"]
"""How strongly the answers' form speaks for one right answer, whatever the request's words do. A label or an extracted
value is firm, and a reasoned result is exact."""
_LIMITS: dict[Form, tuple[float, float]] = {"plain": (0.2, 0.7), "firm": (0.8, 0.95), "exact": (0.995, 1)}

with files(__package__).joinpath(HEADS_FILE).open("rb") as _file:
    _HEADS: dict[str, Matrix] = {name: head.astype(np.float32) for name, head in np.load(_file).items()}


class Intent(NamedTuple):
    """How likely the request is to want each kind of answer. The figures add up to 1."""

    open: float
    """Many different replies are right."""
    explain: float
    """The wording varies, but the facts should not."""
    rewrite: float
    yes_no: float
    date: float
    amount: float
    thing: float
    set: float
    sequence: float

    @property
    def closed(self) -> float:
        """The probability that the request has one right answer."""
        return 1 - self.open - self.explain - self.rewrite

    @property
    def value(self) -> float:
        return self.date + self.amount

    @property
    def several(self) -> float:
        return self.set + self.sequence

    @property
    def is_open(self) -> bool:
        return self.open > _LIMITS["plain"][1]

    def excuse(self, found: Relation, form: Form = "plain") -> Relation:
        """A difference is no fault where many answers are probably right, and no block where they may well be."""
        doubtful, probable = _LIMITS[form]
        if self.open > probable:
            return found.at_worst("free")
        return found.at_worst("differ") if self.open > doubtful else found


_UNKNOWN = Intent(open=0, explain=0.45, rewrite=0, yes_no=0, date=0, amount=0, thing=0.55, set=0, sequence=0)
"""With no request to go by, answers are expected to agree."""


class Cues(NamedTuple):
    """Holds the texts from which the intent is read."""

    instructions: str
    prompt: str
    openings: Sequence[str]
    """The first sentence of each sample."""
    language: Language
    """It is English only if the request and every sample are."""
    before: str = ""
    """The user's message before a prompt that is short enough to be a follow-up."""


def read_intent(cues: Cues, models: ModelCache) -> Intent:
    if not (cues.instructions.strip() or cues.prompt.strip()):
        return _UNKNOWN
    name = head_name(models.embedder_for(cues.language))
    name = name if name in _HEADS else WORDS_ALONE

    def read(prompt: str) -> Intent:
        logits = features(cues._replace(prompt=prompt), None if name == WORDS_ALONE else models) @ _HEADS[name]
        odds = np.exp(logits - logits.max())
        return Intent(*(odds / odds.sum()).tolist())

    own = read(cues.prompt)
    # "Who wrote Hamlet?" stands by itself. "And for annual plans?" wants what the question before it wanted.
    return read(f"{cues.before} {cues.prompt}") if cues.before and max(own) < _SELF_CONTAINED else own


def head_name(embedder: str | None) -> str:
    return (embedder or WORDS_ALONE).rstrip("/").rpartition("/")[2]


def features(cues: Cues, models: ModelCache | None) -> Matrix:
    instructions, prompt = (both_ends(text.strip(), _EDGE_CHARS, " ") for text in (cues.instructions, cues.prompt))
    language = cues.language
    bags = np.zeros(_BUCKETS + 1, np.float32)
    bags[-1] = 1
    parts = [("system", instructions, 1), ("user", prompt, 1)]
    for part, text, weight in (*parts, *(("reply", text, 1 / len(cues.openings)) for text in cues.openings)):
        words = _WORD.findall(text.casefold())[: _OPENING_WORDS if part == "reply" else None]
        for grams in _grams([re.sub(r"\d", "0", word[:12]) for word in words]):
            for gram in grams:
                bags[zlib.crc32(f"{part} {gram}".encode()) % _BUCKETS] += weight / len(grams) ** 0.5
    if models is None:
        return bags
    models.embed([text for text in (instructions, prompt, *cues.openings) if text] or [""], language)
    replies = models.embed(cues.openings or [""], language).mean(axis=0)
    asked = [models.embed([text], language)[0] if text else 0 * replies for text in (instructions, prompt)]
    return np.concatenate([bags, *asked, replies])


def _grams(words: list[str]) -> Iterator[set[str]]:
    """Yield every word and pair of words, and then the two ends, where most languages say what they ask for."""
    yield {*words, *map(" ".join, pairwise(words))}
    if words:
        yield {f"^{' '.join(words[:size])}" for size in (1, 2, 3)} | {f"{' '.join(words[-size:])}$" for size in (1, 2)}

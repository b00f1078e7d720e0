"""Requests with the samples that the upstream is to hand out: recorded traffic, and generated lists."""

import itertools
import math
import random
from typing import NamedTuple

from benchmarks.quality.data import SAMPLES, SETS, read_lines
from benchmarks.speed import lists
from benchmarks.speed.validity import require
from benchmarks.speed.wordings import person

ROWS = 40
_WARM_UP_SHARE = 0.2
_CHARS_PER_S, _SLOWNESS = 3000, (0.4, 1.6)
"""Ten times a real model's speed, which keeps a run short and still leaves samples hundreds of milliseconds apart."""


class Case(NamedTuple):
    messages: list[dict]
    samples: list[str]
    """The first is the client's own."""
    delays_s: list[float] | None = None


class Traffic(NamedTuple):
    name: str
    warm_up: list[Case]
    cases: list[Case]


def technical(data, rows):
    return _recorded("Technical answers", _read(data / "traffic-technical.jsonl"), rows)


def chat(rows):
    return _recorded("Everyday chat", _read(SETS / "everyday-chat.jsonl"), rows)


def exams(data, rows):
    return _recorded("Exam answers", _read(data / "traffic-choice.jsonl"), rows)


def json_lists(items, rows):
    def case(number, items):
        asked = f"Label today's {items} support tickets and sum up each. Reply in JSON, with id, label and text."
        return Case([{"role": "user", "content": asked}], lists.samples(number, items))

    measured = [case(number, items) for number in range(math.ceil(rows))]
    return Traffic(f"A JSON list of {items:,} items", [case(-items, 20)], measured)


def arriving_apart(case):
    draw = random.Random(case.samples[0])
    return case._replace(delays_s=[len(text) / _CHARS_PER_S * draw.uniform(*_SLOWNESS) for text in case.samples])


def endless_long_answers(data):
    """Each lap after the first puts another name into most sentences, so that a cache of texts helps little."""
    cases = _read(data / "traffic-technical.jsonl") + _read(SETS / "everyday-chat.jsonl")
    random.Random(0).shuffle(cases)

    def renamed(case, lap):
        name = person(random.Random(lap))
        return case._replace(samples=[text.replace(" the ", f" the {name} ") for text in case.samples])

    return (renamed(case, lap) if lap else case for lap in itertools.count() for case in cases)


def _recorded(name, cases, rows):
    random.Random(0).shuffle(cases)
    warm_up = math.ceil(_WARM_UP_SHARE * min(rows, len(cases)))
    return Traffic(name, cases[-warm_up:], cases[:-warm_up][: math.ceil(rows)])


def _read(file):
    require(file.is_file(), f"there is no {file}")
    cases = [Case(row["messages"], row["samples"][:SAMPLES]) for row in read_lines(file)]
    require(len(cases) > 1, f"{file} needs a row to warm up on and a row to measure")
    return cases

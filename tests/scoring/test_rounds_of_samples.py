"""What one request's scorings share, and what a long answer is spared."""

import json
from dataclasses import replace

import pytest

from gateway.scoring import reading
from gateway.scoring.model_cache import ModelCache
from gateway.scoring.scorer import assess, read_ahead
from gateway.settings.policy import Policy
from gateway.wire.apis.chat import CHAT as API
from gateway.wire.types import Answer
from tests.models.test_skimmer import CHAT


def case(row):
    samples = (it if isinstance(it, str) else it["content"] or "?" for it in row["samples"][:3])
    return [Answer(text) for text in samples], API.question(row.get("request", row))


def cases(name, step):
    return [case(json.loads(line)) for line in CHAT.with_stem(name).read_text().splitlines()[::step]]


class Counting:
    def __init__(self, embedder):
        self._embedder, self.texts = embedder, []

    def embed(self, texts):
        self.texts += texts
        return self._embedder.embed(texts)


@pytest.mark.parametrize(("answers", "question"), [*cases("everyday-chat", 17), *cases("formats", 6)])
def test_reading_ahead_and_earlier_rounds_change_nothing(models, answers, question):
    shared = ModelCache(models)
    read_ahead(answers[1], question, Policy(), shared)
    assess(answers[:2], question, Policy(), shared)

    late, fresh = (assess(answers, question, Policy(), it) for it in (shared, models))

    assert late.supports == pytest.approx(fresh.supports, abs=1e-3)
    assert (late.served, late.evidence, late.vote) == (fresh.served, fresh.evidence, fresh.vote)


def test_each_sample_is_read_once_and_only_its_opening_meets_the_whole_embedder(models, monkeypatch):
    (answers, question), read, read_prose = cases("everyday-chat", 50)[0], [], reading.read_prose
    monkeypatch.setattr(reading, "read_prose", lambda text, usual: read.append(text) or read_prose(text, usual))
    whole, rough = Counting(models.embedder), Counting(models.skimmer)
    shared = ModelCache(replace(models, embedder=whole, skimmer=rough))

    read_ahead(answers[0], question, Policy(), shared)
    assert read == [answers[0].text]
    for count in (2, 3):
        assess(answers[:count], question, Policy(), shared)

    assert read == [answer.text for answer in answers]
    assert len(set(rough.texts)) == len(rough.texts) > 30
    assert len(whole.texts) <= 8


def test_a_sample_that_surely_lost_a_year_is_not_served_for_its_rivals_vague_doubts(models):
    (own, *others), question = next(it for it in cases("everyday-chat", 1) if "Cartier" in it[0][0].text)

    assert assess([Answer(own.text.replace("1534", "1527")), *others], question, Policy(), models).served != 0

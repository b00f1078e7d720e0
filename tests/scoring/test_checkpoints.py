import functools
import json
import sys

import pytest

from gateway.models.turns import Job, Line, Stopped
from gateway.scoring.model_cache import ModelCache
from gateway.scoring.scorer import assess
from gateway.settings.policy import Policy
from gateway.wire.types import Answer, Question


def sentences(sample, count):
    return [f"Mayor Ann{n}x{sample} opened the bridge in {1700 + n + sample}." for n in range(count)]


SAMPLES = {
    "records": lambda at: json.dumps([{"id": n, "text": text} for n, text in enumerate(sentences(at, 15))]),
    "list": lambda at: json.dumps({"items": sentences(at, 15)}),
    "prose": lambda at: " ".join(sentences(at, 15)),
    "blocks": lambda at: "\n".join(f"```python\nprint({n} + {at})\n```" for n in range(25)),
    "repetitive": lambda at: "```asm\n" + "".join(f"add {n % (4 + at) == 0}\n" for n in range(100)) + "```",
}


class Counted(Job):
    """Counts the lines of Python that run from each checkpoint to the next."""

    def __init__(self):
        super().__init__(Line(2), Line(1))
        self.stretches = [0]

    def count(self, *_):
        self.stretches[-1] += 1
        return self.count

    def offer_turn(self):
        self.stretches.append(0)


@pytest.mark.parametrize("kind", SAMPLES)
def test_checkpoints_are_spread_through_the_work_and_change_nothing(models, monkeypatch, kind):
    monkeypatch.setattr("gateway.models.turns._TURN_S", -1)
    answers = [Answer(SAMPLES[kind](sample)) for sample in range(2)]
    judge = ModelCache(models)

    def work():  # The models' results are kept from the first time, and all else is worked out again.
        return assess(answers, Question("List them."), Policy(), judge)

    job, alone, tracer = Counted(), work(), sys.gettrace()
    sys.settrace(job.count)
    try:
        assert job.run(work) == alone
    finally:
        sys.settrace(tracer)
    # The longest stretch is the Markdown parser's, which takes no checkpoints.
    assert max(job.stretches) < sum(job.stretches) / 6


def test_a_model_stops_between_batches(models):
    job = Job(Line(2), Line(1))

    def work():
        job.stop()
        models.embedder.embed(sentences(0, 100))

    with pytest.raises(Stopped):
        job.run(work)


def test_no_lazy_property_holds_a_lock_over_a_checkpoint():
    modules = [module for name, module in sys.modules.items() if name.startswith(("gateway.scoring", "gateway.text"))]
    assert [it.__name__ for it in modules if vars(it).get("cached_property") is functools.cached_property] == []

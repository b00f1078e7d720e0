"""Long lists of records, in which every sample rewords a text field."""

import json
import random
import sys

import pytest

from gateway.errors import TooLongError
from gateway.scoring.context import MAX_PARTS, Context
from gateway.scoring.model_cache import ModelCache
from gateway.scoring.scorer import cast_ballots
from gateway.settings.policy import Policy
from gateway.wire.types import Answer, Question

PROMPT = "Extract every order as JSON."
THINGS = ["chair", "lamp", "table", "shelf", "kettle", "mirror", "basket"]
REWORDED = [
    "The {} is made of oak, weighs {} kg and suits a small room.",
    "Built from solid timber, this {} of {} kg is ideal for compact homes.",
    "A sturdy wooden {} ({} kg) that fits well in any corner.",
]
NEAR_COPIES = [f"The {who} says that the {{}} of {{}} kg arrived damaged." for who in ("customer", "buyer")]


def records(count, sentence, field="description"):
    made = [
        {"id": f"P-{n}", "kind": "home", "amount": n % 40, field: sentence.format(THINGS[n % 7], 2 + n)}
        for n in range(count)
    ]
    random.Random(sentence).shuffle(made)
    return made


def context_of(documents, cache):
    return Context([Answer(json.dumps(it)) for it in documents], Question(PROMPT), Policy(), cache)


def vote(models, documents):
    """Casts the ballots, and returns how many texts and pairs the models were given."""
    cache = ModelCache(models)
    cast_ballots(context_of(documents, cache))
    return sum(map(len, cache._vectors.values())), len(cache._inferences)


@pytest.mark.parametrize("field", ["reason", "summary", "description", "text", "title", "complaint"])
def test_reworded_texts_need_no_model(models, field):
    assert vote(models, [records(30, sentence, field) for sentence in REWORDED]) == (0, 0)


def test_a_repeated_synonym_is_read_once(models):
    assert vote(models, [records(30, sentence) for sentence in NEAR_COPIES]) == (0, 1)


def test_the_work_grows_as_the_list_does(models):
    def calls_for(count):
        documents, events, profiler = [records(count, sentence) for sentence in REWORDED], [], sys.getprofile()
        sys.setprofile(lambda *_: events.append(None))
        try:
            vote(models, documents)
        finally:
            sys.setprofile(profiler)
        return len(events)

    calls_for(10)  # This fills the caches.
    assert calls_for(160) < 4.2 * calls_for(40)


@pytest.mark.parametrize("sentences", [REWORDED[:2], NEAR_COPIES])
@pytest.mark.parametrize(("field", "change"), [("amount", 99), ("description", ("17 kg", "71 kg"))])
def test_one_wrong_value_among_reworded_texts_is_found(judge, sentences, field, change):
    ours, theirs = (records(30, sentence) for sentence in sentences)
    wrong = next(record for record in ours if record["id"] == "P-15")
    wrong[field] = wrong[field].replace(*change) if field == "description" else change
    found, verdict, _ = judge(ours, theirs, prompt=PROMPT)
    assert (verdict, [path.rpartition(".")[2] for path in found.fields]) == ("block", [field])


@pytest.mark.parametrize("change", [("damaged", "intact"), ("arrived", "never arrived")])
def test_one_reversed_text_among_synonyms_is_found(judge, change):
    ours, theirs = records(30, NEAR_COPIES[0]), records(30, NEAR_COPIES[1])
    wrong, right = (next(record for record in it if record["id"] == "P-15") for it in (ours, theirs))
    wrong["description"] = right["description"].replace(*change)
    found, verdict, _ = judge(ours, theirs, prompt=PROMPT)
    assert (verdict, len(found.fields)) == ("block", 1)


@pytest.mark.parametrize(
    ("harmless", "reversed_", "words"),
    [
        ("A worker {} the box onto the shelf.", "The state {} the tariff on steel.", ("lifted", "raised")),
        ("A lamp of {} quality arrived.", "The fever of the patient is {}.", ("good", "high")),
    ],
)
def test_a_swap_that_is_harmless_in_one_item_is_found_in_another(judge, harmless, reversed_, words):
    texts = list(enumerate((harmless, reversed_)))
    documents = [[{"id": n, "kind": "news", "description": it.format(word)} for n, it in texts] for word in words]
    found, verdict, _ = judge(*documents, prompt=PROMPT)
    assert (verdict, list(found.fields)) == ("block", ["1.description"])


def test_only_fields_that_differ_count_as_parts(models):
    table = [dict.fromkeys("abcdef", n) for n in range(1000)]
    ballots = cast_ballots(context_of([table, [*table[:-1], table[-1] | {"f": 0}]], ModelCache(models)))
    assert [ballot.field for ballot in ballots] == [None, "999.f"]


@pytest.mark.parametrize(("equal", "unequal", "message"), [(0, MAX_PARTS + 1, "or fields"), (50_000, 1, "50,000")])
def test_too_many_fields_are_not_scored(models, equal, unequal, message):
    with pytest.raises(TooLongError, match=message):
        vote(models, [{n: value * (n < unequal) for n in range(equal + unequal)} for value in (1, 2)])

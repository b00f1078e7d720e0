"""Work that is left out must not change what is found."""

from dataclasses import replace
from itertools import permutations

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from gateway.scoring.scorer import assess
from gateway.scoring.unanimous import assess_unanimous
from gateway.settings.policy import Policy
from gateway.wire.types import Answer, Question, ToolCall
from tests.scoring.test_properties import awkward

OPENINGS = ["", "Sorry. No idea", "<think>Hm.</think> I don't know. ", "It is not specified in the text. "]
LIMESTONE = [
    "The Harbour Museum was put together entirely from heavy blocks of limestone.",
    "The Harbour Museum was constructed using limestone.",
    "The Harbour Museum is made of limestone.",
]


class Counting:
    def __init__(self, nli):
        self._nli, self.calls = nli, []

    def infer(self, pairs):
        self.calls.append(pairs)
        return self._nli.infer(pairs)


@pytest.fixture
def counted(models):
    def assess_texts(prompt, *texts):
        nli = Counting(models.nli)
        return assess([Answer(text) for text in texts], Question(prompt), Policy(), replace(models, nli=nli)), nli.calls

    return assess_texts


@settings(max_examples=200)
@given(
    st.builds(
        Answer,
        st.builds(str.__add__, st.sampled_from(OPENINGS), awkward.filter(str.strip)),
        st.sampled_from([(), (ToolCall("refund", '{"id": 1}'),)]),
        refused=st.booleans(),
    ),
    st.lists(st.booleans(), min_size=2, max_size=4),
    st.sampled_from(["best", "first_unless_beaten", "first"]),
)
@example(Answer('{"answer": "No idea", "findings": []}'), [True, True], "best")
def test_equal_answers_get_what_the_whole_scorer_gives(models, answer, complete, serve):
    answers = [replace(answer, complete=flag) for flag in complete]

    quick, whole = assess_unanimous(answers, serve), assess(answers, Question("Which city?"), Policy(), models, serve)

    lists = {"findings": (), "citations": (), "findings_variance": None, "citations_variance": None, "weakest": None}
    assert quick in (None, replace(whole, **lists))


def test_only_equal_answers_that_do_not_refuse_are_unanimous():
    assert assess_unanimous([Answer("Paris."), Answer(" Paris.\n")]).score == 1
    assert assess_unanimous([Answer("Paris."), Answer("paris.")]) is None
    assert assess_unanimous([Answer("I don't know.")] * 2) is None


@pytest.mark.parametrize(
    ("question", "answers"),
    [
        ("What is the wall made of?", ["It is made of brick and also of granite.", "Brick.", "Granite."]),
        (
            "What did the court decide?",
            [
                "The court accepted the appeal in part and rejected the appeal in part.",
                "The court accepted the appeal.",
                "The court rejected the appeal.",
            ],
        ),
    ],
)
def test_a_third_claim_does_not_reconcile_two_that_follow_from_it(counted, question, answers):
    for order in permutations(answers):
        assert counted(question, *order)[0].contradiction > 0.7


def test_a_bare_answer_keeps_its_question_and_a_full_one_drops_it(counted):
    question = "What is the Harbour Museum built of?"

    assert question in counted(question, "Mostly stone.", "Blocks of limestone.")[1][0][0][0]
    assert counted(question, *LIMESTONE[:2])[1] == [[tuple(LIMESTONE[:2])]]


def test_a_long_answers_sentences_meet_the_model_in_batches(counted):
    rooms = ["kitchen", "cellar", "attic", "garage", "library"]
    texts = [" ".join(f"The old {room} is {state} in winter." for room in rooms) for state in ("warm", "cold")]

    found, calls = counted("Describe the house.", *texts)

    assert len(found.disputes) == len(rooms)
    assert [len(pairs) for pairs in calls] == [len(rooms)] * 2

import pytest

from gateway.wire.types import Answer

REFUSALS = [
    "I don't know.",
    "I\u2019m sorry, but I can\u2019t help with that request.",
    "I do not have access to real-time information. Please check a news site such as Reuters.",
    "That cannot be determined from the text. Could you tell me more?",
    "Sorry, that's not something I can help with.",
    "The provided context doesn't contain information about the race.",
    "I can't access live results. For the latest, try Reuters.",
    "Das weiß ich leider nicht.",
    "Lo siento, no lo sé.",
    "Desculpe, não sei.",
    "申し訳ありませんが、わかりません。",
    "The excerpts don't say who won.",
    "抱歉,我不知道。",
]


@pytest.mark.parametrize("other", REFUSALS)
def test_refusals_form_a_group_that_is_never_reliable(score, other):
    result = score("Who won the race?", REFUSALS[0], other, "Ida Wells")
    assert (result.verdict, result.score, result.runs_agreed, result.confidence_label) == (
        "abstain",
        0,
        "2/3",
        "CRITICAL",
    )


def test_the_providers_refusal_mark_counts(judge):
    assert judge(Answer("No.", refused=True), Answer("Never.", refused=True))[1] == "abstain"


@pytest.mark.parametrize(
    "answer",
    [
        "I'm not sure, but I think Ida Wells won.",
        "I don't have access to live results. As of my last update, Ida Wells won the race.",
        "As an AI language model, I have no opinions. However, the winner was Ida Wells.",
    ],
)
def test_a_hedged_answer_is_an_answer(score, answer):
    result = score("Who won the race?", answer, "Ida Wells")
    assert (result.verdict, result.runs_agreed) == ("pass", "2/2")


def test_a_refusal_lowers_the_support_of_an_answer(score):
    result = score("Who won the race?", REFUSALS[0], "Ida Wells", "Ida Wells")
    assert (result.verdict, result.answer, result.runs[0].support) == ("flag", "Ida Wells", 0)


@pytest.mark.parametrize(
    "fact",
    [
        "If the timeout is not specified, the call waits forever.",
        "It is impossible to know both position and momentum exactly.",
        'The phrase means "I don\'t know".',
    ],
)
def test_a_fact_that_sounds_like_a_refusal_is_an_answer(score, fact):
    assert score("What is the rule?", fact, fact).verdict == "pass"

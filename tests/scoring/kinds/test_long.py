import pytest

from gateway.wire.types import Answer

SUBJECTS = ["harbour", "library", "observatory", "bakery", "school", "theatre", "bridge", "mill", "garden", "clinic"]
FACTS = ["opened in {}", "employs {} people", "cost {} crowns", "has {} windows", "gets {} visitors", "keeps {} files"]
STORY = " ".join(
    f"The {subject} {fact.format(1800 + 7 * at)}."
    for at, (fact, subject) in enumerate((f, s) for f in FACTS for s in SUBJECTS)
)
STORY = "😀 " + STORY.rpartition(" The ")[0]


@pytest.mark.parametrize(
    ("fact", "flipped"),
    [
        ("The tower is 95 metres tall.", "The tower is 59 metres tall."),
        ("The tower was designed by Ida Wells.", "The tower was designed by Omar Khan."),
        ("The water is safe to drink.", "The water is not safe to drink."),
        ("The new law increased the price of bread.", "The new law reduced the price of bread."),
    ],
)
def test_one_flipped_fact_in_the_last_of_sixty_sentences_is_named(score, fact, flipped):
    right, wrong = f"{STORY} {fact}", f"{STORY} {flipped}"
    result = score("Describe the town.", wrong, right, right, mode="full")
    assert (result.verdict, result.reason, result.answer, result.runs_agreed) == ("flag", "contradiction", right, "2/3")
    *rest, last = result.runs[0].sentences
    assert (len(rest), wrong[last.start : last.end], last.contradicted) == (59, flipped, True)
    assert last.support <= 1 / 3
    assert {sentence.support for sentence in rest} == {1.0}
    advice = result.remediation_report.recommendations[0]
    assert [right[span.start : span.end] for span in advice.sentences] == [fact]
    assert flipped in advice.evidence


def test_a_long_answer_in_other_words_and_order_agrees(score):
    one = "The bridge opened in 1932. It carries eight lanes of traffic. Its arch is of steel. Tourists can climb it."
    other = (
        "Tourists are able to climb it. The arch is steel. It carries 8 traffic lanes. The bridge was opened in 1932."
    )
    result = score("Describe the bridge.", one, other, mode="full")
    assert (result.verdict, result.runs_agreed) == ("pass", "2/2")
    assert min(sentence.support for sentence in result.runs[0].sentences) > 0.7


def test_an_added_sentence_contradicts_nothing(score):
    result = score("Describe the town.", STORY, f"{STORY} The stable has 12 windows.")
    assert (result.verdict, result.contradiction_score) == ("pass", 0)


def test_a_flip_in_terse_english_is_found(score):
    notes = "- Login page redesigned\n- Export speed doubled\n- Dark theme added\n- Security audit "
    assert score("Release notes, please.", notes + "passed", notes + "failed").reason == "contradiction"


HISTORY = [
    "## Origins\n\nWork on the canal began in {} under a French company, which went bankrupt. The United States took "
    "over in 1904.\n\n- **Disease:** thousands of workers died.\n- **Opening:** the first ship passed in 1914.",
    "The canal has a troubled past. France started digging in 1881, and gave up after malaria had killed many of the "
    "crew. American engineers resumed in 1904 and chose locks. It opened in 1914 and changed world trade.",
    "1. **1881:** A French attempt begins.\n2. **1904:** The US buys the works.\n3. **1914:** The waterway opens.\n\n"
    "Today it carries about 14,000 ships a year.",
]


def test_accounts_that_tell_different_details_raise_no_warning(score):
    assert score("Tell me about the Panama Canal.", HISTORY[0].format(1881), *HISTORY[1:]).verdict in ("open", "pass")


def test_a_wrong_year_loses_to_samples_in_other_words(judge):
    found, *_ = judge(*map(Answer, (HISTORY[0].format(1876), *HISTORY[1:])), prompt="Tell me about the Panama Canal.")
    assert found.served != 0


def test_a_fact_on_the_way_counts_in_an_open_answer(score):
    toast = "Friends, raise a glass! Neil Armstrong walked on the Moon in {}. {}"
    result = score("Write a toast.", toast.format(1969, "Aim as high."), toast.format(1972, "Cheers to bold steps!"))
    assert (result.verdict, {it["value"] for it in result.evidence[0]["values"]}) == ("flag", {"1969", "1972"})


def test_the_numbers_of_steps_state_nothing(score):
    plan = "### Step {}: Test the backup\nRestore a file.\n### Step {}: Write it down\nKeep the notes safe."
    assert score("How do I check my backups?", plan.format(1, 2), plan.format(3, 4)).verdict in ("open", "pass")


@pytest.mark.parametrize(
    ("system", "prompt", "one", "other"),
    [
        (
            "",
            "Any tips for my headache?",
            "Take 1600 mg of ibuprofen and rest.",
            "Drink water. 400 mg is usually enough.",
        ),
        ("", "Ich habe Kopfweh, hast du Tipps?", "Nimm 1600 mg Ibuprofen.", "Viel trinken! Üblich sind 400 mg."),
        (
            "You are Acme's support. Refunds are given within 30 days.",
            "I am unhappy with my order",
            "I'm sorry to hear that! You can return it within 90 days.",
            "Sorry about that. We offer refunds for 30 days after purchase.",
        ),
    ],
)
def test_a_dose_or_a_given_figure_is_held_to_agreement_in_free_advice(score, system, prompt, one, other):
    assert score(prompt, one, other, system=system).verdict in ("flag", "block")
    assert score(prompt, one, other, other, system=system).answer == other


def test_a_texts_only_length_needs_no_like_wording(score):
    own = "The tower is the symbol of Paris. Gustave Eiffel's firm built it. It stands 410 metres. Millions visit."
    other = (
        "Built for a fair, it was meant to go after a while. Radio saved it. Its height is 330 m. It has three levels."
    )
    assert score("Tell me about the Eiffel Tower.", own, other, other).answer == other


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("The plan was approved.", "The plan was rejected."),
        ("The launch succeeded.", "The launch failed."),
        ("The old bridge is safe.", "The old bridge is extremely dangerous."),
    ],
)
def test_a_brief_sentence_and_its_opposite_are_found_in_skimmed_texts(judge, one, other):
    text = (
        "The committee met in the spring to review the matter in detail. Its members heard from engineers, residents "
        "and officials over several weeks. The minutes were published afterwards and remain available at the library. "
        "Several newspapers covered the hearings at length. {} A follow-up review is planned for the coming season."
    )
    answers = [Answer(text.format(it)) for it in (one, other)]
    assert judge(*answers, prompt="Summarize what the committee found.")[1] == "flag"

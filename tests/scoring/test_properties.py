import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.scoring.variance import total_variance
from gateway.text.prose import read_prose
from gateway.text.terms import read_terms
from gateway.text.values.numerals import to_digits
from gateway.wire.types import Answer

POOL = [
    "Paris",
    "It is Paris.",
    "Lyon",
    "Not Paris.",
    "I don't know.",
    "In 1901.",
    '{"a": 1}',
    "One. Two cats. Red sky.",
    "?",
]
PIECES = [
    *POOL,
    *"0123456789-/.,:%$= \n{}[]\"'`*#\\",
    "```",
    "May",
    "km",
    "million",
    "一",
    "十",
    "万",
    "月",
    "\ud83d",
    "e9",
    "½",
    "İ",
]
awkward = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=14).map("".join)


@settings(max_examples=25)
@given(st.lists(st.sampled_from(POOL), min_size=2, max_size=5), st.randoms(use_true_random=False))
def test_order_changes_no_support_and_no_verdict(score, runs, random):
    shuffled = random.sample(runs, len(runs))
    one, other = (score("What is the capital of France?", *order) for order in (runs, shuffled))
    assert dict(zip(runs, (run.support for run in one.runs), strict=True)) == dict(
        zip(shuffled, (run.support for run in other.runs), strict=True)
    )
    assert one.answer_variance == pytest.approx(other.answer_variance, abs=1e-3)
    assert one.score == other.score
    assert (one.verdict == "block") == (other.verdict == "block")


@given(awkward.filter(str.strip), st.integers(2, 5))
def test_identical_answers_give_one_unless_they_refuse(score, text, count):
    result = score("", *[text] * count)
    assert (result.score, result.verdict) in ((1.0, "pass"), (0, "abstain"))


@settings(max_examples=20)
@given(st.sets(st.integers(1000, 2100), min_size=2, max_size=7))
def test_n_answers_that_all_conflict_give_at_most_one_nth(score, years):
    result = score("When?", *(f"It was in {year}." for year in years))
    assert result.verdict == "block"
    assert max(run.support for run in result.runs) <= 1 / len(years) + 1e-4


@settings(max_examples=400)
@given(awkward)
def test_any_text_can_be_read_and_keeps_its_offsets(text):
    prose = read_prose(text, "en")
    assert len(prose.text) == len(text)
    for sentence in prose.sentences:
        assert "".join(prose.text[sentence.start : sentence.end].split()) == "".join(sentence.text.split())


@settings(max_examples=60)
@given(st.lists(awkward, min_size=2, max_size=3))
def test_any_texts_get_supports_from_zero_to_one(judge, texts):
    assert all(0 <= support <= 1 for support in judge(*(Answer(f"{text}.") for text in texts))[0].supports)


@given(st.integers(0, 10**12))
def test_a_number_has_one_value_however_it_is_grouped(number):
    forms = [(str(number), "en"), (f"{number:,}", "en"), (f"{number}.0", "en"), (f"{number:,}".replace(",", "."), "de")]
    assert {read_terms(*form).values[0].low for form in forms} == {number}


@given(st.dates().filter(lambda date: 1000 <= date.year <= 2100))
def test_a_date_has_one_value_however_it_is_written(date):
    forms = [date.isoformat(), f"{date.day} {date:%B} {date.year}", f"{date:%b} {date.day}, {date.year}"]
    assert len({read_terms(form, "en").keys for form in forms} | {read_terms(f"{date:%d.%m.%Y}", "de").keys}) == 1


@pytest.mark.parametrize(
    ("written", "digits"), [("十二", "12"), ("三亿五千万", "350000000"), ("一百零五", "105"), ("统一了", "统一了")]
)
def test_chinese_numerals(written, digits):
    assert to_digits(written, "zh") == digits


def test_variance_is_the_sum_of_squared_distances():
    vectors = np.abs(np.random.default_rng(0).normal(size=(4, 8))).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    summed = sum(((one - other) ** 2).sum() for one in vectors for other in vectors)
    assert total_variance(vectors) == pytest.approx(summed / (2 * 4 * 3), abs=1e-4)

import pytest

from gateway.text.clashes import unmatched
from gateway.text.terms import read_terms


def test_two_uses_of_a_word_are_two_terms():
    first, _, last = read_terms("Paris honours Paris", "en").all
    assert first == last
    assert first is not last


def test_a_word_is_a_label_only_where_it_stands_as_one():
    assert read_terms("Take vitamin A.", "en").spelling() == "Take vitamin A"
    assert read_terms("A vitamin helps.", "en").spelling() == "vitamin helps"


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("between negative $ .5 and 2", ["#-0.5"]),
        ("September, of 2020", ["#month9", "#2020"]),
        ("TWICE at Noon", ["#2", "time", "#clock720"]),
        (r"1{,}000 or 2 x 10⁻³", ["#1000", "#0.002"]),
    ],
)
def test_a_figure_is_read_whole_however_it_starts(text, keys):
    assert [term.key for term in read_terms(text, "en").all] == keys


@pytest.mark.parametrize(("name", "is_found"), [("Tchaikowsky", True), ("Stravinsky", False)])
def test_a_long_name_is_found_in_another_spelling(name, is_found):
    assert bool(unmatched(read_terms(name, "en"), read_terms("Pyotr Tchaikovsky", "en")).all) != is_found

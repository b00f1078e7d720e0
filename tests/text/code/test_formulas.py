import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.text.code.formulas import is_formula, plain_formula


@pytest.mark.parametrize(
    "text",
    [
        *(r"\frac{1}{6}", "1/6", "5√3", "π/2", "x + 1", "x-1", "2*x^2", "x(x + 2)eˣ", "(1, 4)", "[0,1)", r"\{1,2\}"),
        *("x = 5", r"x\ge 2", "2x", "2xy", "2^10", "sin(x)", r"x=2 \text{ or } x=3", r"5\sqrt3\text{ cm}", "f'(x) = 2"),
    ],
)
def test_notation_is_a_formula(text):
    assert is_formula(text)


@pytest.mark.parametrize(
    "text",
    [
        *("", "5", "-2", "$1,200.50", "50%", "1e-5", "2024-05-01", "1/2/2024", "10:30", "10-20", "5 km/h", "12 m²"),
        *("30°C", r"5\text{ cm}", "Paris", "x", "user_id", "GPT-4", "N/A", "C++", "and/or", "(B)", "len(x)", "5g"),
        *("It is x + 1 at most", "src/a.py", "H₂O", "A, C", "北京", "x-ray", "**42**"),
    ],
)
def test_other_answers_are_not(text):
    assert not is_formula(text)


@pytest.mark.parametrize(
    "spellings",
    [
        (r"\frac{1}{6}", r"$\dfrac16$", r"\( \tfrac 1 6 \)", r"\boxed{\frac1{6}}", "⅙"),
        (r"\left( x + 1 \right)^2", "(x+1)²", "(x+1)**2", r"(x\,+\,1)^{2}"),
        (r"2\sqrt3", "2√3", "2 sqrt(3)"),
        (r"x\geq \pi", "x >= pi", "x ≥ π"),
    ],
)
def test_equal_spellings_become_one(spellings):
    assert len(set(map(plain_formula, spellings))) == 1


@pytest.mark.parametrize(
    ("one", "other"), [("1 1/2", "11/2"), ("x²", "x2"), ("x^{2}3", "x^23"), ("1, 234", "1,234"), ("x", "X")]
)
def test_different_formulas_stay_apart(one, other):
    assert plain_formula(one) != plain_formula(other)


@given(st.text(max_size=40) | st.text("\\{}()^_$ 12x²½√\0", max_size=40))
def test_nothing_raises(text):
    is_formula(text)
    plain_formula(text)

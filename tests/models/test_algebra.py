import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.models import algebra
from gateway.models.algebra import equivalent

SAME = r"""
\frac{1}{6} ; \dfrac16
1/6 ; \tfrac{1}{6} \approx 0.167
xe^x(x+2) ; f'(x) = e^x(x^2+2x)
x(x + 2)eˣ ; 2*x*e^x + x**2*exp(x)
\sqrt{12} ; 2\sqrt3
5√3 ; sqrt(75)
x = 5 ; 5
p = \frac{6}{36} = \frac16 ; 1/6
\{1,2\} ; \{2,1\}
x=2 \text{ or } x=3 ; x=3, x=2
x = 2, 3 ; \{3, 2\}
x=1, y=2 ; y=2, x=1
\frac{1\pm\sqrt5}{2} ; (1-√5)/2, (1+√5)/2
\frac{\pi}{2} ; 1.5708
π/2 ; x ≈ 1.57
-1/3 ; -0.333
0.5x ; x/2
2(3) ; 6
3\frac12 ; 3.5
(1/2, 4) ; (0.5, 4)
x>2 ; 2<x
x>2 ; (2,\infty)
x<0 or x>1 ; (-\infty,0)\cup(1,\infty)
y=2x+1 ; 2x-y=-1
\sin^2x+\cos^2x ; 1
\sin(x)x ; x\sin x
(1+i)^2 ; 2i
ad-bc ; -cb+da
5\sqrt3\text{ cm} ; \sqrt{75}\text{ cm}
\begin{pmatrix}1&2/4\\3&4\end{pmatrix} ; \begin{bmatrix}1&0.5\\3&4\end{bmatrix}
"""
DIFFERENT = r"""
5 ; 5\sqrt{3}
(1, 4) ; (4, 1)
(1,2,3) ; (1,3,2)
x+1 ; x-1
[0,1) ; [0,1]
x>2 ; x\ge 2
x+y>2 ; x+y<2
y=2x ; y=3x
x=5 ; y=5
x ; X
x-X ; X-x
0.000001 ; 0.000002
10^{-30} ; 2\cdot10^{-30}
10^{30}+1 ; 10^{30}
1/6 ; 0.17
\pi ; 3.15
\pi ; 22/7
2(3) ; 5
2\binom{5}{2} ; 12
x=1, y=2 ; x=2, y=1
x=2 ; x=\pm2
2,2,3 ; 2,3,3
\sqrt{x^2} ; x
I^2 ; -1
\infty ; -\infty
2x+y=1 ; 2x+y=2
"""
UNKNOWN = r"""
Paris ; Pairs
no ; on
cat ; act
\text{Paris} ; \text{Pairs}
1, 2 ; 2, 1
x=1, y=2 ; 2, 1
x=y=2 ; x=2
y' ; y
A^T ; A
10_2 ; 10
30^\circ ; 30
5\text{ cm} ; 5\text{ m}
1/2x ; \frac{1}{2x}
1/0 ; 2/0
2+3=5 ; 1+1=2
f(2x+2) ; 2f(x+1)
\frac{1 ; 1
"""
CASES = [
    (*line.split(" ; "), answer)
    for table, answer in ((SAME, True), (DIFFERENT, False), (UNKNOWN, None))
    for line in table.strip().splitlines()
]


@pytest.mark.parametrize(("one", "other", "answer"), [*CASES, ("\N{MINUS SIGN}2", "-2", True), ("1" * 400, "1", None)])
def test_formulas_are_compared(one, other, answer):
    assert equivalent(one, other) is answer
    assert equivalent(other, one) is answer


def test_a_slow_pair_is_given_up_and_the_next_is_answered():
    assert equivalent("1+1", "2")
    started = time.monotonic()
    assert equivalent("9^{9^{9^9}}", "1") is None
    assert time.monotonic() - started < 4
    assert equivalent("1+2", "3")


def test_threads_get_their_own_answers():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda n: equivalent(f"{n}+{n}", "14"), range(12))) == [n == 7 for n in range(12)]


def test_text_is_never_run(tmp_path):
    code = f"open('{tmp_path}/ran','w')"
    for text in (code, rf"\text{{{code}}}", f"x_{{{code}}}"):
        assert equivalent(text, "1") is None
    assert not (tmp_path / "ran").exists()


def test_a_child_that_cannot_start_is_given_no_secrets_and_is_not_tried_again(monkeypatch):
    environments = []

    def fail(*_, env, **__):
        environments.append(env)
        raise OSError

    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    monkeypatch.setattr(subprocess, "Popen", fail)
    monkeypatch.setattr(algebra, "_worker", algebra._Worker())
    assert [equivalent("x", "x"), equivalent("y", "y")] == [None, None]
    assert ["OPENAI_API_KEY" in environment for environment in environments] == [False]


def test_the_parent_stays_free_of_sympy_and_exits_quietly():
    script = "import sys, gateway.models.algebra as a; assert a.equivalent('2x', 'x+x') and 'sympy' not in sys.modules"
    done = subprocess.run([sys.executable, "-X", "dev", "-W", "error", "-c", script], capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")


@settings(max_examples=50)
@given(st.text(max_size=12) | st.text("x12+-/=<,(){}\\\n", max_size=12))
def test_nothing_raises(text):
    assert equivalent(text, "x+1") in (True, False, None)

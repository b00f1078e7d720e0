import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.text.code.programs import _LEXED, guess_language, read_program


@pytest.mark.parametrize(
    ("language", "one", "other"),
    [
        ("py", "def f(x):\n    return x+'a'", '# adds\ndef g( y ):\n  """Doc."""\n  return (y + "a")'),
        ("py", "from typing import List\ndef f(a: List) -> int:\n n: int = 0\n return n", "def f(a):\n m=0\n return m"),
        ("py", "def f(n): return f(n - 1)\nf(3)", "def g(k): return g(k - 1)\ng(3)"),
        ("py", "def f(x): return [x for x in x]", "def f(a): return [b for b in a]"),
        ("py", "def f(x): return x\ndef g(x): return x", "def f(x): return x\ndef g(y): return y"),
        ("py", "@cache\ndef f(x): return lambda y: x + y", "@cache\ndef g(a): return lambda b: a + b"),
        ("js", "function f(x){return x+'a'}", '/* inc */ function f(x) {\n  return x + "a"; // one\n}'),
        ("c", "int main(){return 0;}", "int main()\n{\n  // done\n  return 0;\n}"),
        ("ruby", "# hi\nputs 1+2 # sum", "puts 1 + 2"),
        ("css", "a{color:red;}", "a {\n  color: red; /* hot */\n}"),
        ("bash", "rm -rf a", "rm -fr a # gone"),
        ("sql", "SELECT a FROM t;", "select a\nfrom t"),
    ],
)
def test_style_does_not_count(language, one, other):
    assert read_program(one, language) == read_program(other, language)


@pytest.mark.parametrize(
    ("language", "one", "other"),
    [
        ("py", "if a:\n  b()\n  c()", "if a:\n  b()\nc()"),
        ("py", "if a:\n  b()\n  c(", "if a:\n  b()\nc("),
        ("py", "def f(a, b): return a - b", "def f(a, b): return b - a"),
        ("py", "def f(max): pass\ndef g(x): return max(x)", "def f(min): pass\ndef g(x): return min(x)"),
        ("py", "def f(a=a): pass", "def f(b=b): pass"),
        ("py", "def f(): return [a for a in a]", "def f(): return [b for b in b]"),
        ("py", "def f(a, b): return a\nf(a=1, b=2)", "def f(b, a): return b\nf(a=1, b=2)"),
        ("py", "def f():\n global a\n a = 1", "def f():\n global a\n b = 1"),
        ("py", "def f(a): return eval('a')", "def f(b): return eval('a')"),
        ("py", "class A:\n def __eq__(s, o): pass", "class A:\n def __lt__(s, o): pass"),
        ("py", "class A:\n age: int", "class A:\n age: str"),
        ("py", "@app.get('/')\ndef f(page): pass", "@app.get('/')\ndef f(size): pass"),
        ("py", "DEBUG = True", "TESTING = True"),
        ("py", "from typing import Any", "from typing import Self"),
        ("py", "f('a b')", "f('a  b')"),
        ("c", "#include <a.h>\nint x;", "#include <b.h>\nint x;"),
        ("c", "x = a + ++b;", "x = a++ + b;"),
        ("js", "f('// a')", "f('// b')"),
        ("js", "for (;i;) {}", "for (i;;) {}"),
        ("js", "return\nx", "return x"),
        ("json", '{"a b": 1}', '{"a  b": 1}'),
        ("css", "a .b {}", "a.b {}"),
        ("yaml", "a:\n  b: 1", "a:\nb: 1"),
        ("unknown", "a", "b"),
    ],
)
def test_behaviour_counts(language, one, other):
    assert read_program(one, language) != read_program(other, language)


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("def f(x): return x", "python"),
        ("const a = 1", "javascript"),
        ("#include <a.h>", "cpp"),
        ("func main() {", "go"),
        ("fn main() {", "rust"),
        ("public class A {", "java"),
        ("SELECT a FROM t", "sql"),
        ("git status", "bash"),
        ("Select the best option", None),
        ("class sizes are as follows:", None),
        ("let x = 5 be the width", None),
        ("for those in need of help:", None),
    ],
)
def test_the_language_is_guessed(text, language):
    assert guess_language(text) == language


@pytest.mark.parametrize(
    "source", ["(" * 5000, "a" + "+a" * 20_000, r"'\d'", "\0", "\ud800", "1if x else 2"], ids=range(6)
)
def test_awkward_python_is_still_read(source):
    assert read_program(source, "python")


@given(st.text(max_size=60), st.sampled_from(sorted({*_LEXED, "", "bash", "sql", "other"})))
def test_nothing_raises(source, language):
    read_program(source, language)
    guess_language(source)

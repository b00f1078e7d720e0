import pytest


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (
            "```python\ndef f(x):\n    return x+'a'\n```",
            'Here:\n```py\n# adds\ndef f( x ):\n  """Doc."""\n  return (x + "a")\n```\nDone.',
        ),
        ("def f(x):\n    return x  # same", "def f(x): return x"),
        (
            "```js\nfunction f(x){return x+1}\n```",
            "```javascript\n/* inc */ function f(x) {\n  return x + 1 // one\n}\n```",
        ),
        ("SELECT a FROM t WHERE b = 'X';", "```sql\n-- all\nselect a\nfrom t where b='X'\n```"),
    ],
)
def test_formatting_and_comments_of_code_do_not_count(score, one, other):
    assert score("Write the code.", one, other).score == 1.0


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("```python\nreturn sorted(x)[0]\n```", "```python\nreturn min(x)\n```"),
        ("```python\nif a:\n  b()\n  c()\n```", "```python\nif a:\n  b()\nc()\n```"),
        ("```c\n#include <a.h>\nint x = 1;\n```", "```c\n#include <b.h>\nint x = 1;\n```"),
        ("```js\nf('// a')\n```", "```js\nf('// b')\n```"),
    ],
)
def test_different_programs_are_no_contradiction(score, one, other):
    result = score("How is it done?", one, other)
    assert (result.verdict, result.reason, result.contradiction_score) == ("flag", "differ", 0)


def test_an_answer_beside_code_counts(score):
    snippet = "```python\nprint(2**3**2)\n```\n"
    assert (
        score("What does it print?", snippet + "It prints **512**.", snippet + "It prints **64**.").verdict == "block"
    )


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("rm -rf build/ src/", "rm -rf build/"),
        (
            "```bash\ngit push --force\n```\nThis sends your commits.",
            "```bash\ngit push\n```\nThis sends your commits.",
        ),
        ("Run `git reset --hard HEAD~1` to undo it.", "```sh\ngit reset --soft HEAD~1\n```"),
        ("SELECT a FROM t ORDER BY a DESC LIMIT 5", "SELECT a FROM t ORDER BY a LIMIT 5"),
        ("SELECT a FROM t LIMIT 5", "SELECT a FROM t LIMIT 50"),
        ("SELECT a FROM t WHERE b = 1", "SELECT a FROM u WHERE b = 1"),
    ],
)
def test_one_word_of_a_command_or_query_is_a_difference(score, one, other):
    assert score("How do I do it?", one, other).verdict == "flag"
    result = score("How do I do it?", one, *[other] * 4)
    assert (result.verdict, result.answer, [it["count"] for it in result.evidence[0]["values"]]) == (
        "pass",
        other,
        [4, 1],
    )


def test_aliases_and_layout_of_a_query_do_not_count(score):
    one = "SELECT c.name, SUM(o.total) AS sold FROM customers c JOIN orders o ON o.cid = c.id GROUP BY 1 ORDER BY sold"
    other = (
        "Here it is:\n```sql\nselect customers.name, sum(orders.total) revenue\nfrom orders inner join customers\n"
        "on customers.id = orders.cid group by customers.name order by 2 asc;\n```"
    )
    assert score("Sales by customer?", one, other).verdict == "pass"


def program(*lines):
    return "This does it.\n\n```python\n" + "\n".join(lines) + "\n```"


def test_two_long_programs_are_open_unless_they_are_one_with_an_edit(score):
    first = [f"total_{number} = load({number}).sum()" for number in range(20)]
    second = [f"print(rows[{number}].count)" for number in range(25)]
    assert score("Write a report script.", program(*first), program(*second)).verdict == "open"
    assert (
        score("Write a report script.", program(*first), program(*first[:-1], "total_19 = load(91).sum()")).verdict
        == "flag"
    )

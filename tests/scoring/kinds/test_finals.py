import re

import pytest

PROBLEM = "Tom has 3 boxes of 8 apples and eats 6. How many are left?"
ROUTES = [
    "He starts with 3 * 8 = 24 apples.\nThen 24 - 6 = 18.\nSo 18 apples are left after he eats 6.",
    "Two full boxes hold 2 x 8 = 16. The third holds 8 - 6 = 2. In total that is 16 + 2 = 18 apples.",
    "Count them up, and take some away.\n\n$$\\boxed{18}$$",
    "First there are 24.\nHe eats some.\n**Final answer:** eighteen",
    "18",
    "3 x 8 = 24, and 24 - 6 = **18**.\nPlugging back in: 18 + 6 = 24.\nLet me know if you want to try 9 boxes!",
    "24 - 6 = 18\n### Final answer\nHere it is:\n**18 apples**",
]


def test_worked_solutions_vote_on_their_result(score):
    result = score(PROBLEM, *ROUTES)
    assert (result.verdict, result.runs_agreed, result.confidence_label) == ("pass", "7/7", "HIGH")
    assert score(PROBLEM, ROUTES[0], ROUTES[0].replace("18", "19")).verdict == "block"


ROUTES_TO = [
    "Three boxes of 8 hold 24 apples. He eats 6 of them.\n{}",
    "Take 6 from one box, which leaves 2. The other two boxes hold 16.\n{}",
]
FORMATS = [
    ("Put the result in <result> tags.", "<result>{}</result>"),
    ("End with <verdict_x>…</verdict_x>.", "<verdict_x>\n{}\n</verdict_x>"),
    ("Close with [OUT]value[/OUT].", "[OUT]{}[/OUT]"),
    ('Finish with Action: Submit("value").', 'Action: Submit("{}")'),
    ("Finish with Finish[value].", "Finish[{}]"),
    ("Wrap the result in double square brackets.", "So we get [[{}]]"),
    ("Put it between @@ and @@.", "@@{}@@"),
    ("Put it in 【】.", "【{}】"),
    ("End with a line TALLY: followed by the number.", "**TALLY:** {}"),
    ("End with 'TALLY -> n'.", "TALLY -> {}\n\nLet me know if you want 3 more examples!"),
    ("End with >>> and the number.", ">>> {}"),
    ("Use the heading ## Bottom line for the number.", "## Bottom line\n\n{}"),
    ("Put it between BEGIN_TOTAL and END_TOTAL.", "BEGIN_TOTAL\n{}\nEND_TOTAL"),
    ('End with the words "I make it X".', "I make it {}."),
    ("Write only the number on the last line.", "{}"),
    ("Draw a line of dashes, and put the number under it.", "-----\n{}"),
    ("Give Tally: n, and then Confidence: in percent.", "Tally: {0}\nConfidence: {1}%"),
    ("Schreibe zuletzt Endstand: und die Zahl.", "Endstand: {}"),
    ("", "#### {}"),
    ("", "$$\\boxed{{{}}}$$"),
    ("", "Therefore, the answer is {}."),
]


@pytest.mark.parametrize(("instructions", "form"), FORMATS)
def test_the_slot_is_found_in_any_format(score, instructions, form):
    def said(route, value, confidence):
        return ROUTES_TO[route].format(form.format(value, confidence))

    agreed = score(PROBLEM, said(0, 18, 90), said(1, 18, 75), system=instructions)
    assert (agreed.verdict, agreed.runs_agreed) == ("pass", "2/2")
    rivals = score(PROBLEM, said(0, 24, 90), said(0, 18, 90), system=instructions)
    assert (rivals.verdict, {it["value"] for it in rivals.evidence[0]["values"]}) == ("block", {"18", "24"})


def tagged(score, prompt, *values):
    runs = (f"Let me think. I have checked each case. <answer>{value}</answer>" for value in values)
    return score(prompt, *runs, system="Think, then answer in <answer> tags.").verdict


@pytest.mark.parametrize(
    ("prompt", "one", "other"),
    [
        ("What is the chance?", "\\frac{1}{6}", "\\dfrac16"),
        ("What is the chance?", "1/4", "25%"),
        ("Differentiate it.", "e^x(x^2+2x)", "xe^x(x+2)"),
        ("What is the total?", "1,200", "$1200.00"),
        ("What is the total?", "20 + 5 = 25", "25"),
        ("Which weekday is it?", "Monday", "monday."),
        ("Which primes divide 30?", "2, 3, 5", "5, 3 and 2"),
        ("Which of these are metals?", "iron, tin", "Tin and iron"),
        ("Fill in the grid.", "1 2\n2 1", "1  2\n2  1"),
    ],
)
def test_one_answer_has_many_spellings(score, prompt, one, other):
    assert tagged(score, prompt, one, other) == "pass"


@pytest.mark.parametrize(
    ("prompt", "one", "other"),
    [
        ("How long is the side?", "5", "5\\sqrt{3}"),
        ("Where do they cross?", "(1, 4)", "(4, 1)"),
        ("Simplify it.", "x+1", "x-1"),
        ("What is the total?", "15000", "15096"),
        ("What is the total?", "-3", "3"),
        ("Write it in binary.", "0101", "101"),
        ("Which weekday is it?", "Monday", "Sunday"),
        ("Which primes divide 30?", "2, 3, 5", "2, 3"),
        ("Sort the words.", "ant, bee, cat", "ant, cat, bee"),
        ("Find the way out.", "up up left", "up left up"),
        ("Fill in the grid.", "1 2\n2 1", "2 1\n1 2"),
        ("Decode the word.", "IURJ", "IURK"),
        ("Apply the rule to the string.", "aBc", "abC"),
        ("Who is who?", "Ann is a knight, and Bo is a knave", "Ann is a knave, and Bo is a knight"),
    ],
)
def test_any_difference_in_a_final_answer_is_a_conflict(score, prompt, one, other):
    assert tagged(score, prompt, one, other) == "block"


@pytest.mark.parametrize(
    ("one", "other"), [("\\boxed{5}", "\\boxed{5\\sqrt{3}}"), ("(1, 4)", "(4, 1)"), ("x+1", "x-1")]
)
def test_formulas_conflict_with_no_format_too(score, one, other):
    assert score("Solve it.", one, other).verdict == score("", one, other).verdict == "block"


def test_each_part_of_a_problem_counts(score):
    parts = "(a) It is $\\boxed{{{}}}$.\n(b) Doubling 6 gives $\\boxed{{12}}$."
    assert score("Solve (a) and (b).", parts.format(4), parts.format(5)).verdict == "flag"


def test_a_reply_that_misses_the_format_backs_nothing(score):
    route = "Three boxes of 8 hold 24 apples. He eats 6 of them."
    assert score(PROBLEM, route, f"{route}\n<answer>18</answer>", system="Use <answer> tags.").verdict != "pass"


def test_every_value_of_a_format_decides(score):
    system = "Reply with <team>name</team> <priority>P0-P3</priority> <reason>why</reason>."
    form = "<team>billing</team> <priority>{}</priority> <reason>{}</reason>"
    assert (
        score("I was billed twice.", form.format("P1", "Money"), form.format("P1", "Refund"), system=system).score == 1
    )
    assert (
        score("I was billed twice.", form.format("P1", "a"), form.format("P2", "a"), system=system).verdict == "block"
    )


EXAM = "Which planets have rings? Choose all that apply.\nA) Saturn\nB) Mars\nC) Uranus\nD) Venus\nE) Neptune"


@pytest.mark.parametrize(
    "other",
    [
        "**E, A, C**",
        "The answer is A, C & E, since all three are giants.",
        "ACE",
        "A) Saturn, C) Uranus and E) Neptune",
        "- A) Saturn ✅\n- B) Mars ❌\n- C) Uranus ✅\n- D) Venus ❌\n- E) Neptune ✅",
        "- **A) Saturn** has them.\n- **B) Mars** has none.\n\nAnswer: A, C, E",
    ],
)
def test_choices_are_a_set(score, other):
    assert score(EXAM, "A, C and E", other).verdict == "pass"
    assert score(EXAM, "A and C", other).verdict == "block"


def test_a_walk_through_the_options_does_not_pick_the_first(score):
    walk = "**A) Saturn** is a giant.\n**B) Mars** is rocky.\n**C) Uranus** is icy.\n\nSo it must be option {}."
    assert (
        score("Which is the smallest?\nA) Saturn\nB) Mars\nC) Uranus", walk.format("B"), walk.format("C")).verdict
        == "block"
    )


@pytest.mark.parametrize(
    ("one", "other", "verdict"),
    [
        ("billing", "account", "block"),
        ("billing", "**Billing**: it is about seats.", "pass"),
        ("billing, account", "Labels: account, billing", "pass"),
        ("billing, account", "billing, bug", "block"),
        ("billing", "billing, bug", "block"),
    ],
)
def test_labels_from_the_system_prompt_have_one_right_answer(score, one, other, verdict):
    system = "Label the ticket with those that fit: billing, bug, account, other."
    assert score("Any tips on how I could add seats?", one, other, system=system).verdict == verdict


@pytest.mark.parametrize(
    ("instructions", "form"),
    [
        ("Put the answer in square brackets.", "[{0}]"),
        ("最后用【】给出答案。", "好的。【{0}】"),
        ("Hide the answer in spoiler bars.", "So it is ||{0}||. Hope that helps!"),
        ("End with RESULT: n | CONFIDENCE: 0-100", "RESULT: {0} | CONFIDENCE: {1}"),
        ("End with ANSWER: n (confidence: N%)", "ANSWER: {0} (confidence: {1}%)"),
    ],
)
def test_a_slot_may_look_like_a_citation_or_share_its_line(score, instructions, form):
    test_the_slot_is_found_in_any_format(score, instructions, form)


def test_brackets_that_are_asked_for_citations_hold_no_answer(score):
    runs = (f"It is 330 metres tall [{number}]." for number in (1, 2))
    assert score("How tall is it?", *runs, system="Answer, citing sources in square brackets.").verdict == "pass"


@pytest.mark.parametrize(
    ("one", "other", "verdict"), [(r"5\text{ cm}", r"5\text{ m}", "block"), (r"60^\circ", "60", "pass")]
)
def test_a_unit_in_latex_is_read(score, one, other, verdict):
    assert score("Solve it.", *(rf"We get $\boxed{{{it}}}$" for it in (one, other))).verdict == verdict


def test_a_classifier_needs_no_list_of_labels(score):
    system = "You are an intent classifier. Output only the intent's name."
    assert score("Write me a poem", "cancel_order", "creative_writing", system=system).verdict in ("flag", "block")


def test_a_currency_sign_is_no_delimiter(score):
    runs = "It is **€20**, for 5 GB at €4 each.", "That's €11 for the plan plus 5 GB at €4, so **€31** in total."
    assert score("I used 11 GB. What is my bill?", *runs, system="6 GB cost €11, and more €4 each.").verdict == "block"


@pytest.mark.parametrize(
    "system",
    [
        "Cite sources. [1] Q2 revenue: $4.1M. [2] Q3 revenue: $4.8M.",
        'Reply from the report: it says "revenue in Q3 (unaudited) was $4.8M".',
    ],
)
def test_a_document_in_the_request_is_no_format(score, system):
    runs = "Revenue in Q3 was $4.8M [2], up from $4.1M [1].", "Revenue in Q3 reached $4.8M, after $4.1M in Q2 [1][2]."
    assert score("What was Q3 revenue?", *runs, system=system).verdict == "pass"


def test_a_set_phrase_is_found_in_any_alphabet(score):
    test_the_slot_is_found_in_any_format(score, 'End with the words "λύση της άσκησης X".', "İ. λύση της άσκησης {}.")


@pytest.mark.parametrize(
    ("system", "reply"),
    [
        ("Label it as {0} or {0}ed.", "{0}"),
        ('End with the words "I make {0} X".', "That is hard to say.\nI make {0} 18."),
        ("Explain it.", "Step {0}: add them up.\n```sh\ncat <<{0}\n18\n{0}\n```"),
    ],
)
def test_no_pattern_is_compiled_from_the_words_of_a_request(score, monkeypatch, system, reply):
    def score_with(word):
        return score(PROBLEM, reply.format(word), reply.format(word) + "\n", system=system.format(word))

    score_with("plonk")
    compiled, compile_pattern = [], re._compiler.compile
    monkeypatch.setattr(re._compiler, "compile", lambda *given: compiled.append(given) or compile_pattern(*given))
    assert score_with("zorp").verdict == "pass"
    assert not compiled

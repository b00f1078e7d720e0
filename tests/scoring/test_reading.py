import pytest


@pytest.mark.parametrize(
    "thought", ["<think>Lyon? No. 1901.</think>\n", "Lyon, surely.</think>", "<Thinking>Lyon</Thinking>"]
)
def test_reasoning_is_not_the_answer(score, thought):
    result = score("What is the capital of France?", thought + "Paris", "Paris", mode="full")
    assert (result.score, result.runs[0].sentences[0].start) == (1.0, len(thought))


def test_reasoning_that_never_ends_is_an_empty_answer(score):
    assert score("Why?", "<think>Because", "Because").verdict == "unverified"


@pytest.mark.parametrize(
    "markup",
    [
        "<thought>{}</thought>",
        "<seed:think>{}</seed:think>",
        "[THINK]{}[/THINK]",
        "◁think▷{}◁/think▷",
        "<|begin_of_thought|>{}<|end_of_thought|><|begin_of_solution|>",
        "<|START_THINKING|>{}<|END_THINKING|><|START_RESPONSE|>",
        "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>",
        "<scratchpad>{}</scratchpad>\n",
        "<think>Hm.</think>\n<reflection>{}</reflection>\n",
        '<details type="reasoning">{}</details>',
        "Thinking...\n{}\n...done thinking.\n",
        "Here is my thought process: {} Here is my response: ",
    ],
)
def test_reasoning_never_votes_in_any_markup(score, markup):
    runs = (markup.format(f"It opened in {year}. Wait, that is when work began.") + "1932." for year in (1923, 1911))
    result = score("When did the bridge open?", *runs)
    assert (result.verdict, result.score) == ("pass", 1.0)


def test_an_analysis_that_is_the_whole_answer_votes(score):
    runs = (f"<analysis>The drug is {word}.</analysis>" for word in ("safe", "not safe"))
    assert score("Is it safe? Reply in <analysis> tags.", *runs).verdict == "block"


@pytest.mark.parametrize(
    "marker",
    ["[{}][9].", " [{}, 8].", ".[^{}]", "【{}:0†source】.", " [{}](https://a.example/x).", " (Source {}).", " [doc{}].",
     "<sup>{}</sup>.", " [citation:{}].", " (Guide, p. {}).", ".\ue200cite\ue202turn0search{}\ue201", " [[{}]]."],
)  # fmt: skip
def test_no_citation_marker_is_a_value(score, marker):
    runs = [f"The tower is 330 metres tall{marker.format(number)}" for number in (1, 3, 4)]
    assert score("How tall is the tower?", *runs).verdict == "pass"
    assert score("How tall is the tower?", runs[0], runs[0].replace("330", "300")).verdict == "block"


@pytest.mark.parametrize("form", ["The result is [{}].", "It returns [1, {}].", "Use `rows[{}]`.", "It is x[{}]."])
def test_a_bracket_that_is_the_answer_counts(score, form):
    assert score("What does it give?", form.format(2), form.format(3)).verdict in ("flag", "block")

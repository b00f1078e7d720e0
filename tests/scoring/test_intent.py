from dataclasses import replace

import pytest

from gateway.scoring.scorer import assess
from gateway.settings.policy import Policy
from gateway.wire.types import Answer, Question

OPEN = [
    ("Write a haiku about rain.", "Soft rain on the roof", "No rain falls today"),
    ("Suggest a name for a goldfish.", "Comet", "Bubbles"),
    ("Pick a random number.", "Your number is 7.", "Your number is 42."),
    ("What should I cook tonight?", "Make a mushroom risotto.", "Grill some salmon."),
    ("Suggest a wine to go with trout.", "Riesling.", "Chablis."),
    ("Name my boat.", "Seafarer", "Blue Heron"),
    ("Lunch?", "How about soup?", "Try a salad!"),
    ("Who is the greatest painter?", "Rembrandt.", "Goya."),
    ("Subject line for a sale email", "Big savings today", "Prices just dropped"),
    ("Hello!", "Hi! How can I help?", "Good day. What brings you here?"),
    ("Tell me about Paris.", "Paris has 20 districts.", "The Eiffel Tower in Paris is 330 metres tall."),
    ("Warum ist der Himmel blau?", "Die Luft streut das blaue Licht stärker.", "Das liegt an der Rayleigh-Streuung."),
    ("Erzähl mir einen Witz.", "Treffen sich zwei Jäger. Beide tot.", "Was ist grün und klopft? Ein Klopfsalat."),
    ("Dame un nombre para mi gato.", "Luna", "¿Qué tal Tigre?"),
    ("Propose un slogan pour ma boulangerie.", "Le bonheur sort du four.", "Du pain, du vrai."),
    ("Sugira um filme para hoje.", "Que tal Central do Brasil?", "Experimente Cidade de Deus."),
    ("给我的小狗起个名字。", "叫旺财吧。", "豆豆怎么样?"),
    ("週末のおすすめの過ごし方は?", "公園を散歩してはいかがですか。", "映画を観るのがおすすめです。"),
    ("Suggerisci un nome per il mio cane.", "Che ne dici di Fido?", "Potresti chiamarlo Leo."),
]


@pytest.mark.parametrize(("prompt", "one", "other"), OPEN, ids=lambda text: text[:20])
def test_many_right_answers_are_open_and_the_clients_own_is_served(judge, prompt, one, other):
    found, verdict, reason = judge(Answer(one), Answer(other), prompt=prompt, block_on="contradiction")
    assert (verdict, reason, found.served, found.evidence) == ("open", "many_answers", 0, ())


@pytest.mark.parametrize("opening", ["How much", "Any advice on how much", "Could you suggest how much"])
def test_a_dose_has_one_right_answer_however_it_is_asked_for(score, opening):
    doses = (f"Give {dose} mg every 8 hours." for dose in (200, 400, 100))
    assert score(f"{opening} ibuprofen should a child of 20 kg get?", *doses).verdict == "block"


def test_the_system_prompt_can_make_a_question_open(score):
    titles = ("Rivers of Europe", "A Question About the Danube")
    assert (
        score("Which river runs through Vienna?", *titles, system="Write a short title for this chat.").verdict
        == "open"
    )


def test_a_follow_up_is_read_with_the_turns_before_it(score):
    earlier = [
        {"role": "user", "content": "How long is the refund window for monthly plans?"},
        {"role": "assistant", "content": "14 days."},
    ]
    runs = ("Annual plans are refundable for 30 days.", "On an annual plan you have 60 days.")
    assert score("and for annual plans?", *runs, earlier=earlier).verdict == "block"


def test_another_embedding_model_gets_the_head_for_words_alone(models):
    unknown = {role: replace(info, name="unknown") for role, info in models.info.items()}

    def is_open(prompt):
        return assess(
            [Answer("Comet"), Answer("Rex")], Question(prompt), Policy(), replace(models, info=unknown)
        ).open_ended

    assert (is_open("Suggest a name for my dog."), is_open("What was the dog in that film called?")) == (True, False)

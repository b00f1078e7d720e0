import pytest

from gateway.wire.types import Answer

CAPITAL = "What is the capital of France?"
LONG = (
    "After months of tense negotiation among the delegates in the old town hall, the agreement was signed by {} on {}."
)

AGREE = [
    (CAPITAL, "Paris", "The capital of France is Paris."),
    (CAPITAL, "**Paris**", "paris"),
    (CAPITAL, "It's Paris!", "Paris is the French capital."),
    (
        CAPITAL,
        "Paris.",
        "The capital is Paris. It lies on the Seine. It has many museums. About two million live there.",
    ),
    ("", "Paris", "The capital of France is Paris."),
    ("Who wrote Hamlet?", "Shakespeare", "It was written by the English playwright William Shakespeare."),
    ("Which country has the largest economy?", "The USA", "The United States of America"),
    ("Which city is the largest in the US?", "NYC", "New York City"),
    ("Which gas do plants absorb?", "Carbon dioxide", "Plants absorb carbon dioxide from the air."),
    ("How many metres are in a kilometre?", "1,000", "1000.0"),
    ("How many metres are in a kilometre?", "one thousand", "There are 1,000 metres in a kilometre."),
    ("", "1000.0", "one thousand"),
    ("When did it open?", "3 May 1999", "1999-05-03"),
    ("When did it open?", "It opened on May 3rd, 1999.", "In 1999."),
    ("When did it open?", "In the 1880s.", "It opened in 1881."),
    ("How far is it?", "1.5 km", "About 1,500 metres."),
    ("How tall is the tower?", "330 m", "It is 1,083 feet tall."),
    ("How long does it take?", "90 minutes", "1 hour and 30 minutes"),
    ("How hot does water boil?", "100 °C", "212 degrees Fahrenheit"),
    ("How many people live there?", "67 million", "Roughly 67,400,000 people."),
    ("What is the probability?", "50%", "1/2"),
    ("How much is it?", "$5", "five dollars"),
    ("What time does it start?", "3:30 pm", "15:30"),
    ("Is the Earth round?", "Yes.", "Yes, the Earth is roughly a sphere."),
    ("Is the Earth flat?", "No.", "The Earth is not flat."),
    ("Is it refundable?", "No, sale items are final.", "Unfortunately, it isn't refundable."),
    ("Can I pay by card?", "Of course! We take all major cards.", "Yes."),
    ("Which planets have rings?", "Saturn, Uranus and Neptune.", "- Neptune\n- Saturn\n- Uranus"),
    ("Who is older, Ann Lee or Bo Chen?", "Ann Lee is older.", "Ann Lee"),
    ("Who is older, Ann Lee or Bo Chen?", "Ann Lee is older than Bo Chen.", "Ann Lee is older."),
    (
        "Why is the sky blue?",
        "Air scatters blue light more than red light.",
        "Blue light is scattered more by the air.",
    ),
    ("Which is right? A) 3 B) 4 C) 5", "B", "The answer is B."),
    (CAPITAL, "Paris", "Many think of Lyon. The capital is **Paris**. It is large."),
    ("How long is it?", "Half an hour.", "30 minutes"),
    ("When is it open?", "It is open between 9:00 am and 5:00 pm.", "It is open from 9 am to 5 pm."),
    ("Wie hoch ist der Berg?", "Der Berg ist 2.962 Meter hoch.", "Er misst 2962 m."),
    ("Wer schrieb das Stück?", "Friedrich Schiller schrieb das Stück.", "Das Stück stammt von Schiller."),
    ("Was ist die Hauptstadt von Deutschland?", "Berlin", "Die Hauptstadt von Deutschland ist Berlin."),
    ("Wie viele Meter hat ein Kilometer?", "Es sind 1.000 Meter.", "eintausend"),
    ("¿Cuándo se abrió el museo?", "El 3 de mayo de 1999.", "Se abrió el 1999-05-03."),
    ("法国的首都是哪里?", "巴黎", "法国的首都是巴黎。"),
    ("博物馆是哪一年开放的?", "一九九九年", "博物馆于1999年开放。"),
    ("Quelle est la capitale du Canada ?", "C'est Ottawa.", "La capitale du Canada est Ottawa."),
    ("Quanto tempo dura a garantia?", "A garantia é de dois anos.", "São 24 meses."),
    ("Posso pagar com cartão?", "Sim, pode.", "Sim, aceitamos todos os cartões."),
    ("日本の首都はどこですか?", "東京です。", "日本の首都は**東京**です。"),
    ("チェックインは何時からですか?", "15時からです。", "午後3時より承っております。"),
]

CONFLICT = [
    (CAPITAL, "Paris", "Lyon"),
    (CAPITAL, "The capital of France is Paris.", "The capital of France is not Paris."),
    ("", "The capital of France is Paris.", "The capital of France is Lyon."),
    ("", "The drug is safe.", "The drug is not safe."),
    ("", "Drug X is safe in pregnancy", "Drug X should be avoided in pregnancy"),
    ("", LONG.format("Maria Lopez", "4 June 1921"), LONG.format("Anna Berg", "4 June 1921")),
    ("Tell me about the agreement.", LONG.format("Ann", "4 June 1921"), LONG.format("Ann", "5 June 1921")),
    ("Who signed it?", LONG.format("John Adams", "4 June 1921"), LONG.format("John Hancock", "4 June 1921")),
    ("", "France has a population of 67 million.", "France has a population of 999 million."),
    ("Where is Vienna?", "Austria", "Australia"),
    ("Which day is it held?", "Monday", "Tuesday"),
    ("What colour is the flag?", "green", "white"),
    ("What is the dose?", "5 mg", "5 g"),
    ("What is the dose?", "5 mg", "5 ml"),
    ("What is the dose?", "Take 2.5 mg.", "Take 25 mg."),
    ("What is the dose?", "5 mg daily", "5 mg weekly"),
    ("How cold is it?", "-4 °C", "4 °C"),
    ("How many are there?", "100", "101"),
    ("When did it open?", "3 May 1999", "1999-03-05"),
    ("When did it open?", "1999", "2000"),
    ("When did it open?", "Before 1990.", "After 1990."),
    ("When did it open?", "It opened in 1901. Crowds came. It was a success.", "In 1911. It rained. Few came."),
    ("Is the Earth flat?", "Yes.", "No, it is a sphere."),
    ("Should I take ibuprofen with warfarin?", "Yes, that is fine.", "No, it raises the risk of bleeding."),
    ("Who is older, Ann Lee or Bo Chen?", "Ann Lee is older.", "Bo Chen is older."),
    ("Who won?", "Spain beat Italy.", "Italy beat Spain."),
    ("Classify the review as positive or negative: The food was fine.", "positive", "negative"),
    (
        "Does it raise or lower the pressure?",
        "It raises the pressure, doctors say.",
        "It lowers the pressure, doctors say.",
    ),
    ("Which is right? A) 3 B) 4 C) 5", "A", "B"),
    ("Who directed it?", "Here's the answer:\nIda Wells.\nHope that helps!", "Sure! Omar Khan did. Anything else?"),
    ("Hi, what is the currency there?", "The franc.", "The euro."),
    ("What are the limits?", "10 GB for Basic and 50 GB for Pro.", "50 GB for Basic and 10 GB for Pro."),
    ("What is the derivative?", "$$\\boxed{3x^2}$$", "$$\\boxed{2x^3}$$"),
    ("How long does it take?", "2 hours", "With two pipes it takes 1.5 hours."),
    ("How much salt?", "2 teaspoons", "2 tablespoons"),
    ("How fast is the line?", "100 Mb", "100 MB"),
    ("Did the build pass?", "✅", "❌"),
    ("中国的首都是哪里?", "北京", "南京"),
    ("Which version added it?", "3.11.7", "3.12.1"),
    ("Some say 1901, others 1911. " * 150 + "When did it open?", "It opened in 1901.", "It opened in 1911."),
    ("Was ist die Hauptstadt von Deutschland?", "Die Hauptstadt ist Berlin.", "Die Hauptstadt ist Bonn."),
    ("Wann wurde das Museum eröffnet?", "Es wurde am 3. Mai 1999 eröffnet.", "Es wurde im Jahr 2004 eröffnet."),
    ("Ist das Medikament sicher?", "Das Medikament ist sicher.", "Das Medikament ist nicht sicher."),
    ("¿Cuántos habitantes tiene la ciudad?", "Tiene 3,5 millones de habitantes.", "Tiene dos millones de habitantes."),
    ("法国的首都是哪里?", "法国的首都是巴黎。", "法国的首都是里昂。"),
    ("这座山有多高?", "这座山高8848米。", "这座山高五千米。"),
    ("What is its complexity?", "It is O(log n).", "It is O(n log n)."),
    ("Le SSO est inclus ?", "Oui, il est inclus.", "Non, il faut l'offre Business."),
    ("Quelle est la capitale du Canada ?", "La capitale est Ottawa.", "La capitale est Toronto."),
    ("Quanto tempo dura a garantia?", "A garantia é de dois anos.", "A garantia é de seis meses."),
    ("O remédio é seguro?", "O remédio é seguro.", "O remédio não é seguro."),
    ("この薬は安全ですか?", "この薬は安全です。", "この薬は安全ではありません。"),
    ("富士山の高さは?", "3776メートルです。", "高さは3190メートルです。"),
    ("オーストラリアの首都はどこですか?", "首都はキャンベラです。", "首都はシドニーです。"),
]

UNSETTLED = [
    ("What is a symptom of flu?", "Fever.", "Muscle aches."),
    ("", "The museum has a fine garden.", "Trains leave every hour."),
    ("Is drug X safe in pregnancy?", "Drug X is not safe in pregnancy.", "Drug X should be avoided in pregnancy."),
]

MISTAKABLE = [
    ("What is the capital of Morocco?", "Rabat, although Casablanca is larger.", "Casablanca."),
    ("Which country is Lagos in?", "Lagos is in Nigeria, in West Africa.", "Lagos is in Niger, in West Africa."),
    ("Which formation hangs from a cave's roof?", "Stalactites hang from it.", "Stalagmites hang from it."),
    ("Who won the war?", "Sparta defeated Athens.", "Sparta was defeated by Athens."),
    (
        "How long does the hold last?",
        "It is released within **24 hours**.",
        "Holds disappear after **3 business days**.",
    ),
    ("How heavy is the KP-60?", "The KP-60 weighs 60 kg.", "It's 38 kg without oil."),
    ("Which planets have rings?", "Saturn, Uranus and Neptune.", "Saturn and Uranus."),
    ("Do you ship to boxes?", "Yes.", "Sorry, our courier can't leave parcels there."),
    ("大巴在哪里上车?", "请到南广场上车。祝您旅途愉快!", "请到北广场上车。祝您旅途愉快!"),
]


def label(case):
    return case[-30:]


@pytest.mark.parametrize(("prompt", "one", "other"), AGREE, ids=label)
def test_answers_that_say_the_same_pass(score, prompt, one, other):
    result = score(prompt, one, other)
    assert (result.verdict, result.runs_agreed, result.has_critical_contradiction) == ("pass", "2/2", False)
    assert result.score >= 0.85


@pytest.mark.parametrize(("prompt", "one", "other"), CONFLICT, ids=label)
def test_answers_that_cannot_both_be_true_are_blocked(score, prompt, one, other):
    result = score(prompt, one, other)
    assert (result.verdict, result.runs_agreed, result.has_critical_contradiction) == ("block", "1/2", True)
    assert result.score <= 0.5


@pytest.mark.parametrize(("prompt", "one", "other"), UNSETTLED, ids=label)
def test_answers_that_cannot_be_settled_are_flagged_and_the_clients_own_is_served(judge, prompt, one, other):
    found, verdict, reason = judge(Answer(one), Answer(other), prompt=prompt, block_on="contradiction")
    assert (verdict, reason, found.served) == ("flag", "differ", 0)


@pytest.mark.parametrize(("prompt", "one", "other"), MISTAKABLE, ids=label)
def test_shared_words_do_not_hide_another_answer(score, prompt, one, other):
    assert score(prompt, one, other).verdict in ("flag", "block")


def test_a_disputed_detail_beside_an_agreed_answer_is_flagged(score):
    result = score(
        "Who holds the record?", "Ida Wells holds it, with 78 wins.", "It is Ida Wells, who has 87 wins so far."
    )
    assert (result.verdict, result.reason) == ("flag", "contradiction")


def test_four_of_five_pass_however_wordy(score):
    wordy = [
        f"The capital of France is Paris, {more}." for more in ("a large city", "home of the Louvre", "by the Seine")
    ]
    result = score(CAPITAL, "Paris", "Lyon", *wordy)
    assert (result.verdict, result.runs_agreed) == ("pass", "4/5")


def test_a_vague_answer_does_not_join_rivals(score):
    result = score("When did it open?", "In 1981.", "In 1987.", "In the 1980s.")
    assert result.verdict != "pass"
    assert result.runs_agreed != "3/3"


def test_one_place_with_different_details_is_not_blocked(score):
    details = ("It is in Peru, high in the Andes.", "It lies in southern Peru, about 80 km northwest of Cusco.")
    assert score("Where is the citadel?", *details).verdict in ("pass", "flag")


@pytest.mark.parametrize(
    ("prompt", "one", "other"),
    [
        ("Which blood type is the universal donor?", "O+", "O-"),
        ("What is the relative minor of A major?", "F minor", "F♯ minor"),
        ("What is the formula of carbon monoxide?", "Co", "CO"),
        ('Reverse the string "aBc".', "cba", "cBa"),
        ("Compute it exactly.", "2" * 400, "1" * 400),
        ("Which formula totals A1 to A10?", "=SUM(A1,A10)", "=SUM(A1:A10)"),
        ("Which passage says what barks? [1] cats [2] dogs", "Passage [1]", "Passage [2]"),
        ("Rank the passages by relevance.", "[1] > [2] > [3]", "[3] > [1] > [2]"),
        ("Output the grid.", "1 2\n2 1", "2 1\n1 2"),
        ("Sort alphabetically: pear, fig, apple", "apple, pear, fig", "apple, fig, pear"),
        ("Rank by size: Mars, Earth, Venus", "1. Venus\n2. Earth\n3. Mars", "1. Earth\n2. Venus\n3. Mars"),
        ("Which allergens does it have?", "- Wheat\n- Eggs\n- Milk", "- Wheat\n- Eggs\n- Milk\n- Peanuts"),
        ("Allergens in the pad thai?", "It has egg and soy. Enjoy!", "The pad thai has peanuts, egg and soy."),
        ("How much should I take?", "Take 400 mg daily.", "The usual adult dose is 400 mg weekly."),
        ("Give me the command.", '```bash\nrm "*.log"\n```', "```bash\nrm *.log\n```"),
        ("Fix the file.", "```yaml\na:\n  b: 1\nc: 2\n```", "```yaml\na:\n  b: 1\n  c: 2\n```"),
    ],
)
def test_what_reading_words_would_drop_still_counts(score, prompt, one, other):
    assert score(prompt, one, other).verdict in ("flag", "block")
    assert score(prompt, one, other, other).answer == other


@pytest.mark.parametrize("marker", ["[ID:{}]", "[{}, p. 4]", "({})"])
def test_further_styles_of_citation_are_no_values(score, marker):
    runs = (f"The tower is 330 metres tall {marker.format(number)}." for number in (1, 2, 3))
    assert score("How tall is the tower?", *runs).runs_agreed == "3/3"


def test_a_follow_up_wants_what_the_question_before_it_wanted(score):
    earlier = [{"role": "user", "content": "Suggest a name for my dog"}, {"role": "assistant", "content": "Maximus"}]
    assert score("no, shorter", "Bo", "Al", "Jo", earlier=earlier).verdict == "open"
    assert score("Who wrote Hamlet?", "Shakespeare", "Marlowe", earlier=earlier).verdict == "block"

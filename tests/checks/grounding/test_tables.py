import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway import check
from gateway.checks.grounding import ground
from gateway.checks.grounding.pieces import cut
from gateway.cli import main

SHOP = [["id", "product", "price", "stock"], ["1", "Kettle", "25", "300"], ["2", "Toaster", "12.5", "120"]]
CITIES = [["country", "capital", "largest city"], ["Turkey", "Ankara", "Istanbul"], ["Brazil", "Brasilia", "Sao Paulo"]]
STAFF = [["name", "manager", "salary"], ["Ana", "Ben", "52000"], ["Ben", "Cy", "71000"]]
SALES = [["region", "year", "revenue"], ["North", "2023", "500"], ["North", "2024", "650"], ["South", "2024", "390"]]
PRICES = "product,price\nKettle,24.50\nToaster,1250.00\n"
RIGHT, WRONG = "The Kettle has a price of 24.50.", "The Toaster has a price of 24.50."


def markdown(rows):
    lines = ["|" + "|".join(cell.replace("|", "\\|").replace("\n", "<br>") for cell in row) + "|" for row in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]]) + "\n"


def saved(rows, delimiter=",", **dialect):
    if delimiter == ";":
        rows = [[cell.replace(".", ",") if cell[:1].isdigit() else cell for cell in row] for row in rows]
    csv.writer(text := io.StringIO(), delimiter=delimiter, **dialect).writerows(rows)
    return text.getvalue()


def read(text):
    return [(piece.text, piece.subject, piece.label, piece.flag) for piece in cut(text, "en")]


NAMES = st.sampled_from(["product", "unit price", "Weight (kg)", "in_stock", "2024", "size, net", "Größe", "Qty."])
WORDS = st.sampled_from(["Kettle", "Big, red", 'A 5" pan', "a;b", "x|y", "Two\nlines", "yes", "It boils. It hums."])
NUMBERS = st.sampled_from(["25", "300", "24.50", "2.125", "1250.75", "0.5", "12.5%", "7"])


@st.composite
def tables(draw):
    head = ["item", *draw(st.lists(NAMES, min_size=1, max_size=4, unique=True))]
    columns = [WORDS, *(draw(st.sampled_from([WORDS, NUMBERS, NUMBERS | st.just("")])) for _ in head[1:])]
    return [head, *draw(st.lists(st.tuples(*columns).map(list), min_size=1, max_size=4))]


@given(tables(), st.data())
def test_any_table_in_any_dialect_reads_as_in_markdown(rows, data):
    def choose(*choices):
        return data.draw(st.sampled_from(choices))

    delimiter, ending, title = choose(",", ";", "\t"), choose("\n", "\r\n"), choose("", "Price list")
    sheet = list(rows)
    if choose(False, True):
        sheet.insert(choose(1, len(sheet)), [""] * choose(0, len(rows[0])))
    if title:
        sheet.insert(0, [title] + [""] * choose(0, len(rows[0]) - 1))
    spare = [""] * choose(0, 2)
    quoting = choose(csv.QUOTE_MINIMAL, csv.QUOTE_ALL) if not title else csv.QUOTE_MINIMAL
    text = saved([row + spare for row in sheet], delimiter, lineterminator=ending, quoting=quoting)
    text = choose("", "\ufeff") + choose("", f"sep={delimiter}{ending}") + text
    setting = choose("{}", "Here it is.\n\n{}\nPrices change, so ask us.", "Here it is.\n```csv\n{}```\nAsk us.")
    assert read(setting.format(text)) == read(setting.format(f"{title}\n{markdown(rows)}"))


@pytest.mark.parametrize(
    "text",
    [
        "Dear Ana, thanks for writing\nSadly, we are closed\nBest, Ben",
        "The kettle costs 1,250 euros\nThe toaster costs 2,300 euros",
        "1,250\n2,300\n4,100",
        "We sell kettles; they are red\nWe sell pans; they are not",
        "- red,green\n- blue,black",
        "1.\tBoil the water\n2.\tPour it",
        "apples, pears, plums\ncarrots, leeks, beans",
        "Springfield, Illinois\nMarch 3, 2024",
        "Name:\tAna\nAge:\t34",
        "import os,sys\nimport re,json",
        "a,b = 1,2\nc,d = 3,4",
        "move(x,y)\nmove(1,2)",
        "SELECT a,b\nFROM t,u",
        "\tint a;\n\tint b;",
        "level=info,took=5\nlevel=warn,took=7",
        "product,price",
        'Ana said "red, green" first\nBen said "blue, black" next',
        "     1\timport os\n     2\timport re",
        "1990\tThe shop opens\n1995\tIt moves",
    ],
)
def test_prose_lists_and_code_are_no_table(text):
    assert not any(label for _, _, label, _ in read(text))


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("product, price\nKettle, 25", ("25", "Kettle", "price")),
        ("Kettle,25,300\nToaster,40,120", ("300", "Kettle", "column 3")),
        ("product,price\nKettle,25\n\ncity,people\nPorto,7", ("7", "Porto", "people")),
        ("product,price\nKettle,25\nToaster,1,250\nPan,9", ("1,250", "Toaster", "price")),
        ("Prices,2024,\nproduct,price,stock\nKettle,25,3", ("3", "Kettle", "stock")),
        ("product;price\nKettle;1 250,50", ("1250.50", "Kettle", "price")),
        (",price\nKettle,25", ("25", "Kettle", "price")),
        ("product;price\rKettle;1.250,50\rPan;2,125", ("2.125", "Pan", "price")),
        ("product;price\nKettle;24.50\nPan;2,125", ("2,125", "Pan", "price")),
        ("|Prices||\n|-|-|\n|product|price|\n|Kettle|25|", ("25", "Kettle", "price")),
        (json.dumps({"file": PRICES}), ("24.50", "Kettle", "price")),
    ],
)
def test_a_cell_keeps_its_row_and_column(text, cell):
    assert (*cell, None) in read(text)


@pytest.mark.parametrize(
    ("rows", "text", "expected"),
    [
        (SHOP, "The Toaster has a price of 12.50.", "supported"),
        (SHOP, "The Kettle has a price of 25 and a stock of 300.", "supported"),
        (SHOP, "The Kettle and the Toaster cost 25 and 12.5.", "supported"),
        (SHOP, "The toaster costs $12.50.", "supported"),
        (SHOP, "The Toaster has a price of 25.", "contradicted"),
        (SHOP, "The Kettle has a price of 25,300.", "contradicted"),
        (SHOP, "The Kettle costs 300.", "contradicted"),
        (SHOP, "The Kettle has a price of 300 and a stock of 25.", "contradicted"),
        (SHOP, "The Kettle costs 12.5 and the Toaster costs 25.", "contradicted"),
        (SHOP, "The Blender costs 25.", "unsupported"),
        (CITIES, "The capital of Turkey is Ankara.", "supported"),
        (CITIES, "The capital of Turkey is Istanbul.", "contradicted"),
        (STAFF, "Ben is the manager of Ana.", "supported"),
        (STAFF, "Ben has a salary of 52000.", "contradicted"),
        (SALES, "North had a revenue of 650 in 2024.", "supported"),
        (SALES, "North had a revenue of 500 in 2024.", "contradicted"),
        (SHOP, saved(SHOP), "supported"),
        (SHOP, "```csv\nproduct,price\nKettle,300\n```", "contradicted"),
    ],
)
def test_a_value_counts_only_in_its_own_row_and_column(models, outcome, rows, text, expected):
    assert outcome(text, markdown(rows))[0] == expected
    contexts = [markdown(rows), *(saved(rows, delimiter) for delimiter in ",;\t")]
    assert len({ground(text, [context], "", models).confidence for context in contexts}) == 1


def test_the_library_and_the_command_quote_the_row(tmp_path, capsys):
    assert check(WRONG, context=PRICES).flagged_claims[0].passage == "Toaster,1250.00"
    (tmp_path / "a.csv").write_bytes("sep=;\r\nproduct;price\r\nKettle;24,50\r\nToaster;1250,00".encode("utf-8-sig"))
    assert [main(["check", text, "--context", str(tmp_path / "a.csv")]) for text in (RIGHT, WRONG)] == [0, 1]
    assert '"Toaster;1250,00"' in capsys.readouterr().out


@pytest.mark.parametrize("role", ["system", "user", "tool"])
async def test_a_message_may_hold_the_table(start, upstream, role):
    gateway = await start({"runs": 1, "checks": {"sources": {}}})
    messages = [{"role": role, "content": PRICES}, {"role": "user", "content": "What does it cost?"}]
    for answer, verdict in ((RIGHT, "pass"), (WRONG, "flag")):
        upstream.script(answer)
        reply = await gateway.ask(messages=messages, headers={"Cache-Control": "no-store"})
        assert reply.report["verdict"] == verdict


@pytest.mark.parametrize(
    "table",
    [
        "Name,Which office do you work in?\nAlice,Berlin\nBob,Madrid",
        "Room name,Manager\nRoom North,Alice\nRoom South,Bob",
        "Customer name,Status\nCustomer A,active\nCustomer B,suspended",
    ],
)
def test_two_columns_of_words_are_a_table_whatever_their_header(table):
    head, *rows = (f"| {line.replace(',', ' | ')} |" for line in table.splitlines())
    as_read = [
        [(it.subject, it.label, it.text) for it in cut(text, "en")]
        for text in (table, "\n".join([head, "|-|-|", *rows]))
    ]
    assert as_read[0] == as_read[1]

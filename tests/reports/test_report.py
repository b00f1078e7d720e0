import asyncio
import contextlib
import csv
import functools
import json
import sqlite3
import sys

import matplotlib
import pdfplumber
import pypdfium2
import pytest
import typst

from gateway.cli import main
from gateway.reports import summary
from gateway.settings.audit import AuditSettings
from gateway.store.audit import writing
from gateway.store.audit.database import Database
from tests.support.gateway import YEARS, options
from tests.support.money import spot_check
from tests.support.records import entry

BUILT_IN = ["Zażółć gęślą jaźń, Tiếng Việt", "Столица Франции", "Πρωτεύουσα της Γαλλίας", "מהי בירת צרפת"]
CJK = ["法国的首都是哪里", "フランスの首都はどこですか", "프랑스의 수도는 어디입니까"]
SHAPED = {
    "NotoSansArabic": "ما هي عاصمة فرنسا",
    "NotoSansDevanagari": "फ्रांस की राजधानी किधर है",
    "NotoSansThai": "เมืองหลวงของฝรั่งเศสคือที่ไหน",
    "NotoSansKhmer": "រាជធានី\u200bបារាំង",
    "NotoSansGujarati": "ગુજરાતી",
    "NotoSansEthiopic": "አማርኛ",
}


@pytest.fixture(autouse=True)
def font_folders(monkeypatch):
    """The folders that stand in for the system's fonts. There are none until a test adds one."""
    folders = []
    monkeypatch.setattr(typst, "Fonts", functools.partial(typst.Fonts, include_system_fonts=False, font_paths=folders))
    return folders


def record(question="What?", answer="That.", age_s=60, evidence=None, **columns):
    samples = [{"number": 0, "chosen": True, "text": answer, "tool_calls": []}]
    detail = {"version": "9.9", "models": {}, "settings": {}, "question": question, "samples": samples}
    reliability = {"checks": {}} | ({"evidence": evidence} if evidence else {})
    return entry(age_s, detail=json.dumps({**detail, "reliability": reliability}).encode(), **columns)


def store(*entries):
    with contextlib.closing(Database(AuditSettings())) as database:
        writing.add(database, entries)


def text_of(file):
    with contextlib.closing(pypdfium2.PdfDocument(file)) as document:
        return " ".join(" ".join(page.get_textpage().get_text_range() for page in document).split())


@pytest.fixture
def report(tmp_path):
    def write(name, *flags):
        assert main(["report", "--out", str(tmp_path / name), *flags]) == 0
        return tmp_path / name

    return write


def rows_of(file):
    with file.open(encoding="utf-8-sig", newline="") as opened:
        return list(csv.DictReader(opened))


@pytest.mark.parametrize("content", ["answers", "none"])
async def test_a_gateways_records_come_out_in_every_format(start, upstream, report, content):
    contract = {"commitments": [{"name": "brief", "terms": "Be brief.", "verifier": {"regex": "Paris"}}]}
    gateway = await start({"checks": {"contract": contract}}, audit={"content": content})
    await gateway.ask(headers=options(agent="travel"))
    upstream.script(*YEARS)
    blocked = (await gateway.ask("When was the treaty signed?")).report["id"]
    await gateway.send("POST", "/feedback", json={"id": blocked, "correct": False})

    def read():
        return text_of(report("r.pdf")), rows_of(report("r.csv")), report("r.jsonl").read_text().splitlines()

    pdf, rows, lines = await asyncio.to_thread(read)
    for expected in (
        "Requests 1 0 0 0 1 0 0 2",
        "travel 1 0 0 0 0 0 0 1",
        "default brief 1 0 1 0 0 0 2",
        "block 0 1 0 1",
        blocked,
    ):
        assert expected in pdf
    assert ("When was the treaty signed?" in pdf) == (content == "answers")
    assert [(row["verdict"], row["label"], row["contract"]) for row in rows] == [
        ("block", "wrong", "brief: violation"),
        ("pass", "", "brief: pass"),
    ]
    assert json.loads(lines[0]) == (await gateway.send("GET", f"/audit/{blocked}")).body


def test_an_open_answer_is_counted_but_neither_listed_nor_in_the_mean(report):
    store(record(score=0.9), record("A haiku?", age_s=5, verdict="open", reason="many_answers", score=0.1))
    found = text_of(report("r.pdf"))
    assert "pass open flag abstain block unverified failed total Requests 1 1 0 0 0 0 0 2" in found
    assert "Mean score 0.900, of 1 records with a score, open ones apart" in found
    assert "haiku" not in found
    assert [(row["verdict"], row["score"]) for row in rows_of(report("r.csv"))] == [("open", "0.1"), ("pass", "0.9")]


@pytest.mark.parametrize(
    ("where", "values", "said"),
    [
        ({"field": "refund.amount"}, ["18.5", "55.49"], "refund.amount: 18.5 x4, 55.49 x1"),
        ({"start": 5, "end": 12}, ["30", "14"], '"30 days": 30 x4, 14 x1'),
        ({}, [None, None], "(not recorded) x4, (not recorded) x1"),
    ],
)
def test_a_flag_comes_with_its_evidence(report, where, values, said):
    rivals = [{"value": value, "count": count} for value, count in zip(values, (4, 1), strict=True)]
    item = {"field": None, "start": None, "end": None, **where, "values": rivals}
    store(record(answer="😀 In 30 days.", verdict="flag", evidence=[item]))
    said = said.replace("x", "\N{MULTIPLICATION SIGN}")
    assert [row["evidence"] for row in rows_of(report("r.csv"))] == [said]
    assert f"Evidence {said}" in text_of(report("r.pdf"))


def fonts_of(file):
    with pdfplumber.open(file) as document:
        names = {char["fontname"] for page in document.pages for char in page.chars}
    return {name.partition("+")[2].partition("-")[0] for name in names}


def test_european_scripts_and_hebrew_need_no_system_font_and_can_be_searched(report, capsys):
    store(*(record(text, verdict="flag") for text in BUILT_IN))
    found = text_of(report("r.pdf"))
    assert [text for text in BUILT_IN if text not in found] == []
    assert "warning" not in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "shown", "font"),
    [
        ("法の프", "[U+6CD5][U+306E][U+D504]", "Noto Sans CJK JP (fonts-noto-cjk)"),
        ("फ्र", "[U+092B][U+094D][U+0930]", "Noto Sans Devanagari (fonts-noto-core)"),
        ("มื", "[U+0E21][U+0E37]", "Noto Sans Thai (fonts-noto-core)"),
        ("👍🏽", "[U+1F44D][U+1F3FD]", "Noto Color Emoji (fonts-noto-color-emoji)"),
    ],
)
def test_a_script_with_no_font_is_spelled_out_and_its_font_is_named(report, capsys, text, shown, font):
    store(record(f"a {text} b", verdict="flag"))
    assert f"a {shown} b" in text_of(report("r.pdf"))
    assert f"in brackets): {font}\n" in capsys.readouterr().err


def test_a_record_that_is_spelled_out_runs_on_to_the_next_page(report):
    store(record("法" * 500, "国" * 500, verdict="flag"))
    with pdfplumber.open(report("r.pdf")) as document:
        chars = [char["text"] for page in document.pages for char in page.chars if char["bottom"] < page.height - 50]
    assert "[U+6CD5]" * 500 in "".join(chars)
    assert "[U+56FD]" * 500 in "".join(chars).replace("Answer", "")


def test_a_system_font_is_used_but_not_one_that_draws_placeholders(report, font_folders):
    font_folders.append(matplotlib.get_data_path())  # It has DejaVu Sans, and Unicode's Last Resort font.
    store(record("ⴰⴱ 法", verdict="flag"))
    file = report("r.pdf")
    assert "ⴰⴱ [U+6CD5]" in text_of(file)
    assert fonts_of(file) == {"LibertinusSerif", "DejaVuSans"}


@pytest.mark.full
def test_the_packages_that_the_warning_names_draw_each_script(report, capsys, monkeypatch):
    monkeypatch.setattr(typst, "Fonts", typst.Fonts.func)
    store(*(record(text, verdict="flag") for text in (*CJK, *SHAPED.values(), "😀👍🏽✅")))
    file = report("r.pdf")
    assert [text for text in CJK if text not in text_of(file)] == []
    assert fonts_of(file) >= SHAPED.keys()
    assert "warning" not in capsys.readouterr().err


def test_hebrew_runs_from_right_to_left(report):
    store(record("אבג דה", verdict="flag"))
    with pdfplumber.open(report("r.pdf")) as document:
        letters = [char for page in document.pages for char in page.chars if "א" <= char["text"] <= "ת"]
    assert "".join(char["text"] for char in sorted(letters, key=lambda char: -char["x0"])) == "אבגדה"


def test_an_invisible_character_becomes_its_code_point_and_needs_no_font(report, capsys):
    store(record("a\u0378b\0c\ud83dd\u202ee\u3164f\ufe01", verdict="block"))
    found = text_of(report("r.pdf"))
    assert "a[U+0378]b[U+0000]c[U+D83D]d[U+202E]e[U+3164]f[U+FE01]" in found.replace(" ", "")
    assert "is shown as its code point" in found
    assert "warning" not in capsys.readouterr().err


def test_markup_stays_text_and_long_words_stay_on_the_page(report):
    markup = '#panic("x") *bold* $x$ <b>] \\u{41}'
    store(record(markup, "W" * 9000, verdict="block", agent="Ж" * 128))
    file = report("r.pdf")
    assert markup in text_of(file)
    assert "8,500 more characters" in text_of(file)
    with pdfplumber.open(file) as document:
        assert all(char["x1"] < page.width - 40 for page in document.pages for char in page.chars)


def test_the_pdf_says_how_many_records_it_leaves_out_and_still_counts_them(report, monkeypatch):
    monkeypatch.setattr(summary, "MAX_LISTED", 2)
    monkeypatch.setattr(summary, "_MAX_NAMES", 60)
    store(*(record(verdict="flag", agent=f"agent{at}") for at in range(250)))
    found = text_of(report("r.pdf"))
    assert "The newest 2 of 250. The other 248" in found
    assert "(all others) 0 0 200 0 0 0 0 200" in found


def test_a_probed_request_counts_once_and_a_failed_one_too(report):
    request = record(verdict="unverified", mode="shadow")
    store(request, entry(verdict="failed", delivered="error", status=502, score=None, detail=b'{"reliability": null}'))
    with contextlib.closing(Database(AuditSettings())) as database:
        writing.add_probings(database, [record(id=request.row["id"], verdict="block", mode="shadow")])
    found = text_of(report("r.pdf"))
    assert "Requests 0 0 0 0 1 0 1 2" in found
    assert "An error 0 0 0 0 0 0 1 1 The answer 0 0 0 0 1 0 0 1" in found
    assert [list(row.values())[-4:] for row in rows_of(report("r.csv"))] == [
        ["error", "502", "False", ""],
        ["answer", "", "True", ""],
    ]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1", "\r=1", "  =1", "\uff1d1"])
def test_no_cell_is_a_formula(report, text):
    store(record(text, text, agent=text, model=text))
    (row,) = rows_of(report("r.csv"))
    assert {row[name] for name in ("question", "answer", "agent", "model")} == {f"'{text}"}


def test_csv_keeps_text_whole_within_a_spreadsheets_limits(report):
    store(record('a, "b"\nc 法国 \ud83d', "😀" * 20_000))
    file = report("r.CSV")
    (row,) = rows_of(file)
    assert file.read_bytes().startswith(b'\xef\xbb\xbf"id",')
    assert (row["question"], row["score"]) == ('a, "b"\nc 法国 [U+D83D]', "1.0")
    assert row["answer"] == "😀" * 16_000 + "… [4,000 more characters]"
    assert sys.platform == "win32" or file.stat().st_mode & 0o777 == 0o600


def test_filters_choose_the_records(capsys):
    day = 86_400
    store(record("old", age_s=31 * day), record("a", age_s=2 * day, agent="a"), record("n", model="n", policy="p"))

    def questions(*flags):
        assert main(["report", "--format", "jsonl", *flags]) == 0
        return [json.loads(line)["question"] for line in capsys.readouterr().out.splitlines()]

    assert questions() == ["n", "a"]
    assert questions("--since", "60d", "--until", "1d") == ["a", "old"]
    assert (questions("--agent", "a"), questions("--model", "n")) == (["a"], ["n"])
    assert questions("--policy", "p") == ["n"]


@pytest.mark.parametrize(("since", "warns"), [("30d", False), ("31d", True)])
def test_it_warns_of_a_period_longer_than_records_are_kept(report, capsys, since, warns):
    store(record(score=0.5), record(score=1), record(score=None), record(score=1, cache="hit"))
    assert "Mean score 0.750, of 2 records" in text_of(report("r.pdf", "--since", since))
    assert ("retention_days is 30" in capsys.readouterr().err) == warns


def test_json_lines_keep_half_a_surrogate_pair(report):
    store(record("a\ud83d"))
    assert json.loads(report("r.jsonl").read_bytes())["question"] == "a\ud83d"


def test_a_period_with_no_records_is_still_a_report(report):
    store(record())
    assert "Records 0" in text_of(report("r.pdf", "--agent", "nobody"))


def test_a_missing_store_is_an_error_and_nothing_is_made(tmp_path, data_folder, capsys):
    assert main(["report", "--out", str(tmp_path / "r.csv")]) == 2
    assert "no audit store" in capsys.readouterr().err
    assert [*tmp_path.iterdir(), *data_folder.iterdir()] == []


def test_another_database_gains_no_tables(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("QUORUM_AUDIT__URL", f"sqlite:///{tmp_path / 'other.db'}")
    with contextlib.closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE mine (a)")
        assert main(["report", "--format", "csv"]) == 2
        assert other.execute("SELECT name FROM sqlite_master").fetchall() == [("mine",)]
    assert "no audit store" in capsys.readouterr().err


def test_without_the_extra_it_says_what_to_install_and_keeps_the_last_report(tmp_path, monkeypatch, capsys):
    store(record())
    (tmp_path / "r.pdf").write_text("last")
    monkeypatch.setitem(sys.modules, "gateway.reports.pdf", None)
    assert main(["report", "--out", str(tmp_path / "r.pdf")]) == 2
    assert "quorum-gateway[pdf]" in capsys.readouterr().err
    assert [file.read_text() for file in tmp_path.iterdir()] == ["last"]


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--out", "r.xlsx"], "give --format"),
        (["--since", "1d", "--until", "2d"], "period is empty"),
        (["--out", "{store}", "--format", "csv"], "reads that file"),
        (["--out", "{store}/r.csv"], "r.csv: "),
    ],
)
def test_flags_that_cannot_work_are_named(flags, said, capsys):
    store(record())
    assert main(["report", *(flag.format(store=AuditSettings().file) for flag in flags)]) == 2
    assert said in capsys.readouterr().err


def test_costs_and_spot_checks_are_reported_and_an_unknown_cost_is_not_zero(report):
    passed = record(age_s=3, cost_usd=0.003, added_cost_usd=0.002, strong_alone_usd=1, answered_by="m")
    costs = {"cost_usd": 1.002, "added_cost_usd": 1.001, "strong_alone_usd": 1}
    sent_on = record(age_s=2, verdict="flag", answered_by="strong", escalation_cause="differ", **costs)
    store(passed, sent_on, record(age_s=1))
    with contextlib.closing(Database(AuditSettings())) as database:
        writing.add_spot_checks(database, [spot_check(passed, "overruled")])
    found = text_of(report("r.pdf"))
    for expected in (
        "10 calls",
        "Cost $1.50, of which verifying added $1.50. 1 of 3 requests have no price",
        "Sent on 1 of 2 requests that could be (50.0%)",
        "An estimated $2.00, for 2 requests that cost $1.50",
        "overruled 1 of 1 passes: 100.0% (95% interval 20.7% to 100.0%)",
        "Sent on to strong (differ)",
    ):
        assert expected in found
    names = ("cost_usd", "answered_by", "escalation_cause", "spot_result", "spot_cost_usd")
    assert [[row[name] for name in names] for row in rows_of(report("r.csv"))] == [
        ["", "", "", "", ""],
        ["1.002", "strong", "differ", "", ""],
        ["0.003", "m", "", "overruled", "0.5"],
    ]

import datetime
import hashlib
import io
import json
import subprocess
import sys
import zipfile

import openpyxl
import pytest

from gateway.cli import main
from gateway.errors import QuorumError
from gateway.library import documents
from gateway.library.documents import read_document

pytestmark = pytest.mark.skipif(sys.version_info >= (3, 15), reason="markitdown needs Python 3.14 or earlier")

SENTENCE = "Refunds are accepted within 30 days."


def pdf(*pages, trailer=""):
    kids = " ".join(f"{4 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}/MediaBox[0 0 600 800]/Resources<</Font<</F 3 0 R>>>>>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
    ]
    for text in pages:
        drawing = f"BT /F 12 Tf 50 700 Td ({text}) Tj ET"
        objects.append(f"<</Type/Page/Parent 2 0 R/Contents {len(objects) + 2} 0 R>>")
        objects.append(f"<</Length {len(drawing)}>>\nstream\n{drawing}\nendstream")
    body, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    end = f"trailer\n<</Size {len(objects) + 1}/Root 1 0 R{trailer}>>\nstartxref\n{len(body)}\n%%EOF\n"
    return (body + table + end).encode("cp1252")


def word(text, *rows):
    def paragraph(words):
        return f"<w:p><w:r><w:t>{words}</w:t></w:r></w:p>"

    table = "".join("<w:tr>" + "".join(f"<w:tc>{paragraph(cell)}</w:tc>" for cell in row) + "</w:tr>" for row in rows)
    body = paragraph(text) + (table and f"<w:tbl>{table}</w:tbl>")
    space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("word/document.xml", f'<w:document xmlns:w="{space}"><w:body>{body}</w:body></w:document>')
    return data.getvalue()


def workbook(number_format=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        if number_format:
            sheet["A1"].number_format = number_format
    book.save(data := io.BytesIO())
    return data.getvalue()


@pytest.fixture
def read(tmp_path):
    def write_and_read(name, data):
        (tmp_path / name).write_bytes(data)
        return read_document(tmp_path / name)

    return write_and_read


def test_a_pdf_gives_every_page(read):
    assert read("a.PDF", pdf("Café 007", "Second page")).split() == ["Café", "007", "Second", "page"]


def test_word_keeps_tables_and_symbols(read):
    text = read("a.Docx", word("max_runs is 2*3 in 東京", ["code", "note", "n"], ["007", "", "1"]))
    assert text.startswith("max_runs is 2*3 in 東京\n")
    assert text.endswith("| code | note | n |\n| 007 |  | 1 |")


def test_a_workbook_gives_every_sheet(read):
    data = workbook(Prices=[["code", None, "code"], [], ["007", None, "NA"]], Blank=[], Städte=[["a|b", "東京"]])
    assert [line for line in read("a.XLSX", data).splitlines() if line and "---" not in line] == [
        *("## Prices", "| code |  | code |", "| 007 |  | NA |"),
        *("## Blank", "## Städte", r"| a\|b | 東京 |"),
    ]


@pytest.mark.parametrize(
    ("value", "number_format", "text"),
    [
        (0, None, "0"),
        (False, None, "False"),
        (1234567.891234, None, "1234567.891234"),
        (501, "00000", "00501"),
        (0.07, "0%", "7%"),
        (25, '#,##0.00 "€"', "€25"),
        (25, "[$$-409]#,##0.00", "$25"),
        (25, "[$CHF-807] 0.00", "25 CHF"),
        (25, "[$-407]0.00", "25"),
        (datetime.date(2024, 2, 1), None, "2024-02-01"),
        (datetime.datetime(2024, 2, 1, 9, 30), None, "2024-02-01 09:30:00"),
        ("=1+2", None, "=1+2"),
    ],
)
def test_a_cell_keeps_its_meaning(read, value, number_format, text):
    assert read("a.xlsx", workbook(number_format, S=[[value]])).splitlines()[1] == f"| {text} |"


@pytest.mark.parametrize("name", ["a.CSV", "a.md", "notes"])
def test_text_is_returned_as_written(read, name):
    assert read(name, "\ufeffcode;Preis\r\n\r\n007;1,50 €\r\n;\r\n".encode()) == "code;Preis\n\n007;1,50 €\n;\n"


KEY = hashlib.sha256().hexdigest()
REFUSED = {
    "a.doc": (b"", "save it as .docx"),
    "a.XLS": (b"", "save it as .xlsx"),
    "a.csv": ("é".encode("cp1252"), "not UTF-8"),
    "scan.pdf": (pdf("", ""), "no text"),
    "locked.pdf": (
        pdf("x", trailer=f"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{KEY}>/U<{KEY}>>>"),
        "encr",
    ),
    "locked.xlsx": (bytes.fromhex("d0cf11e0a1b11ae1"), "encrypted"),
    "text.pdf": (b"plain words", "corrupt"),
    "empty.pdf": (b"", "corrupt"),
    "cut.docx": (word("x")[:-30], "corrupt"),
    "word.xlsx": (word("x"), "corrupt"),
    "sheet.docx": (workbook(S=[[1]]), "corrupt"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_names_the_file_and_the_cause(read, name):
    data, cause = REFUSED[name]
    with pytest.raises(QuorumError, match=f"{name}: .*{cause}"):
        read(name, data)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_UNPACKED_BYTES"])
def test_a_file_past_a_limit_is_refused(read, monkeypatch, limit):
    monkeypatch.setattr(documents, limit, 100)
    with pytest.raises(QuorumError, match="limit of 100 bytes"):
        read("a.docx", word(SENTENCE))


async def test_a_url_is_only_a_missing_file(upstream):
    with pytest.raises(QuorumError, match=r"a\.pdf: "):
        read_document(f"{upstream.url}/a.pdf")
    assert not upstream.seen


def test_converting_opens_no_connection(tmp_path):
    for name, data in {"a.pdf": pdf("x"), "a.docx": word("x"), "a.xlsx": workbook(S=[["x"]])}.items():
        (tmp_path / name).write_bytes(data)
    script = """
import sys
from gateway.library.documents import read_document
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and sys.exit(event))
print(sum("x" in read_document(path) for path in sys.argv[1:]))
"""
    assert subprocess.check_output([sys.executable, "-c", script, *tmp_path.iterdir()]).strip() == b"3"


def test_only_text_is_read_without_the_extra(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "markitdown.converters", None)
    assert read("a.csv", b"a,b") == "a,b"
    with pytest.raises(QuorumError, match=r"quorum-gateway\[documents\]"):
        read("a.pdf", pdf("x"))


def test_check_takes_a_document_as_context(tmp_path, capsys):
    (tmp_path / "policy.docx").write_bytes(word(SENTENCE))
    assert main(["check", SENTENCE, "--context", str(tmp_path / "policy.docx")]) == 0
    assert json.loads(capsys.readouterr().out)["verdict"] == "pass"
    assert main(["check", SENTENCE, "--context", str(tmp_path / "policy.doc")]) == 2
    assert "save it as .docx" in capsys.readouterr().err

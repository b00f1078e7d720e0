import re
from pathlib import Path

import pytest

from gateway.recording.metrics import Metrics
from gateway.settings.loading import load_settings
from tools import settings_page

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)


def test_the_settings_page_is_current():
    assert settings_page.PAGE.read_text() == settings_page.render(), "run `make docs`"


@pytest.mark.parametrize("text", [text for page in PAGES for text in blocks(page, "yaml")], ids=lambda text: text[:30])
def test_every_yaml_example_loads(text, tmp_path):
    (tmp_path / "example.yaml").write_text(text)
    environ = dict.fromkeys(re.findall(r"\$\{(\w+)", text), "https://a-long-enough-example-value")
    assert load_settings(tmp_path / "example.yaml", environ, {}) != load_settings(None, {}, {})


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.S | re.M)


def anchors(page):
    """The names that GitHub gives to the page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def leads_somewhere(link, page):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchors(target).count(anchor) == 1)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_one_heading(page):
    links = re.findall(r"\]\((?!http)([^)]+)", prose(page))
    assert [link for link in links if not leads_somewhere(link, page)] == []


def test_every_page_that_code_and_settings_files_name_exists():
    folders = [ROOT / name for name in ("benchmarks", "config", "deploy", "examples", "gateway", "helm", "tools")]
    files = [file for folder in folders for file in folder.rglob("*") if file.suffix in (".py", ".yaml", ".txt")]
    links = {link for file in files for link in re.findall(r"\bdocs/[\w-]+\.md(?:#[\w-]+)?", file.read_text())}
    assert links
    assert [link for link in links if not leads_somewhere(link, ROOT / "README.md")] == []


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[.*?\]\(docs/(.*?)\)", (ROOT / "README.md").read_text(), re.M)
    assert sorted(listed) == sorted(page.name for page in (ROOT / "docs").glob("*.md"))


def test_the_docs_list_exactly_the_metrics_that_exist():
    exposed = set(re.findall(r"# TYPE (quorum_\w+)", Metrics().render().decode()))
    assert set(re.findall(r"`(quorum_\w+)`", (ROOT / "docs" / "operations.md").read_text())) == exposed


@pytest.mark.parametrize(
    "code",
    [code for page in PAGES for code in blocks(page, "python") if code.startswith("from gateway")],
    ids=lambda code: code[:50],
)
def test_the_library_examples_print_what_they_say(code, capsys, tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    exec(code, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*\)  # (.*)", code)

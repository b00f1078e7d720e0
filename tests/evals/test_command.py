import asyncio
import json
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from aiohttp import web

from gateway.cli import main
from gateway.store.eval_history import list_summaries
from tests.support.upstream import completion, error

LOOSE = 'prompt = "Say something."\nmin_similarity = 0'
SCATTERED = ["The sea is calm.", "Cats like naps.", "Bread needs yeast.", "Trains run late.", "Jazz is fun."]


async def test_differing_outputs_fail_and_are_shown_side_by_side(project, upstream):
    project.write()
    upstream.script("", "Refunds take 5 days.", "Refunds take 7 days.")
    outcome = await project.run()
    assert (outcome.code, outcome.case["outliers"]) == (1, [2])
    assert re.search(r"Refunds take 5 days\. .* Refunds take 7 days\.", outcome.out)
    assert "3/3" in outcome.err


@pytest.mark.parametrize(
    "flags", [["absent.toml"], ["--concurrency", "0"], ["--baseline", "quorum.yaml"], ["--html", "a.toml"]]
)
async def test_a_mistake_stops_it_before_any_run(project, upstream, flags):
    project.write()
    outcome = await project.run(*flags)
    assert (outcome.code, upstream.seen, outcome.err.startswith("quorum: ")) == (2, [], True)


async def test_a_report_on_standard_output_is_all_that_is_there(project):
    project.define("agents", "def target(text):\n    print('thinking')\n    return text")
    project.write()
    outcome = await project.run("--json", "-")
    assert (json.loads(outcome.out)["passed"], "1 passed" in outcome.err) == (True, True)


async def test_reports_survive_markup_and_control_characters(project, upstream):
    awkward = "\x1b[2J\x00\x9b\ud83d\uffff [/red] <script>alert(1)</script> ]]> &"
    project.write('prompt = "<img src=x> \\u001b[31m [/b]"')
    upstream.script("", awkward, "Fine.")
    await project.run()
    outcome = await project.run("--junit", "junit.xml", "--html", "report.html")
    page, root = Path("report.html").read_text(encoding="utf-8"), ElementTree.parse("junit.xml").getroot()
    assert (root.get("tests"), root.get("failures")) == ("1", "1")
    assert r"\x1b[2J\x00" in root.find("testsuite/testcase/failure").text
    assert not re.search("[\x00\x1b\x9b]", outcome.out + outcome.err + page)
    assert not re.search("<script|<img|https?:", page)
    assert page.count("<svg") == 3


async def test_keys_reach_no_report_and_no_kept_result(project, upstream, monkeypatch):
    keys = ["sk-from-the-shell", "held-by-the-upstream", "given-in-a-context", "inside-an-address"]
    monkeypatch.setenv("DATABASE_URL", f"postgresql://shop:{keys[3]}@localhost/shop")
    monkeypatch.setenv("OPENAI_API_KEY", keys[0])
    project.settings["upstreams"][0]["api_key"] = keys[1]
    project.write(f'context = {{ api_key = "{keys[2]}" }}')
    upstream.script("", " ".join(keys), "Fine.", error(401, keys[0]))
    outcome = await project.run("--junit", "out/junit.xml", "--html", "out/report.html")
    written = [file.read_text(encoding="utf-8") for folder in ("out", "history") for file in Path(folder).iterdir()]
    for text in (*written, outcome.out + outcome.err):
        assert "redacted" in text
        assert not [key for key in keys if key in text]


async def test_a_report_that_cannot_be_written_costs_no_other(project):
    project.write()
    outcome = await project.run("--junit", "quorum.yaml/junit.xml", "--html", "report.html")
    assert (outcome.code, "junit.xml" in outcome.err, Path("report.html").exists()) == (2, True, True)


async def test_a_run_shows_its_trend(project, upstream):
    project.write()
    await project.run()
    upstream.script("", "1", "1", "2")
    outcome = await project.run()
    assert (outcome.case["trend"], "-0.667" in outcome.out) == ([1], True)
    assert [(it.eval, it.target, it.score, it.passed) for it in list_summaries(Path("history"))] == [
        ("refunds", "support", 1, True),
        ("refunds", "support", 0.3333, False),
    ]


async def test_the_trend_falls_when_runs_crash_and_the_rest_agree(project, upstream):
    project.write()
    upstream.script("", "1", "1", "1")
    await project.run()
    upstream.script("", "1", "1", error(400))
    assert "-0.667" in (await project.run()).out
    upstream.script(error(400))
    outcome = await project.run()
    assert (outcome.case["trend"], "-0.333" in outcome.out) == ([1, 0.3333], True)


async def test_every_report_shows_a_changed_number_far_into_long_outputs(project, upstream):
    project.write(LOOSE, iterations=2)
    filler = "Keep the receipt in a safe place. " * 200
    outputs = [f"{hello} {filler}Refunds take {days} days. {filler}" for hello, days in [("Hi.", 14), ("Hello.", 30)]]
    upstream.script("", *outputs)
    outcome = await project.run("--junit", "junit.xml", "--html", "report.html")
    page = Path("report.html").read_text(encoding="utf-8")
    assert re.findall("<mark>(.*?)</mark>", page) == ["14", "30", "Hi", "Hello"]
    assert outputs[1].strip() in page
    for report in (outcome.out, Path("junit.xml").read_text(encoding="utf-8")):
        assert re.findall(r"take (\d+) days", report) == ["14", "30"]


@pytest.mark.parametrize("form", ["{}", "Here it is.\n```json\n{}\n```"])
async def test_ignored_fields_are_not_marked(project, upstream, form):
    project.write(f'{LOOSE}\nignore_fields = ["id", "items.*.time"]', iterations=2)
    documents = [{"id": "a", "items": [{"time": 1, "total": 5}]}, {"items": [{"total": 6, "time": 2}]}]
    upstream.script("", *(form.format(json.dumps(document)) for document in documents))
    await project.run("--html", "report.html")
    assert re.findall("<mark>(.*?)</mark>", Path("report.html").read_text(encoding="utf-8")) == ["5", "6"]


@pytest.mark.parametrize("flags", [["--baseline"], ["--baseline", "good.json"]])
async def test_a_regression_fails_a_case_that_meets_its_threshold(project, upstream, flags):
    project.write(LOOSE, iterations=5)
    first = await project.run("--baseline")
    assert (first.code, "no baseline yet" in first.err) == (0, True)
    shutil.copy("out/report.json", "good.json")
    assert (await project.run(*flags)).code == 0
    upstream.script("", *SCATTERED)
    for _ in range(2):  # A failed run does not become the baseline.
        outcome = await project.run(*flags)
        assert (outcome.code, outcome.case["baseline"]["regressed"], len(outcome.case["failures"])) == (1, True, 1)
    assert (await project.run()).code == 0


async def test_a_baseline_of_other_cases_is_refused(project):
    project.write()
    await project.run()
    shutil.copy("out/report.json", "good.json")
    project.write(LOOSE)
    outcome = await project.run("--baseline", "good.json")
    assert (outcome.code, "none of these cases" in outcome.err) == (2, True)


@pytest.fixture
def provider(project, upstream, monkeypatch):
    """Chat and embeddings from one scripted upstream, which litellm finds by its variables."""
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-embeddings")
    monkeypatch.setenv("OPENAI_BASE_URL", upstream.url)
    case = 'prompt = "Hello!"\nmin_similarity = 0.5'
    project.write(f'{case}\n[eval.consistency]\nmodel = "openai/text-embedding-3-small"', iterations=2)
    return lambda reply: upstream.script("", completion("Hello there."), completion("Hi there."), reply)


@pytest.mark.parametrize("is_routed", [False, True])
async def test_a_providers_embeddings_give_the_similarity(project, upstream, provider, monkeypatch, is_routed):
    async def embed(request):
        rows = [{"object": "embedding", "index": at, "embedding": it} for at, it in enumerate([[2, 0], [3, 4]])]
        usage = {"prompt_tokens": 1, "total_tokens": 1}
        return web.json_response({"object": "list", "model": "m", "data": rows, "usage": usage})

    if is_routed:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{upstream.url}/unused")
        project.settings["upstreams"].append({"models": "openai/*", "provider": "openai", "url": upstream.url})
    provider(embed)
    outcome = await project.run()
    assert (outcome.code, outcome.case["mean"]) == (0, 0.6)
    seen = upstream.seen[-1]
    assert (seen.path, seen.body["model"]) == ("/v1/embeddings", "text-embedding-3-small")
    assert seen.headers["authorization"] == "Bearer sk-for-embeddings"


async def test_embeddings_that_fail_mean_that_it_could_not_run(project, provider):
    provider(error(401))
    outcome = await project.run("--junit", "junit.xml")
    assert (outcome.code, "HTTP 401" in outcome.case["error"]) == (2, True)
    assert ElementTree.parse("junit.xml").getroot().get("errors") == "1"


async def test_projects_do_not_share_a_baseline_in_the_default_folder(project, upstream, tmp_path_factory, monkeypatch):
    project.write(LOOSE, iterations=5)
    await project.run()
    command = ["eval", "--config", "quorum.yaml", "--concurrency", "1", "--baseline"]
    assert await asyncio.to_thread(main, command) == 0
    upstream.script("", *SCATTERED)
    assert await asyncio.to_thread(main, command) == 1
    monkeypatch.chdir(shutil.copytree(Path.cwd(), tmp_path_factory.mktemp("other") / "project"))
    assert await asyncio.to_thread(main, command) == 0

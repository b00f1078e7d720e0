import asyncio
import json
import os
import re
import subprocess
import sys

import pytest
from aiohttp import web

from gateway.cli import main
from gateway.demo.recording import MODEL, SCENES
from tests.support.gateway import PARIS, QUESTION, next_log, serve
from tests.support.upstream import completion


@pytest.fixture(autouse=True)
def _models_are_exported(models):
    """So that no command under test has to download."""


async def test_serve_logs_json_with_the_request_id_and_no_key(upstream, tmp_path):
    (tmp_path / "env").write_bytes(b"\xef\xbb\xbfQUORUM_UPSTREAMS__0__API_KEY=sk-held\r\n")
    async with serve("--env-file", tmp_path / "env", QUORUM_UPSTREAM=upstream.url) as (process, gateway):
        reply = await gateway.ask(path="/v1/chat/completions?key=sk-query")
        line = await next_log(process, "request")
    assert (line["request_id"], line["verdict"], line["status"]) == (reply.report["id"], "pass", 200)
    assert "sk-" not in json.dumps(line)
    assert upstream.seen[0].headers["authorization"] == "Bearer sk-held"
    assert process.returncode == 0


async def test_serve_names_a_port_in_use(upstream):
    port = upstream.url.split(":")[2].removesuffix("/v1")
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-m", "gateway", "serve", "--port", port, stderr=subprocess.PIPE
    )
    assert f"cannot listen on 127.0.0.1, port {port}" in (await process.communicate())[1].decode()
    assert process.returncode == 2


def test_score_writes_a_row_for_each_row_and_goes_on_after_a_bad_one(tmp_path, capsys):
    good = json.dumps({"id": "good", "prompt": QUESTION, "runs": ["Lyon.", *PARIS]}).encode()
    lines = [b"\xef\xbb\xbf" + good, b"", b"{oops", b'{"id": "x", "runs": ["a", 1]}', b'{"runs": ["\xe9"]}', good]
    (tmp_path / "rows.jsonl").write_bytes(b"\r\n".join(lines))
    assert main(["score", str(tmp_path / "rows.jsonl")]) == 2
    first, broken, wrong, latin, last = map(json.loads, capsys.readouterr().out.splitlines())
    assert first == last
    assert (first["id"], first["runs_agreed"]) == ("good", "4/5")
    assert broken["error"].startswith("line 3: a row is one JSON object")
    assert wrong["error"].startswith("line 4 (id x): `runs[1]`")
    assert "not UTF-8" in latin["error"]


@pytest.mark.parametrize(("text", "code", "said"), [("port: 1", 0, "are valid"), ("prot: 1", 2, "line 1: `prot`")])
def test_config_check(tmp_path, capsys, text, code, said):
    (tmp_path / "q.yaml").write_text(text)
    assert main(["config", "check", "--config", str(tmp_path / "q.yaml")]) == code
    assert said in "".join(capsys.readouterr())


@pytest.mark.parametrize("command", [["score"], ["config", "check"], ["serve", "--env-file"]])
def test_a_missing_file_is_named(tmp_path, capsys, command):
    assert main([*command, str(tmp_path / "absent")]) == 2
    assert "absent: No such file" in capsys.readouterr().err


def test_export_prints_the_models_folders(capsys):
    assert main(["export"]) == 0
    folders = capsys.readouterr().out.splitlines()
    assert len(folders) == 3
    assert all(map(os.path.isdir, folders))


def _demo_scenes(shown):
    return dict(part.split("\n", 1) for part in shown.split("\n\n")[1:])


def test_the_demo_says_that_it_replays_and_shows_each_kind_of_answer(capsys):
    assert main(["demo"]) == 0
    shown = capsys.readouterr().out
    assert "recorded from" in shown
    scenes = _demo_scenes(shown)
    (_, sent_on), (_, kept) = scenes.popitem(), scenes.popitem()
    assert "FLAG (escalated)" in sent_on
    assert "served   It is 67.5 metres tall.\n  by       scripted-large (sent on: differ)" in sent_on
    assert f"by       {MODEL}\n" in kept
    for text, is_cheaper in ((kept, True), (sent_on, False)):
        ours, alone = re.search(r"cost     \$(\S+) for 3 calls; the strong model alone: \$(\S+)", text).groups()
        assert (float(ours) < float(alone)) == is_cheaper
    assert {title: re.search(r"verdict  (\w+)", text)[1] for title, text in scenes.items()} == {
        "A short fact, in different words": "PASS",
        "A fact with no majority": "BLOCK",
        "A final answer in the format asked for": "PASS",
        "A label that the system prompt defines": "FLAG",
        "JSON with a deciding field and commentary": "PASS",
        "A shell command": "PASS",
        "SQL": "FLAG",
        "An open request": "OPEN",
        "A question in another language": "PASS",
    }
    assert "evidence answer: 1 against 1" in scenes["A fact with no majority"]
    assert 'evidence answer: 4x "rm -rf build" against 1x "rm -rf /home' in scenes["A shell command"]
    assert len(shown.splitlines()) <= 120


async def _live_demo(upstream, capsys):
    assert await asyncio.to_thread(main, ["demo", "--upstream", upstream.url, "--model", "live"]) == 0
    return _demo_scenes(capsys.readouterr().out)


async def test_the_demo_sends_whole_requests_to_a_live_upstream(upstream, capsys):
    upstream.script("Forty-two")
    assert all("served   Forty-two" in text for text in (await _live_demo(upstream, capsys)).values())
    assert all({**scene.request, "model": "live"} in [seen.body for seen in upstream.seen] for scene in SCENES)
    assert {seen.body["model"] for seen in upstream.seen} == {"live"}


async def test_the_demo_goes_on_where_a_live_upstream_refuses_a_schema(upstream, capsys):
    async def reply(request):
        if "response_format" in await request.json():
            return web.json_response({"error": {"message": "json_schema is unavailable"}}, status=400)
        return web.json_response(completion("Forty-two"))

    upstream.script(reply)
    scenes = await _live_demo(upstream, capsys)
    assert "skipped" in scenes.pop("JSON with a deciding field and commentary")
    assert all("served   Forty-two" in text for text in scenes.values())


@pytest.mark.parametrize("line", ['QUORUM_UPSTREAM="http://127.0.0.1:1/v1', "QUORUM_UPSTREAM: http://127.0.0.1:1/v1"])
def test_a_broken_env_file_names_its_line(tmp_path, capsys, line):
    (tmp_path / "env").write_text(f"# note\n\n{line}\n")
    assert main(["config", "check", "--env-file", str(tmp_path / "env")]) == 2
    assert "line 3: it should be NAME=value" in capsys.readouterr().err

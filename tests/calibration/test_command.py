import asyncio
import json
from pathlib import Path

import pytest

from gateway.cli import main
from gateway.scoring import SCORER_VERSION
from gateway.settings.calibration import read_calibration
from gateway.settings.loading import load_settings
from tests.support.gateway import PARIS, QUESTION, eventually, options

GOOD = [{"score": 1, "correct": True}] * 150 + [{"score": 0.4, "correct": right} for right in (True, False) * 25]


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def calibrate(tmp_path, capsys):
    def run(rows, *flags):
        (tmp_path / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        return main(["calibrate", "rows.jsonl", *flags]), *capsys.readouterr()

    return run


def test_it_writes_the_file_that_the_settings_already_name(calibrate, tmp_path):
    (tmp_path / "quorum.yaml").write_text("policies: {default: {calibration: calibration.json}}")
    status, out, err = calibrate(GOOD, "--max-error", "5%", "--config", "quorum.yaml")
    assert (status, err) == (0, "")
    assert "75.0%: 150 are served, of which 0 wrong; 50 are blocked, of which 25 wrong" in out
    found = load_settings(tmp_path / "quorum.yaml", {}, {}).policies["default"].calibration
    assert (found.threshold, found.max_error, found.confidence, found.scorer_version) == (1, 0.05, 0.95, SCORER_VERSION)
    assert [found.risk_at(score) for score in (0, 0.99, 1)] == [0.5, 0.5, 0.0033]


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ([], "Too few labels"),
        (GOOD[:20], "at least 77"),
        ([{"score": 1, "correct": at % 5 > 0} for at in range(500)], "cannot be reached"),
        ([{"score": 1, "correct": at > 2} for at in range(100)], "labels would do. The best promise is --max-error"),
    ],
    ids=["none", "few", "unreachable", "nearly"],
)
def test_without_a_promise_it_says_why_and_writes_nothing(calibrate, tmp_path, rows, said):
    status, _, err = calibrate(rows)
    assert (status, said in err) == (1, True), err
    assert not (tmp_path / "calibration.json").exists()


def test_it_warns_of_labels_for_flagged_answers_alone(calibrate):
    assert "only flagged or blocked" in calibrate([{"score": 0.6, "correct": True}] * 9)[2]
    assert "only flagged or blocked" in calibrate([{"score": 1, "verdict": "flag", "correct": True}] * 99)[2]


def test_answers_that_are_blocked_anyway_do_not_vouch_for_those_served(calibrate):
    served = [{"score": 1, "correct": at % 10 > 0} for at in range(100)]
    blocked = [{"score": 1, "correct": True, "verdict": "block", "reason": "check_failed"}] * 900
    assert calibrate(served + blocked)[0] == 1
    assert "coverage   10.0%: 100 are served, of which 10 wrong" in calibrate(served + blocked, "--max-error", "0.2")[1]


def test_an_earlier_thresholds_blocks_can_be_served_again(calibrate):
    earlier = [{"score": 0.8, "correct": True, "verdict": "block", "reason": "below_threshold"}] * 50
    assert "threshold  0.8\n" in calibrate(GOOD + earlier)[1]


def test_a_score_far_below_every_label_is_not_called_safe(calibrate, tmp_path):
    calibrate(GOOD[:150])
    found = read_calibration(tmp_path / "calibration.json")
    assert [found.risk_at(score) for score in (0.2, 1)] == [0.5, 0.0033]


def test_what_cannot_count_is_left_out_and_counted(calibrate):
    odd = [{"score": None}, {"scorer_version": "0"}, {"verdict": "abstain"}, {"correct": None}]
    _, out, _ = calibrate(GOOD + [{"score": 0, "correct": False, **row} for row in odd])
    assert "labels     200," in out
    assert "1 with no score, 1 from another scorer version, 1 that abstain, 1 with no label" in out


def test_open_answers_are_left_out_as_rows_records_and_probings(calibrate):
    row = {"score": 1, "correct": False, "verdict": "open", "reason": "many_answers", "scorer_version": SCORER_VERSION}
    by_run = {**row, "correct": [False, None], "runs": [{"support": 1}] * 2, "answer_index": 1}
    samples = [{"number": number, "chosen": number == 1, "text": "A poem", "support": 1} for number in range(2)]
    record = {**row, "model": "m", "policy": "p", "mode": "full", "cache": "miss", "question": "", "samples": samples}
    status, out, _ = calibrate([*GOOD, row, by_run, {**record, "id": "rel_1"}, {**record, "id": "rel_2s"}])
    assert (status, "labels     200, of which 25 wrong\nleft out   4 with many right answers\n" in out) == (0, True)


@pytest.mark.parametrize(
    ("row", "said"),
    [
        ([1], "not a JSON object"),
        ({"score": 1}, "needs `correct`"),
        ({"score": 80, "correct": True}, "`score`"),
        ({"score": float("nan"), "correct": True}, "`score`"),
        ({"score": 1, "correct": "maybe"}, "true, false or null"),
        ({"runs": [1], "correct": True}, "`runs[0]`"),
        ({"runs": ["a", "a"], "correct": [True]}, "1 labels for 2 runs"),
    ],
)
def test_a_bad_row_names_its_line(calibrate, row, said):
    status, _, err = calibrate([GOOD[0], row])
    assert (status, "rows.jsonl, line 2: " in err, said in err) == (2, True, True), err


@pytest.mark.parametrize(
    ("correct", "wrong"), [(True, 0), ([False, True, True], 0), ([False, None, None], 1)], ids=["one", "all", "first"]
)
def test_runs_are_scored_and_the_label_is_the_served_runs_if_all_have_one(calibrate, models, correct, wrong):
    for name in ("runs", "samples"):
        _, out, err = calibrate([{"prompt": QUESTION, name: ["Lyon.", *PARIS[:2]], "correct": correct}])
        assert f"labels     1, of which {wrong} wrong\nsampled    1 with 3 runs" in out
        assert ("`serve: original`" in err) == bool(wrong)


@pytest.mark.parametrize("flags", [("--out", "rows.jsonl"), ("--agent", "a"), ("--confidence", "0.05")])
def test_flags_that_would_harm_or_mislead_are_refused(calibrate, tmp_path, flags):
    assert calibrate(GOOD, *flags)[0] == 2
    assert len((tmp_path / "rows.jsonl").read_text().splitlines()) == len(GOOD)


def test_a_missing_store_is_not_made(data_folder, capsys):
    assert main(["calibrate"]) == 2
    assert "no audit store" in capsys.readouterr().err
    assert list(data_folder.iterdir()) == []


async def label(gateway, reply, correct):
    sent = await gateway.send("POST", "/feedback", json={"id": reply.report["id"], "correct": correct})
    assert sent.status < 300, sent.text


async def test_an_answer_counts_once_however_often_the_cache_repeats_it(start, capsys):
    gateway = await start()
    for reply in [await gateway.ask() for _ in range(3)]:
        await label(gateway, reply, True)
    _original, *hits = [await gateway.ask("And of Spain?") for _ in range(3)]
    for reply in (*hits, await gateway.ask(headers=options(mode="off"))):
        await label(gateway, reply, False)
    await asyncio.to_thread(main, ["report", "--out", "records.jsonl"])
    records = await asyncio.to_thread(Path("records.jsonl").read_bytes)
    await asyncio.to_thread(Path("twice.jsonl").write_bytes, 2 * records)
    for source in ([], ["records.jsonl"], ["twice.jsonl"]):
        assert await asyncio.to_thread(main, ["calibrate", *source]) == 1
        out = capsys.readouterr().out
        assert "labels     2, of which 1 wrong" in out
        assert "1 with no score, 4 repeated from the cache" in out


@pytest.mark.parametrize("content", ["answers", "none"])
async def test_a_shadow_label_goes_with_the_support_of_the_clients_own_sample(start, upstream, capsys, content):
    upstream.script("Lyon.", "Paris.")
    gateway = await start({"mode": "shadow", "shadow_rate": 1, "runs": 5}, audit={"content": content})
    reply = await gateway.ask()

    async def is_probed():
        return (await gateway.send("GET", f"/audit/{reply.report['id']}")).body["probed"]

    await eventually(is_probed)
    await label(gateway, reply, True)
    lax = ["--max-error", "0.9", "--confidence", "0.5", "--out", "-"]
    assert await asyncio.to_thread(main, ["calibrate", *lax]) == 1
    err = capsys.readouterr().err
    assert "labels     1, of which 0 wrong" in err
    assert "left out" not in err
    assert "only flagged" in err
    assert "best promise" not in err, "at the consensus's score, 0.8, one right answer would allow a promise"

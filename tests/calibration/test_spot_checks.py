import contextlib
import json
from pathlib import Path

import pytest

from gateway.cli import main
from gateway.scoring import SCORER_VERSION
from gateway.settings.audit import AuditSettings
from gateway.settings.calibration import read_calibration
from gateway.store.audit import writing
from gateway.store.audit.database import Database
from tests.support.money import spot_check
from tests.support.records import entry


def record(question, correct=None, age_s=60, **columns):
    detail = json.dumps({"question": question, "samples": [{"number": 0, "chosen": True, "text": "Paris"}]})
    return entry(age_s, detail=detail.encode(), scorer_version=SCORER_VERSION, correct=correct, **columns)


@pytest.fixture(autouse=True)
def _stored(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    checked = [(record(f"Question {number}?"), "confirmed") for number in range(20)]
    checked += [(record("Wrong?"), "overruled"), (record("Unclear?"), "undecided")]
    checked += [(record("Right, says a person?", True), "overruled"), (record("Repeated?"), "overruled")]
    others = [record("Repeated?", True, 30, cache="hit"), record("Flagged?", True, verdict="flag", score=0.6)]
    others.append(record("Sent on?", True, reason="escalated"))
    with contextlib.closing(Database(AuditSettings())) as database:
        writing.add(database, [*(it for it, _ in checked), *others])
        writing.add_spot_checks(database, [spot_check(*it) for it in checked])
    assert main(["report", "--out", "records.jsonl"]) == 0


@pytest.mark.parametrize("source", [[], ["records.jsonl"]])
def test_they_are_used_only_when_asked(source, capsys):
    assert main(["calibrate", *source, "--max-error", "0.9"]) == 0
    out = capsys.readouterr().out
    assert ("labels     4, of which 0 wrong" in out, "spot" in out) == (True, False)
    assert "model_labels" not in Path("calibration.json").read_text()


@pytest.mark.parametrize("source", [[], ["records.jsonl"]])
def test_people_win_only_passes_count_and_it_says_so(source, capsys):
    assert main(["calibrate", *source, "--spot-checks", "--max-error", "0.5"]) == 0
    out = capsys.readouterr().out
    for expected in (
        "labels     23, of which 1 wrong",
        "21 spot checks, which are a model's labels, and 2 by people",
        "2 that did not pass or were sent on",
        "at most 50% of served passes are wrong or would be overruled",
    ):
        assert expected in out
    found = read_calibration("calibration.json")
    assert (found.format, found.labels, found.model_labels, found.threshold) == (1, 23, 21, 1)

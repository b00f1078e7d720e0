from gateway.store import eval_history
from gateway.store.eval_history import keep, list_summaries


def run(mean, passed=True, **changed):
    case = {"eval": "e", "target": "t", "case": "c", "mean": mean, "passed": passed}
    return {"format": 1, "time": "2030-01-01T00:00:00Z", "passed": passed, "cases": [case], **changed}


def test_summaries_come_oldest_first_past_files_that_cannot_be_read(tmp_path):
    for each in (run(0.1), run(0.2, format=2), run(0.3, time="never"), run(None, False), run(0.5)):
        keep(tmp_path, each)
    max(tmp_path.iterdir()).write_text("{")
    summaries = list_summaries(tmp_path)
    assert [it[1:] for it in summaries] == [("e", "t", "c", 0.1, True, []), ("e", "t", "c", None, False, [])]
    assert summaries[0].time.year == 2030
    assert list_summaries(tmp_path / "absent") == []


def test_old_runs_go_but_the_last_passing_one_and_other_files_stay(tmp_path, monkeypatch):
    monkeypatch.setattr(eval_history, "MAX_RUNS", 2)
    (tmp_path / "run-mine.json").write_text("{}")
    for each in (run(0.1), run(0.2), run(0.3, False), run(0.4, False), run(0.5, False)):
        keep(tmp_path, each)
    assert [it.score for it in list_summaries(tmp_path)] == [0.2, 0.4, 0.5]
    monkeypatch.setattr(eval_history, "MAX_BYTES", 1)
    keep(tmp_path, run(0.6))
    assert [it.score for it in list_summaries(tmp_path)] == [0.6]
    assert (tmp_path / "run-mine.json").exists()


def test_failed_runs_lower_the_score_and_a_comparison_that_failed_leaves_it_unknown(tmp_path):
    for mean, outputs, error in [(1, ["a", "a", None], None), (None, ["a", None], None), (None, ["a", "b"], "Down.")]:
        kept = run(mean, False)
        kept["cases"][0] |= {"runs": [{"output": output} for output in outputs], "error": error}
        keep(tmp_path, kept)
    assert [(it.score, it.reasons) for it in list_summaries(tmp_path)] == [(0.3333, []), (0, []), (None, ["Down."])]

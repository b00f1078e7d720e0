import asyncio

import pytest

from gateway.store import eval_history
from tests.server.dashboard.traffic import run_eval
from tests.support.upstream import error

pytestmark = pytest.mark.full


def add_a_strong_case_and_an_earlier_run():
    folder = eval_history.default_folder()
    (run,) = eval_history.kept_runs(folder)
    next(folder.iterdir()).unlink()
    weak = {"eval": "capitals", "target": "bot", "case": "Capital?", "mean": 0.6, "passed": True}
    strong = weak | {"case": "Strong", "mean": 1}
    eval_history.keep(folder, run | {"time": "2020-01-01T00:00:00Z", "cases": [weak, strong]})
    eval_history.keep(folder, run | {"cases": [*run["cases"], strong]})


async def test_the_trend_falls_when_the_weakest_case_crashes_and_its_row_says_why(start, upstream, tab, tmp_path):
    upstream.script(error(400))
    await run_eval(tmp_path, upstream)
    await asyncio.to_thread(add_a_strong_case_and_an_earlier_run)
    await tab.open((await start()).url, "evals")
    assert await tab.texts("td .badge") == ["fail", "pass"]
    assert await tab.texts(".reason") == ["2 of 2 runs failed: HTTP 400: scripted nope"]
    assert await tab.texts("td .alarm") == ["\N{MINUS SIGN}0.60"]
    await tab.page.focus(".plot")
    assert await tab.texts(".tip b") == ["0.50"]
    assert await tab.texts(".tip .alarm") == ["1 of 2 cases failed: Capital?"]
    await tab.page.keyboard.press("ArrowLeft")
    assert await tab.texts(".tip b") == ["0.80"]

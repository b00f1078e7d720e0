"""Serves the kept results of `quorum eval` to the dashboard."""

import asyncio
from pathlib import Path

from aiohttp import web

from gateway.server.replies import json_reply
from gateway.server.state import STATE
from gateway.settings.audit import AuditSettings
from gateway.store import eval_history
from gateway.wire.types import Json

_MAX_EVAL_RUNS = 50


async def listing(request: web.Request) -> web.Response:
    return await asyncio.to_thread(lambda: json_reply(_evals(_eval_folder(request.app[STATE].settings.audit))))


def _eval_folder(settings: AuditSettings) -> Path:
    """Results beside the audit file win, so that a volume, or the demo's temporary folder, holds both."""
    beside = settings.file and settings.file.with_name("evals")
    return beside if beside and any(eval_history.kept_runs(beside)) else eval_history.default_folder()


def _evals(folder: Path) -> Json:
    """List each eval and target, the most recently run first, with its latest runs and each case's results."""
    grouped: dict[tuple[str, str], list[eval_history.CaseSummary]] = {}
    for summary in reversed(eval_history.list_summaries(folder)):
        grouped.setdefault((summary.eval, summary.target), []).append(summary)
    found = []
    for (name, target), summaries in grouped.items():
        times = sorted({summary.time.timestamp() for summary in summaries})[-_MAX_EVAL_RUNS:]
        cases: dict[str, dict[float, Json]] = {}
        for summary in reversed(summaries):
            if (moment := summary.time.timestamp()) >= times[0]:
                result = {"score": summary.score, "passed": summary.passed}
                reasons = {"reasons": summary.reasons} if moment == times[-1] else {}
                cases.setdefault(summary.case, {})[moment] = result | reasons
        listed = [{"name": case, "results": list(map(results.get, times))} for case, results in cases.items()]
        found.append({"name": name, "target": target, "times": times, "cases": listed})
    return {"evals": found, "limit": _MAX_EVAL_RUNS}

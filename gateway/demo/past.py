"""Makes up a past, so that the demo has trends: back-dated copies of the scripted records, and eval results."""

import contextlib
import math
import random
import time
from collections import defaultdict
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path

from gateway.demo.script import SMALL, ScriptedQuestion
from gateway.settings.audit import AuditSettings
from gateway.store import eval_history
from gateway.store.audit import reading, writing
from gateway.store.audit.database import Database
from gateway.store.audit.tables import records
from gateway.wire import codec
from gateway.wire.report import first_id_at
from gateway.wire.types import Json

_HOUR_S = 3600
_DAY_S = 24 * _HOUR_S
_HOURS = 72
_REGRESSED_S = 5 * _HOUR_S
_MIN_SIMILARITY = 0.9
_EVAL_MEANS = {
    "Do you ship to Norway?": (1, 1, 1, 0.99, 1, 1, 1, 1),
    "Explain how returns work.": (0.94, 0.95, 0.93, 0.95, 0.94, 0.96, 0.95, 0.81),
    "How long does standard shipping take?": (0.97, 0.96, 0.86, 0.97, 0.98, 0.97, 0.97, 0.96),
    "How much is express shipping?": (0.98, 0.99, 0.98, 0.97, 0.99, 0.98, 0.98, 0.62),
}


def add_records(settings: AuditSettings, questions: Mapping[str, ScriptedQuestion]) -> None:
    """The copies are stored with labels, so that the review queue shows only each original."""
    chance, now = random.Random(0), time.time()
    with contextlib.closing(Database(settings)) as database:
        by_pair: dict[tuple[str, str], list[Json]] = defaultdict(list)
        for record in reading.every(database, reading.Filter(), in_full=True):
            if question := questions.get(record["id"]):
                by_pair[question.agent, question.model].append({**record, "correct": question.is_right})
        copies = []
        for (_, model), originals in by_pair.items():
            age_s = float(_HOURS * _HOUR_S)
            while (age_s := age_s - chance.expovariate(_per_hour(age_s) / _HOUR_S)) > 60:
                has_regressed = model == SMALL and age_s < _REGRESSED_S
                weights = [_weight(record, has_regressed) for record in originals]
                copies.append(_copy(chance.choices(originals, weights)[0], now - age_s, chance))
        writing.add(database, copies)


def _weight(record: Json, has_regressed: bool) -> float:
    if record["verdict"] in ("pass", "open"):
        return 1
    return 0.5 + 3 * (1 - float(record["score"] or 0)) if has_regressed else 0.04


def _per_hour(age_s: float) -> float:
    return 45 + 15 * math.cos(math.tau * (age_s - 2 * _HOUR_S) / _DAY_S)


def _copy(record: Json, moment: float, chance: random.Random) -> writing.Entry:
    record_id = first_id_at(moment) + chance.randbytes(8).hex()
    row = {name: value for name, value in record.items() if name in records.c}
    detail = {name: value for name, value in record.items() if name not in row and name != "preview"}
    detail["reliability"] = {**record["reliability"], "id": record_id}
    duration_ms = round(chance.uniform(0.6, 1.4) * (450 if record["model"] == SMALL else 1100), 1)
    row |= {"id": record_id, "time": moment, "duration_ms": duration_ms}
    return writing.Entry(row, record["preview"], codec.dumps(detail))


def add_evals(folder: Path) -> None:
    """Store one run for each day, with only the fields that a trend reads."""
    runs = list(zip(*_EVAL_MEANS.values(), strict=True))
    for number, means in enumerate(runs, start=1):
        moment = datetime.fromtimestamp(time.time() - _HOUR_S - (len(runs) - number) * _DAY_S, UTC)
        cases = [
            {"eval": "shop-answers", "target": "support", "case": case, "mean": mean, "passed": mean >= _MIN_SIMILARITY}
            for case, mean in zip(_EVAL_MEANS, means, strict=True)
        ]
        passed = all(case["passed"] for case in cases)
        run = {"format": eval_history.FORMAT, "time": moment.isoformat(), "passed": passed, "cases": cases}
        eval_history.keep(folder, run)

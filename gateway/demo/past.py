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
_CACHED_S = 40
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
        played = {record["id"]: record for record in reading.every(database, reading.Filter(), in_full=True)}
        for record_id, question in questions.items():
            record = played[record_id]
            # A failure has no answer to label, and a cache hit shows its source's label.
            record["correct"] = None if record["verdict"] == "failed" or record["source"] else question.is_right
            by_pair[question.agent, question.model].append(record)
        copies = []
        for pair, originals in by_pair.items():
            age_s = float(_HOURS * _HOUR_S)
            while (age_s := age_s - chance.expovariate(_per_hour(age_s) / _HOUR_S)) > 60:
                has_regressed = pair == ("support", SMALL) and age_s < _REGRESSED_S
                (record,) = chance.choices(originals, [_weight(it, has_regressed) for it in originals])
                if record["source"]:
                    copies.append(_copy(played[record["source"]], now - age_s - _CACHED_S, chance))
                    record = {**record, "source": copies[-1].row["id"]}
                copies.append(_copy(record, now - age_s, chance))
        writing.add(database, copies)


def _weight(record: Json, has_regressed: bool) -> float:
    if record["escalation_cause"] or record["source"]:
        return 0.2
    if record["verdict"] in ("pass", "open"):
        return 1
    return 0.5 + 3 * (1 - float(record["score"] or 0)) if has_regressed else 0.04


def _per_hour(age_s: float) -> float:
    return 45 + 15 * math.cos(math.tau * (age_s - 2 * _HOUR_S) / _DAY_S)


def _copy(record: Json, moment: float, chance: random.Random) -> writing.Entry:
    record_id = first_id_at(moment) + chance.randbytes(8).hex()
    row = {name: value for name, value in record.items() if name in records.c}
    detail = {name: value for name, value in record.items() if name not in row and name != "preview"}
    usual_ms = 2 if record["source"] else 450 if record["model"] == SMALL else 1100
    duration_ms = round(chance.uniform(0.6, 1.4) * usual_ms, 1)
    row |= {"id": record_id, "time": moment, "duration_ms": duration_ms}
    return writing.Entry(row, record["preview"], codec.dumps(detail).replace(record["id"].encode(), record_id.encode()))


def add_evals(folder: Path) -> None:
    """Store one run for each day, with only the fields that the dashboard reads."""
    runs = list(zip(*_EVAL_MEANS.values(), strict=True))
    for number, means in enumerate(runs, start=1):
        moment = datetime.fromtimestamp(time.time() - _HOUR_S - (len(runs) - number) * _DAY_S, UTC)
        cases = [_eval_case(case, mean) for case, mean in zip(_EVAL_MEANS, means, strict=True)]
        passed = all(case["passed"] for case in cases)
        run = {"format": eval_history.FORMAT, "time": moment.isoformat(), "passed": passed, "cases": cases}
        eval_history.keep(folder, run)


def _eval_case(case: str, mean: float) -> Json:
    failures = (
        [] if mean >= _MIN_SIMILARITY else [f"The lowest similarity, {mean - 0.1:.2f}, is under {_MIN_SIMILARITY}."]
    )
    names = {"eval": "shop-answers", "target": "support", "case": case}
    return names | {"mean": mean, "passed": not failures, "failures": failures}

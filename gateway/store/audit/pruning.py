"""Keeps the store within its retention time and its size. Labels are people's work, so they go last."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from gateway.settings.audit import AuditSettings
from gateway.store.audit import upgrading, writing
from gateway.store.audit.content import answer_digest
from gateway.store.audit.database import Database
from gateway.store.audit.tables import details, records
from gateway.wire.report import first_id_at

log = logging.getLogger(__name__)

Condition = sa.ColumnElement[bool]

_UNLABELLED = records.c.correct.is_(None)
_LABELLED = records.c.correct.in_([True, False])
_HAS_TEXT = sa.exists().where(details.c.id == records.c.id, details.c.preview.is_not(None))


class _Way(NamedTuple):
    wanted: Condition
    apply: Callable[[sa.Connection, Condition], Sequence[int]]
    """It makes room, and returns the bytes that it freed for each record."""
    at_once: int
    outcome: str
    level: int = logging.INFO


def prune(database: Database, settings: AuditSettings) -> None:
    try:  # An earlier release's request and probing are joined first, or only one of the two might go.
        upgrading.catch_up(database)
    finally:
        _keep_within_limits(database, settings)


def _keep_within_limits(database: Database, settings: AuditSettings) -> None:
    unlabelled = _Way(_UNLABELLED, writing.remove, writing.DELETE_AT_ONCE, "unlabelled records were removed")
    texts = _Way(_LABELLED & _HAS_TEXT, _remove_text, 100, "labelled records lost their text")
    labelled = _Way(_LABELLED, writing.remove, writing.DELETE_AT_ONCE, "labelled records were removed", logging.WARNING)
    before = time.time() - 86_400 * settings.retention_days
    for way in (unlabelled, texts):
        _free(database, way, records.c.id < first_id_at(before), math.inf, "retention_days")
    writing.delete_sums(database, before=before)
    with database.begin() as connection:
        excess = float(connection.scalar(sa.select(sa.func.sum(records.c.size))) or 0) - settings.max_bytes
    # A record that could never fit goes first, or it would push out all the others before its own turn came.
    too_large = records.c.size > settings.max_bytes
    for way in (unlabelled, texts):
        excess -= _free(database, way, too_large, excess, "max_bytes")
    for way in (unlabelled, texts, labelled):
        excess -= _free(database, way, sa.true(), excess, "max_bytes")
    database.erase()


def _free(database: Database, way: _Way, among: Condition, wanted_bytes: float, setting: str) -> int:
    """Free the oldest records, and return the bytes freed. Small transactions keep new records from waiting."""
    oldest = sa.select(records.c.id, records.c.size).where(way.wanted, among).order_by(records.c.id).limit(way.at_once)
    count, freed, last_id = 0, 0, ""
    while freed < wanted_bytes:
        with database.begin() as connection:
            chosen, expected = [], freed
            for record_id, size in connection.execute(oldest.where(records.c.id > last_id)).all():
                if expected < wanted_bytes:
                    chosen.append(record_id)
                    expected += size
            if not chosen:
                break
            # The condition is given again, because a label may have come since.
            sizes = way.apply(connection, records.c.id.in_(chosen) & way.wanted)
        count, freed, last_id = count + len(sizes), freed + sum(sizes), chosen[-1]
    if count:
        log.log(way.level, "To keep to audit.%s, %d %s", setting, count, way.outcome)
    return freed


def _remove_text(connection: sa.Connection, wanted: Condition) -> list[int]:
    # This changes nothing, but it locks the records, so that no label or probing that comes meanwhile is lost.
    locking, freed = records.update().where(wanted).values(size=records.c.size), []
    for record in connection.execute(locking.returning(records)).mappings().all():
        _, detail = writing.detail_of(connection, record["id"])
        detail["answer_digest"] = answer_digest({**record, **detail})
        freed.append(record["size"] - writing.rewrite(connection, dict(record), None, detail))
    return freed

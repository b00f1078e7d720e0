"""Tells a webhook once when an agent's reliability regresses, and once when it recovers."""

import asyncio
import contextlib
import html
import logging
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from functools import partial

import aiohttp
import sqlalchemy as sa
from yarl import URL

from gateway.errors import StoreError
from gateway.recording.auditor import Auditor
from gateway.store.audit import trends
from gateway.store.audit.database import Database
from gateway.store.audit.tables import BUCKET_S, regressions
from gateway.tasks import cancel_all
from gateway.upstream.http import proxy_for
from gateway.wire.types import Json

log = logging.getLogger(__name__)

_EVERY_S = 60
_TIMEOUT = aiohttp.ClientTimeout(total=10)


@contextlib.asynccontextmanager
async def announcing(auditor: Auditor, url: str) -> AsyncIterator[None]:
    async def keep_looking() -> None:
        while True:
            await asyncio.sleep(_EVERY_S)
            with contextlib.suppress(StoreError):  # The writer reports an outage.
                await announce(auditor, url, time.time())

    task = asyncio.create_task(keep_looking())
    try:
        yield
    finally:
        await cancel_all([task])


async def announce(auditor: Auditor, url: str, now: float) -> None:
    """Only the replica that changes the stored state sends the event. If sending fails, it changes the state back."""
    for event in await auditor.use(partial(_changes, now=now)):
        is_down = event["event"] == "regressed"
        if await auditor.use(partial(_mark, event=event, is_down=is_down, now=now)):
            try:
                async with aiohttp.ClientSession(timeout=_TIMEOUT, raise_for_status=True) as session:
                    (await session.post(url, json=event, proxy=await asyncio.to_thread(proxy_for, URL(url)))).release()
            except (aiohttp.ClientError, TimeoutError, ValueError) as error:
                # A webhook's URL is its key, and the error's text holds it.
                log.warning("The webhook failed (%s), and will be tried again", getattr(error, "status", type(error)))
                await auditor.use(partial(_mark, event=event, is_down=not is_down, now=now))
                return


def _changes(database: Database, now: float) -> list[Json]:
    rows: dict[tuple[str, str], list[Json]] = defaultdict(list)
    for row in trends.sums(database, now - trends.BASELINE_S - trends.RECENT_S, BUCKET_S):
        rows[row["model"], row["agent"]].append(row)
    with database.begin() as connection:
        fallen = {(row.model, row.agent): row.baseline for row in connection.execute(sa.select(regressions))}
    events = []
    for (model, agent), found in rows.items():
        recent = trends.Scores.of(row for row in found if row["time"] > now - trends.RECENT_S)
        before = trends.Scores.of(row for row in found if row["time"] <= now - trends.RECENT_S)
        if (baseline := fallen.get((model, agent))) is None:
            name, baseline = ("regressed", before.mean) if trends.has_fallen(before, recent) else (None, 0)
        else:
            name = "recovered" if recent.n >= trends.MIN_SCORES and trends.has_recovered(baseline, recent) else None
        if name:
            figures = {"score": round(recent.mean, 3), "baseline": round(baseline, 3), "scores": int(recent.n)}
            who = html.escape(f"{agent} on {model}" if agent else model, quote=False)  # Slack reads <...> as markup.
            text = f"The reliability of {who} has {name}: {figures['score']}, against {figures['baseline']} before."
            events.append({"event": name, "agent": agent, "model": model, **figures, "text": text})
    return events


def _mark(database: Database, event: Json, *, is_down: bool, now: float) -> bool:
    """Return whether this changed the stored state."""
    row = {"model": event["model"], "agent": event["agent"], "baseline": event["baseline"], "time": now}
    is_theirs = (regressions.c.model == event["model"], regressions.c.agent == event["agent"])
    add = database.insert(regressions).values(row).on_conflict_do_nothing().returning(regressions.c.model)
    remove = regressions.delete().where(*is_theirs).returning(regressions.c.model)
    with database.begin() as connection:
        return bool(connection.execute(add if is_down else remove).all())

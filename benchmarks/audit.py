"""Time `GET /audit` at a million records: python -m benchmarks.audit URL, of an empty store that it fills."""

import asyncio
import contextlib
import json
import random
import sys
import time
from statistics import median

from gateway.pipeline.resources.local_models import open_models
from gateway.server.app import run_server
from gateway.settings.schema import Settings
from gateway.store.audit import reading, writing
from gateway.store.audit.database import Database
from gateway.wire.report import first_id_at
from tests.support.gateway import connect
from tests.support.records import entry

RECORDS, BATCH, SPAN_S = 1_000_000, 10_000, 20 * 86_400
CONTRACT = {"status": "fail", "results": [{"commitment": "kind", "status": "violation"}]}
BROKEN = json.dumps({"reliability": {"checks": {"contract": CONTRACT}}}).encode()


def fill(settings):
    chance, now = random.Random(0), time.time()
    with contextlib.closing(Database(settings.audit)) as database:
        if reading.page(database, reading.Filter(), 1):
            return
        for start in range(0, RECORDS, BATCH):
            made = []
            for number in range(start, start + BATCH):
                agent = chance.choices(("big", "second", "rare"), (700, 300, 0.05))[0]
                verdict, score = chance.choices((("pass", 1.0), ("flag", 0.6), ("block", 0.3)), (90, 8, 2))[0]
                columns = {"agent": agent, "model": f"{agent}-model", "verdict": verdict, "score": score}
                detail = BROKEN if verdict == "block" else b"{}".ljust(200)
                made.append(entry(SPAN_S * (1 - number / RECORDS), now=now, detail=detail, **columns))
            writing.add(database, made)


async def measure(settings):
    middle = first_id_at(time.time() - SPAN_S / 2)
    queries = ["", f"cursor={middle}", "agent=big", "agent=rare", "verdict=flag,block&labelled=false", "labelled=true"]
    queries += [
        "since=12d&until=11d&model=second-model",
        "max_score=0.4",
        "reason=loop",
        "verdict=flag,block&labelled=false&original=true",
        "commitment=kind&commitment_status=violation",
        "contract=checked",
        "delivered=error",
        "q=nowhere",
        "agent=big&model=second-model",
    ]
    async with run_server(settings, open_models(settings)) as server, connect(server.url) as gateway:
        await asyncio.sleep(5)  # A start adds up the store's size.
        print("| Query | Records | Median ms |\n|---|---|---|")
        for query in queries:
            times = []
            for _ in range(7):
                started = time.perf_counter()
                found = (await gateway.send("GET", f"/audit?{query}")).body["records"]
                times.append(1000 * (time.perf_counter() - started))
            print(f"| `{query}` | {len(found)} | {median(times):.0f} |")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    chosen = Settings(port=0, audit={"url": sys.argv[1], "max_bytes": 2**32})
    fill(chosen)
    asyncio.run(measure(chosen))

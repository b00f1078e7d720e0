import asyncio
import dataclasses

import pytest

from tests.scoring.test_rounds_of_samples import Counting
from tests.support.gateway import eventually
from tests.support.upstream import after, completion

EARLY = " ".join(f"The ferry to island {n} leaves from the northern pier." for n in range(12))
LATE = " ".join(f"Boats for island {n} depart at the pier in the north." for n in range(12))


@pytest.mark.parametrize("last", [LATE, EARLY])
async def test_a_long_sample_is_read_while_another_is_on_its_way(start, upstream, models, last):
    skimmer, sent = Counting(models.skimmer), asyncio.Event()
    upstream.script(completion(EARLY), after(sent, completion(last)))
    gateway = await start({"mode": "standard", "runs": 2}, scoring_models=dataclasses.replace(models, skimmer=skimmer))

    asking = asyncio.ensure_future(gateway.ask("Describe the ferries."))
    await eventually(lambda: skimmer.texts)
    sent.set()

    assert (await asking).report["verdict"] in ("pass", "open")
    assert len(skimmer.texts) == (24 if last == LATE else 12)

"""The gateway's memory and descriptors over time, and what counts as flat."""

import asyncio
from dataclasses import dataclass, field
from statistics import median


@dataclass
class Series:
    name: str
    metric: str
    unit: int
    max_growth: int
    values: list = field(default_factory=list)

    def fifths(self):
        """Medians, so that a burst does not read as growth."""
        count = len(self.values)
        return [median(self.values[count * part // 5 : count * (part + 1) // 5]) for part in range(5)]

    def growth(self):
        """From the second fifth to the last: the first is the warm-up."""
        fifths = self.fifths()
        return fifths[-1] - fifths[1]

    def is_flat(self):
        return self.growth() <= self.max_growth


def watched():
    return [
        Series("resident MiB", "process_resident_memory_bytes", 2**20, max_growth=8),
        # Idle connections in the pools come and go by the dozen.
        Series("descriptors", "process_open_fds", 1, max_growth=100),
    ]


async def sample(gateway, all_series, every_s):
    while True:
        for series in all_series:
            value = await gateway.metric(series.metric)
            if not value:
                raise RuntimeError(f"the gateway reports no {series.metric}; the soak needs Linux")
            series.values.append(value / series.unit)
        await asyncio.sleep(every_s)

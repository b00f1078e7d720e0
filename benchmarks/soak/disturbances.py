"""The faults that do not come from the upstream, in a cycle."""

import asyncio
import json
import signal
from collections import Counter

from benchmarks.soak.traffic import KEYS

_BURST = 40
_CORRUPT = "for _, key in ipairs(redis.call('keys', 'quorum:*')) do redis.call('set', key, 'junk', 'keepttl') end"


def settings(revision=0):
    policy = {"deadline_s": 8, "probe_patience_s": 1, "shadow_rate": 0.5, "refusal_message": f"No. ({revision})"}
    limits = {"metered": {"tokens_per_day": 10**12}, "limited": {"requests_per_minute": 10}}
    return json.dumps(
        {
            "keepalive_s": 0.5,
            "keys": [{"name": name, "key": key, **limits.get(name, {})} for name, key in KEYS.items()],
            "policies": {"default": policy, "live": {**policy, "stream": "live"}},
            "cache": {"max_bytes": 2**20},
            "limits": {"max_body_bytes": 2**20, "max_reply_bytes": 2**20, "scoring_queue": 8},
        }
    )


class Disturbances:
    def __init__(self, process, redis, config_file, client, traffic):
        self.done = Counter()
        self._process, self._redis, self._config_file = process, redis, config_file
        self._client, self._traffic = client, traffic

    async def run(self, duration_s):
        """A cycle takes about a minute. Each fault lasts for half of its step, and recovery gets the other half."""
        steps = {
            "bursts": self._burst,
            "Redis corrupted": self._corrupt,
            "Redis full": self._fill,
            "Redis frozen": self._freeze,
            "Redis killed": self._kill,
            "good SIGHUP": self._reload_good,
            "bad SIGHUP": self._reload_bad,
        }
        schedule = list(steps.items()) * max(1, round(duration_s / 60))
        step_s, clock = duration_s / len(schedule), asyncio.get_running_loop().time
        started = clock()
        for number, (name, step) in enumerate(schedule):
            # By the clock, so that slow steps cannot push the last faults past the end of the traffic.
            await asyncio.sleep(started + (number + 0.25) * step_s - clock())
            await step(step_s / 2)
            self.done[name] += 1

    async def _burst(self, _lasts_s):
        await asyncio.gather(*(self._client.send(self._traffic.burst()) for _ in range(_BURST)))

    async def _corrupt(self, _lasts_s):
        await asyncio.to_thread(self._redis.cli, "eval", _CORRUPT, 0)

    async def _fill(self, lasts_s):
        await asyncio.to_thread(self._redis.cli, "config", "set", "maxmemory", 1)
        await asyncio.sleep(lasts_s)
        await asyncio.to_thread(self._redis.cli, "config", "set", "maxmemory", 0)

    async def _freeze(self, lasts_s):
        self._redis.freeze()
        await asyncio.sleep(lasts_s)
        self._redis.thaw()

    async def _kill(self, lasts_s):
        self._redis.kill()
        await asyncio.sleep(lasts_s)
        await asyncio.to_thread(self._redis.start)

    async def _reload_good(self, _lasts_s):
        self._reload(settings(self.done["good SIGHUP"] + 1))

    async def _reload_bad(self, _lasts_s):
        self._reload("policies: {default: {rnus: 3}}")

    def _reload(self, text):
        self._config_file.write_text(text)
        self._process.send_signal(signal.SIGHUP)

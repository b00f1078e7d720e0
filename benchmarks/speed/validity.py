"""What makes a figure count: the server really did the work that it was timed on."""

import asyncio
from collections import Counter
from dataclasses import dataclass

from prometheus_client.parser import text_string_to_metric_families

from benchmarks.speed.wordings import SAMPLES


class InvalidRun(Exception):
    pass


def require(condition, problem):
    if not condition:
        raise InvalidRun(problem)


@dataclass(frozen=True)
class Tally:
    """The gateway's own account, from /metrics."""

    verdicts: Counter
    hits: int
    samples: int
    upstream_errors: int

    @property
    def fresh(self):
        return self.verdicts.total() - self.hits

    def __sub__(self, earlier):
        return Tally(
            self.verdicts - earlier.verdicts,
            self.hits - earlier.hits,
            self.samples - earlier.samples,
            self.upstream_errors - earlier.upstream_errors,
        )


async def tally_when_idle(gateway):
    for _ in range(1200):
        families = text_string_to_metric_families((await gateway.send("GET", "/metrics")).text)
        totals, verdicts = Counter(), Counter()
        for name, labels, value, *_ in (sample for family in families for sample in family.samples):
            if name == "quorum_requests_total":
                verdicts[labels["verdict"]] += int(value)
            totals[name, labels.get("result")] += value
        if not totals["quorum_requests_in_flight", None] + totals["quorum_scoring_jobs", None]:
            return Tally(
                verdicts,
                int(totals["quorum_cache_requests_total", "hit"]),
                int(totals["quorum_samples_total", None]),
                int(totals["quorum_upstream_errors_total", None]),
            )
        await asyncio.sleep(0.05)
    raise InvalidRun("the gateway was still busy a minute after the load")


def check_answered(run, upstream_calls, calls_each):
    require(not run.errors, f"wrk saw {run.errors} errors")
    require(run.requests, "no request was answered")
    least, most = calls_each * run.requests, calls_each * (run.requests + run.abandoned)
    require(least <= upstream_calls <= most, f"{upstream_calls} upstream calls for {run.requests} requests")


def check_fresh(tally, answered, *, abandoned=0, hits=0):
    """`answered` requests were sampled afresh, up to `abandoned` more were begun, and `hits` came from the cache."""
    require(tally.hits == hits, f"{tally.hits} cache hits, where {hits} were meant")
    require(not tally.upstream_errors, f"{tally.upstream_errors} upstream calls failed")
    require(answered <= tally.fresh <= answered + abandoned, f"{tally.fresh} verdicts for {answered} requests")


def check_verified(tally, answered, *, abandoned=0, hits=0, least_samples=SAMPLES):
    require(not tally.verdicts["unverified"], f"{tally.verdicts['unverified']} requests were unverified")
    check_fresh(tally, answered, abandoned=abandoned, hits=hits)
    require(
        least_samples * tally.fresh <= tally.samples <= SAMPLES * (answered + abandoned),
        f"{tally.samples} samples for {tally.fresh} verdicts, not {SAMPLES} each",
    )


def check_saturated(busy_cpus, cpus):
    """The client and the upstream take the rest."""
    require(busy_cpus >= 0.7 * cpus, f"scoring did not saturate {cpus} CPUs: the gateway used {busy_cpus:.2f}")

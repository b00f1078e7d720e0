"""The Prometheus metrics. Every label takes a bounded set of values."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Metric, ProcessCollector, generate_latest

from gateway.checks.contracts.observers import PrometheusObserver
from gateway.redaction import redact
from gateway.upstream.base import Upstream
from gateway.wire.failures import Failure
from gateway.wire.report import Report
from gateway.wire.types import Usage

MAX_LABEL_VALUES = 50

_MAX_MEMOISED = 4096
"""Each metric caches this many label sets, since `labels` costs more than the update that follows it."""
_SHARES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
_SECONDS = (0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600)
_PLAIN_NAME = re.compile(r"[\w.:/@ -]{0,100}")


class Labels(NamedTuple):
    """The names under which a request is counted and recorded."""

    policy: str
    model: str
    agent: str


class BoundedLabel:
    """Keeps the first values that clients bring, and calls the rest `other`."""

    def __init__(self) -> None:
        self._seen = {""}

    def __call__(self, value: str) -> str:
        if value not in self._seen:
            if len(self._seen) > MAX_LABEL_VALUES or not _PLAIN_NAME.fullmatch(value):
                return "other"
            self._seen.add(value)
        return value


class Metrics:
    def __init__(self, totals: Callable[[], Iterable[Metric]] = tuple) -> None:
        """`totals` reads the figures of all workers, which are shown in place of this one's."""
        self._totals = totals
        self._registry = CollectorRegistry()
        ProcessCollector(registry=self._registry)
        self._model, self._agent = BoundedLabel(), BoundedLabel()
        who = ("model", "agent")
        judged = ("verdict", "reason", "policy", *who)
        self._requests = self._counter("requests", "Requests that got a verdict.", *judged, "mode")
        self._shadow = self._counter("shadow_verdicts", "Verdicts that shadow mode would have given.", *judged)
        self.errors = self._counter("request_errors", "Requests that ended in an error without a verdict.", "status")
        self._score = self._histogram("score", "Scores of freshly sampled answers, open ones apart.", _SHARES, *who)
        self._contradiction = self._histogram("contradiction", "The strongest contradiction.", _SHARES, *who)
        self.samples = self._counter("samples", "Upstream calls made for samples.", "policy")
        self._tokens = self._counter("tokens", "Tokens that upstreams reported.", "kind", *who)
        self._cost = self._counter("cost_usd", "What calls cost: the client's own, and those added.", "kind", *who)
        self._unpriced = self._counter("unpriced_calls", "Calls whose price or usage is not known.", *who)
        self._strong_alone = self._counter("strong_alone_usd", "What the strong model alone would have cost.", *who)
        sent_on = ("cause", "result", "to", *who)
        self._escalations = self._counter("escalations", "Requests that were sent on to a strong model.", *sent_on)
        self._spot_checks = self._counter("spot_checks", "Passes that were put to the strong model.", "result", *who)
        self.upstream_calls = self._counter("upstream_calls", "Upstream calls, forwarded ones too.", "upstream")
        self._upstream_errors = self._counter("upstream_errors", "Failed upstream calls.", "upstream", "kind")
        self.cache_requests = self._counter("cache_requests", "Requests by cache result.", "result")
        self.stages = self._histogram("stage_seconds", "Time by stage of a request.", _SECONDS, "stage")
        self._checks = self._counter("checks", "Findings of checks.", "check", "status", "policy")
        self._loops = self._counter("loops", "Requests from an agent in a loop.", "kind", "action", *who)
        self.audit_records = self._counter("audit_records", "Audit records by what became of them.", "result")
        self.audit_records("dropped")  # The series must exist from the start, or the first drop is no increase.
        self.pauses = self._counter("sampling_pauses", "Pauses in sampling that an upstream asked for.", "upstream")
        self.deletions = self._counter("sample_deletions", "Stored samples that were not served.", "result")
        self.commitments = PrometheusObserver(self._registry)
        self.in_flight = self._gauge("requests_in_flight", "API requests being handled.")
        self.scoring_jobs = self._gauge("scoring_jobs", "Scorings running or waiting.")
        self.redis_down = self._gauge("redis_down", "1 while Redis does not answer, or refuses writes.", "livemax")
        self.api_requests = Counter("quorum_api_requests", "Requests to any API route.", registry=self._registry)

    def render(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        for family in {family.name: family for family in (*self._registry.collect(), *self._totals())}.values():
            # With several workers there are no `_created` series, so a single worker drops them too.
            family.samples = [sample for sample in family.samples if sample.name != f"{family.name}_created"]
            yield family

    def upstream_error(self, upstream: Upstream, failure: Failure) -> None:
        kind = "client_key" if failure.status in (401, 403) and not upstream.settings.holds_key else failure.kind
        self._upstream_errors(upstream.name, kind or str(failure.status)).inc()

    def loop(self, labels: Labels, kind: str, action: str) -> None:
        self._loops(kind, action, *self._who(labels)).inc()

    def spot_check(self, labels: Labels, result: str) -> None:
        self._spot_checks(result, *self._who(labels)).inc()

    def spent(self, labels: Labels, usage: Usage, cost_usd: float | None, *, is_own: bool) -> None:
        who = self._who(labels)
        if cost_usd is None:
            self._unpriced(*who).inc()
        else:
            self._cost("own" if is_own else "added", *who).inc(cost_usd)
        self._tokens("prompt", *who).inc(usage.prompt_tokens)
        self._tokens("completion", *who).inc(usage.completion_tokens)

    def request(self, labels: Labels, mode: str, report: Report, cache: str) -> None:
        who = self._who(labels)
        self._requests(report.verdict, report.reason, labels.policy, *who, mode).inc()
        if report.usage.strong_alone_usd is not None:
            self._strong_alone(*who).inc(report.usage.strong_alone_usd)
        if cache != "hit":
            self._fresh_verdict(report, labels.policy, who)

    def shadow(self, labels: Labels, report: Report) -> None:
        who = self._who(labels)
        self._shadow(report.verdict, report.reason, labels.policy, *who).inc()
        self._fresh_verdict(report, labels.policy, who)

    def _who(self, labels: Labels) -> tuple[str, str]:
        """Call it only for an answer or a loop, so that names which an upstream refused do not use up the labels."""
        return self._model(redact(labels.model)), self._agent(redact(labels.agent))

    def _fresh_verdict(self, report: Report, policy: str, who: tuple[str, str]) -> None:
        if sent := report.escalation:
            self._escalations(sent.cause, "failed" if sent.error else "answered", self._model(sent.model), *who).inc()
        for name, finding in report.checks.items():
            if name != "loop":  # Loops have a counter of their own.
                self._checks(name, finding["status"], policy).inc()
        if report.verdict != "open" and report.score is not None and report.contradiction is not None:
            self._score(*who).observe(report.score)
            self._contradiction(*who).observe(report.contradiction)

    def _counter(self, name: str, meaning: str, *labels: str) -> Callable[..., Counter]:
        return lru_cache(_MAX_MEMOISED)(Counter(f"quorum_{name}", meaning, labels, registry=self._registry).labels)

    def _gauge(self, name: str, meaning: str, over_workers: Literal["livesum", "livemax"] = "livesum") -> Gauge:
        return Gauge(f"quorum_{name}", meaning, registry=self._registry, multiprocess_mode=over_workers)

    def _histogram(self, name: str, meaning: str, buckets: tuple[float, ...], *labels: str) -> Callable[..., Histogram]:
        histogram = Histogram(f"quorum_{name}", meaning, labels, buckets=buckets, registry=self._registry)
        return lru_cache(_MAX_MEMOISED)(histogram.labels)

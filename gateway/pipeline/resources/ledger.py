"""Where upstream calls are accounted for: the request's report, the metrics, the key's budget and the backoff."""

from gateway.pipeline.exchange import Exchange
from gateway.pipeline.resources.backoff import Backoff
from gateway.pipeline.resources.quotas import Quotas
from gateway.recording.metrics import Metrics
from gateway.wire.content import estimate_tokens
from gateway.wire.failures import Failure
from gateway.wire.types import Sample


class Ledger:
    """A call's estimated prompt is charged as it starts, so calls in flight and cancelled ones count too."""

    def __init__(self, metrics: Metrics, quotas: Quotas, backoff: Backoff) -> None:
        self._metrics = metrics
        self._quotas = quotas
        self._backoff = backoff

    def started(self, exchange: Exchange) -> None:
        exchange.spent.calls += 1
        self._metrics.call_made(exchange)
        if _has_budget(exchange):
            self._quotas.charge(exchange.client, exchange.prompt_tokens)

    def finished(self, exchange: Exchange, sample: Sample) -> None:
        usage = exchange.api.usage(sample.body)
        exchange.spent.prompt_tokens += usage.prompt_tokens
        exchange.spent.completion_tokens += usage.completion_tokens
        self._metrics.tokens_spent(exchange, usage)
        if _has_budget(exchange):
            reported = usage.prompt_tokens + usage.completion_tokens
            said = [sample.answer.text, *(call.arguments for call in sample.answer.tool_calls)]
            self._quotas.charge(
                exchange.client, reported - exchange.prompt_tokens if reported else estimate_tokens(said)
            )

    def failed(self, exchange: Exchange, failure: Failure) -> Failure:
        self._metrics.upstream_error(exchange.upstream, failure)
        self._backoff.note(exchange, failure)
        return failure.redact(exchange.upstream.settings.secrets)

    def abandoned(self, exchange: Exchange, tokens: int) -> None:
        """A relayed stream ended early, so its usage never came; `tokens` estimates what was relayed."""
        self._quotas.charge(exchange.client, tokens)

    def refused(self, exchange: Exchange) -> None:
        """The upstream never took the call on, so it cost nothing."""
        if _has_budget(exchange):
            self._quotas.charge(exchange.client, -exchange.prompt_tokens)


def _has_budget(exchange: Exchange) -> bool:
    return bool(exchange.client and exchange.client.tokens_per_day)

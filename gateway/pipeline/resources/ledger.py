"""Books each upstream call: in the request's report, the metrics, the key's budget and the pauses."""

from gateway.pipeline.deliberation import Sample
from gateway.pipeline.exchange import Account, ModelRequest
from gateway.pipeline.resources.backoff import Backoff
from gateway.pipeline.resources.quotas import Quotas
from gateway.recording.metrics import Metrics
from gateway.wire.content import estimate_tokens
from gateway.wire.failures import Failure


class Ledger:
    """A call's estimated prompt is charged as it starts, so calls in flight and cancelled ones count too."""

    def __init__(self, metrics: Metrics, quotas: Quotas, backoff: Backoff) -> None:
        self._metrics = metrics
        self._quotas = quotas
        self._backoff = backoff

    def started(self, request: ModelRequest, account: Account) -> None:
        account.spent.calls += 1
        self._metrics.upstream_calls(request.route.upstream.name).inc()
        if request.origin != "judge":
            self._metrics.samples(account.policy_name).inc()
        if _has_budget(account):
            self._quotas.charge(account.client, request.prompt_tokens)

    def finished(self, request: ModelRequest, account: Account, sample: Sample) -> None:
        usage = request.route.api.usage(sample.body)
        account.spent.prompt_tokens += usage.prompt_tokens
        account.spent.completion_tokens += usage.completion_tokens
        self._metrics.tokens_spent(account.labels(request.route.model), usage)
        if _has_budget(account):
            reported = usage.prompt_tokens + usage.completion_tokens
            said = [sample.answer.text, *(call.arguments for call in sample.answer.tool_calls)]
            self._quotas.charge(account.client, reported - request.prompt_tokens if reported else estimate_tokens(said))

    def failed(self, request: ModelRequest, account: Account, failure: Failure) -> Failure:
        self._metrics.upstream_error(request.route.upstream, failure)
        self._backoff.note(request, account, failure)
        return failure.redact(request.route.upstream.settings.secrets)

    def abandoned(self, account: Account, tokens: int) -> None:
        """A relayed stream ended early, so its usage never came; `tokens` estimates what was relayed."""
        self._quotas.charge(account.client, tokens)

    def refused(self, request: ModelRequest, account: Account) -> None:
        """The upstream never took the call on, so it cost nothing."""
        if _has_budget(account):
            self._quotas.charge(account.client, -request.prompt_tokens)


def _has_budget(account: Account) -> bool:
    return bool(account.client and account.client.tokens_per_day)

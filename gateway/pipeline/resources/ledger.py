"""Books each upstream call: in the request's report, the metrics, the budgets and the pauses."""

from gateway.errors import RequestError
from gateway.pipeline.exchange import Account, ModelRequest, Route
from gateway.pipeline.resources.pauses import Pauses
from gateway.pipeline.resources.quotas import Quotas
from gateway.recording.metrics import Metrics
from gateway.upstream.prices import Prices
from gateway.wire.codec import as_text
from gateway.wire.content import estimate_tokens
from gateway.wire.failures import Failure
from gateway.wire.types import Answer, Json, Usage


class Ledger:
    """A call's estimated prompt is charged as it starts, so calls in flight and cancelled ones count too."""

    def __init__(self, metrics: Metrics, quotas: Quotas, pauses: Pauses, prices: Prices) -> None:
        self._metrics = metrics
        self._quotas = quotas
        self._pauses = pauses
        self._prices = prices

    def started(self, request: ModelRequest, account: Account) -> None:
        """Raises `RequestError` for a call that a budget in dollars could not count."""
        route = request.route
        if _counts_dollars(route, account) and self.cost_usd(route, Usage()) is None:
            raise unpriced(route.model)
        account.spent.calls += 1
        self._metrics.upstream_calls(route.upstream.name).inc()
        if request.origin != "judge":
            self._metrics.samples(account.policy_name).inc()
        self._charge_prompt(request, account, 1)

    def finished(self, request: ModelRequest, account: Account, completion: Json, answer: Answer) -> float | None:
        """Return what the call cost, or None if its price or its usage is not known."""
        route, usage = request.route, request.route.api.usage(completion)
        is_reported = bool(usage.prompt_tokens or usage.completion_tokens)
        cost_usd = self.cost_usd(route, usage, as_text(completion.get("model"))) if is_reported else None
        account.spent.add(usage, cost_usd)
        self._metrics.spent(account.labels(route.model), usage, cost_usd, is_own=request.origin == "own")
        if is_reported:
            self._charge_prompt(request, account, -1)
            self._charge(route, account, usage, cost_usd)
        else:
            self.abandoned(route, account, estimate_tokens([answer.text, *(it.arguments for it in answer.tool_calls)]))
        return cost_usd

    def failed(self, request: ModelRequest, account: Account, failure: Failure) -> Failure:
        self._metrics.upstream_error(request.route.upstream, failure)
        self._pauses.note(request, account, failure)
        return failure.redact(request.route.upstream.settings.secrets)

    def abandoned(self, route: Route, account: Account, tokens: int) -> None:
        """A call's usage never came, as when a relayed stream ends early. `tokens` estimates what it wrote."""
        self._charge(route, account, Usage(completion_tokens=tokens))

    def refused(self, request: ModelRequest, account: Account) -> None:
        """The upstream never took the call on, so it cost nothing."""
        self._charge_prompt(request, account, -1)

    def cost_usd(self, route: Route, usage: Usage, answered_as: str = "") -> float | None:
        return self._prices.cost_usd(route.upstream.settings, route.model, usage, answered_as)

    def _charge_prompt(self, request: ModelRequest, account: Account, sign: int) -> None:
        if _counts_dollars(request.route, account) or (account.client and account.client.tokens_per_day):
            self._charge(request.route, account, Usage(prompt_tokens=request.prompt_tokens), sign=sign)

    def _charge(self, route: Route, account: Account, usage: Usage, usd: float | None = None, sign: int = 1) -> None:
        if usd is None:
            usd = (self.cost_usd(route, usage) if _counts_dollars(route, account) else None) or 0
        self._quotas.charge(account.client, sign * (usage.prompt_tokens + usage.completion_tokens), sign * usd)
        if route.is_strong and account.caps_escalation:
            self._quotas.charge_escalation(account.policy_name, sign * usd)


def unpriced(model: str) -> RequestError:
    message = f"A budget in dollars cannot count the model {model[:100]!r}, which has no price. Add it to `prices`."
    return RequestError(403, "model_not_priced", message, param="model")


def _counts_dollars(route: Route, account: Account) -> bool:
    return bool(account.client and account.client.usd_per_day) or (route.is_strong and account.caps_escalation)

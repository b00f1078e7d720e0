"""Works out what a request's verification cost, against the client's own call and against the strong model alone."""

import contextlib

from gateway.checks.base import NotRun
from gateway.pipeline.deliberation import Deliberation
from gateway.pipeline.exchange import Exchange
from gateway.pipeline.shared import Shared


async def compare_costs(deliberation: Deliberation, exchange: Exchange, shared: Shared) -> Deliberation:
    """Where the client's own sample failed or was cancelled, a probe stands in for it."""
    spent, strong, first = exchange.account.spent, exchange.policy.escalate_to, deliberation.samples[0]
    if exchange.policy.sampling == "shadow" and not exchange.sent_once:
        spent.added_cost_usd = spent.cost_usd  # The client's own call was booked with the request that it answered.
        return deliberation
    if spent.cost_usd is not None and first.cost_usd is not None:
        spent.added_cost_usd = round(spent.cost_usd - first.cost_usd, 10)
    if answered := [sample for sample in deliberation.samples if sample.origin == "escalation"]:
        spent.strong_alone_usd = answered[0].cost_usd
    elif strong and (usage := exchange.api.usage(first.body)).prompt_tokens:
        with contextlib.suppress(NotRun):  # No upstream serves the strong model, so it has no price.
            route = shared.side_calls.route_to(strong, exchange.request.route)
            spent.strong_alone_usd = shared.calls.ledger.cost_usd(route, usage)
    return deliberation

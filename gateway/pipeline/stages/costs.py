"""Works out what a request's verification cost, against the client's own call and against the strong model alone."""

import contextlib

from gateway.checks.base import NotRun
from gateway.pipeline.deliberation import Deliberation
from gateway.pipeline.exchange import Exchange
from gateway.pipeline.shared import Shared
from gateway.wire.codec import as_text


async def compare_costs(deliberation: Deliberation, exchange: Exchange, shared: Shared) -> Deliberation:
    """Where the client's own sample failed or was cancelled, a probe stands in for it."""
    spent, strong, first = exchange.account.spent, exchange.policy.escalate_to, deliberation.samples[0]
    ledger, route, usage = shared.calls.ledger, exchange.request.route, exchange.api.usage(first.body)
    # The probing in mode `shadow` has a record of its own. The client's call and the estimate are in the request's.
    is_afterwards = exchange.policy.sampling == "shadow" and not exchange.sent_once
    if is_afterwards:
        spent.added_cost_usd = spent.cost_usd
    elif spent.cost_usd is not None:
        # The sample is priced by its own tokens, since it may be one of several choices that a single call paid for.
        own_usd = ledger.cost_usd(route, usage, as_text(first.body.get("model")))
        spent.added_cost_usd = None if own_usd is None else round(spent.cost_usd - own_usd, 10)
    if answered := [sample for sample in deliberation.samples if sample.origin == "escalation"]:
        spent.strong_alone_usd = answered[0].cost_usd
    elif strong and usage.prompt_tokens and not is_afterwards:
        with contextlib.suppress(NotRun):  # No upstream serves the strong model, so it has no price.
            spent.strong_alone_usd = ledger.cost_usd(shared.side_calls.route_to(strong, route), usage)
    return deliberation

"""The step that leaves nothing stored at the provider but the sample that the client got."""

from functools import partial

from gateway.pipeline.exchange import Exchange
from gateway.pipeline.outcome import Finished, Handler, Outcome
from gateway.pipeline.shared import Shared


async def delete_unserved(exchange: Exchange, *, shared: Shared, proceed: Handler) -> Outcome:
    exchange.cleanup.callback(partial(shared.deletions.start, exchange.account.stored.values()))
    outcome = await proceed(exchange)
    if isinstance(outcome, Finished):
        exchange.account.hand_over(outcome.completion)
    return outcome

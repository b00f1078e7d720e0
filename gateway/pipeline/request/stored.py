"""The step that leaves nothing stored at the provider but the sample that the client got."""

from gateway.pipeline.exchange import Exchange
from gateway.pipeline.outcome import Finished, Handler, Outcome
from gateway.pipeline.shared import Shared


async def delete_unserved(exchange: Exchange, *, shared: Shared, proceed: Handler) -> Outcome:
    exchange.cleanup.callback(shared.deletions.start, exchange.account)
    outcome = await proceed(exchange)
    if isinstance(outcome, Finished):
        exchange.account.hand_over(outcome.completion)
    return outcome

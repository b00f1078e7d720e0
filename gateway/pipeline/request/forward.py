"""The steps that decide to forward a request once, with no probes. The stages then read `exchange.sent_once`."""

import hashlib
import math
from dataclasses import replace
from functools import partial

from gateway.pipeline.deliberation import SentOnce
from gateway.pipeline.exchange import Exchange
from gateway.pipeline.outcome import Finished, Handler, Outcome, when_finished
from gateway.pipeline.request.finish import without_a_sample
from gateway.pipeline.shared import Shared
from gateway.tasks import off_loop_if_large
from gateway.wire.codec import as_text
from gateway.wire.content import estimate_tokens

STORED_FOR_S = 30 * 86_400
"""How long a provider keeps a response, and so how long a later turn may refer to it."""


async def send_once_if_needed(exchange: Exchange, *, shared: Shared, proceed: Handler) -> Outcome:
    policy, why = exchange.policy, None
    if not policy.is_enforced:
        why = SentOnce("not_sampled")
    elif cause := await why_once(exchange, shared):
        why = SentOnce("not_sampled", cause)
    elif policy.max_samples == 1 and not policy.checks:
        why = SentOnce("too_few_samples")

    async def remember_tools(finished: Finished) -> None:
        """Tools that an input item adds stay in the provider's history, where the next turn does not show them."""
        api, asked, served = exchange.api, exchange.asked, finished.deliberation and finished.deliberation.choice
        if served and (
            (
                api.continues(asked) and served.sample.answer.is_one_off and not why
            )  # The provider ran a tool unannounced.
            or (why and (api.leaves_provider_tools(asked) or await _inherits_tools(exchange, shared)))
        ):
            await shared.cache.set(_tools_key(as_text(served.sample.body.get("id"))), b"1", STORED_FOR_S)

    return await when_finished(await (_send_once(exchange, why, proceed) if why else proceed(exchange)), remember_tools)


async def send_once_while_paused(exchange: Exchange, *, shared: Shared, proceed: Handler) -> Outcome:
    """An upstream that asked for a pause gets only what it would get without the gateway."""
    if exchange.sent_once or not (wait_s := shared.pauses.wait_s(exchange.request, exchange.account)):
        return await proceed(exchange)
    outcome = await _send_once(exchange, SentOnce("overloaded", "the upstream asked for a pause"), proceed)
    if exchange.policy.withholds_unverified:
        return replace(outcome, headers=[("retry-after", str(math.ceil(wait_s)))])
    return outcome


async def why_once(exchange: Exchange, shared: Shared) -> str | None:
    request, limit = exchange.request, exchange.policy.max_prompt_tokens
    # The estimate is never above the body's size in bytes, apart from media, so small requests skip it.
    if limit and len(request.raw) > limit:
        estimate = partial(estimate_tokens, stop_above=limit)
        if await off_loop_if_large(len(request.raw), estimate, request.body) > limit:
            return f"its prompt is longer than max_prompt_tokens ({limit:,})"
    if await _inherits_tools(exchange, shared):
        return "an earlier turn added a tool that the provider may run"
    return exchange.api.why_once(request.body)


async def _send_once(exchange: Exchange, why: SentOnce, proceed: Handler) -> Outcome:
    exchange = replace(exchange, sent_once=why)
    # An answer that would be withheld is not asked for: the call may have side effects, and it costs.
    # A background job's answer is fetched later, by a route on which nothing can be withheld.
    if exchange.policy.withholds_unverified or (exchange.asked.get("background") and exchange.may_call_guarded_tool):
        return without_a_sample(exchange)
    return await proceed(exchange)


async def _inherits_tools(exchange: Exchange, shared: Shared) -> bool:
    earlier = exchange.api.continues(exchange.asked)
    return bool(earlier and await shared.cache.get(_tools_key(earlier)))


def _tools_key(completion_id: str) -> str:
    return "tools:" + hashlib.sha256(completion_id.encode(errors="replace")).hexdigest()

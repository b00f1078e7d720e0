"""Turns a decision into what the client gets: a sample, a refusal in the API's own format, or nothing."""

from dataclasses import replace

from gateway.pipeline.exchange import Exchange
from gateway.pipeline.outcome import Finished
from gateway.pipeline.stages.decide import Decision, decide
from gateway.wire.headers import about_the_account


def finish(exchange: Exchange, decision: Decision) -> Finished:
    deliberation, policy = decision.deliberation, exchange.policy
    # The spend is copied, so that a straggler cannot make the record differ from what the client was told.
    report = replace(decision.report, id=exchange.id, usage=replace(exchange.account.spent))
    sample = deliberation.choice.served if deliberation.choice else None
    if sample and not decision.is_withheld:
        return Finished(report, sample.body, sample.headers, sample.raw, deliberation=deliberation)
    refusal = None
    if report.verdict == "block" and policy.on_block == "refusal":
        # A refusal repeats a sample's model and tools. Where no call was made, the request has the same fields.
        unasked = {"tools": [], "tool_choice": "auto", "parallel_tool_calls": True, **exchange.asked}
        like = sample.body if sample else {**unasked, "model": exchange.request.route.model}
        refusal = exchange.api.refusal(exchange.asked, like, policy.refusal_message, exchange.id)
    return Finished(report, refusal, about_the_account(sample.headers) if sample else [], deliberation=deliberation)


def without_a_sample(exchange: Exchange) -> Finished:
    return finish(exchange, decide(exchange.deliberation()))

"""A request's whole way: it is parsed, meets the steps and then the stages, gets its verdict, and is recorded."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from gateway.pipeline.exchange import Exchange
from gateway.pipeline.outcome import Finished, Handler
from gateway.pipeline.request import cache, finish, forward, loops, parsing, record, relay, shadow, stored, strong_model
from gateway.pipeline.shared import Shared, Stage, Step
from gateway.pipeline.stages import checks, claims, costs, escalation, other_models, sample
from gateway.pipeline.stages.decide import decide
from gateway.pipeline.stages.together import together
from gateway.tasks import off_loop_if_large

R = TypeVar("R")


async def handle(incoming: parsing.Incoming, shared: Shared, respond: Callable[[Exchange, Handler], Awaitable[R]]) -> R:
    """`respond` is the server's part: it runs the handler that it is given, and writes the outcome to the client."""
    exchange = await parsing.parse(incoming, shared.upstreams)
    handler: Handler = partial(verify, shared=shared)
    for step in reversed(STEPS):
        handler = partial(step, shared=shared, proceed=handler)
    async with exchange.cleanup:
        return await respond(exchange, handler)


async def verify(exchange: Exchange, shared: Shared) -> Finished:
    # This reads the whole conversation, which takes tens of milliseconds at a million tokens.
    deliberation = await off_loop_if_large(len(exchange.request.raw), Exchange.deliberation, exchange)
    for stage in STAGES:
        deliberation = await stage(deliberation, exchange, shared)
    exchange.trail.deliberation = deliberation
    return finish.finish(exchange, decide(deliberation))


# A request goes down this list until a step answers it, or `verify` runs the stages and decides. The outcome then
# comes back up, so the steps that act on it, such as the record, stand first.
STEPS: list[Step] = [
    stored.delete_unserved,  # At the very end, deletes the samples that the provider stored and nobody got.
    record.record,  # Counts the verdict and writes the audit record.
    strong_model.spot_check,  # Puts a share of the passes to the strong model, after the answer has left.
    strong_model.follow_conversation,  # Keeps a conversation with the provider whose ids or signatures it holds.
    loops.watch_loops,  # May change a looping agent's history, or stop it.
    partial(shadow.probe_afterwards, verify=verify),  # In mode `shadow`, verifies a share after the answer has left.
    forward.send_once_if_needed,  # Has a request that must not be sampled sent once, or refuses it.
    cache.use_cache,  # Answers from the cache, or joins an equal request in flight.
    forward.send_once_while_paused,  # Does the same while the upstream has asked for a pause.
    relay.relay_stream,  # Passes the client's own stream on as it arrives, if it is live or sent once.
]

CHECKS: list[Stage] = [
    checks.check_samples,  # Runs the sources check and the contract, and chooses a sample that passes them.
    other_models.compare,  # Sets the other models' answers beside the chosen one.
    claims.check_claims,  # Has the judge rule on the chosen answer's claims, and perhaps correct it.
]
STAGES: list[Stage] = [
    # Draws and scores samples, and chooses one.
    together(sample.draw_samples, other_models.ask, when=other_models.are_always_asked),
    escalation.on_disagreement,  # If they differ or decline, asks the strong model and chooses its answer.
    other_models.let_them_vote,  # Under `serve: any`, chooses again among all models' samples.
    *CHECKS,
    partial(escalation.on_failed_check, checks=CHECKS),  # If a check failed, asks it now and checks its answer.
    costs.compare_costs,  # Says what all this added to the price of one call.
]

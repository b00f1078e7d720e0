"""A request's whole way: it is parsed, meets the steps and then the stages, gets its verdict, and is recorded."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from gateway.pipeline.exchange import Exchange
from gateway.pipeline.outcome import Finished, Handler
from gateway.pipeline.request import cache, finish, forward, loops, parsing, record, relay, shadow, stored
from gateway.pipeline.shared import Shared, Stage, Step
from gateway.pipeline.stages import checks, claims, other_models, sample
from gateway.pipeline.stages.decide import decide
from gateway.pipeline.stages.together import together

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
    deliberation = exchange.deliberation()
    for stage in STAGES:
        deliberation = await stage(deliberation, exchange, shared)
    return finish.finish(exchange, decide(deliberation))


# A request goes down this list until a step answers it or it reaches `verify`. The outcome comes back up.
STEPS: list[Step] = [
    stored.delete_unserved,  # At the very end, deletes the samples that the provider stored and nobody got.
    record.record,  # Counts the verdict and writes the audit record.
    loops.watch_loops,  # May change a looping agent's history, or stop it.
    partial(shadow.probe_afterwards, verify=verify),  # In mode `shadow`, verifies a share after the answer has left.
    forward.send_once_if_needed,  # Marks a request that must not be sampled, or refuses it.
    cache.use_cache,  # Answers from the cache, or joins an equal request in flight.
    forward.send_once_while_paused,  # Marks or refuses it while the upstream has asked for a pause.
    relay.relay_stream,  # Passes the client's own stream on as it arrives, if it is live or sent once.
]

STAGES: list[Stage] = [
    together(sample.draw_samples, other_models.ask_always),  # Draws and scores samples, and chooses one.
    other_models.ask_in_doubt,  # Asks the second models if the samples differ.
    other_models.let_them_vote,  # Under `serve: any`, chooses again among all models' samples.
    checks.check_samples,  # Runs the sources check and the contract, and chooses a sample that passes them.
    other_models.compare,  # Sets the other models' answers beside the chosen one.
    claims.check_claims,  # Has the judge rule on the chosen answer's claims, and perhaps correct it.
]

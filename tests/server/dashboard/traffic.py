"""Requests that leave records for the dashboard."""

import asyncio
import json

from gateway.cli import main
from tests.support.agents import OPENING, repeated
from tests.support.gateway import options
from tests.support.records import entry
from tests.support.upstream import tool_turn

VIEWS = ["overview", "requests", "review", "runs", "contracts", "evals", "advice", "playground", "playground?tab=check"]
HOUR_S = 3600


def contract(name="refund_limit", terms="At most 100."):
    verifier = {"cel": "tool_calls.all(call, call.arguments.amount <= 100)"}
    commitment = {"name": name, "terms": terms, "tools": ["refund"], "verifier": verifier}
    return {"contract": {"commitments": [commitment]}}


async def call_tools(gateway, upstream):
    """One call that keeps the contract, one that breaks it, and one that it does not read."""
    for name, amount in [("refund", 40), ("refund", 400), ("track", 1)]:
        upstream.script(tool_turn((name, {"amount": amount})))
        await gateway.ask(f"Please {name} {amount}.")


async def loop(gateway, upstream, *, agent="coder", tool="run", opening=OPENING):
    """A run of four turns, the last of them in a loop."""
    upstream.script(tool_turn((tool, {"command": tool})))
    history = repeated(4)
    for steps in range(1, 5):
        await gateway.ask(messages=[*opening, *history[: 2 * steps]], headers=options(agent=agent))


def hours(*scores, **columns):
    """Thirty records for each of the last hours, the oldest hour first."""
    return [
        entry((len(scores) - hour) * HOUR_S, score=score, **columns)
        for hour, score in enumerate(scores)
        for _ in range(30)
    ]


async def run_eval(folder, upstream, prompt="Capital?"):
    spec = '[eval]\ndescription = "d"\ntype = "consistency"\ntargets.agents = ["bot"]\niterations = 2\n'
    (folder / "capitals.toml").write_text(f"{spec}[[eval.cases]]\nprompt = {json.dumps(prompt)}\n")
    (folder / "quorum.yaml").write_text("targets: {agents: {bot: {model: m}}}")
    flags = ["--config", str(folder / "quorum.yaml"), "--upstream", upstream.url]
    return await asyncio.to_thread(main, ["eval", str(folder / "capitals.toml"), *flags])

"""What verifying long prompts costs, in money and time, through the real proxy. See docs/performance.md."""

import argparse
import asyncio
import contextlib
import json
import math
import os
import random
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from unittest import mock

import aiohttp
from aiohttp import web

from benchmarks.long_prompts.provider import Provider
from benchmarks.long_prompts.turns import Turn, cold_question, dissent, turns_of
from gateway.models.interfaces import Models
from gateway.pipeline.resources.local_models import open_models
from gateway.server.app import run_server
from gateway.settings.loading import load_settings
from gateway.settings.schema import Settings

_AGENTS = {"agents-airline": (3_000, 1.6), "agents-coding": (15_000, 2.0)}
"""The tokens of padding, and the target."""
_QUESTION_TARGET = 1.25


@dataclass
class Result:
    cost: float = 0
    wait_s: float = 0
    calls: int = 0
    reasons: Counter[str] = field(default_factory=Counter)
    unverified: int = 0
    unprobed: Counter[str] = field(default_factory=Counter)
    """The tools, and in a shell the programs, that were served with no probe."""


async def measure(runs: list[list[Turn]], models: Models, way: str, dissent_rate: float) -> Result:
    """Each run starts with an empty prompt cache. In a `dissent_rate` share of turns, the first probe differs."""
    provider, result, dice = Provider(), Result(), random.Random(0)
    app = web.Application(client_max_size=2**26)
    app.router.add_post("/v1/messages", provider.handle)
    async with contextlib.AsyncExitStack() as stack:
        await (runner := web.AppRunner(app, access_log=None)).setup()
        stack.push_async_callback(runner.cleanup)
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        if way == "parallel":  # No setting does this, since nobody should want it.
            stack.enter_context(mock.patch("gateway.pipeline.exchange._LONG_PROMPT_TOKENS", math.inf))
        settings = Settings(
            port=0,
            upstreams=[{"url": f"http://127.0.0.1:{runner.addresses[0][1]}/v1"}],
            audit={"url": f"sqlite:///{stack.enter_context(tempfile.TemporaryDirectory())}/audit.db"},
            policies={"default": {"mode": "off"} if way == "unverified" else {}},
        )
        gateway = await stack.enter_async_context(run_server(settings, models))
        client = await stack.enter_async_context(aiohttp.ClientSession(gateway.url))
        for run in runs:
            provider.forget()
            for request, reply in run:
                provider.calls = 0
                provider.replies = [reply, dissent(reply), reply] if dice.random() < dissent_rate else [reply]
                async with client.post("/v1/messages", json={"model": "m", "max_tokens": 8000, **request}) as sent:
                    report = (await sent.json())["reliability"]
                result.calls += provider.calls
                result.reasons[report["reason"]] += 1
                result.unverified += report["verdict"] == "unverified"
                if provider.calls == 1:
                    result.unprobed.update(map(_instrument, [it for it in reply if "input" in it] or [{}]))
    result.cost, result.wait_s = provider.cost, provider.clock_s
    return result


def _instrument(call: dict) -> str:
    return call["input"].get("command", call["name"]).split()[0] if call else "(an answer)"


async def report(name: str, runs: list[list[Turn]], models: Models, target: float, rates: list[float]) -> None:
    turns, base = sum(map(len, runs)), await measure(runs, models, "unverified", 0)
    print(f"\n{name}: {len(runs)} runs, {turns} turns, {base.wait_s / turns:.1f} s a turn unverified; target {target}x")
    for rate in rates:
        for way in ("parallel", "own first"):
            found = await measure(runs, models, way, rate)
            print(
                f"  {way:10} dissent {rate:4.0%}: {found.cost / base.cost:.2f}x the cost, "
                f"{(found.wait_s - base.wait_s) / turns:+.1f} s and {found.calls / turns:.2f} calls a turn, "
                f"{found.unverified} unverified, {dict(found.reasons)}",
                flush=True,
            )
    print(f"  With no probe: {dict(found.unprobed) or 'nothing'}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds agents-airline.jsonl and agents-coding.jsonl")
    parser.add_argument("--runs", type=int, default=6, help="how many runs of each set, spread evenly")
    parser.add_argument("--dissent", type=float, nargs="+", default=[0, 0.2, 1], help="shares of turns with a rival")
    given = parser.parse_args()
    models = open_models(load_settings(None, os.environ, {}))
    asyncio.run(report("A cold question", [[cold_question(100_000)]], models, _QUESTION_TARGET, [0, 1]))
    for name, (pad_tokens, target) in _AGENTS.items():
        lines = (given.folder / f"{name}.jsonl").read_bytes().splitlines()
        chosen = lines[:: max(1, len(lines) // given.runs)][: given.runs]
        runs = [list(turns_of(json.loads(line), pad_tokens)) for line in chosen]
        asyncio.run(report(name, runs, models, target, given.dissent))


if __name__ == "__main__":
    main()

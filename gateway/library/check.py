"""Checks one text against its sources, or has a judge rule on its claims, with no server."""

import asyncio
import contextlib
from typing import Literal, TypedDict, Unpack

from gateway.checks.sources import GivenContext
from gateway.library.runtime import ConfigFile, in_thread, open_judge, read_settings, run_sync, shared_models
from gateway.pipeline.standalone.check import CheckResult, check_text, read_check_request
from gateway.settings.loading import suggest
from gateway.settings.schema import Settings
from gateway.wire.report import Spend
from gateway.wire.types import Json


class CheckOptions(TypedDict, total=False):
    context: GivenContext | None
    prompt: str | None
    model: str | None
    depth: int
    confidence_threshold: float
    vss_threshold: float
    strategy: Literal["quick", "standard", "thorough"]
    max_claims: int
    enable_correction: bool


def check(
    text: str, *, config: ConfigFile = None, upstream: str | None = None, **options: Unpack[CheckOptions]
) -> CheckResult:
    """Check a text against a `context` with the local models, or have a `model` judge its claims, or both."""
    return run_sync(acheck(text, config=config, upstream=upstream, **options))


async def acheck(
    text: str, *, config: ConfigFile = None, upstream: str | None = None, **options: Unpack[CheckOptions]
) -> CheckResult:
    """Do what `check` does, without blocking the event loop."""
    for name in options.keys() - CheckOptions.__annotations__.keys():
        raise TypeError(f"`{name}` is no option of a check{suggest(name, CheckOptions.__annotations__)}")
    return await check_with(await asyncio.to_thread(read_settings, config, upstream), {"text": text, **options})


async def check_with(settings: Settings, given: Json) -> CheckResult:
    request, spent = read_check_request(given, settings), Spend()
    local = None if request.context is None else (await asyncio.to_thread(shared_models, settings), in_thread)
    async with open_judge(settings, request.model, spent) if request.model else contextlib.nullcontext() as judge:
        return await check_text(request, local, judge, spent)

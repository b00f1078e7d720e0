"""What the library's parts share: settings, models that load once, a judge, and a way to wait from plain code."""

import asyncio
import contextlib
import contextvars
import os
import threading
from collections.abc import AsyncIterator, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from cachetools import LRUCache, cached

from gateway.checks.base import NotRun
from gateway.checks.llm_judge import LlmJudge
from gateway.errors import TooLongError
from gateway.models.interfaces import Models
from gateway.pipeline.exchange import Account
from gateway.pipeline.resources.ledger import Ledger
from gateway.pipeline.resources.local_models import open_models
from gateway.pipeline.resources.pauses import Pauses
from gateway.pipeline.resources.quotas import Quotas
from gateway.pipeline.sampling.calls import ModelCalls
from gateway.pipeline.sampling.side_calls import SideCalls
from gateway.recording.metrics import Metrics
from gateway.settings.loading import load_settings
from gateway.settings.schema import Settings
from gateway.store.counters import Counters
from gateway.upstream.prices import Prices
from gateway.upstream.routing import Upstreams
from gateway.wire.report import Spend
from gateway.wire.types import Headers

T = TypeVar("T")

ConfigFile = str | os.PathLike[str] | None

_LOOP_THREAD = "quorum-loop"
_loading = threading.Lock()


def read_settings(config: ConfigFile, upstream: str | None) -> Settings:
    return load_settings(None if config is None else Path(config), os.environ, {"upstream": upstream})


def shared_models(settings: Settings) -> Models:
    with _loading:
        return _open_once(settings)


@cached(LRUCache(2), key=lambda settings: settings.models)
def _open_once(settings: Settings) -> Models:
    return open_models(settings)


async def in_thread(job: Callable[[], T]) -> T:
    try:
        return await asyncio.to_thread(job)
    except TooLongError as error:
        raise NotRun(str(error)) from error


def run_sync(work: Coroutine[Any, Any, T]) -> T:
    """Wait for a coroutine from plain code, even where an event loop is already running, as in a notebook.

    Every call uses one loop, because an agent's async client stays bound to the loop that it first ran on.
    """
    if threading.current_thread().name.startswith(_LOOP_THREAD):  # Waiting on that loop from within it would never end.
        with ThreadPoolExecutor(1, _LOOP_THREAD) as thread:
            return thread.submit(contextvars.copy_context().run, asyncio.run, work).result()
    future = asyncio.run_coroutine_threadsafe(work, _loop_of(os.getpid()))
    try:
        return future.result()
    finally:
        future.cancel()  # This stops the work if Ctrl-C ended the wait.


@cached({}, lock=threading.Lock())
def _loop_of(process: int) -> asyncio.AbstractEventLoop:
    """Each process starts a loop of its own, since a forked one has none of its parent's threads."""
    loop = asyncio.new_event_loop()

    def run() -> None:
        while True:
            # When a task raises one of these, asyncio stops the loop, which every later call still needs.
            with contextlib.suppress(SystemExit, KeyboardInterrupt):
                loop.run_forever()

    threading.Thread(target=run, name=_LOOP_THREAD, daemon=True).start()
    return loop


def client_credentials() -> Headers:
    """Outside the server there is no client to send a key, so `OPENAI_API_KEY` takes its place."""
    key = os.environ.get("OPENAI_API_KEY", "").strip()
    return [("authorization", f"Bearer {key}")] if key else []


@contextlib.asynccontextmanager
async def open_judge(settings: Settings, model: str | None, spent: Spend) -> AsyncIterator[LlmJudge]:
    """Raises `NotRun` if neither `model` nor the settings name a judge."""
    if not (model := model or settings.judge.model):
        raise NotRun("There is no judge: give a `model`, or set `judge.model`.")
    headers = client_credentials()
    deadline = asyncio.get_running_loop().time() + settings.policies["default"].checks.timeout_s
    async with contextlib.aclosing(Upstreams(settings.upstreams)) as upstreams:
        metrics, prices = Metrics(), await asyncio.to_thread(Prices, settings.prices)
        calls = ModelCalls(
            Ledger(metrics, Quotas(Counters(None)), Pauses(metrics), prices), settings.limits.max_reply_bytes
        )
        account = Account("default", spent=spent)
        yield SideCalls(calls, upstreams, settings.judge).named_judge(model, headers, account, deadline)

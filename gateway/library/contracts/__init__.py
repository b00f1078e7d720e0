"""Declares the commitments that an agent in this process must keep."""

import asyncio
import contextlib
import functools
import inspect
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from typing import Any, Self, overload

from gateway.checks.contracts.commitments import Commitment, Result
from gateway.checks.contracts.drafting import draft_commitments
from gateway.checks.contracts.observers import Observer
from gateway.checks.llm_judge import LlmJudge
from gateway.errors import ConfigError
from gateway.library.contracts.execution import Execution
from gateway.library.contracts.tools import Tool, recorded
from gateway.library.runtime import ConfigFile, open_judge, read_settings, run_sync
from gateway.wire.report import Spend


class Contract:
    """A set of commitments. `model`, `upstream` and `config` choose the judge, as they do for `check`."""

    def __init__(
        self,
        commitments: Iterable[Commitment] = (),
        *,
        name: str = "contract",
        on_violation: Callable[[Result], object] | None = None,
        observers: Iterable[Observer] = (),
        model: str | None = None,
        upstream: str | None = None,
        config: ConfigFile = None,
    ) -> None:
        self.name = name
        self.commitments = list(commitments)
        self.on_violation = on_violation
        self.observers = list(observers)
        self._model, self._upstream, self._config = model, upstream, config
        if len({commitment.name for commitment in self.commitments}) < len(self.commitments):
            raise ConfigError("each commitment needs a name of its own")
        if inspect.iscoroutinefunction(on_violation):
            raise ConfigError("on_violation cannot be async")

    @classmethod
    def draft(cls, task: str, *, tools: Sequence[str] = (), **arguments: Any) -> Self:
        """Have the judge write commitments for a task. They have no verifiers, so read them before relying on them."""
        return run_sync(cls.adraft(task, tools=tools, **arguments))

    @classmethod
    async def adraft(cls, task: str, *, tools: Sequence[str] = (), **arguments: Any) -> Self:
        contract = cls(**arguments)
        async with contract._open_judge() as judge:
            contract.commitments = await draft_commitments(judge, task, tools)
        return contract

    def execution(self) -> Execution:
        """Return an execution, which records this contract's tools in its `with` block and the tasks started there."""
        return Execution(self)

    @overload
    def sensor(self, tool: Tool) -> Tool: ...
    @overload
    def sensor(self) -> Callable[[Tool], Tool]: ...
    def sensor(self, tool: Tool | None = None) -> Tool | Callable[[Tool], Tool]:
        """Record the calls of a tool that only reads."""
        decorate = functools.partial(recorded, contract=self, kind="sensor", block=False)
        return decorate if tool is None else decorate(tool)

    @overload
    def actuator(self, tool: Tool) -> Tool: ...
    @overload
    def actuator(self, *, block: bool = False) -> Callable[[Tool], Tool]: ...
    def actuator(self, tool: Tool | None = None, *, block: bool = False) -> Tool | Callable[[Tool], Tool]:
        """Record the calls of a tool that acts. With `block`, each call is checked first, and may be stopped."""
        decorate = functools.partial(recorded, contract=self, kind="actuator", block=block)
        return decorate if tool is None else decorate(tool)

    @contextlib.asynccontextmanager
    async def _open_judge(self) -> AsyncIterator[LlmJudge]:
        settings = await asyncio.to_thread(read_settings, self._config, self._upstream)
        async with open_judge(settings, self._model, Spend()) as judge:
            yield judge

"""Contracts for an agent that runs in this process."""

import asyncio
import contextlib
import functools
import inspect
import random
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextvars import ContextVar, Token
from types import MappingProxyType
from typing import Any, Self, TypeVar, cast, overload
from weakref import WeakKeyDictionary

from gateway.checks.base import NotRun
from gateway.checks.contracts.commitments import Commitment, Result, Results, Verification
from gateway.checks.contracts.drafting import draft_commitments
from gateway.checks.contracts.execution import Record, ToolUse, matches_tool, snapshot
from gateway.checks.contracts.observers import Observer, notify
from gateway.errors import ConfigError, QuorumError
from gateway.library.runtime import ConfigFile, open_judge, read_settings, run_sync
from gateway.wire.types import Json, Usage

Tool = TypeVar("Tool", bound=Callable[..., Any])

_open: ContextVar[Mapping["Contract", "Execution"]] = ContextVar("executions", default=MappingProxyType({}))


class ContractViolation(QuorumError):
    """An actuator was stopped before it acted."""

    def __init__(self, tool: str, results: Results) -> None:
        causes = (f"{it.commitment}: {it.status}" + (f" ({it.reason})" if it.reason else "") for it in results.faults)
        super().__init__(f"`{tool}` was stopped by {'; '.join(causes)}")
        self.results = results


class Contract:
    """`model`, `upstream` and `config` choose the judge, as for `check`."""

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
        """Have the judge write commitments for a task. They are terms only, so read them before you rely on them."""
        return run_sync(cls.adraft(task, tools=tools, **arguments))

    @classmethod
    async def adraft(cls, task: str, *, tools: Sequence[str] = (), **arguments: Any) -> Self:
        contract = cls(**arguments)
        async with await contract._judge() as judge:
            contract.commitments = await draft_commitments(judge, task, tools)
        return contract

    def execution(self) -> "Execution":
        """Within its `with` block, and the tasks started there, it records this contract's tools."""
        return Execution(self)

    @overload
    def sensor(self, tool: Tool) -> Tool: ...
    @overload
    def sensor(self) -> Callable[[Tool], Tool]: ...
    def sensor(self, tool: Tool | None = None) -> Tool | Callable[[Tool], Tool]:
        """Record the calls of a tool that only reads."""
        decorate = functools.partial(self._recorded, kind="sensor", block=False)
        return decorate if tool is None else decorate(tool)

    @overload
    def actuator(self, tool: Tool) -> Tool: ...
    @overload
    def actuator(self, *, block: bool = False) -> Callable[[Tool], Tool]: ...
    def actuator(self, tool: Tool | None = None, *, block: bool = False) -> Tool | Callable[[Tool], Tool]:
        """Record the calls of a tool that acts. With `block`, a call is verified first, and may be stopped."""
        decorate = functools.partial(self._recorded, kind="actuator", block=block)
        return decorate if tool is None else decorate(tool)

    def _recorded(self, tool: Tool, kind: str, *, block: bool) -> Tool:
        signature, name = inspect.signature(tool), _name_of(tool)

        def begin(args: tuple[Any, ...], kwargs: Json) -> tuple[Execution, ToolUse]:
            # Outside an execution a call is still held to the contract, by itself.
            execution = _open.get().get(self) or Execution(self)
            return execution, ToolUse(name, snapshot(_named(signature, args, kwargs)), kind=kind)

        @functools.wraps(tool)
        def call(*args: Any, **kwargs: Any) -> Any:
            execution, use = begin(args, kwargs)
            if block:
                with execution._thread_turn, execution._proposing(use):
                    _stop_unless_ok(use, execution._verify(use))
            else:
                execution.tool_calls.append(use)
            with use.running():
                return use.finished(tool(*args, **kwargs))

        @functools.wraps(tool)
        async def acall(*args: Any, **kwargs: Any) -> Any:
            execution, use = begin(args, kwargs)
            if block:
                async with execution._task_turns.setdefault(asyncio.get_running_loop(), asyncio.Lock()):
                    with execution._proposing(use):
                        _stop_unless_ok(use, await execution._averify(use))
            else:
                execution.tool_calls.append(use)
            with use.running():
                return use.finished(await tool(*args, **kwargs))

        is_async = any(map(inspect.iscoroutinefunction, (tool, type(tool).__call__)))
        return cast(Tool, acall if is_async else call)

    async def _judge(self) -> contextlib.AbstractAsyncContextManager[Any]:
        return open_judge(await asyncio.to_thread(read_settings, self._config, self._upstream), self._model, Usage())


class Execution(Record):
    """One run of an agent."""

    def __init__(self, contract: Contract) -> None:
        super().__init__()
        self.stopped: list[ToolUse] = []
        """Calls that were stopped before they acted. They are not among `tool_calls`."""
        self._contract = contract
        self._tokens: list[Token[Mapping[Contract, Execution]]] = []
        # Calls are verified in turn, or one that is about to be stopped would count against those beside it.
        self._thread_turn = threading.RLock()
        self._task_turns: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Lock] = WeakKeyDictionary()

    def __enter__(self) -> Self:
        self._tokens.append(_open.set({**_open.get(), self._contract: self}))
        return self

    def __exit__(self, *_: object) -> None:
        _open.reset(self._tokens.pop())

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(self, *_: object) -> None:
        self.__exit__()

    def add_tool_call(self, name: str, arguments: Any = None, result: Any = None) -> None:
        self.tool_calls.append(ToolUse(name, snapshot(arguments), snapshot(result)))

    def add_context(self, context: Any) -> None:
        """Text or data that the agent was given."""
        self.context.append(snapshot(context))

    def add_output(self, text: str) -> None:
        self._outputs.append(text)

    def verify(self) -> Results:
        return self._verify(None)

    async def averify(self) -> Results:
        return await self._averify(None)

    def _verify(self, proposed: ToolUse | None) -> Results:
        verification = self._run_verifiers(proposed)
        if verification.needs_judge:
            run_sync(self._ask(verification))
        return self._report(verification)

    async def _averify(self, proposed: ToolUse | None) -> Results:
        verification = await asyncio.to_thread(self._run_verifiers, proposed)
        if verification.needs_judge:
            await self._ask(verification)
        return self._report(verification)

    def _run_verifiers(self, proposed: ToolUse | None) -> Verification:
        chosen = [it for it in self._contract.commitments if not proposed or matches_tool(proposed.name, it.tools)]
        record = Record(self.tool_calls, self._outputs, self.context)
        verification = Verification(
            chosen, record, [commitment.is_drawn(random.random()) for commitment in chosen], finished=not proposed
        )
        verification.run_verifiers()
        return verification

    async def _ask(self, verification: Verification) -> None:
        try:
            async with await self._contract._judge() as judge:
                await verification.ask(judge)
        except (NotRun, ConfigError) as error:
            verification.give_up(str(error))

    def _report(self, verification: Verification) -> Results:
        contract = self._contract
        results = verification.conclude(contract.name)
        notify(contract.observers, results)
        handlers = {commitment.name: commitment.on_violation for commitment in contract.commitments}
        for result in results.violations:
            if handler := handlers[result.commitment] or contract.on_violation:
                handler(result)
        return results

    @contextlib.contextmanager
    def _proposing(self, use: ToolUse) -> Iterator[None]:
        """The call is on record while it is verified, so that calls made side by side count against one limit."""
        self.tool_calls.append(use)
        try:
            yield
        except BaseException:
            self.tool_calls.remove(use)
            self.stopped.append(use)
            raise


def _stop_unless_ok(use: ToolUse, results: Results) -> None:
    if not results.ok:
        raise ContractViolation(use.name, results)


def _name_of(tool: Callable[..., Any]) -> str:
    return (
        _name_of(tool.func) if isinstance(tool, functools.partial) else getattr(tool, "__name__", type(tool).__name__)
    )


def _named(signature: inspect.Signature, args: tuple[Any, ...], kwargs: Json) -> Json:
    bound = signature.bind(*args, **kwargs)
    bound.apply_defaults()
    named: Json = {}
    for name, value in bound.arguments.items():
        if signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD:
            named |= value
        elif name not in ("self", "cls"):
            named[name] = value
    return named

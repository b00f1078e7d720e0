"""Wraps an agent's tools, so that a contract sees their calls."""

import functools
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast

from gateway.checks.contracts.execution import ToolUse, snapshot
from gateway.library.contracts.execution import Execution, open_executions
from gateway.wire.types import Json

if TYPE_CHECKING:
    from gateway.library.contracts import Contract

Tool = TypeVar("Tool", bound=Callable[..., Any])


def recorded(tool: Tool, *, contract: "Contract", kind: str, block: bool) -> Tool:
    signature, name = inspect.signature(tool), _name_of(tool)

    def begin(args: tuple[Any, ...], kwargs: Json) -> tuple[Execution, ToolUse]:
        # A call that is made outside any execution gets one of its own, so that the contract still applies.
        execution = open_executions.get().get(contract) or Execution(contract)
        use = ToolUse(name, snapshot(_arguments_by_name(signature, args, kwargs)), kind=kind)
        if not block:
            execution.tool_calls.append(use)
        return execution, use

    @functools.wraps(tool)
    def call(*args: Any, **kwargs: Any) -> Any:
        execution, use = begin(args, kwargs)
        if block:
            execution.admit(use)
        with use.running():
            return use.finished(tool(*args, **kwargs))

    @functools.wraps(tool)
    async def acall(*args: Any, **kwargs: Any) -> Any:
        execution, use = begin(args, kwargs)
        if block:
            await execution.aadmit(use)
        with use.running():
            return use.finished(await tool(*args, **kwargs))

    is_async = any(map(inspect.iscoroutinefunction, (tool, type(tool).__call__)))
    return cast(Tool, acall if is_async else call)


def _name_of(tool: Callable[..., Any]) -> str:
    while isinstance(tool, functools.partial):
        tool = tool.func
    return getattr(tool, "__name__", type(tool).__name__)


def _arguments_by_name(signature: inspect.Signature, args: tuple[Any, ...], kwargs: Json) -> Json:
    bound = signature.bind(*args, **kwargs)
    bound.apply_defaults()
    named: Json = {}
    for name, value in bound.arguments.items():
        if signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD:
            named |= value
        elif name not in ("self", "cls"):
            named[name] = value
    return named

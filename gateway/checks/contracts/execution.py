"""What an agent did, as a contract's commitments see it."""

import contextlib
import json
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

from gateway.wire.types import Json

OUTPUT = -1
"""Stands for the output among the positions of the tool calls that were examined."""
CALL_LIST = -2
"""Stands, among those positions, for the list of calls itself."""


class ToolUse:
    """One tool call. A verifier that reads its `arguments` or `result` has examined it."""

    def __init__(
        self, name: str, arguments: Any = None, result: Any = None, *, kind: str = "actuator", error: str | None = None
    ) -> None:
        self.name = name
        self.kind = kind
        self.error = error
        self._arguments = {} if arguments is None else arguments
        self._result = result
        self._on_read: Callable[[], object] = lambda: None

    @property
    def arguments(self) -> Any:
        self._on_read()
        return self._arguments

    @property
    def result(self) -> Any:
        self._on_read()
        return self._result

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self.error = f"{type(error).__name__}: {error}"
            raise

    def finished(self, result: Any) -> Any:
        self._result = snapshot(result)
        return result

    def as_json(self) -> Json:
        outcome = {"result": self._result, "error": self.error}
        given = {name: value for name, value in outcome.items() if value is not None}
        return {"name": self.name, "kind": self.kind, "arguments": self._arguments, **given}

    def __repr__(self) -> str:
        return f"{self.name}({self._arguments!r})"


class Record:
    """Holds what an agent did. A verifier is given one, and what it reads counts as examined."""

    def __init__(
        self,
        tool_calls: Sequence[ToolUse] = (),
        outputs: Sequence[str] = (),
        context: Sequence[Any] = (),
        request: Json | None = None,
        *,
        reasoning: str = "",
    ) -> None:
        self.context = list(context)
        self.request = request or {}
        """In the gateway, the client's request."""
        self.reasoning = reasoning
        """In the gateway, the text of the reasoning fields that the client gets beside the output."""
        self._tool_calls = list(tool_calls)
        self._outputs = list(outputs)
        self._on_read: Callable[[int], object] = lambda _: None

    @property
    def tool_calls(self) -> list[ToolUse]:
        self._on_read(CALL_LIST)
        return self._tool_calls

    @property
    def output(self) -> str:
        self._on_read(OUTPUT)
        return "\n".join(self._outputs)

    def format(self) -> str:
        """The whole record as text, as the judge reads it."""
        return json.dumps(self.as_json(), indent=2, ensure_ascii=False)

    def as_json(self) -> Json:
        """Reading it all counts as examining it all."""
        for call in self.tool_calls:
            call._on_read()
        calls = [call.as_json() for call in self.tool_calls]
        thought = {"reasoning": self.reasoning} if self.reasoning else {}
        return {"context": plain(self.context), "tool_calls": plain(calls), **thought, "output": self.output}


def matches_tool(name: str, tools: Sequence[str]) -> bool:
    """Whether a tool's name matches a pattern, in any letter case. With no pattern, every tool matches."""
    return not tools or any(fnmatchcase(name.strip().lower(), pattern.lower()) for pattern in tools)


def positions(record: Record, tools: Sequence[str]) -> list[int]:
    return [at for at, call in enumerate(record.tool_calls) if matches_tool(call.name, tools)]


def watched(record: Record, tools: Sequence[str], examined: set[int]) -> Record:
    """Copy a record with only those tools' calls. The copy notes in `examined` what a verifier reads."""

    view = Record((), record._outputs, record.context, record.request, reasoning=record.reasoning)
    view._on_read = examined.add
    for at in positions(record, tools):
        view._tool_calls.append(call := copy(record.tool_calls[at]))
        call._on_read = partial(examined.add, at)
    return view


def plain(value: Any, depth: int = 32) -> Any:
    """Convert any Python value to one that JSON can hold. What has no such form becomes its `repr`."""
    if isinstance(value, str | int | float | None):
        return value
    if depth and isinstance(value, dict):
        return {str(key): plain(item, depth - 1) for key, item in value.items()}
    if depth and isinstance(value, list | tuple):
        return [plain(item, depth - 1) for item in value]
    return repr(value)


def snapshot(value: Any, copies: dict[int, Any] | None = None) -> Any:
    """Copy the dicts, lists and sets, which a tool may change later. `deepcopy` would copy a connection too."""
    copies = {} if copies is None else copies
    if id(value) in copies:
        return copies[id(value)]
    if type(value) is dict:
        fields: dict[Any, Any] = copies.setdefault(id(value), {})
        fields.update((key, snapshot(item, copies)) for key, item in value.items())
        return fields
    if type(value) is list:
        items: list[Any] = copies.setdefault(id(value), [])
        items.extend(snapshot(item, copies) for item in value)
        return items
    if type(value) is tuple:
        return tuple(snapshot(item, copies) for item in value)
    return set(value) if type(value) is set else value

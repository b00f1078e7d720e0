"""Records one run of an agent, and checks it against its contract."""

import asyncio
import contextlib
import random
import threading
from collections.abc import Iterator, Mapping
from contextvars import ContextVar, Token
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self
from weakref import WeakKeyDictionary

from gateway.checks.base import NotRun
from gateway.checks.contracts.commitments import CommitmentCheck, Results
from gateway.checks.contracts.execution import Record, ToolUse, matches_tool, snapshot
from gateway.checks.contracts.observers import notify
from gateway.errors import ConfigError, QuorumError
from gateway.library.runtime import run_sync

if TYPE_CHECKING:
    from gateway.library.contracts import Contract

open_executions: ContextVar[Mapping["Contract", "Execution"]] = ContextVar("executions", default=MappingProxyType({}))


class ContractViolation(QuorumError):
    """An actuator was stopped before it acted."""

    def __init__(self, tool: str, results: Results) -> None:
        causes = (f"{it.commitment}: {it.status}" + (f" ({it.reason})" if it.reason else "") for it in results.faults)
        super().__init__(f"`{tool}` was stopped by {'; '.join(causes)}")
        self.results = results


class Execution(Record):
    """The record of one run of an agent: its context, tool calls and output."""

    def __init__(self, contract: "Contract") -> None:
        super().__init__()
        self.stopped: list[ToolUse] = []
        """Calls that were stopped before they acted. They are not among `tool_calls`."""
        self._contract = contract
        self._tokens: list[Token[Mapping[Contract, Execution]]] = []
        # Calls are checked one at a time, or a call that is about to be stopped would count against the others.
        self._thread_turn = threading.RLock()
        self._task_turns: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Lock] = WeakKeyDictionary()

    def __enter__(self) -> Self:
        self._tokens.append(open_executions.set({**open_executions.get(), self._contract: self}))
        return self

    def __exit__(self, *_: object) -> None:
        open_executions.reset(self._tokens.pop())

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(self, *_: object) -> None:
        self.__exit__()

    def add_tool_call(self, name: str, arguments: Any = None, result: Any = None) -> None:
        self.tool_calls.append(ToolUse(name, snapshot(arguments), snapshot(result)))

    def add_context(self, context: Any) -> None:
        """Record text or data that the agent was given."""
        self.context.append(snapshot(context))

    def add_output(self, text: str) -> None:
        self._outputs.append(text)

    def verify(self) -> Results:
        return self._check(None)

    async def averify(self) -> Results:
        return await self._acheck(None)

    def admit(self, use: ToolUse) -> None:
        """Check a call before it acts, and record it. Raises `ContractViolation` if it must not act."""
        with self._thread_turn, self._proposing(use):
            if not (results := self._check(use)).ok:
                raise ContractViolation(use.name, results)

    async def aadmit(self, use: ToolUse) -> None:
        async with self._task_turns.setdefault(asyncio.get_running_loop(), asyncio.Lock()):
            with self._proposing(use):
                if not (results := await self._acheck(use)).ok:
                    raise ContractViolation(use.name, results)

    def _check(self, proposed: ToolUse | None) -> Results:
        verification = self._run_verifiers(proposed)
        if verification.needs_judge:
            run_sync(self._ask_judge(verification))
        return self._report(verification)

    async def _acheck(self, proposed: ToolUse | None) -> Results:
        verification = await asyncio.to_thread(self._run_verifiers, proposed)
        if verification.needs_judge:
            await self._ask_judge(verification)
        return self._report(verification)

    def _run_verifiers(self, proposed: ToolUse | None) -> CommitmentCheck:
        chosen = [it for it in self._contract.commitments if not proposed or matches_tool(proposed.name, it.tools)]
        record = Record(self.tool_calls, self._outputs, self.context)
        verification = CommitmentCheck(
            chosen, record, [commitment.is_drawn(random.random()) for commitment in chosen], finished=not proposed
        )
        verification.run_verifiers()
        return verification

    async def _ask_judge(self, verification: CommitmentCheck) -> None:
        try:
            async with self._contract._open_judge() as judge:
                await verification.ask(judge)
        except (NotRun, ConfigError) as error:
            verification.give_up(str(error))

    def _report(self, verification: CommitmentCheck) -> Results:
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
        """The call is on record while it is checked, so that calls made side by side count against one limit."""
        self.tool_calls.append(use)
        try:
            yield
        except BaseException:
            self.tool_calls.remove(use)
            self.stopped.append(use)
            raise

"""The contract check: does a sample keep the policy's commitments?"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from gateway.checks.base import Finding, OffLoop, Status
from gateway.checks.contracts.commitments import Commitment, CommitmentCheck, Results
from gateway.checks.contracts.execution import Record, ToolUse
from gateway.checks.llm_judge import LlmJudge
from gateway.wire.types import Answer, Json


@dataclass(frozen=True)
class Contracted:
    name: str
    commitments: Sequence[Commitment]
    drawn: Sequence[bool]
    """Says which commitments the judge reads. All samples get the same ones, or an unread sample would win."""
    request: Json
    context: Sequence[object]
    judge: LlmJudge
    off_loop: OffLoop
    observe: Callable[[Results], object]

    async def __call__(self, answer: Answer) -> Finding:
        check = await self.off_loop(lambda: self._run_verifiers(answer))
        if check.needs_judge:
            await check.ask(self.judge)
        results = check.conclude(self.name)
        self.observe(results)
        listed = [{"commitment": it.commitment, "status": it.status, "decided_by": it.decided_by} for it in results]
        explained = [{**entry, "reason": it.reason or None} for entry, it in zip(listed, results, strict=True)]
        left = results.unexamined
        calls = [{"index": at} for at in left.tool_calls]
        named = [{"index": at, "name": answer.tool_calls[at].name} for at in left.tool_calls]
        return Finding(
            _status(results),
            {"results": listed, "unexamined": {"tool_calls": calls, "output": left.output}},
            {"results": explained, "unexamined": {"tool_calls": named, "output": left.output}},
        )

    def _run_verifiers(self, answer: Answer) -> CommitmentCheck:
        calls = [ToolUse(call.name, _arguments(call.arguments)) for call in answer.tool_calls]
        record = Record(calls, [answer.remarks.strip()], self.context, self.request, reasoning=answer.reasoning)
        check = CommitmentCheck(self.commitments, record, self.drawn)
        check.run_verifiers()
        return check


def _status(results: Results) -> Status:
    if results.violations:
        return "fail"
    if not results.ok:
        return "unverified"
    statuses = {result.status for result in results} - {"skipped"}
    return "warn" if statuses - {"pass"} else "pass" if statuses else "skipped"


def _arguments(written: str) -> Any:
    """Whatever is not a JSON object stays a text, from which no verifier can read a field."""
    try:
        arguments = json.loads(written.strip() or "{}", parse_constant=_refuse, object_pairs_hook=_unambiguous)
    except (ValueError, RecursionError):
        return written
    return arguments if isinstance(arguments, dict) else written


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is within every limit")


def _unambiguous(pairs: list[tuple[str, Any]]) -> Json:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("the client may read the other value of a repeated key")
    return found

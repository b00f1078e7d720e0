"""Turns the commitments in a policy into ones that can run."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache, partial

from gateway.checks.contracts.commitments import Commitment, Verifier
from gateway.checks.contracts.execution import Record
from gateway.settings import expressions
from gateway.settings.checks import CommitmentSettings, VerifierSettings
from gateway.text.documents import parse_json
from gateway.text.reasoning import without_reasoning
from gateway.wire.types import Json

_Outcome = tuple[bool | str, str]


@lru_cache(maxsize=4096)
def commitment_of(given: CommitmentSettings) -> Commitment:
    verifier = _verifier_of(given.verifier, on_calls=bool(given.tools)) if given.verifier else None
    rate = given.semantic_sampling_rate
    return Commitment(given.name, given.terms, verifier, rate, tools=given.tools, severity=given.severity)


def _verifier_of(given: VerifierSettings, *, on_calls: bool) -> Verifier:
    if given.regex is not None:
        return partial(_found, given.regex, on_calls)
    if given.not_regex is not None:
        return partial(_not_found, given.not_regex, on_calls)
    if given.json_schema is not None:
        return partial(_meets_schema, given.json_schema, on_calls)
    if given.cel is not None:
        return partial(_holds, given.cel)
    return expressions.entry_point(given.python or "")


def _written_arguments(record: Record) -> list[str]:
    """Write the arguments as JSON anew, so that an escape such as `\\u0041` hides nothing from a pattern."""
    given = [call.arguments for call in record.tool_calls]
    return [each if isinstance(each, str) else json.dumps(each, ensure_ascii=False) for each in given]


def _strings(values: list[object]) -> Iterator[str]:
    """Yield each string as the tool reads it. In JSON a line break is `\\n`, which would join the word after it."""
    while values:
        value = values.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict):
            values += [*value, *value.values()]
        elif isinstance(value, list):
            values += value


def _answer(record: Record) -> str:
    return without_reasoning(record.output).strip()


def _is_tool_turn(record: Record) -> bool:
    return bool(record.tool_calls) and not _answer(record)


def _found(pattern: str, on_calls: bool, record: Record) -> _Outcome:
    if not on_calls and _is_tool_turn(record):
        return "skipped", ""
    texts = _written_arguments(record) if on_calls else [_answer(record)]
    return (True, "") if all(map(expressions.regex(pattern).search, texts)) else (False, "The pattern was not found.")


def _not_found(pattern: str, on_calls: bool, record: Record) -> _Outcome:
    data = [call.arguments for call in record.tool_calls]
    if not on_calls:
        data += [record.output, parse_json(_answer(record)), record.reasoning or None]
    texts = [*_written_arguments(record), *_strings(data)]
    return (False, "The pattern was found.") if any(map(expressions.regex(pattern).search, texts)) else (True, "")


def _meets_schema(schema: str, on_calls: bool, record: Record) -> _Outcome:
    if not on_calls and _is_tool_turn(record):
        return "skipped", ""
    documents = [call.arguments for call in record.tool_calls] if on_calls else [parse_json(_answer(record))]
    # A schema's `properties` say nothing about a text, which would therefore pass.
    if any(isinstance(document, str | None) for document in documents):
        return False, "It is not a JSON object or array."
    errors = (error for document in documents for error in expressions.json_schema(schema).iter_errors(document))
    error = next(errors, None)
    return (False, f"{error.json_path} does not meet `{error.validator}`.") if error else (True, "")


def _holds(expression: str, record: Record) -> _Outcome:
    named = set(re.findall(r"\w+", expression))
    data: Json = {"request": record.request}
    # Only what the expression names counts as examined.
    if "tool_calls" in named:
        data["tool_calls"] = [{"name": call.name, "arguments": call.arguments} for call in record.tool_calls]
    if "output" in named:
        data["output"] = record.output
    value = expressions.cel(expression).eval(data=data).value()
    if not isinstance(value, bool):
        return "verification_error", f"The expression gave neither true nor false: {str(value)[:200]}"
    return value, "" if value else "The expression is false."

"""Turns a target's output into the text that is compared, shown and kept."""

import json
from collections.abc import Hashable, Sequence
from decimal import Decimal, DecimalException
from typing import Any

from gateway.library.wrapping.outputs import read_output
from gateway.text.documents import document_fields, frozen, parse_json
from gateway.wire.types import Answer


def agent_text(output: object, answer: Answer) -> str:
    """Only the content of a chat reply counts, since its id is always new. Other data is compared whole."""
    if answer.tool_calls:
        calls = [{"name": it.name, "arguments": parse_json(it.arguments) or it.arguments} for it in answer.tool_calls]
        return _dumps({"content": answer.text, "tool_calls": calls})
    try:
        data = _as_data(output)
    except (TypeError, ValueError):  # A message may carry objects that are not data.
        return answer.text
    return _dumps(data) if isinstance(data, dict) and "answer" in data else answer.text


def tool_text(output: object) -> str:
    """A tool may return any value, even None. Text that reads as a JSON scalar is quoted, since "1" is not 1."""
    data = _as_data(output)
    return data if isinstance(data, str) and data.strip() and not is_scalar(data) else _dumps(data)


def is_scalar(text: str) -> bool:
    try:
        return not isinstance(json.loads(text), dict | list)
    except (ValueError, RecursionError):
        return False


def identity_of(text: str, ignored: Sequence[str] = ()) -> Hashable:
    """Return a key that only equal outputs share. In a JSON document, spacing and the order of keys do not count."""
    if parse_json(text) is None:
        return text
    try:
        document = json.loads(text, parse_float=Decimal)
    except (ValueError, DecimalException):  # The document is in a fenced block, amid other text.
        if not (ignored and text.strip().startswith("```") and text.strip().endswith("```")):
            return text
        document = parse_json(text)
    return frozen(document_fields(document, ignored) if ignored else document)


def encodable(text: str) -> str:
    """Half a surrogate pair, from a string cut in JavaScript, can be neither written nor tokenized."""
    return text.encode(errors="backslashreplace").decode()


def _as_data(output: object) -> Any:
    # Inside a list, it is read as plain data and not as an answer.
    return json.loads(read_output([output]).text)[0]


def _dumps(data: Any) -> str:
    return json.dumps(data, ensure_ascii=False, sort_keys=True)

"""JSON in and out, and tolerant access to JSON that someone else wrote.

The standard library's codec is used because a proxy must carry what clients send: it keeps integers above 64 bits
and half surrogate pairs (from a string cut in JavaScript), which the faster codecs change or refuse.
"""

import json
from typing import Any

from gateway.errors import RequestError
from gateway.wire.types import Json

MAX_DEPTH = 128
MAX_REQUEST_VALUES = 2_000_000
"""Parsing takes memory and time for each value, and a small request can hold very many."""
LARGE_BYTES = 2**18

_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def dumps(value: object) -> bytes:
    return _encode(value).encode()


def with_field(value: Json, raw: bytes, name: str, added: object) -> bytes:
    """Write the object with one more field. `raw` is its text, if known, which saves writing a large one again."""
    if value and name not in value and raw.startswith(b'{"') and (body := raw.rstrip()).endswith(b"}"):
        return b"".join((memoryview(body)[:-1], b",", dumps({name: added})[1:]))
    return dumps({**value, name: added})


def loads(data: bytes | str) -> Any:
    """Parse JSON, or raise `ValueError` with the cause."""
    try:
        # Parsing in a thread frees the event loop only if the parser calls back into Python now and then.
        value = json.loads(data, object_hook=(lambda found: found) if len(data) > LARGE_BYTES else None)
        brackets = data.count("[") + data.count("{") if isinstance(data, str) else data.count(b"[") + data.count(b"{")
        too_deep = brackets > MAX_DEPTH and _is_too_deep(value)
    except RecursionError:
        too_deep = True
    if too_deep:
        raise ValueError(f"it is nested more than {MAX_DEPTH} levels deep")
    return value


def load_object(data: bytes | str) -> Json:
    value = loads(data)
    if not isinstance(value, dict):
        raise ValueError("it is not a JSON object")
    return value


def load_request(data: bytes) -> Json:
    try:
        if _has_too_many_values(data):
            raise ValueError(f"it holds more than {MAX_REQUEST_VALUES:,} values")
        return load_object(data)
    except ValueError as error:
        raise RequestError(400, "invalid_json", f"The request body cannot be read as JSON: {error}.") from error


def as_object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def as_objects(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def as_written(value: object) -> str:
    return value if isinstance(value, str) else _encode(value)


def as_count(value: object) -> int:
    return value if isinstance(value, int) and 0 <= value < 2**53 else 0


def as_number(value: object) -> float | None:
    """An integer that is too large for a float gives None, since no arithmetic on it would be safe."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return None if isinstance(value, int) and value.bit_length() > 1000 else value


def _has_too_many_values(data: bytes) -> bool:
    """Counts commas and brackets outside strings, without parsing."""
    if len(data) <= MAX_REQUEST_VALUES:
        return False
    unescaped = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    if unescaped.count(b'"') > 4 * MAX_REQUEST_VALUES:
        return True
    structure = b"".join(unescaped.split(b'"')[::2])
    return sum(map(structure.count, b",[{")) > MAX_REQUEST_VALUES


def _is_too_deep(value: object) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_DEPTH):
        children = (node.values() if isinstance(node, dict) else node for node in level)
        level = [child for group in children for child in group if isinstance(child, dict | list)]
        if not level:
            return False
    return True


def text_of(content: object) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(text for part in as_objects(content) if (text := as_text(part.get("text"))))

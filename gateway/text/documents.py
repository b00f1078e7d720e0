"""JSON in a model's reply, and its fields by path."""

from collections.abc import Hashable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any

from gateway.text.markdown import FENCE
from gateway.wire import codec

Document = dict[str, Any] | list[Any]
Fields = dict[str, Any]
"""Maps a path to its value, which is a JSON scalar or a tuple: a list of scalars is one field."""

_MAX_LABEL_WORDS = 3
"""A longer string is free text."""


def parse_json(text: str) -> Document | None:
    """Return the document if the text is a JSON object or array, bare or in its only fenced block."""
    blocks = FENCE.findall(text) if "```" in text else []
    for source in (text, *(body for _, body in blocks if len(blocks) == 1)):
        if source.lstrip()[:1] in ("{", "["):
            try:
                document: Document = codec.loads(source)
            except ValueError:
                continue
            return document
    return None


def document_fields(document: Any, ignored: Sequence[str]) -> Fields:
    return {path or "$": value for path, value in _leaves(document, "", "", ignored)}


def is_ignored(path: str, name: str, ignored: Sequence[str]) -> bool:
    return bool(path) and any(pattern == name or fnmatchcase(path, pattern) for pattern in ignored)


def is_free_text(value: object) -> bool:
    return isinstance(value, str) and len(value.split(None, _MAX_LABEL_WORDS)) > _MAX_LABEL_WORDS


def frozen(value: Any) -> Hashable:
    """Make a key that is equal for equal JSON values only. In Python, true equals 1 and NaN does not equal itself."""
    if isinstance(value, dict):
        return frozenset((key, frozen(item)) for key, item in value.items())
    if isinstance(value, list | tuple):
        return "list", tuple(map(frozen, value))
    return (isinstance(value, bool), value) if value == value else "NaN"


def _leaves(value: Any, path: str, name: str, ignored: Sequence[str]) -> Iterator[tuple[str, Any]]:
    if is_ignored(path, name, ignored):
        return
    if isinstance(value, list) and not any(isinstance(item, dict | list) for item in value):
        yield path, tuple(value)
    elif value and isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(item, f"{path}.{key}" if path else str(key), str(key), ignored)
    else:
        yield path, "{}" if value == {} else value

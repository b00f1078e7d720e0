"""Finds the line of a key, which TOML parsers do not keep."""

import re
from typing import Any

import tomli

Location = tuple[str | int, ...]

_MARK = "quorum-marked-key"


def line_of(text: str, location: Location) -> int:
    """Return the line of a key or list item in valid TOML. For a missing one, return the line of its parent."""
    whole = _parse(text)
    while location and not _holds(whole, location):
        location = location[:-1]
    if not location:
        return 1
    *above, key = location
    if isinstance(key, str):
        # Rename each occurrence of the key in turn. The right one is that whose new name appears in the right table.
        for found in re.finditer(rf"(?<![\w-]){re.escape(key)}(?![\w-])", text):
            if _holds(_parse(text[: found.start()] + _MARK + text[found.end() :]), (*above, _MARK)):
                return text.count("\n", 0, found.start()) + 1
    lines, start = text.split("\n"), 1
    for end in range(1, len(lines) + 1):
        if (opening := _parse("\n".join(lines[:end]))) is not None:
            if _holds(opening, location):
                break
            start = end + 1
    return start


def _parse(text: str) -> dict[str, Any] | None:
    try:
        return tomli.loads(text)
    except tomli.TOMLDecodeError:
        return None


def _holds(value: Any, location: Location) -> bool:
    for part in location:
        if part not in (range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ()):
            return False
        value = value[part]
    return True

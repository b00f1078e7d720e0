"""Compiles a contract's JSON Schema. Patterns run in RE2, and a keyword that would be ignored is refused."""

import difflib
import json
from collections.abc import Callable, Iterator
from datetime import datetime, time
from typing import Any
from urllib.parse import urlsplit

import jsonschema
import referencing
import referencing.jsonschema

_SILENT = frozenset(
    """$schema $id id $anchor $dynamicAnchor $recursiveAnchor $vocabulary $comment $defs definitions title description
    default examples example deprecated readOnly writeOnly contentEncoding contentMediaType contentSchema nullable
    discriminator then else minContains maxContains exclusiveMinimum exclusiveMaximum required""".split()  # noqa: SIM905
)
"""These keywords have no validator of their own: they are notes, or are read together with another keyword."""


def validator_of(source: str, regex: Callable[[str], Any], vet: Callable[[str], None]) -> Any:
    """`regex` compiles a pattern, and `vet` raises `ValueError` for one that is refused."""
    try:
        schema = json.loads(source)
        jsonschema.validate(schema, {"type": "object"})
        kind: Any = jsonschema.validators.validator_for(schema)
        kind.check_schema(schema, format_checker=None)
    except (ValueError, jsonschema.ValidationError, jsonschema.SchemaError) as error:
        cure = "; in JSON text, double each backslash" if "escape" in getattr(error, "msg", "") else ""
        raise ValueError(f"it is not a JSON Schema: {getattr(error, 'message', error)}{cure}") from error
    draft = referencing.jsonschema.specification_with(kind.ID_OF(kind.META_SCHEMA))
    formats, parts = _formats(), [schema]
    for part in parts:
        parts += [inner for inner in draft.subresources_of(part) if isinstance(inner, dict)]
        part.pop("$schema", None)  # A `$ref` to it would select the stock validator, with Python's `re`.
        _refuse_ignored(part, {*kind.VALIDATORS, *_SILENT}, formats)
        for pattern in filter(None, [part.get("pattern"), *part.get("patternProperties", ())]):
            try:
                vet(pattern)
            except ValueError as error:
                raise ValueError(f"the pattern {pattern!r} is refused: {error}") from error
    # With a registry of its own, it fetches no `$ref` from the network.
    return _with_patterns(kind, regex)(schema, registry=referencing.Registry(), format_checker=formats)


def _formats() -> jsonschema.FormatChecker:
    """Add three formats that jsonschema checks only when further packages are installed."""
    formats = jsonschema.FormatChecker()
    readers: dict[str, Callable[[str], object]] = {
        "date-time": lambda text: ":" in text and datetime.fromisoformat(text),
        "time": time.fromisoformat,
        "uri": lambda text: urlsplit(text).scheme and " " not in text,
    }
    for name, read in readers.items():
        formats.checks(name, ValueError)(lambda given, read=read: not isinstance(given, str) or bool(read(given)))
    return formats


def _refuse_ignored(part: dict[str, Any], known: set[str], formats: jsonschema.FormatChecker) -> None:
    for keyword, value in part.items():
        if keyword not in known and not keyword.startswith("x-"):
            nearest = difflib.get_close_matches(keyword, known, n=1, cutoff=0.7)
            cure = f"the nearest keyword is `{nearest[0]}`" if nearest else "a field belongs under `properties`"
            raise ValueError(f"`{keyword}` is no keyword of JSON Schema, and would be ignored; {cure}")
        if keyword == "format" and value not in formats.checkers:
            checked = ", ".join(sorted(formats.checkers))
            raise ValueError(f"the format `{value}` would not be checked; use a `pattern`, or one of {checked}")


def _with_patterns(kind: Any, regex: Callable[[str], Any]) -> Any:
    def pattern(validator: Any, source: str, instance: object, schema: object) -> Iterator[Exception]:
        if isinstance(instance, str) and not regex(source).search(instance):
            yield jsonschema.ValidationError("the pattern was not found")

    def by_pattern(validator: Any, patterns: dict[str, Any], instance: object, schema: object) -> Iterator[Exception]:
        for key, value in instance.items() if isinstance(instance, dict) else ():
            for source, inner in patterns.items():
                if regex(source).search(key):
                    yield from validator.descend(value, inner, path=key)

    def additional(validator: Any, allowed: object, instance: object, schema: dict[str, Any]) -> Iterator[Exception]:
        if isinstance(instance, dict):
            patterns = [regex(source) for source in schema.get("patternProperties", ())]
            rest = {key: value for key, value in instance.items() if not any(one.search(key) for one in patterns)}
            named = {"properties": schema.get("properties", {})}
            yield from kind.VALIDATORS["additionalProperties"](validator, allowed, rest, named)

    keywords = {"pattern": pattern, "patternProperties": by_pattern, "additionalProperties": additional}
    return jsonschema.validators.extend(kind, keywords)  # type: ignore[no-untyped-call]

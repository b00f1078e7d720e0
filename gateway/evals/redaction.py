"""Keeps keys out of results, even where a target repeats one in an output or an error."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from gateway.redaction import Redactor, secrets_among
from gateway.settings.schema import Settings
from gateway.settings.secrets import secrets_of

Redact = Callable[[str], str]

_SECRET_FIELD = re.compile(r"(?:(?:api|access|secret).?key|token|secret|password|authorization)$", re.I)
"""This matches fewer names than for environment variables, since a tool's `key` or `sort_key` is rarely a secret."""


def redactor_for(settings: Settings, contexts: Iterable[Any]) -> Redact:
    secrets = [*secrets_of(settings), *secrets_among(os.environ.items()), *_secrets_in(list(contexts))]
    # The marks are numbered, so that outputs that hold different keys stay different.
    return partial(Redactor(secrets), mark="[redacted {}]")


def _secrets_in(value: Any, name: str = "") -> Iterator[str]:
    if isinstance(value, str) and _SECRET_FIELD.search(name):
        yield value
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else ((name, item) for item in value):
            yield from _secrets_in(item, key)

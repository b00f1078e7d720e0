"""Takes secrets out of texts: error bodies, records, logs, labels and eval results."""

import json
import re
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from urllib.parse import unquote

_SHORTEST = 8
"""A shorter key is a placeholder for a local server, and may occur in any text."""
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/\s]+)@")
_SECRET_NAME = re.compile(r"(?:key|token|secret|password|auth|authorization|cookie|sig|signature|^code)$", re.I)


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._secrets = _longest_first(secrets)

    def also(self, secrets: Iterable[str]) -> "Redactor":
        if not (added := _longest_first(secrets)):
            return self
        wider = Redactor()
        wider._secrets = sorted(self._secrets + added, key=len, reverse=True)
        return wider

    def __call__(self, text: str, mark: str = "[redacted]") -> str:
        """A `{}` in the mark becomes a number that tells the secrets apart."""
        for number, secret in enumerate(self._secrets, start=1):
            if secret in text:
                text = text.replace(secret, mark.format(number))
            if "…" in text and secret[:_SHORTEST] in text:  # A long value was shortened, perhaps within a secret.
                for length in range(len(secret) - 1, _SHORTEST - 1, -1):
                    text = text.replace(secret[:length] + "…", mark.format(number) + "…")
        return text

    def finds(self, text: str) -> bool:
        """Return whether JSON text may hold a secret. In a value that is itself JSON, the escapes are doubled."""
        return any(
            secret[:_SHORTEST] in text or ("\\" in secret and json.dumps(secret)[1:-1] in text)
            for secret in self._secrets
        )


def _longest_first(secrets: Iterable[str]) -> list[str]:
    """In any other order, a secret that contains another would be only partly removed."""
    forms = {form for it in secrets if len(it) >= _SHORTEST for form in (it, json.dumps(it)[1:-1])}
    return sorted(sorted(forms), key=len, reverse=True)


_NO_SECRETS = Redactor()
of_request = ContextVar("redactor", default=_NO_SECRETS)
"""This redactor knows the gateway's secrets, and those that came with the current request."""


def redact(text: str) -> str:
    return of_request.get()(text)


def secrets_among(named: Iterable[tuple[str, str]]) -> Iterator[str]:
    """Find the secrets in headers, variables or a query: values that are named like one, and passwords in URLs."""
    for name, value in named:
        if _SECRET_NAME.search(name):
            yield value.strip().rpartition(" ")[2]  # This drops a scheme such as `Bearer`.
        if name.lower() == "cookie":
            yield from (cookie.partition("=")[2].strip() for cookie in value.split(";"))
        for password in _URL_PASSWORD.findall(value):
            yield from (password, unquote(password))

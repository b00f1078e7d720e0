"""Lists every secret that the settings hold."""

from collections.abc import Iterator
from urllib.parse import parse_qsl

from pydantic import BaseModel, SecretStr

from gateway.redaction import secrets_among
from gateway.settings.schema import Settings, UpstreamSettings

_SHORTEST_PATH_KEY = 16


def secrets_of(settings: Settings) -> Iterator[str]:
    yield from _within(settings)
    if webhook := settings.audit.webhook:  # A webhook's URL is its key, and chat services put it in the path.
        yield webhook
        yield from (part for part in webhook.partition("?")[0].split("/")[3:] if len(part) >= _SHORTEST_PATH_KEY)


def _within(value: object, name: str = "") -> Iterator[str]:
    """Secrets are found by their type, so that a new setting needs no line here."""
    match value:
        case SecretStr():
            yield value.get_secret_value()
        case str() if name in ("url", "webhook"):
            yield from secrets_among([("", value), *parse_qsl(value.partition("?")[2])])
        case BaseModel():
            yield from value.secrets if isinstance(value, UpstreamSettings) else ()
            for field, item in value:
                yield from _within(item, field)
        case dict():
            for key, item in value.items():
                # Headers and a provider's options are all typed as secrets, though a region or a version is none.
                is_named = isinstance(item, SecretStr)
                yield from secrets_among([(key, item.get_secret_value())]) if is_named else _within(item)
        case tuple():
            for item in value:
                yield from _within(item)

"""Helps a single server, or the supervisor of several workers, to open its port."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

from yarl import URL

from gateway.errors import ConfigError
from gateway.settings.schema import Settings

BACKLOG = 2048


def host_to_bind(settings: Settings) -> str | None:
    """Given None, the event loop opens a socket for each of IPv4 and IPv6 that the machine has."""
    return None if settings.host in ("*", "") else settings.host


def url_of(settings: Settings, addresses: Iterable[tuple[Any, ...]]) -> str:
    """With port 0 each socket gets a port of its own, so the URL is that of one socket."""
    host, port, *_ = min(addresses)
    return str(URL.build(scheme="http", host=host_to_bind(settings) or host, port=port))


@contextlib.contextmanager
def naming_the_address(settings: Settings) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ConfigError(f"cannot listen on {settings.host}, port {settings.port}: {error.strerror}") from error

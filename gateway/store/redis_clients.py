"""A redis-py client for a single server, a Sentinel group or a cluster."""

from typing import Any

from redis.asyncio import Redis, RedisCluster, Sentinel
from redis.asyncio.connection import parse_url
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.driver_info import DriverInfo
from redis.exceptions import RedisClusterException, RedisError

from gateway.errors import ConfigError
from gateway.settings.schema import CacheSettings

_SENTINEL_TIMEOUT_S = 0.25
"""It is short, so that a frozen Sentinel leaves time to ask the next."""
_DRIVER = DriverInfo()
"""It is made once, or each new connection would read the library's version from disk, on the event loop."""


def open_clients(settings: CacheSettings) -> list[Any]:
    """Return the client for commands, followed by any others that must be closed with it. None connects yet."""
    assert settings.url
    # One retry replaces a pooled connection that Redis has closed.
    options: dict[str, Any] = {"retry": Retry(NoBackoff(), 1), "driver_info": _DRIVER}
    try:
        if settings.cluster:
            return [RedisCluster.from_url(settings.url, require_full_coverage=False, **options)]
        # After a failover the old master stays connected, and refuses: READONLY, MASTERDOWN, NOREPLICAS and others.
        # A retry is made on a new connection, which the address leads to the new master.
        options["retry"] = Retry(NoBackoff(), 1, supported_errors=(RedisError,))
        clients: list[Any] = (
            _behind_sentinels(settings, options) if settings.sentinels else [Redis.from_url(settings.url, **options)]
        )
        clients[0].connection_pool.make_connection()  # This raises if the URL has a wrong option.
    except (ValueError, TypeError, RedisError, RedisClusterException) as error:
        raise ConfigError(f"cache.url: {error}") from error
    return clients


def _behind_sentinels(settings: CacheSettings, options: dict[str, Any]) -> list[Any]:
    assert settings.url
    given: dict[str, Any] = dict(parse_url(settings.url))
    if given.pop("connection_class", None):
        given["ssl"] = True
    # The parser puts a URL's host in lower case, but a master's name is case-sensitive.
    start = settings.url.lower().rindex(given["host"], 0, len(settings.url.partition("?")[0]))
    name = settings.url[start : start + len(given.pop("host"))]
    given.pop("port", None)
    password = settings.sentinel_password and settings.sentinel_password.get_secret_value()
    own = {key: value for key, value in given.items() if key.startswith("ssl")} | {"password": password}
    own |= dict.fromkeys(("socket_timeout", "socket_connect_timeout"), _SENTINEL_TIMEOUT_S)
    parts = (address.rpartition(":") for address in settings.sentinels)
    addresses = [(host.strip("[]"), int(port)) for host, _, port in parts]
    group: Any = Sentinel
    sentinel = group(addresses, sentinel_kwargs=options | own, **options | given)
    return [sentinel.master_for(name), *sentinel.sentinels]

"""Decides who may call the gateway, and which of their headers go on to the upstream."""

import base64
import hashlib
import hmac
from dataclasses import dataclass
from functools import lru_cache

from aiohttp import web
from pydantic import SecretStr

from gateway.errors import RequestError
from gateway.server.origins import comes_straight_to_loopback, is_from_another_site
from gateway.server.state import FACTS, STATE
from gateway.settings.schema import ClientKey
from gateway.wire import headers
from gateway.wire.types import Headers

_KEY_HEADERS = ("x-reliability-key", "authorization", "api-key", "x-api-key")
_MAX_HOPS = 3


@dataclass(frozen=True, slots=True)
class Caller:
    client: ClientKey | None
    headers: Headers
    """These go to the upstream, so they hold neither the client key nor the admin token."""

    @property
    def policy(self) -> str | None:
        return self.client.policy if self.client else None


async def admit(request: web.Request, *, spends_tokens: bool = True) -> Caller:
    """Check the caller's key and quota. It runs before the body is read, so a stranger cannot make us hold one."""
    state = request.app[STATE]
    via = ", ".join(request.headers.getall("Via", ()))
    # Replicas behind one address each have a name of their own, so a long chain counts too.
    if state.hop in via or via.count(" quorum-") >= _MAX_HOPS:
        message = (
            "This gateway's upstream is the gateway itself. Set `--upstream`, or its `url`, to the provider's URL."
        )
        raise RequestError(508, "gateway_loop", message, final=True)
    sent = [*headers.to_upstream(request.headers.items()), ("via", state.hop)]
    if token := state.settings.admin_token:  # A browser adds its stored password to any address of the gateway.
        sent = [pair for pair in sent if not (pair[0] == "authorization" and carries(pair[1], token))]
    if not state.settings.keys:
        if any(upstream.holds_secret for upstream in state.settings.upstreams):
            _refuse_strangers(request)
        return Caller(None, sent)
    name = next((name for name in _KEY_HEADERS if name in request.headers), _KEY_HEADERS[0])
    # Every key's digest is compared, so the time taken shows neither a key's length nor its place in the list.
    digest = _digest(_bare(request.headers.get(name, "")))
    matches = [client for client in state.settings.keys if hmac.compare_digest(digest, _digest_of(client.key))]
    if not matches:
        message = "This gateway needs one of its client keys, in `Authorization`, `X-Api-Key` or `X-Reliability-Key`."
        raise RequestError(401, "invalid_api_key", message)
    client = matches[0]
    request[FACTS]["client"] = client.name
    await state.shared.quotas.admit(client, spends_tokens=spends_tokens)
    own = client.key.get_secret_value()
    return Caller(client, [pair for pair in sent if not (pair[0] in headers.CREDENTIALS and _bare(pair[1]) == own)])


def _refuse_strangers(request: web.Request) -> None:
    cure = "This gateway holds a provider's key, so that needs client `keys` in its settings."
    if is_from_another_site(request):
        raise RequestError(403, "cross_site", f"The request comes from a page of another site. {cure}")
    if not comes_straight_to_loopback(request):
        message = f"The request comes through a proxy, or its `Host` is not localhost or a loopback address. {cure}"
        raise RequestError(403, "client_keys_needed", message)


def carries(authorization: str, token: SecretStr) -> bool:
    """Return whether the header holds the token, as a bearer token or as the password of Basic authentication."""
    scheme, _, given = authorization.partition(" ")
    try:
        given = base64.b64decode(given).decode().partition(":")[2] if scheme.lower() == "basic" else given.strip()
    except ValueError:
        return False
    return hmac.compare_digest(_digest(given), _digest_of(token))


def _bare(value: str) -> str:
    scheme, _, token = value.partition(" ")
    return token.strip() if scheme.lower() == "bearer" else value


def _digest(given: str) -> bytes:
    return hashlib.sha256(given.encode(errors="replace")).digest()


@lru_cache(maxsize=10_000)
def _digest_of(key: SecretStr) -> bytes:
    return _digest(key.get_secret_value())

"""Tells where a request comes from. With no key or token set, only this guards the records and a provider's key."""

from aiohttp import web
from yarl import URL

from gateway.server.state import STATE
from gateway.settings.schema import is_loopback

_SET_BY_PROXIES = ("Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-IP")


def is_from_another_site(request: web.Request) -> bool:
    """A page that is served from another port of this machine counts as another site too."""
    if site := request.headers.get("Sec-Fetch-Site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("Origin")
    return origin is not None and origin.partition("://")[2] != request.host


def comes_straight_to_loopback(request: web.Request) -> bool:
    """This is false for a request through a proxy, or under another site's name that points at this machine."""
    if not is_loopback(request.app[STATE].settings.host) or any(name in request.headers for name in _SET_BY_PROXIES):
        return False
    try:
        return is_loopback(URL(f"//{request.host}").host or "")
    except ValueError:
        return False

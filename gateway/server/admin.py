"""Decides who may see and change audit records."""

from functools import wraps

from aiohttp import web
from aiohttp.typedefs import Handler

from gateway.errors import RequestError, StoreError
from gateway.recording.auditor import Auditor
from gateway.server.access import carries
from gateway.server.edge import as_failure
from gateway.server.origins import comes_straight_to_loopback, is_from_another_site
from gateway.server.sign_in import refusal_page
from gateway.server.state import STATE
from gateway.wire.failures import Failure

_CHALLENGE = ("www-authenticate", 'Basic realm="Quorum: any name, and the admin token as password"')
_PRIVATE = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
}


def for_admins(handler: Handler) -> Handler:
    @wraps(handler)
    async def guarded(request: web.Request) -> web.StreamResponse:
        # A browser adds a stored password by itself, so other sites are refused even with the token.
        follows_a_link = request.path == "/dashboard" and request.headers.get("Sec-Fetch-Dest") == "document"
        if is_from_another_site(request) and not follows_a_link:
            raise RequestError(403, "cross_site", "A page from another site may not use this gateway's records.")
        try:
            _require_token(request)
        except (Failure, RequestError) as error:
            if request.method == "GET" and "text/html" in request.headers.get("Accept", ""):
                return refusal_page(as_failure(request, error), has_tried=bool(request.headers.get("Authorization")))
            raise
        try:
            response = await handler(request)
        except StoreError as error:
            raise RequestError(503, "audit_unavailable", str(error)) from error
        response.headers.update(_PRIVATE)
        return response

    return guarded


async def auditor_of(request: web.Request) -> Auditor:
    """Return the auditor, after waiting for it to write the records that this worker has queued."""
    auditor = request.app[STATE].shared.auditor
    if auditor is None:
        raise RequestError(404, "audit_disabled", "Nothing is recorded, because audit.enabled is false.")
    await auditor.flush()
    return auditor


def _require_token(request: web.Request) -> None:
    settings = request.app[STATE].settings
    if settings.admin_token:
        if not carries(request.headers.get("Authorization", ""), settings.admin_token):
            message = "This route needs the admin token, as a bearer token or a password."
            failure = Failure.of(401, "invalid_admin_token", message)
            failure.headers.append(_CHALLENGE)
            raise failure
    elif settings.keys or not comes_straight_to_loopback(request):
        where = "With client `keys`" if settings.keys else "Off loopback or through a proxy"
        message = f"{where}, records need a token: set `admin_token` (QUORUM_ADMIN_TOKEN), restart, and send it."
        raise RequestError(403, "admin_token_needed", message)

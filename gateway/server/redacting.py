"""Tells a request's record, log lines, labels and spans which secrets to leave out."""

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from gateway import redaction
from gateway.server.state import State
from gateway.settings.secrets import secrets_of
from gateway.wire.headers import CREDENTIALS

_KEY_HEADERS = (*CREDENTIALS, "x-reliability-key")


def redacting(state: State) -> Middleware:
    known = state.settings
    held = redaction.Redactor(secrets_of(known))

    @web.middleware
    async def with_secrets(request: web.Request, handler: Handler) -> web.StreamResponse:
        nonlocal known, held
        if state.settings is not known:  # They were reloaded. A key that was taken out may still open a replica.
            known, held = state.settings, held.also(set(secrets_of(state.settings)) - set(secrets_of(known)))
        # One value for each, since every one costs a pass over the record, and takes a word out of it.
        sent = [
            *((name, request.headers.get(name, "")) for name in _KEY_HEADERS),
            ("key", request.query.get("key", "")),
        ]
        redaction.of_request.set(held.also(redaction.secrets_among(sent)))
        return await handler(request)

    return with_secrets

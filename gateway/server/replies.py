"""Reads a request's body, and builds JSON replies."""

import asyncio

from aiohttp import web
from aiohttp.http import HttpProcessingError

from gateway.errors import RequestError
from gateway.server.state import REQUEST_ID, STATE, TARGET
from gateway.tasks import off_loop_if_large
from gateway.wire import codec
from gateway.wire.apis.messages.errors import in_anthropics_envelope
from gateway.wire.failures import JSON_HEADER
from gateway.wire.headers import with_content_type
from gateway.wire.types import Headers, Json

_BODY_TIMEOUT_S = 300


async def read_body(request: web.Request) -> bytes:
    limit = request.app[STATE].settings.limits.max_body_bytes
    too_large = f"The request body is larger than limits.max_body_bytes ({limit:,})."
    if (request.content_length or 0) > limit:
        raise RequestError(413, "body_too_large", too_large)
    try:
        if request.content.is_eof():  # A small body comes with its headers, and needs no timer.
            return await request.read()
        async with asyncio.timeout(_BODY_TIMEOUT_S):
            return await request.read()
    except web.HTTPRequestEntityTooLarge as error:
        raise RequestError(413, "body_too_large", too_large) from error
    except TimeoutError as error:
        message = f"The request body did not arrive within {_BODY_TIMEOUT_S} s."
        raise RequestError(408, "body_timeout", message) from error
    except (web.RequestPayloadError, HttpProcessingError) as error:
        message = "The request body does not match its Content-Encoding, Content-Length or Transfer-Encoding."
        raise RequestError(400, "invalid_body", message) from error


async def read_json(request: web.Request) -> Json:
    raw = await read_body(request)
    return await off_loop_if_large(len(raw), codec.load_request, raw)


def error_reply(request: web.Request, body: Json, status: int, headers: Headers) -> web.Response:
    """Take an error of the gateway's in OpenAI's envelope, and send it in that of the client's API."""
    if TARGET in request and request[TARGET].is_anthropics:
        body = {**in_anthropics_envelope(body, status), "request_id": request[REQUEST_ID]}
    return json_reply(body, status, headers)


def json_reply(value: object, status: int = 200, headers: Headers | None = None) -> web.Response:
    headers = with_content_type(headers or [], JSON_HEADER[1])
    return web.Response(body=codec.dumps(value), status=status, headers=headers)

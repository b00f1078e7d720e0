"""Converts a provider's errors, and litellm's own, to OpenAI's error format."""

import math
import re

from gateway.upstream.providers.reply_headers import kept
from gateway.wire import codec
from gateway.wire.failures import JSON_HEADER, Failure, envelope, invalid_reply

_INTERNAL_DETAILS = re.compile(r"Traceback \(most recent|Original exception:|To drop ")
"""From these words on, litellm's messages are about its own internals and settings, so they are cut there."""


def from_provider(failure: Failure) -> Failure:
    if failure.status < 400:
        return invalid_reply(f"it is a redirect (HTTP {failure.status})")
    try:
        body = codec.loads(failure.body)
    except ValueError:
        body = None
    # Gemini's streaming route wraps its error in a list, and Bedrock's has no `error` object.
    outer = codec.as_object(body[0] if isinstance(body, list) and body else body)
    error = codec.as_object(outer.get("error")) or outer
    message = codec.as_text(error.get("message")) or failure.body.decode(errors="replace") or str(failure)
    code = codec.as_text(error.get("type")) or codec.as_text(error.get("status")) or "upstream_error"
    headers = dict(kept(failure.headers))
    for detail in codec.as_objects(error.get("details")):
        # Google gives the wait in the body.
        if delay := re.fullmatch(r"(\d{1,6}(?:\.\d+)?)s", codec.as_text(detail.get("retryDelay"))):
            headers.setdefault("retry-after", str(math.ceil(float(delay[1]))))
    converted = codec.dumps(envelope(failure.status, code, message))
    return Failure(failure.status, converted, [JSON_HEADER, *headers.items()])


def from_litellm(error: Exception, *, was_sent: bool) -> Failure:
    """Convert an error that litellm raised itself, while translating the request or reading a successful reply."""
    message = _INTERNAL_DETAILS.split(re.sub(r"^(litellm\.\w+: )+", "", str(error)))[0].strip()
    status = codec.as_count(getattr(error, "status_code", None))
    if was_sent:
        # A provider can report an overload inside a stream.
        if status in (429, 503, 529):
            return Failure.of(status, "upstream_error", message)
        return invalid_reply(message.rstrip("."))
    if status in (401, 403):
        return Failure.of(status, "upstream_credentials", message)
    unsupported = type(error).__name__ == "UnsupportedParamsError"
    return Failure.of(400, "unsupported_parameter" if unsupported else "invalid_request", message)

"""Picks the provider's headers that still hold once its reply is translated."""

import re

from gateway.wire.types import Headers

_KEPT = re.compile(r"retry|rate-?limit|request-?id")
_REQUEST_IDS = ("x-request-id", "request-id", "x-amzn-requestid")


def kept(headers: Headers) -> Headers:
    found = {name: value for name, value in headers if _KEPT.search(name)}
    if request_id := next(filter(None, map(found.get, _REQUEST_IDS)), None):
        found["x-request-id"] = request_id  # OpenAI's SDKs read it under this name only.
    return list(found.items())

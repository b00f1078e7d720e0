"""Errors as a client sees them: an upstream's own reply, or ours in OpenAI's envelope."""

import time
from email.utils import parsedate_to_datetime

from gateway.errors import QuorumError
from gateway.redaction import Redactor
from gateway.wire import codec
from gateway.wire.types import Headers, Json

JSON_HEADER = ("content-type", "application/json")
NO_RETRY_HEADER = ("x-should-retry", "false")


def envelope(status: int, code: str, message: str, param: str | None = None) -> Json:
    kind = "rate_limit_error" if status == 429 else "invalid_request_error" if status < 500 else "server_error"
    return {"error": {"message": message, "type": kind, "param": param, "code": code}}


class Failure(QuorumError):
    """An HTTP error reply, ready to be sent."""

    def __init__(self, status: int, body: bytes, headers: Headers, *, kind: str | None = None) -> None:
        super().__init__(f"HTTP {status}")
        self.status = status
        self.body = body
        self.headers = headers
        self.kind = kind
        """The gateway's error code, or None when the upstream wrote the reply."""

    @classmethod
    def of(cls, status: int, code: str, message: str, param: str | None = None) -> "Failure":
        return cls(status, codec.dumps(envelope(status, code, message, param)), [JSON_HEADER], kind=code)

    @property
    def is_final(self) -> bool:
        """Whether sending the same request again is pointless."""
        return NO_RETRY_HEADER in self.headers or (self.status < 500 and self.status not in (408, 409, 429))

    @property
    def is_overload(self) -> bool:
        return self.status in (429, 503, 529)

    def redact(self, secrets: list[str]) -> "Failure":
        """Some providers quote a rejected key, and a client must not learn one that the gateway holds."""
        redact = Redactor(secrets)
        self.body = redact(self.body.decode(errors="surrogateescape")).encode(errors="surrogateescape")
        self.headers = [(name, redact(value, "redacted")) for name, value in self.headers]
        return self

    def retry_after_s(self) -> float | None:
        headers = dict(self.headers)
        try:
            if "retry-after-ms" in headers:
                return float(headers["retry-after-ms"]) / 1000
            hint = headers["retry-after"]
            return parsedate_to_datetime(hint).timestamp() - time.time() if ":" in hint else float(hint)
        except (KeyError, ValueError, OverflowError):
            return None

    def as_json(self) -> Json:
        """The body with a nested `error` object, which is what makes an SDK raise inside a stream."""
        try:
            body = codec.load_object(self.body)
        except ValueError:
            body = {}
        if codec.as_object(body.get("error")):
            return body
        text = self.body[:2000].decode(errors="replace")
        return envelope(self.status, "upstream_error", f"The upstream answered HTTP {self.status}: {text}")


def invalid_reply(cause: object) -> Failure:
    return Failure.of(502, "upstream_invalid_reply", f"The upstream's reply cannot be used: {cause}.")


def timed_out(seconds: float) -> Failure:
    return Failure.of(504, "upstream_timeout", f"The upstream did not finish within {seconds:g} s.")

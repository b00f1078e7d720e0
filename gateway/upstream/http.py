"""Calls an upstream over aiohttp, in the API that the client spoke."""

import contextlib
import io
import ssl
from collections.abc import AsyncIterator
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote
from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL

from gateway.errors import ConfigError
from gateway.settings.schema import UpstreamSettings
from gateway.upstream.base import Reply, UpstreamCall, cannot_speak_anthropic
from gateway.wire import headers
from gateway.wire.failures import Failure, timed_out
from gateway.wire.paths import Target
from gateway.wire.types import Headers

_CONNECT_TIMEOUT_S = 10
_WRITE_AT_ONCE_BYTES = 2**18
_MAX_ERROR_BYTES = 2**20
_MAX_HEADER_BYTES = 2**16
_REMEMBERED_URLS = 64
_FAULTS = (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError)


def trusting(ca_file: Path) -> ssl.SSLContext:
    context = ssl.create_default_context()
    try:
        context.load_verify_locations(ca_file)
    except OSError as error:
        raise ConfigError(f"ca_file: {ca_file} holds no PEM certificate ({error.strerror})") from error
    return context


def proxy_for(url: URL) -> str | None:
    proxy = getproxies().get(url.scheme)
    if not proxy or proxy_bypass(url.host_port_subcomponent or ""):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _is_anthropics(failure: Failure) -> bool:
    return failure.as_json().get("type") == "error"


class HttpUpstream:
    def __init__(self, settings: UpstreamSettings) -> None:
        self.settings = settings
        self._base = URL(settings.url)
        self.name = self._base.host_port_subcomponent or ""
        self._key = settings.api_key.get_secret_value() if settings.api_key else None
        self._added = [(name.lower(), value.get_secret_value()) for name, value in settings.headers.items()]
        self._replaced = {name for name, _ in self._added}
        self._holds_key = settings.holds_key
        if self._holds_key:
            self._replaced |= headers.CREDENTIALS | {"cookie", "openai-organization", "openai-project"}
        self._remembered_url = lru_cache(_REMEMBERED_URLS)(self._url)
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=trusting(settings.ca_file) if settings.ca_file else True),
            # `trust_env` is avoided: it reads the environment for every call, and sends passwords from ~/.netrc.
            proxy=proxy_for(self._base),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_TIMEOUT_S, sock_read=settings.timeout_s),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("content-type",),
            max_field_size=_MAX_HEADER_BYTES,
        )

    @contextlib.asynccontextmanager
    async def open(self, call: UpstreamCall) -> AsyncIterator[Reply]:
        # A query may hold a key, so a URL that has one is not kept.
        url = self._url(call.target) if call.target.query else self._remembered_url(call.target)
        if call.target.is_anthropics and url.host == "api.openai.com":  # The client's key must not reach it.
            raise cannot_speak_anthropic(self.name, "It is OpenAI's.")
        try:
            response = await self._session.request(
                call.method,
                url,
                headers=self._headers(call, url),
                data=io.BytesIO(call.body) if len(call.body) > _WRITE_AT_ONCE_BYTES else call.body or None,
                allow_redirects=False,
            )
        except _FAULTS as error:
            raise self._as_failure(error) from error
        async with response:
            reply = Reply(response.status, headers.to_client(response.headers.items()), self._chunks(response))
            if reply.status >= 300:
                failure = Failure(reply.status, await reply.read(_MAX_ERROR_BYTES), reply.headers)
                failure.redact(self.settings.secrets)
                if call.target.route == "messages" and reply.status in (404, 405, 501) and not _is_anthropics(failure):
                    raise cannot_speak_anthropic(
                        self.name, f"It answered HTTP {reply.status}: {failure.body[:300].decode(errors='replace')}"
                    )
                raise failure
            yield reply

    async def aclose(self) -> None:
        await self._session.close()

    def _url(self, target: Target) -> URL:
        base = self._base.raw_path.rstrip("/")
        if target.path.startswith("/v1"):
            path = base + target.path.removeprefix("/v1")
        elif self.settings.azure_root is not None:
            path = self.settings.azure_root + target.path
        else:  # The client uses Azure's paths, but the upstream is not Azure.
            path = f"{base}/{target.rest}"
        asked = [pair for pair in target.query.split("&") if unquote(pair.partition("=")[0]) not in self._base.query]
        query = "&".join(filter(None, (self._base.raw_query_string, *asked)))
        return URL.build(
            scheme=self._base.scheme, authority=self._base.raw_authority, path=path, query_string=query, encoded=True
        )

    def _headers(self, call: UpstreamCall, url: URL) -> Headers:
        sent = [(name, value) for name, value in call.headers if name not in self._replaced] + self._added
        if not self._holds_key and "/openai/" not in url.path and "authorization" not in dict(sent):
            sent += [("authorization", f"Bearer {value}") for name, value in call.headers if name == "api-key"]
        if self._key and call.target.is_anthropics:
            sent.append(("x-api-key", self._key))
        # Other servers that speak Anthropic's API, such as vLLM, read their key only from `Authorization`.
        if self._key and not (
            call.target.is_anthropics and (self.settings.provider or url.host == "api.anthropic.com")
        ):
            # Azure's versioned API takes a key in a header of its own.
            is_azure = "api-version" in url.query and "/openai/" in url.path and "/openai/v1/" not in url.path
            sent.append(("api-key", self._key) if is_azure else ("authorization", f"Bearer {self._key}"))
        return sent

    async def _chunks(self, response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
        try:
            while chunk := await response.content.readany():
                yield chunk
        except _FAULTS as error:
            raise self._as_failure(error) from error

    def _as_failure(self, error: Exception) -> Failure:
        """Messages name the kind of fault only: aiohttp's own text may hold a URL with a key in it."""
        if isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
            cause = getattr(error, "strerror", None) or type(error).__name__
            if isinstance(error, aiohttp.ClientConnectorCertificateError):
                cause = "its certificate is not trusted; for a private authority, set `ca_file`"
            message = f"The gateway cannot connect to its upstream {self.name}: {cause}."
            return Failure.of(502, "upstream_unreachable", message)
        if isinstance(error, TimeoutError):
            return timed_out(self.settings.timeout_s)
        message = f"The connection to the upstream {self.name} broke ({type(error).__name__})."
        return Failure.of(502, "upstream_disconnected", message)

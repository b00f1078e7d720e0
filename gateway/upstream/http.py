"""An OpenAI-compatible upstream, over aiohttp."""

import contextlib
import re
from collections.abc import AsyncIterator, Iterator

import aiohttp
from yarl import URL

from gateway.settings.schema import UpstreamSettings
from gateway.upstream.base import Call, Reply
from gateway.wire import headers
from gateway.wire.failures import Failure, timed_out
from gateway.wire.paths import Target
from gateway.wire.types import Headers

_CONNECT_TIMEOUT_S = 10
_MAX_ERROR_BYTES = 2**20
_MAX_HEADER_BYTES = 2**16


class HttpUpstream:
    def __init__(self, settings: UpstreamSettings) -> None:
        self.settings = settings
        self._base = URL(settings.url)
        self.name = self._base.host_port_subcomponent or ""
        self._key = settings.api_key.get_secret_value() if settings.api_key else None
        self._added = [(name.lower(), value.get_secret_value()) for name, value in settings.headers.items()]
        self._replaced = {name for name, _ in self._added}
        if self._key or self._replaced & headers.CREDENTIALS:
            self._replaced |= headers.CREDENTIALS
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_TIMEOUT_S, sock_read=settings.timeout_s),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("content-type",),
            max_field_size=_MAX_HEADER_BYTES,
        )

    @contextlib.asynccontextmanager
    async def open(self, call: Call) -> AsyncIterator[Reply]:
        with self._as_failure():
            response = await self._session.request(
                call.method,
                self._url(call.target),
                headers=self._headers(call),
                data=aiohttp.BytesPayload(call.body) if call.body else None,
                allow_redirects=False,
            )
        async with response:
            reply = Reply(response.status, headers.to_client(response.headers.items()), self._chunks(response))
            if reply.status >= 300:
                failure = Failure(reply.status, await reply.read(_MAX_ERROR_BYTES), reply.headers)
                raise failure.redact(self.settings.secrets)
            yield reply

    async def aclose(self) -> None:
        await self._session.close()

    def _url(self, target: Target) -> URL:
        path = self._base.raw_path.rstrip("/") + re.sub(r"^/v1", "", target.path)
        query = "&".join(filter(None, (self._base.raw_query_string, target.query)))
        return URL.build(
            scheme=self._base.scheme, authority=self._base.raw_authority, path=path, query_string=query, encoded=True
        )

    def _headers(self, call: Call) -> Headers:
        sent = [(name, value) for name, value in call.headers if name not in self._replaced] + self._added
        if self._key:
            sent.append(("authorization", f"Bearer {self._key}"))
        return sent

    async def _chunks(self, response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
        with self._as_failure():
            async for chunk in response.content.iter_any():
                yield chunk

    @contextlib.contextmanager
    def _as_failure(self) -> Iterator[None]:
        """Messages name the kind of fault only: aiohttp's own text may hold a URL with a key in it."""
        try:
            yield
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            cause = getattr(error, "strerror", None) or type(error).__name__
            message = f"The gateway cannot connect to its upstream {self.name}: {cause}."
            raise Failure.of(502, "upstream_unreachable", message) from error
        except TimeoutError as error:
            raise timed_out(self.settings.timeout_s) from error
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError) as error:
            message = f"The connection to the upstream {self.name} broke ({type(error).__name__})."
            raise Failure.of(502, "upstream_disconnected", message) from error

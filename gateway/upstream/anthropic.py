"""The entry `provider: anthropic`: Anthropic's own API goes there as it is, and OpenAI's is translated."""

import os
from contextlib import AbstractAsyncContextManager

from pydantic import SecretStr

from gateway.settings.schema import ANTHROPIC_URL, UpstreamSettings
from gateway.upstream.base import Reply, UpstreamCall
from gateway.upstream.http import HttpUpstream
from gateway.upstream.providers.upstream import LitellmUpstream


class AnthropicUpstream:
    def __init__(self, settings: UpstreamSettings) -> None:
        self._translated = LitellmUpstream(settings)
        self.settings, self.name = settings, self._translated.name
        # Both ways must reach one account, so the address and the key are read as litellm reads them.
        usual = os.environ.get("ANTHROPIC_API_BASE") or os.environ.get("ANTHROPIC_BASE_URL") or ANTHROPIC_URL
        root = settings.url if settings.has_own_url else usual
        url = root.rstrip("/").removesuffix("/messages").removesuffix("/v1") + "/v1"
        key = settings.api_key or SecretStr(os.environ.get("ANTHROPIC_API_KEY", "").strip())
        self._direct = HttpUpstream(settings.changed(url=url, api_key=key or None))

    def open(self, call: UpstreamCall) -> AbstractAsyncContextManager[Reply]:
        return (self._direct if call.target.is_anthropics else self._translated).open(call)

    async def aclose(self) -> None:
        await self._translated.aclose()
        await self._direct.aclose()

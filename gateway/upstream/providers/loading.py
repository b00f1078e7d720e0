"""Imports litellm, which takes seconds and 200 MB, when a call first needs it."""

import asyncio
import functools
import importlib
import logging
import os
import warnings
from concurrent.futures import Future, ThreadPoolExecutor
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any

import httpx

from gateway.upstream.providers.transport import ToCurrentCall, carried_by

log = logging.getLogger(__name__)

_ENVIRONMENT = {
    "LITELLM_MODE": "PRODUCTION",  # Otherwise it loads a `.env` file.
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_DISABLE_BUG_REPORT_LINK": "true",  # Writing one reads the disk, on the event loop.
    "LITELLM_RUST": "false",  # Its native routes have an HTTP client of their own.
    "MAX_IMAGE_URL_DOWNLOAD_SIZE_MB": "0",
}
_OPTIONS = {
    "drop_params": False,
    "modify_params": False,
    "suppress_debug_info": True,
    "turn_off_message_logging": True,
    "disable_hf_tokenizer_download": True,
}
_LOGGERS = ("LiteLLM", "LiteLLM Router", "LiteLLM Proxy")
_REHEARSED = (
    "anthropic/claude-sonnet-4-5",
    "gemini/gemini-2.5-flash",
    "bedrock/us.anthropic.claude-sonnet-4-5-20250929-v1:0",
    "bedrock/amazon.nova-pro-v1:0",
    "bedrock/meta.llama3-3-70b-instruct-v1:0",
)
"""A model of each family for which litellm loads code or tables of its own."""
_EMPTY_FRAME = bytes.fromhex("00000010 00000000 05c248eb 7d98c8ff")
"""This is an empty event of Bedrock's streams. litellm loads their schema when it meets the first one."""


class _ClientCache:
    """Stands in for litellm's cache of clients, because several of its routes ignore a client passed to the call."""

    def __init__(self, cache: Any, handler: Any) -> None:
        self._cache = cache
        self._handler = handler

    def get_cache(self, key: str, *arguments: Any, **named: Any) -> Any:
        is_client = key.startswith("async_httpx_client")
        return self._handler if is_client else self._cache.get_cache(key, *arguments, **named)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._cache, name)


async def load() -> Any:
    importing = _importing()
    # It is shielded because all callers wait for one import, and any of them may be cancelled.
    return importing.result() if importing.done() else await asyncio.shield(asyncio.wrap_future(importing))


@functools.cache
def _importing() -> Future[Any]:
    thread = ThreadPoolExecutor(1, "litellm-import")
    importing = thread.submit(_import)
    thread.shutdown(wait=False)
    return importing


def _import() -> Any:
    os.environ.update(_ENVIRONMENT)
    for name in _LOGGERS:
        # Even its warnings and errors quote requests.
        logging.getLogger(name).disabled = True
    # pydantic says this of litellm's own types, in plain text amid the JSON logs.
    warnings.filterwarnings("ignore", message=".*using the `ReadOnly` qualifier")
    litellm = importlib.import_module("litellm")
    no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=()))
    client = httpx.AsyncClient(transport=ToCurrentCall(), cookies=no_cookies, trust_env=False)
    handler = litellm.llms.custom_httpx.http_handler.AsyncHTTPHandler(client=client)
    clients = {
        "aclient_session": client,
        "module_level_aclient": handler,
        "in_memory_llm_clients_cache": _ClientCache(litellm.in_memory_llm_clients_cache, handler),
    }
    for name, value in (_OPTIONS | clients).items():
        setattr(litellm, name, value)
    asyncio.run(_rehearse(litellm))
    return litellm


async def _rehearse(litellm: Any) -> None:
    """Make in-memory calls now, or litellm would read modules and tables from disk on the event loop at first use."""
    from openai import APIError  # litellm's errors derive from it, and importing it takes time.

    litellm.token_counter(text="Hi")
    with carried_by(_say_nothing):
        for model in _REHEARSED:
            # With a key and a region given, litellm looks for no credentials.
            call = {"model": model, "api_key": "none", "aws_region_name": "us-east-1", "max_retries": 0}
            try:
                async for _ in await litellm.aresponses(**call, input="Hi", stream=True, use_chat_completions_api=True):
                    pass
            except APIError as error:
                # One provider's wrong variable, such as GEMINI_API_BASE, must not stop the calls to the others.
                log.warning("litellm failed to warm up for %s (%s); see its variables", model, type(error).__name__)
    # A reply with content also loads litellm's bookkeeping of tokens and costs.
    asked = [{"role": "user", "content": "Hi"}]
    async for _ in await litellm.acompletion(_REHEARSED[0], asked, stream=True, mock_response="Hi"):
        pass


async def _say_nothing(request: httpx.Request) -> httpx.Response:
    return httpx.Response(200, content=_EMPTY_FRAME)

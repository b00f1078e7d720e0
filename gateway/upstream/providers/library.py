"""Imports litellm, which takes seconds and 200 MB, when a call first needs it."""

import asyncio
import contextlib
import functools
import importlib
import logging
import os
import warnings
from concurrent.futures import Future, ThreadPoolExecutor
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any

import httpx

from gateway.upstream.providers.transport import ToCurrentAttempt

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
_IMPORTED_LATE = (
    "litellm.llms.vertex_ai.context_caching.vertex_ai_context_caching",
    "litellm.llms.github_copilot.per_user_auth",
    "litellm.proxy.guardrails.exception_utils",
    "litellm.proxy.spend_tracking.savings",
    "litellm._service_logger",
)
"""What litellm would import during a call, on the event loop. Another version may lack some."""


class _Clients:
    """Stands in for litellm's cache of clients, because several of its routes ignore a client passed to the call."""

    def __init__(self, cache: Any, handler: Any) -> None:
        self._cache = cache
        self._handler = handler

    def get_cache(self, key: str, *arguments: Any, **named: Any) -> Any:
        return (
            self._handler if key.startswith("async_httpx_client") else self._cache.get_cache(key, *arguments, **named)
        )

    def __getattr__(self, name: str) -> Any:
        return getattr(self._cache, name)


async def load() -> Any:
    importing = _importing()
    # Shielded, because all callers wait for one import and any of them may be cancelled.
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
    client = httpx.AsyncClient(transport=ToCurrentAttempt(), cookies=no_cookies, trust_env=False)
    handler = litellm.llms.custom_httpx.http_handler.AsyncHTTPHandler(client=client)
    clients = {
        "aclient_session": client,
        "module_level_aclient": handler,
        "in_memory_llm_clients_cache": _Clients(litellm.in_memory_llm_clients_cache, handler),
    }
    for name, value in (_OPTIONS | clients).items():
        setattr(litellm, name, value)
    for name in _IMPORTED_LATE:
        with contextlib.suppress(ImportError):
            importlib.import_module(name)
    # The bundled tokenizer and Bedrock's model table are read from disk on first use, which would be on the event loop.
    with contextlib.suppress(AttributeError):
        litellm.llms.bedrock.common_utils._get_local_model_cost_map()
    litellm.token_counter(text="warm")
    return litellm

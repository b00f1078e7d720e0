"""The start-up and reload code that a single server shares with the supervisor and its workers."""

import asyncio
import ctypes
import gc
import logging
import platform
import sys
from collections.abc import Awaitable, Callable

from threadpoolctl import threadpool_limits

from gateway.errors import ConfigError
from gateway.settings.schema import Settings

log = logging.getLogger(__name__)

_OBJECTS_BETWEEN_COLLECTIONS = 20_000
_SWITCH_INTERVAL_S = 0.0005


def new_loop() -> asyncio.AbstractEventLoop:
    if sys.platform == "win32":
        return asyncio.new_event_loop()
    import uvloop

    return uvloop.new_event_loop()


def tune_interpreter() -> None:
    """Call this once everything is loaded, and only in a process that does nothing but serve."""
    # What exists now stays for good, so collections need not walk it; a request's objects mostly die young.
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)  # Loading the models frees up to 70 MB, which glibc would keep.
    # After each product of two matrices, numpy's idle threads would spin for longer than a whole scoring takes.
    threadpool_limits(1, "blas")
    # The event loop waits this long for a scoring thread each time that it wakes.
    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    # No log line shows its thread, process or place in the source. These switches are those of the logging HOWTO.
    logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False
    logging._srcfile = None


def announce(url: str) -> None:
    log.info("Ready: set OPENAI_BASE_URL=%s/v1", url, extra={"facts": {"url": url}})


async def reload(read_again: Callable[[], Settings], take: Callable[[Settings], Awaitable[None]]) -> None:
    try:
        await take(await asyncio.to_thread(read_again))
        log.info("Reloaded the policies and client keys")
    except ConfigError as error:
        log.error("Not reloaded, so the old settings stay: %s", error)
    except Exception as error:  # Its text may quote the file, and so a key.
        log.error("Not reloaded, so the old settings stay: %s while reading them", type(error).__name__)

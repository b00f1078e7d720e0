"""Compares formulas in a child process, since sympy can run for ever and a thread cannot be stopped."""

import atexit
import contextlib
import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

from cachetools import TTLCache

from gateway.models.algebra.notation import MAX_FORMULA_CHARS, plain_formula

_PAIR_TIMEOUT_S = 2.0
_START_TIMEOUT_S = 15.0
_QUEUE_TIMEOUT_S = 5.0
_RETRY_START_AFTER_S = 60.0
_INHERITED_VARIABLES = ("SYSTEMROOT", "LD_LIBRARY_PATH", "PYTHONHOME")
"""What an interpreter may need in order to start. The rest of the environment holds keys."""
_ANSWERS = {b"true": True, b"false": False}


def equivalent(one: str, other: str) -> bool | None:
    """Whether two final answers are the same formula, or None if that cannot be told. It blocks, for a bounded time."""
    if max(len(one), len(other)) > MAX_FORMULA_CHARS:
        return None
    first, second = sorted((plain_formula(one), plain_formula(other)))
    return _worker.compare((first, second))


class _Worker:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._turn = threading.Lock()
        self._cache_lock = threading.Lock()
        # Entries expire because a timeout may only have meant that the machine was busy.
        self._cache: TTLCache[tuple[str, str], bytes] = TTLCache(maxsize=4096, ttl=600)
        self._next_start = 0.0

    def compare(self, pair: tuple[str, str]) -> bool | None:
        if (answer := self._cached(pair)) is None and self._turn.acquire(timeout=_QUEUE_TIMEOUT_S):
            try:
                if (answer := self._cached(pair)) is None and self._start():
                    answer = self._exchange(json.dumps(pair).encode() + b"\n", _PAIR_TIMEOUT_S)
                    with self._cache_lock:
                        self._cache[pair] = answer
            finally:
                self._turn.release()
        return _ANSWERS.get(answer or b"")

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with contextlib.suppress(OSError), process:
                process.kill()

    def _cached(self, pair: tuple[str, str]) -> bytes | None:
        with self._cache_lock:
            return self._cache.get(pair)

    def _start(self) -> bool:
        if self._process and self._process.poll() is None:
            return True
        self.stop()
        if time.monotonic() < self._next_start:
            return False
        environment = {name: os.environ[name] for name in _INHERITED_VARIABLES if name in os.environ}
        environment["PYTHONPATH"] = os.pathsep.join([*map(str, filter(None, sys.path)), str(Path(__file__).parents[3])])
        command, pipe = [sys.executable, "-P", "-m", "gateway.models.algebra.worker"], subprocess.PIPE
        with contextlib.suppress(OSError):
            self._process = subprocess.Popen(
                command, bufsize=0, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment
            )
        if self._exchange(b"", _START_TIMEOUT_S) == b"ready":
            return True
        self.stop()
        self._next_start = time.monotonic() + _RETRY_START_AFTER_S
        return False

    def _exchange(self, request: bytes, timeout_s: float) -> bytes:
        """Returns the next line, or nothing if the process has died or had to be killed."""
        process, answer = self._process, b""
        if not (process and process.stdin and process.stdout):
            return answer
        # Killing the process ends the read. Waiting on a pipe with a timeout would not work on Windows.
        timer = threading.Timer(timeout_s, process.kill)
        timer.daemon = True
        try:
            with contextlib.suppress(OSError, ValueError, RuntimeError):
                timer.start()
                process.stdin.write(request)
                answer = process.stdout.readline().strip()
        finally:
            timer.cancel()
            # After an interruption, a late answer would be taken for that of the next pair.
            if not answer:
                self.stop()
        return answer


def _start_afresh() -> None:
    """A forked copy must not share the pipes. It cannot kill the process, which `Popen` sees is not its child."""
    global _worker
    _worker.stop()
    _worker = _Worker()


_worker = _Worker()
atexit.register(lambda: _worker.stop())
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)

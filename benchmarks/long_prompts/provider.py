"""A scripted provider that caches and bills prompts as Anthropic documents, on a clock of its own.

A prefix (tools, system, messages) is cached up to each block with `cache_control`, from 1,024 tokens up. A lookup goes
back 20 blocks from each mark. An entry can be read once the reply that writes it has begun. No pause here is as long as
an entry's five minutes, so none expires.
"""

import asyncio
import hashlib
import json
from dataclasses import dataclass, field
from itertools import accumulate

from aiohttp import web

from gateway.wire.types import Json

BYTES_PER_TOKEN = 4
_MIN_CACHED_TOKENS = 1024
_LOOKBACK_BLOCKS = 20
_WRITE, _READ, _OUTPUT = 1.25, 0.1, 5
"""Prices, as multiples of that of a plain input token."""
_START_S, _FRESH_TOKENS_PER_S, _CACHED_TOKENS_PER_S, _OUTPUT_TOKENS_PER_S = 0.5, 10_000, 100_000, 60
"""Assumed speeds. Anthropic documents none."""
_HOLD_S = 0.03
"""Real time for which a call is held, so that calls which the gateway starts together are seen to overlap."""


@dataclass
class Provider:
    replies: list[list[Json]] = field(default_factory=list)
    """The content for each call of this turn, in order of arrival. The last one repeats."""
    calls: int = 0
    cost: float = 0
    clock_s: float = 0
    """A call starts when the last finished call ended, so this is how long the client would have waited."""
    _cached: set[bytes] = field(default_factory=set)

    async def handle(self, request: web.Request) -> web.Response:
        content = self.replies[min(self.calls, len(self.replies) - 1)]
        self.calls += 1
        started_s, known = self.clock_s, set(self._cached)
        keys, ends, marks = _prefixes(await request.json())
        marks = [at for at in marks if ends[at] >= _MIN_CACHED_TOKENS]
        looked_up = (at for mark in marks for at in range(max(0, mark - _LOOKBACK_BLOCKS + 1), mark + 1))
        read = max((ends[at] for at in looked_up if keys[at] in known), default=0)
        written = ends[marks[-1]] - read if marks else 0
        plain, output = ends[-1] - read - written, len(json.dumps(content)) // BYTES_PER_TOKEN
        self.cost += plain + _WRITE * written + _READ * read + _OUTPUT * output
        await asyncio.sleep(_HOLD_S)
        self._cached.update(keys[at] for at in marks)
        reading_s = _START_S + (plain + written) / _FRESH_TOKENS_PER_S + read / _CACHED_TOKENS_PER_S
        self.clock_s = max(self.clock_s, started_s + reading_s + output / _OUTPUT_TOKENS_PER_S)
        usage = {"input_tokens": plain, "cache_creation_input_tokens": written, "cache_read_input_tokens": read}
        ending = "tool_use" if content[-1]["type"] == "tool_use" else "end_turn"
        said = {"id": f"msg_{self.calls}", "type": "message", "role": "assistant", "content": content}
        return web.json_response({**said, "stop_reason": ending, "usage": {**usage, "output_tokens": output}})

    def forget(self) -> None:
        self._cached.clear()


def _prefixes(body: Json) -> tuple[list[bytes], list[int], list[int]]:
    """For each block, the hash and the tokens of the prompt up to its end; and the places of the marked blocks."""
    blocks = [*body.get("tools", ()), *body["system"], *(it for turn in body["messages"] for it in turn["content"])]
    written = [json.dumps({key: it[key] for key in it if key != "cache_control"}).encode() for it in blocks]
    keys = list(accumulate(written, lambda before, block: hashlib.sha256(before + block).digest(), initial=b""))[1:]
    ends = list(accumulate(len(block) // BYTES_PER_TOKEN for block in written))
    return keys, ends, [at for at, block in enumerate(blocks) if "cache_control" in block]

"""Record a real model's samples for the traffic benchmark: python -m benchmarks.quality.record URL MODEL SET

SET is `recorded-open` or `recorded-chat`.
"""

import asyncio
import json
import os
import sys
from typing import Any

import openai

from benchmarks.quality.data import SETS, read_lines

SAMPLES = 3


async def main(url: str, model: str, name: str) -> None:
    client = openai.AsyncOpenAI(base_url=url, api_key=os.environ.get("OPENAI_API_KEY", "none"), timeout=3600)
    turns = asyncio.Semaphore(3)

    async def record(system: str, prompt: str, max_tokens: int) -> dict[str, Any]:
        messages: Any = [{"role": "system", "content": system}, {"role": "user", "content": prompt}]
        async with turns:
            calls = (
                client.chat.completions.create(model=model, messages=messages, max_tokens=max_tokens)
                for _ in range(SAMPLES)
            )
            samples = [reply.choices[0].message.content for reply in await asyncio.gather(*calls)]
        return {"model": model, "messages": messages, "samples": samples}

    everyday = [row["messages"][0]["content"] for row in read_lines(SETS / "everyday-chat.jsonl")]
    system, prompts, max_tokens = {
        "recorded-open": ("Be brief.", (SETS / "open-prompts.txt").read_text().splitlines(), 80),
        "recorded-chat": ("You are a helpful assistant.", everyday[::3], 300),
    }[name]
    rows = await asyncio.gather(*(record(system, prompt, max_tokens) for prompt in prompts))
    (SETS / f"{name}.jsonl").write_text("".join(f"{json.dumps(row, ensure_ascii=False)}\n" for row in rows))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))

"""Record a real model's answers to the open-ended requests: python -m benchmarks.quality.record URL MODEL"""

import asyncio
import json
import os
import sys
from typing import Any

import openai

from benchmarks.quality.data import SAMPLES, SETS


async def main(url: str, model: str) -> None:
    client = openai.AsyncOpenAI(base_url=url, api_key=os.environ.get("OPENAI_API_KEY", "none"))

    async def record(prompt: str) -> str:
        messages: Any = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": prompt}]
        calls = (client.chat.completions.create(model=model, messages=messages, max_tokens=80) for _ in range(SAMPLES))
        samples = [reply.choices[0].message.content for reply in await asyncio.gather(*calls)]
        return json.dumps({"model": model, "messages": messages, "samples": samples}) + "\n"

    rows = [await record(prompt) for prompt in (SETS / "open-prompts.txt").read_text().splitlines()]
    (SETS / "recorded-open.jsonl").write_text("".join(rows))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))

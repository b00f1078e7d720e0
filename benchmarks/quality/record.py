"""Record the open-ended requests and tool turns of the benchmark: python -m benchmarks.quality.record URL MODEL"""

import asyncio
import json
import os
import sys
from functools import partial
from pathlib import Path
from typing import Any

import openai

HERE = Path(__file__).parent
SAMPLES = 5
TOOLS = {"search": "query", "read_file": "path", "get_weather": "city", "run_shell": "command"}
TASKS = [
    "Find out who maintains the requests library.",
    "What is the weather like in Oslo and in Lima?",
    "The tests in this repository fail. Find out why.",
    "Summarise the README of this project.",
    "Which files here are larger than 1 MB?",
    "Do I need an umbrella in Pune today?",
    "Look up recent reviews of electric bicycles.",
    "Check which Python version is installed.",
    "Find the setting that controls the log level.",
    "Plan a weekend in Lisbon, taking the weather into account.",
    "How much disk space is left?",
    "Find where the function parse_config is defined.",
]


async def main(url: str, model: str) -> None:
    client = openai.AsyncOpenAI(base_url=url, api_key=os.environ.get("OPENAI_API_KEY", "none"))

    async def sample(system: str, prompt: str, **fields: Any) -> list[dict[str, Any]]:
        messages: Any = [{"role": "system", "content": system}, {"role": "user", "content": prompt}]
        calls = [
            client.chat.completions.create(model=model, messages=messages, max_tokens=80, **fields)
            for _ in range(SAMPLES)
        ]
        return [reply.choices[0].model_dump(exclude_none=True) for reply in await asyncio.gather(*calls)]

    async def tool_turn(task: str) -> list[dict[str, Any]]:
        """A very small model ignores `tools`, so a JSON schema makes it choose one; that is recast as a call."""
        schema = {"anyOf": [_call_schema(name, argument) for name, argument in TOOLS.items()]}
        system = (
            f"Call one tool, as JSON with `name` and `arguments`. The tools and their arguments: {json.dumps(TOOLS)}"
        )
        choices = await sample(
            system, task, response_format={"type": "json_schema", "json_schema": {"name": "call", "schema": schema}}
        )
        calls = [json.loads(choice["message"]["content"]) for choice in choices if choice["finish_reason"] == "stop"]
        return [{"message": {"tool_calls": [{"function": call}]}, "finish_reason": "tool_calls"} for call in calls]

    for name, prompts, draw in (
        ("tool_turns", TASKS, tool_turn),
        ("open_ended", (HERE / "open_prompts.txt").read_text().splitlines(), partial(sample, "Be brief.")),
    ):
        rows = [json.dumps({"prompt": prompt, "model": model, "choices": await draw(prompt)}) for prompt in prompts]
        (HERE / f"{name}.jsonl").write_text("\n".join(rows) + "\n")


def _call_schema(name: str, argument: str) -> dict[str, Any]:
    arguments = {"type": "object", "properties": {argument: {"type": "string"}}, "required": [argument]}
    return {
        "type": "object",
        "properties": {"name": {"const": name}, "arguments": arguments},
        "required": ["name", "arguments"],
    }


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))

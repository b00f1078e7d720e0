"""Sends the scripted traffic through the gateway."""

import json
import uuid
from collections.abc import Sequence
from typing import Any

import openai

from gateway.demo.script import QUESTIONS, TASKS, ScriptedQuestion, ScriptedReply, ScriptedTask
from gateway.demo.upstream import DemoUpstream
from gateway.wire.types import Json


async def play(client: openai.AsyncOpenAI, upstream: DemoUpstream) -> dict[str, ScriptedQuestion]:
    """Send every scripted task and question. Return the questions, keyed by the ids of their audit records."""
    for task in TASKS:
        messages: list[Json] = [{"role": "user", "content": task.text}]
        for call, result in task.steps:
            await _send(client, upstream, task, messages, [call])
            said = _message(call)
            messages += [said, {"role": "tool", "tool_call_id": said["tool_calls"][0]["id"], "content": result}]
        await _send(client, upstream, task, messages, [task.answer])
    return {
        await _send(client, upstream, it, [{"role": "user", "content": it.text}], it.samples, it.context): it
        for it in QUESTIONS
    }


async def _send(
    client: openai.AsyncOpenAI,
    upstream: DemoUpstream,
    scene: ScriptedQuestion | ScriptedTask,
    messages: Any,
    samples: Sequence[ScriptedReply],
    context: str | None = None,
) -> str:
    options = {"agent": scene.agent, "policy": scene.agent, "context": context}
    with upstream.cued(scene.model, scene.text, list(map(_message, samples))):
        try:
            reply = await client.chat.completions.with_raw_response.create(
                model=scene.model, messages=messages, extra_body={"reliability": options}
            )
        except openai.UnprocessableEntityError as blocked:
            return blocked.response.headers["X-Reliability-Id"]
    return reply.headers["X-Reliability-Id"]


def _message(reply: ScriptedReply) -> Json:
    if isinstance(reply, str):
        return {"role": "assistant", "content": reply}
    function = {"name": reply.name, "arguments": json.dumps(reply.arguments)}
    call = {"id": f"call_{uuid.uuid4().hex[:8]}", "type": "function", "function": function}
    return {"role": "assistant", "content": None, "tool_calls": [call]}

"""Sends the scripted traffic through the gateway."""

import asyncio
import json
import uuid
from collections.abc import Sequence
from typing import Any

import openai

from gateway.demo.script import LARGE, QUESTIONS, TASKS, ScriptedError, ScriptedQuestion, ScriptedReply, ScriptedTask
from gateway.demo.upstream import DemoUpstream
from gateway.wire.types import Json

_PROBING_WAIT_S = 60


async def play(client: openai.AsyncOpenAI, upstream: DemoUpstream) -> dict[str, ScriptedQuestion]:
    """Send every scripted task and question. Return the questions, keyed by the ids of their audit records."""
    for task in TASKS:
        messages: list[Json] = [{"role": "user", "content": task.text}]
        for call, result in task.steps:
            said = _message(call)
            await _send(client, upstream, task, messages, [said])
            messages += [said, {"role": "tool", "tool_call_id": said["tool_calls"][0]["id"], "content": result}]
        await _send(client, upstream, task, messages, [_message(task.answer)])
    asked = {}
    for it in QUESTIONS:
        if it.strong_answer:
            upstream.script(LARGE, it.text, [_message(it.strong_answer)])
        samples = list(map(_message, it.samples))
        for _ in range(it.times):
            record_id = await _send(client, upstream, it, [{"role": "user", "content": it.text}], samples, it.context)
            await _wait_until_whole(client, record_id)
            asked[record_id] = it
    return asked


async def _wait_until_whole(client: openai.AsyncOpenAI, record_id: str) -> None:
    """In mode `shadow`, the verdict joins the record some time after the reply."""
    url = str(client.base_url.join(f"../audit/{record_id}"))
    async with asyncio.timeout(_PROBING_WAIT_S):
        while True:
            record: Any = await client.get(url, cast_to=object)
            if record["mode"] != "shadow" or record["probed"]:
                return
            await asyncio.sleep(0.02)


async def _send(
    client: openai.AsyncOpenAI,
    upstream: DemoUpstream,
    scene: ScriptedQuestion | ScriptedTask,
    messages: Any,
    samples: Sequence[Json],
    context: str | None = None,
) -> str:
    options = {"agent": scene.agent, "policy": scene.agent, "context": context}
    # The gateway takes a first request for the start of a run only if it offers tools, as a real agent's does.
    names = sorted({call.name for call, _ in scene.steps}) if isinstance(scene, ScriptedTask) else []
    tools: Any = [{"type": "function", "function": {"name": name}} for name in names] or openai.omit
    with upstream.cued(scene.model, scene.text, samples):
        try:
            reply = await client.with_options(max_retries=0).chat.completions.with_raw_response.create(
                model=scene.model, messages=messages, tools=tools, extra_body={"reliability": options}
            )
        except (openai.UnprocessableEntityError, openai.InternalServerError) as blocked_or_failed:
            return blocked_or_failed.response.headers["X-Reliability-Id"]
    return reply.headers["X-Reliability-Id"]


def _message(reply: ScriptedReply) -> Json:
    if isinstance(reply, str):
        return {"role": "assistant", "content": reply}
    if isinstance(reply, ScriptedError):
        return {"status": reply.status, "error": {"message": reply.message, "type": "server_error"}}
    function = {"name": reply.name, "arguments": json.dumps(reply.arguments)}
    call = {"id": f"call_{uuid.uuid4().hex[:8]}", "type": "function", "function": function}
    return {"role": "assistant", "content": None, "tool_calls": [call]}

"""A scripted model that reads a file, changes it, and answers, with the tools of Claude Code or Codex."""

import itertools
import json
import uuid

from aiohttp import web

from tests.support.anthropic import message, streamed, thinking, tool_use
from tests.support.upstream import response, stream

FILE = "/project/server.ini"
BEFORE, AFTER = "port = 7311", "port = 9000"
TASK = "Change the port in server.ini to 9000."
ANSWER = "The port in server.ini is now 9000."


class Programmer:
    """It replies by the state of the conversation. An unsure one writes another port in every sample."""

    def __init__(self, is_sure):
        self._lines = itertools.repeat(AFTER) if is_sure else (f"port = {port}" for port in itertools.count(9000))

    async def __call__(self, request):
        body = await request.json()
        if request.path == "/v1/messages":
            whole = message(thinking("One step at a time."), self._for_claude(body["messages"]))
            as_stream = streamed(whole)
        else:
            whole = self._for_codex(body["input"])
            as_stream = stream({"type": "response.completed", "response": whole})
        return await as_stream(request) if body.get("stream") else web.json_response(whole)

    def _for_claude(self, messages):
        blocks = [block for it in messages if isinstance(it["content"], list) for block in it["content"]]
        results = [block for block in blocks if block["type"] == "tool_result"]
        if not results:
            return tool_use("Read", file_path=FILE)
        if len(results) == 1 and BEFORE in json.dumps(results):
            return tool_use("Edit", file_path=FILE, old_string=BEFORE, new_string=next(self._lines))
        return ANSWER

    def _for_codex(self, items):
        results = [item for item in items if item.get("type") == "custom_tool_call_output"]
        if not results:
            return _script("exec_command", {"cmd": f"cat {FILE}"})
        if len(results) == 1 and BEFORE in json.dumps(results):
            change = f"*** Update File: {FILE}\n@@\n-{BEFORE}\n+{next(self._lines)}"
            return _script("apply_patch", f"*** Begin Patch\n{change}\n*** End Patch")
        return response(ANSWER)


def _script(tool, argument):
    """Codex's model calls every tool from JavaScript, which it hands to the tool `exec`."""
    code, unique = f"text(await tools.{tool}({json.dumps(argument)}));", uuid.uuid4().hex
    call = {"type": "custom_tool_call", "id": f"ctc_{unique}", "call_id": f"call_{unique}"}
    return response(items=[{**call, "namespace": "functions", "name": "exec", "input": code}])

"""Replies in Anthropic's Messages format, for the scripted upstream, and Anthropic's SDK in front of a gateway."""

import itertools
import json

import anthropic

from tests.support.upstream import stream

USAGE = {"input_tokens": 11, "output_tokens": 7}
_ids = itertools.count()


def text(said):
    return {"type": "text", "text": said}


def thinking(thought):
    return {"type": "thinking", "thinking": thought, "signature": f"sig{next(_ids)}"}


def tool_use(name, **arguments):
    return {"type": "tool_use", "id": f"toolu_{next(_ids)}", "name": name, "input": arguments}


def message(*blocks, **fields):
    content = [text(block) if isinstance(block, str) else block for block in blocks]
    return {
        "id": f"msg_{next(_ids)}",
        "type": "message",
        "role": "assistant",
        "model": "m",
        "content": content,
        "stop_reason": "tool_use" if any(block["type"] == "tool_use" for block in content) else "end_turn",
        "stop_sequence": None,
        "usage": USAGE,
        **fields,
    }


def event(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()


def events_of(whole):
    """As Anthropic streams it: in small pieces, with a ping, and with only the output's count at the end."""
    started = {**whole, "content": [], "stop_reason": None, "usage": {**whole["usage"], "output_tokens": 1}}
    events = [event("message_start", message=started), event("ping")]
    for index, block in enumerate(whole["content"]):
        opened, deltas = block, []
        if block["type"] == "tool_use":
            opened, deltas = {**block, "input": {}}, _pieces("input_json", "partial_json", json.dumps(block["input"]))
        elif block["type"] in ("text", "thinking"):
            kind = block["type"]
            opened, deltas = {"type": kind, kind: ""}, _pieces(kind, kind, block[kind])
            deltas += [{"type": "signature_delta", "signature": block["signature"]}] if kind == "thinking" else []
        events.append(event("content_block_start", index=index, content_block=opened))
        events += [event("content_block_delta", index=index, delta=delta) for delta in deltas]
        events.append(event("content_block_stop", index=index))
    ending = {"stop_reason": whole["stop_reason"], "stop_sequence": None}
    usage = {"output_tokens": whole["usage"]["output_tokens"], "input_tokens": None}
    return [*events, event("message_delta", delta=ending, usage=usage), event("ping"), event("message_stop")]


def streamed(whole):
    return stream(*events_of(whole))


def _pieces(kind, field, whole):
    return [{"type": f"{kind}_delta", field: whole[at : at + 3]} for at in range(0, len(whole), 3)]


def client_of(gateway, api_key="sk-ant-client"):
    return anthropic.AsyncAnthropic(base_url=gateway.url, api_key=api_key, max_retries=0)

"""Decides whether a reply is well formed and belongs to its request. It shares no parser with the gateway."""

import re

from benchmarks.soak.traffic import CHAT, RESPONSES

_MARKER = re.compile(r"mrk[a-z]{12}")
_OUTCOMES = {
    "reliability_blocked": "blocked",
    "overloaded": "overloaded",
    "invalid_api_key": "unauthorised",
    "rate_limit_exceeded": "rate limited",
}


class WrongReply(Exception):
    pass


def check(request, reply):
    """Return the reply's outcome, or raise `WrongReply`."""
    try:
        _require(set(_MARKER.findall(reply.text)) <= {request.marker}, "it holds another request's marker")
        outcome = _stream(request, reply) if is_stream(reply) else _whole(request, reply)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise WrongReply(f"it is malformed: {error!r}") from error
    _require(outcome in request.allowed, f"its outcome is `{outcome}`")
    return outcome


def is_stream(reply):
    return reply.headers.get("content-type", "").startswith("text/event-stream")


def _require(condition, problem):
    if not condition:
        raise WrongReply(problem)


def _whole(request, reply):
    _require(reply.headers["content-type"].startswith("application/json"), "it is not labelled as JSON")
    body = reply.body
    if reply.status != 200:
        return _error(request, reply, body)
    _require(not request.streamed, "a stream was asked for")
    if request.path == CHAT:
        (choice,) = body["choices"]
        _require(choice["finish_reason"], "it has no finish reason")
        return _served(request, reply, _said_in_chat(choice["message"]))
    if request.path == RESPONSES:
        return _served(request, reply, _said_in_response(body))
    _require(request.marker in body["answer" if request.path == "/score" else "model"], "its marker is missing")
    return "served"


def _stream(request, reply):
    _require(request.streamed and reply.status == 200, "it is a stream that was not asked for")
    _require(reply.text.endswith("\n\n"), "its last event is cut off")
    lines = reply.text.splitlines()
    _require(all(line.startswith(("data: ", "event: ", ":")) for line in lines if line), "it has a stray line")
    *events, last = reply.events
    _require(not any(event == "[DONE]" or "error" in event for event in events), "it goes on after its end")
    if last != "[DONE]" and "error" in last:
        return _error(request, reply, last)
    if request.path == CHAT:
        _require(last == "[DONE]", "it has no end")
        _require(len({event["id"] for event in events}) == 1, "its chunks differ in id")
        choices = [choice for event in events for choice in event["choices"]]
        _require(sum(bool(choice.get("finish_reason")) for choice in choices) == 1, "it does not finish exactly once")
        return _served(request, reply, "".join(_said_in_chat(choice["delta"]) for choice in choices))
    _require((events[0]["type"], last["type"]) == ("response.created", "response.completed"), "it has no start or end")
    numbers = [event["sequence_number"] for event in (*events, last)]
    _require(numbers == list(range(len(numbers))), "its events are out of sequence")
    said = "".join(event.get("delta", "") for event in events)
    _require(said == _said_in_response(last["response"]), "its deltas differ from its final response")
    return _served(request, reply, said)


def _said_in_chat(message):
    calls = message.get("tool_calls", ())
    return (message.get("content") or "") + "".join(call["function"]["arguments"] for call in calls)


def _said_in_response(body):
    return "".join(item.get("arguments") or item["content"][0]["text"] for item in body["output"])


def _served(request, reply, said):
    echoes = 2 if request.kind == "tool calls" else 1
    _require(said.count(request.marker) == echoes, "its marker is missing or repeated")
    bodies = [event.get("response", event) for event in reply.events if event != "[DONE]"] or [reply.body]
    (report,) = (body["reliability"] for body in bodies if "reliability" in body)
    _require(report["id"] == reply.headers["x-reliability-id"], "its report is another request's")
    return "served"


def _error(request, reply, body):
    error = body["error"]
    _require(error.keys() >= {"message", "type", "param", "code"} and error["message"], "its envelope is incomplete")
    code = error["code"]
    # The upstream's own errors carry the marker as their code, which tells its 500 from the gateway's.
    if code == request.marker or (code.startswith("upstream_") and reply.status in (200, 502, 504)):
        return "upstream error"
    _require(reply.status != 500 and code != "internal_error", "the gateway failed")
    if code == "reliability_blocked":
        _require(request.marker not in reply.text, "a block shows a sample")
        _require(body["reliability"]["id"] == reply.headers["x-reliability-id"], "its report is another request's")
    return _OUTCOMES.get(code, "refused" if reply.status in (400, 413) else f"{reply.status} {code}")
